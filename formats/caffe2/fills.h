// The operators by which a net spells out a tensor: ConstantFill and the GivenTensor fills.
#pragma once

#include <map>
#include <string>

#include "graph/limits.h"
#include "graph/model.h"

namespace hone::core::caffe2 {

using Fills = std::map<std::string, Tensor>;  // by blob

// Whether the operator is one of them, and reads no blob.
bool is_fill(const Operator& op);

// Fails on any other operator. A ConstantFill spends its size, which its file does not bound.
Tensor fill(const Operator& op, Allowance& room);

}  // namespace hone::core::caffe2
