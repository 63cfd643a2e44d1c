// Windows that slide over one block of a staged patch: depthwise convolution and pooling.
//
// The patch already holds its padding, and a window is a list of offsets into it, so the same loops
// serve every size, stride and dilation.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/simd/finish.h"
#include "kernels/simd/lookahead.h"

namespace hone::kernels {

struct Tap {
  int64_t offset;  // in rows, from the window's position in the input
  int64_t index;   // in the filter
};

// Where a sweep's positions lie in a patch, in rows.
struct Steps {
  int64_t column;
  int64_t line;
};

struct Sweep {
  std::span<const Tap> taps;
  int64_t run;  // the taps come in groups of so many, at offsets that rise by 1
  int64_t lines;
  int64_t columns;
  Steps input;
  Steps output;
  Finish finish = {};  // of correlate() alone
};

// output = the sum over the taps of input * filter[index]. With no filter, the plain sum.
void correlate(const Sweep& sweep, const float* input, const float* filter, float* output,
               Lookahead& lookahead);

// filter[index] += the sum over the positions of input * output.
void correlate_filter(const Sweep& sweep, const float* input, const float* output, float* filter,
                      Lookahead& lookahead);

// output = the largest input, and winner, unless it is null, the index of the first such tap.
void pool_max(const Sweep& sweep, const float* input, float* output, float* winner,
              Lookahead& lookahead);

// output = the sum of input over the taps whose index `winner` holds at the same place.
void route_to_winners(const Sweep& sweep, const float* input, const float* winner, float* output,
                      Lookahead& lookahead);

}  // namespace hone::kernels
