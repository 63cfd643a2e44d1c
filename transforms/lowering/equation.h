#pragma once

#include <string>
#include <vector>

namespace hone::core {

// Einsum's equation, with one character for each axis: those of an ellipsis have digits.
struct Equation {
  std::vector<std::string> inputs;
  std::string output;
};

// Fails where the text does not fit the inputs' ranks, or takes a diagonal.
Equation parse_equation(std::string written, const std::vector<int>& ranks);

}  // namespace hone::core
