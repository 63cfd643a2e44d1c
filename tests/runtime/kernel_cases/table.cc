#include "tests/runtime/kernel_cases/table.h"

#include "tests/runtime/kernel_cases/parts.h"

namespace hone::core {

std::vector<KernelCase> kernel_cases() {
  using namespace cases;  // NOLINT(google-build-using-namespace)
  Cases all;
  for (const auto family :
       {pointwise, general_convolutions, depthwise_and_winograd, pools_and_norms, elementwise,
        functions, lines_and_indices, reductions_and_products, copies, blocks, chains, formulas,
        sample_runs}) {
    for (KernelCase& entry : family()) all.push_back(std::move(entry));
  }
  return all;
}

}  // namespace hone::core
