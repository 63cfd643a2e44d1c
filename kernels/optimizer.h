#pragma once

namespace hone::kernels {

// One step of an optimizer, by PyTorch's formulas.
struct OptimizerStep {
  enum class Kind { kSgd, kAdam, kAdamW };
  Kind kind = Kind::kSgd;
  float momentum = 0;  // SGD keeps a velocity unless this is 0
  float beta1 = 0;
  float beta2 = 0;
  float epsilon = 0;
  float weight_decay = 0;
  bool nesterov = false;
  float learning_rate = 0;
  float number = 1;  // of this step, from 1
  float gradient_factor = 1;
};

}  // namespace hone::kernels
