// What one step of an LSTM does between its products, for some samples. A matrix of gates has the
// blocks of the input, output, forget and candidate gate one after another.
#pragma once

#include <cstdint>

#include "kernels/simd/matrix.h"

namespace hone::kernels {

struct LstmStep {
  int64_t rows;
  int64_t blocks;         // of one gate
  ConstMatrix recurrent;  // the gates' sums are these two
  ConstMatrix projected;
  ConstMatrix earlier_hidden;
  ConstMatrix earlier_cell;
  Matrix first_hidden;  // a copy of the earlier one
  Matrix gates;
  Matrix cell;
  Matrix hidden;
};

struct LstmGradientStep {
  int64_t rows;
  int64_t blocks;
  ConstMatrix dy;
  ConstMatrix dhidden;  // from the step after
  ConstMatrix gates;
  ConstMatrix cell;
  ConstMatrix earlier_cell;
  Matrix dcell;  // from the step after, and then for the one before
  Matrix dsums;
};

void lstm_cell(const LstmStep& step);
void lstm_cell_gradient(const LstmGradientStep& step);

}  // namespace hone::kernels
