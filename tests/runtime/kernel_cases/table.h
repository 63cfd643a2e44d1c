// The table of cases. Each entry is held to finite differences on the reference backend, and holds
// the CPU backend to the reference one, forward and backward.
#pragma once

#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include "tests/runtime/kernel_cases/case_builder.h"

namespace hone::core {

struct KernelCase {
  std::string name;                            // letters, digits and underscores
  std::function<ValueId(CaseBuilder&)> build;  // returns the result
  double condition = 1;                        // by how much it magnifies rounding errors
  Optimizer optimizer = {.momentum = 0.9F};
  float update_number = 3;
};

inline void PrintTo(const KernelCase& entry, std::ostream* stream) { *stream << entry.name; }

std::vector<KernelCase> kernel_cases();

}  // namespace hone::core
