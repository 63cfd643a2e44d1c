#include "runtime/session/options.h"

#include <cmath>
#include <string_view>

namespace hone::core {
namespace {

void expect(bool holds, std::string_view option, float value, std::string_view range) {
  if (!holds || !std::isfinite(value)) {
    fail(ErrorKind::kInvalidArgument, option, " is ", value, ", and has to be ", range);
  }
}

void expect_not_negative(std::string_view option, float value) {
  expect(value >= 0, option, value, "finite and at least 0");
}

void expect_decay_rate(std::string_view option, float value) {
  expect(value >= 0 && value < 1, option, value, "at least 0 and less than 1");
}

}  // namespace

void check_options(const SessionOptions& options) {
  const Optimizer& optimizer = options.training.optimizer;
  check_learning_rate(options.learning_rate);
  expect_not_negative("the weight decay", optimizer.weight_decay);
  if (optimizer.kind == Optimizer::Kind::kSgd) {
    expect_not_negative("the momentum", optimizer.momentum);
  } else {
    expect_decay_rate("beta1", optimizer.beta1);
    expect_decay_rate("beta2", optimizer.beta2);
    // With 0, a weight whose gradient is 0 would become 0 / 0.
    expect(std::isnormal(optimizer.epsilon) && optimizer.epsilon > 0, "epsilon", optimizer.epsilon,
           "finite and more than 0");
  }
  if (const std::optional<float> momentum = options.training.batch_norm.momentum) {
    expect(*momentum >= 0 && *momentum <= 1, "the batch-norm momentum", *momentum, "from 0 to 1");
  }
}

void check_learning_rate(float rate) { expect_not_negative("the learning rate", rate); }

}  // namespace hone::core
