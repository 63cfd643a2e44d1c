// Random models, options and calls, on each backend against the reference one (trial.h).
//
//   HONE_SEEDS=0-19999 property_test --gtest_filter='Cpu.*'

#include <gtest/gtest.h>
#include <hwy/highway.h>

#include <cstdlib>
#include <iostream>
#include <string>

#include "runtime/cpu/cpu_backend.h"
#include "tests/property/backends.h"
#include "tests/property/trial.h"
#include "tests/runtime/vulkan/least_limits.h"

namespace hone::property {
namespace {

// "7" or "0-99", from the environment or else `by_default`.
auto seeds(const char* by_default) {
  const char* given = std::getenv("HONE_SEEDS");
  const std::string range = given != nullptr ? given : by_default;
  return testing::Range<uint64_t>(std::stoull(range),
                                  std::stoull(range.substr(range.find('-') + 1)) + 1);
}

class RandomModels : public testing::TestWithParam<uint64_t> {
 public:
  static void SetUpTestSuite() {
    tally = {};
    census = {};
  }

  // Excuses have to stay rare, or the trials would show little.
  static void TearDownTestSuite() {
    std::cout << tally.calls << " calls, of which " << tally.refused << " were refused and "
              << tally.unstable << " had no stable answer\n";
    EXPECT_LE(tally.refused + tally.unstable, 5 + tally.calls / 20);
  }

 protected:
  static void try_seed(const std::function<std::shared_ptr<core::Backend>(int threads)>& make) {
    const std::string fault = run_trial(
        GetParam(), [&](int threads) { return make_counting_backend(make(threads), census); },
        tally);
    EXPECT_TRUE(fault.empty()) << "HONE_SEEDS=" << GetParam() << '\n' << fault;
  }

  static inline Tally tally;
  static inline Census census;
};

// Each algorithm, and each kind of fusion. A few hundred models have to come to all of them.
// clang-format off
constexpr const char* kWithinReach[] = {
    "pointwise", "pointwise dx", "pointwise dw", "pointwise dx dw", "direct", "direct dx",
    "direct dw", "winograd", "winograd dx", "winograd dw", "stem", "stem dw", "depthwise",
    "depthwise dx", "depthwise dw", "depthwise dx dw", "max pool dx", "sum pool dx", "sample sums",
    "pass", "bands", "MatMul", "LstmGrad", "LayerNormGrad", "ScatterAdd", "recomputation",
    "scale on reading", "activation on reading", "correction on reading",
    "sample's scale on reading", "sample's shift on reading", "expansion on reading",
    "scale on writing", "shift on writing", "scaled addend on writing", "activation on writing",
    "slope on writing", "BatchStatistics on writing", "BatchGradientSums on writing",
    "Sum on writing", "formula", "run by sample", "GroupNormGrad", "winograd 5x5",
    "winograd dilated"};
// clang-format on

class Cpu : public RandomModels {
 public:
  static void TearDownTestSuite() {
    RandomModels::TearDownTestSuite();
    if (tally.calls < 1000) return;
    for (const char* name : kWithinReach) {
      EXPECT_TRUE(census.contains(name)) << "no model reached " << name;
    }
  }
};

// The instruction sets take turns. Tiny caches make these small models take the paths of large
// ones.
TEST_P(Cpu, AgreesWithTheReference) {
  const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  hwy::SetSupportedTargetsForTest(targets[GetParam() % targets.size()]);
  const int64_t cache = std::array{256 << 10, 16 << 10, 1 << 10}[GetParam() / targets.size() % 3];
  try_seed([&](int threads) {
    return core::make_cpu_backend_for({"", threads, cache / 8, cache});
  });
  hwy::SetSupportedTargetsForTest(0);
}
INSTANTIATE_TEST_SUITE_P(, Cpu, seeds(HONE_CPU_SEEDS), testing::PrintToStringParamName());

#ifdef HONE_VULKAN_SEEDS
// Sessions share a device, since its pipelines take far longer to compile than a trial to run.
class Vulkan : public RandomModels {
 public:
  static void TearDownTestSuite() {
    RandomModels::TearDownTestSuite();
    devices = {};
  }

 protected:
  static inline std::array<std::shared_ptr<core::Backend>, 2> devices;
};

TEST_P(Vulkan, AgreesWithTheReference) {
  const bool has_least_limits = GetParam() % 100 >= 75;
  std::shared_ptr<core::Backend>& device = devices[has_least_limits ? 1 : 0];
  if (!device) {
    device = has_least_limits ? core::make_least_backend(16 << 20) : core::make_vulkan_backend({});
  }
  try_seed([&](int /*threads*/) { return device; });
}
INSTANTIATE_TEST_SUITE_P(, Vulkan, seeds(HONE_VULKAN_SEEDS), testing::PrintToStringParamName());
#endif

}  // namespace
}  // namespace hone::property
