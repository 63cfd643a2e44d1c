// Rewrites batch norm for inference, as ONNX operators on its parameters.
//
// On its running statistics a layer is `factor * x + offset` by channel. That goes into the
// weights and bias of the Conv, Gemm or MatMul that produces x, also across a bias spelled as Add,
// provided that nothing else reads x. Elsewhere it becomes a Mul and an Add. A layer stays as it is
// where the model does not tell x's rank, or its opset has no broadcasting.
#pragma once

#include <set>
#include <string>

#include "transforms/promote_parameters.h"

namespace hone::core {

// Returns the new weights, biases, factors and offsets. They depend on no input of the model, so
// fold_constants can compute them.
std::set<std::string> fold_batch_norm(PromotedModel& promoted);

}  // namespace hone::core
