// Elementwise work, copies and sums on the two innermost loops of tensors of any layout. These
// touch only the elements that the loops name, at any alignment.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/elementwise.h"

namespace hone::kernels {

enum Operand { kOut, kA, kB, kOperands };

struct Loop {
  int64_t extent = 1;
  std::array<int64_t, kOperands> strides = {};  // 0 repeats an input, or sums into the output
};

struct Plane {
  float* out;
  const float* a;
  const float* b = nullptr;
  Loop outer = {};
  Loop inner = {};
  // As many floats as the plane has, for `apply` and `accumulate` to prefetch on the way.
  const float* ahead = nullptr;

  void advance(const Loop& loop, int64_t steps) {
    out += steps * loop.strides[kOut];
    a += steps * loop.strides[kA];
    b += steps * loop.strides[kB];
  }
};

// out = a
void copy(const Plane& plane);
// out = f(a)
void apply(const Unary& unary, const Plane& plane);
// out = a * f'(b)
void apply_gradient(const Unary& unary, const Plane& plane);
// out = f(a, b)
void apply(BinaryFunction function, const Plane& plane);
// out += factor * a, or factor * a * b where there is a b and the lines are summed
void accumulate(float factor, const Plane& plane);

}  // namespace hone::kernels
