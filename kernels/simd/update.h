// The end of a step, on flat memory: the check of the gradients, and the optimizer.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/optimizer.h"

namespace hone::kernels {

// The sum of the squares of the first `width` floats in each of `rows` rows of a block.
float sum_of_squares(const float* x, int64_t rows, int64_t width);

// An optimizer's step, reduced to the factors of its loop.
struct UpdateRule {
  explicit UpdateRule(const OptimizerStep& step);

  bool is_adam;
  bool is_nesterov;
  float gradient_factor;
  float keep_weight;      // AdamW's decay
  float weight_gradient;  // the others' decay, which is added to the gradient
  float keep_first;       // momentum, or beta1
  float keep_second = 0;  // beta2
  float rate;             // with both of Adam's bias corrections
  float epsilon = 0;      // with the second one
};

// `count` is a whole number of blocks. Slots that the optimizer does not have are null.
void update(const UpdateRule& rule, float* weights, const float* gradients,
            std::array<float*, 2> slots, int64_t count);

}  // namespace hone::kernels
