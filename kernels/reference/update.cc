#include "kernels/reference/update.h"

#include <cmath>

namespace hone::kernels::reference {
namespace {

void sgd(const OptimizerStep& step, int64_t count, const float* gradient, float* parameter,
         float* velocity) {
  for (int64_t i = 0; i < count; ++i) {
    float direction = step.gradient_factor * gradient[i] + step.weight_decay * parameter[i];
    if (step.momentum != 0) {
      velocity[i] = step.momentum * velocity[i] + direction;
      direction = step.nesterov ? direction + step.momentum * velocity[i] : velocity[i];
    }
    parameter[i] -= step.learning_rate * direction;
  }
}

void adam(const OptimizerStep& step, int64_t count, const float* gradient, float* parameter,
          float* mean, float* mean_square) {
  const bool decoupled = step.kind == OptimizerStep::Kind::kAdamW;
  const double first_correction = 1 - std::pow(double{step.beta1}, step.number);
  const double second_correction = 1 - std::pow(double{step.beta2}, step.number);
  for (int64_t i = 0; i < count; ++i) {
    const double decay = double{step.weight_decay} * parameter[i];
    const double g = step.gradient_factor * gradient[i] + (decoupled ? 0 : decay);
    mean[i] = static_cast<float>(step.beta1 * mean[i] + (1 - step.beta1) * g);
    mean_square[i] = static_cast<float>(step.beta2 * mean_square[i] + (1 - step.beta2) * g * g);
    const double direction =
        mean[i] / first_correction / (std::sqrt(mean_square[i] / second_correction) + step.epsilon);
    parameter[i] -= static_cast<float>(step.learning_rate * (direction + (decoupled ? decay : 0)));
  }
}

}  // namespace

void update(const OptimizerStep& step, int64_t count, const float* gradient, float* parameter,
            float* first_slot, float* second_slot) {
  if (step.kind == OptimizerStep::Kind::kSgd) {
    sgd(step, count, gradient, parameter, first_slot);
  } else {
    adam(step, count, gradient, parameter, first_slot, second_slot);
  }
}

}  // namespace hone::kernels::reference
