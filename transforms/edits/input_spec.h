// Reads what a user says of an input: `[NAME[:TYPE]:]1x3x224x224`, with -1 for a free axis, or
// `[NAME:]TYPE`. A name may hold colons, and may be left out where there is one input.
//
// Every failure is ErrorKind::kInvalidArgument, and lists the inputs.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/model.h"

namespace hone::core {

struct InputSpec {
  size_t input = 0;
  std::optional<DataType> type = {};
  std::optional<Shape> shape = {};
};

// No input may come twice.
std::vector<InputSpec> parse_input_specs(std::span<const std::string> specs,
                                         std::span<const Port> inputs);

// An empty name stands for the only input.
size_t find_input(std::span<const Port> inputs, std::string_view name);

[[noreturn]] void refuse_inputs(std::span<const Port> inputs, std::string_view cause);

}  // namespace hone::core
