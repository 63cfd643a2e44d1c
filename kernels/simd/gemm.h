// The one matrix product, on tiles that are in cache. It serves FC, pointwise, gathered and
// Winograd convolution in all three directions.
//
// Its register tile broadcasts elements of A and loads rows of B, so neither needs packing beyond
// the blocked form that every image and filter already has.
#pragma once

#include <cstdint>

#include "kernels/simd/finish.h"
#include "kernels/simd/lookahead.h"
#include "kernels/simd/matrix.h"

namespace hone::kernels {

// C = A B, or C += A B.
struct Product {
  ConstMatrix a;
  ConstMatrix b;
  Matrix c;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  // The depth comes this many times, once for each tap of a filter. Each run starts a new block of
  // A, and `run_step` rows further down B. With no runs, C is zeros.
  int64_t runs = 1;
  int64_t run_step = 0;
  bool accumulate = false;
  Finish finish = {};
};

void multiply(const Product& product, Lookahead& lookahead);

// The same with A transposed: its rows are the depth, and its columns are C's rows. One run.
void multiply_transposed(const Product& product, Lookahead& lookahead);

// How many of these columns the next register tile covers. A caller that cuts a product there loses
// nothing. It is a whole number of blocks, or all of them.
int64_t panel_columns(int64_t columns);

inline constexpr int64_t kMaxPanelBlocks = 4;

// to(column, row) = from(row, column). `rows` and `columns` are `from`'s.
void transpose(ConstMatrix from, Matrix to, int64_t rows, int64_t columns);

// The one that the kernels use on this machine.
const char* instruction_set();

// Multiplies in registers alone, to measure the peak, and returns the floating-point operations.
double burn_flops(int64_t iterations);

}  // namespace hone::kernels
