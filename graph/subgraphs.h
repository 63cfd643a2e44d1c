// The bodies of If, Loop and Scan, which may read any value of the model around them.
#pragma once

#include <string_view>
#include <vector>

#include "graph/model.h"

namespace hone::core {

std::vector<const Model*> subgraphs_of(const Operator& op);

// The operator's inputs, and what its subgraphs take from outside themselves, each once.
std::vector<std::string_view> names_read_by(const Operator& op);

}  // namespace hone::core
