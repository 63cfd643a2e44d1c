// A step holds integers as floats, which round from 2^24 on. Inputs are checked as they come in.
// This follows the integers that a model makes larger, and has the step fail where their last
// digits would count. Elsewhere they may pass, as a mask or a sentinel does.
#pragma once

#include <string>
#include <string_view>

#include "graph/name_table.h"
#include "transforms/lowering/context.h"

namespace hone::core {

class ExactIntegers {
 public:
  // Both outlive it.
  ExactIntegers(const Model& model, Context& context) : model_(model), context_(context) {}

  // Before and after the context's operator is lowered.
  void check_inputs();
  void note_outputs();

  void check_output(const std::string& name);

 private:
  // What a value's elements may be, from the least doubt to the most.
  enum class Size { kSmall, kLargeButExact, kRounded };

  Size size_of(const std::string& name);
  void check(const std::string& name, std::string_view reader);

  const Model& model_;
  Context& context_;
  NameMap<Size> sizes_;
};

}  // namespace hone::core
