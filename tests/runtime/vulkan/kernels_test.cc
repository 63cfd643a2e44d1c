// Drives the table in kernel_cases/table.cc through whole programs on a Vulkan device.

#include <gtest/gtest.h>

#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "graph/error.h"
#include "runtime/run_once.h"
#include "runtime/vulkan/device.h"
#include "tests/runtime/kernel_cases/trials.h"
#include "tests/runtime/vulkan/least_limits.h"
#include "transforms/remove_dead_nodes.h"

namespace hone::core {
namespace {

// Fills all new memory with NaN, which is what padding may hold.
void poison_allocations() {
  static const PFN_vkAllocateMemory allocate = vkAllocateMemory;
  vkAllocateMemory = [](VkDevice device, const VkMemoryAllocateInfo* info,
                        const VkAllocationCallbacks* callbacks, VkDeviceMemory* memory) {
    const VkResult result = allocate(device, info, callbacks, memory);
    void* address = nullptr;
    if (result == VK_SUCCESS && describe_vulkan_devices().front().limits.has_unified_memory &&
        vkMapMemory(device, *memory, 0, VK_WHOLE_SIZE, 0, &address) == VK_SUCCESS) {
      std::fill_n(static_cast<float*>(address), info->allocationSize / sizeof(float), NAN);
      vkUnmapMemory(device, *memory);
    }
    return result;
  };
}

class VulkanKernels : public testing::TestWithParam<KernelCase> {
 protected:
  // Pipelines take long to create, so all cases share the backends.
  static void SetUpTestSuite() {
    whole = make_vulkan_backend({});
    // Many cases outgrow the first bindings, and a few even all four of them together.
    for (const int64_t bytes : {64 << 10, 4 << 20}) least.push_back(make_least_backend(bytes));
    poison_allocations();
  }
  static void TearDownTestSuite() {
    whole.reset();
    least.clear();
  }

  static void expect_match(Backend& backend, const CaseBuilder& b, const Oracle& oracle,
                           StateLayout state_layout) {
    Store store{NamedTensors(b.state)};
    if (state_layout == StateLayout::kRowMajor) {
      for (const auto& [name, id] : b.graph.states) store.place({&b.graph.values[id], 1});
    }
    std::vector<ArrayView> inputs;
    inputs.reserve(b.inputs.size());
    for (const Tensor& x : b.inputs) inputs.push_back({.shape = x.shape(), .bytes = x.bytes()});
    Execution run = {.outputs = run_once(b.graph, backend, inputs, store)};
    for (const auto& [name, id] : b.graph.states) run.state[name] = store.read(name);
    EXPECT_EQ(differences_from(GetParam(), oracle, b.graph, run), "")
        << (&backend == whole.get() ? "" : "under the least limits, ") << "in\n"
        << to_string(b.graph);
  }

  static void expect_matches(CaseBuilder b, StateLayout state_layout) {
    remove_dead_nodes(b.graph);
    const Oracle oracle(b);
    expect_match(*whole, b, oracle, state_layout);
    try {
      expect_match(*least[0], b, oracle, state_layout);
    } catch (const Error& error) {
      ASSERT_NE(std::string_view(error.what()).find("larger than the 4 bindings"),
                std::string_view::npos)
          << error.what();
      expect_match(*least[1], b, oracle, state_layout);
    }
  }

  static inline std::unique_ptr<Backend> whole;
  static inline std::vector<std::unique_ptr<Backend>> least;
};

// The weights come in a layout that the backend did not choose.
TEST_P(VulkanKernels, MatchTheReferenceForwardAndBackward) {
  CaseBuilder b = forward_graph(GetParam());
  output_gradients(b, b.variables);
  expect_matches(b, StateLayout::kRowMajor);
}

TEST_P(VulkanKernels, MatchTheReferenceInATrainingStep) {
  CaseBuilder b = forward_graph(GetParam());
  add_commit(b, GetParam());
  expect_matches(b, StateLayout::kChosenByBackend);
}

INSTANTIATE_TEST_SUITE_P(, VulkanKernels, testing::ValuesIn(kernel_cases()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace hone::core
