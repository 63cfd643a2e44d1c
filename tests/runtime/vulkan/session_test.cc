// Whole models on a Vulkan device. volk's table of functions lets a test watch the driver's calls,
// and make them fail.

#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "runtime/host_backend.h"
#include "runtime/reference/reference_backend.h"
#include "runtime/run_once.h"
#include "runtime/session/session.h"
#include "runtime/vulkan/loader.h"
#include "tests/api/session_fixture.h"
#include "tests/runtime/vulkan/least_limits.h"
#include "tests/support/fails_with.h"
#include "tests/support/faults.h"
#include "tests/support/residual_tower.h"

namespace hone {
namespace {

// Puts a function in the place of one of the driver's, for as long as it lives.
template <typename Function>
class Replaced {
 public:
  Replaced(Function& slot, std::type_identity_t<Function> stand_in) : slot_(slot) {
    original = std::exchange(slot, stand_in);
  }
  Replaced(const Replaced&) = delete;
  Replaced& operator=(const Replaced&) = delete;
  ~Replaced() { slot_ = original; }

  static inline Function original = nullptr;

 private:
  Function& slot_;
};

// The work still ends, so that the driver and the validation layers can be shut down in order.
VkResult wait_and_lose(VkDevice device, uint32_t count, const VkFence* fences, VkBool32 all,
                       uint64_t timeout) {
  Replaced<PFN_vkWaitForFences>::original(device, count, fences, all, timeout);
  return VK_ERROR_DEVICE_LOST;
}

// What the driver was asked for. Its own allocations, and the layers', are counted apart.
struct DriverLog {
  int64_t recordings = 0;
  int64_t memories = 0;
  int64_t allocations = 0;
  int64_t copied_bytes = 0;
  std::map<VkCommandBuffer, int64_t> bytes_in;
};

DriverLog driver_log;

template <typename Function, typename... Arguments>
VkResult call_driver(Arguments... arguments) {
  VkResult result = VK_SUCCESS;
  const auto call = [&] { result = Replaced<Function>::original(arguments...); };
  driver_log.allocations += count_allocations(std::cref(call));
  return result;
}

struct WatchedDriver {
  Replaced<PFN_vkBeginCommandBuffer> begin{vkBeginCommandBuffer, [](auto commands, auto info) {
                                             ++driver_log.recordings;
                                             driver_log.bytes_in[commands] = 0;
                                             return call_driver<PFN_vkBeginCommandBuffer>(commands,
                                                                                          info);
                                           }};
  Replaced<PFN_vkAllocateMemory> allocate{vkAllocateMemory, [](auto... arguments) {
                                            ++driver_log.memories;
                                            return call_driver<PFN_vkAllocateMemory>(arguments...);
                                          }};
  Replaced<PFN_vkCmdCopyBuffer> copy{
      vkCmdCopyBuffer, [](auto commands, auto from, auto to, auto count, auto regions) {
        driver_log.bytes_in[commands] += regions->size;
        Replaced<PFN_vkCmdCopyBuffer>::original(commands, from, to, count, regions);
      }};
  Replaced<PFN_vkQueueSubmit> submit{
      vkQueueSubmit, [](auto queue, auto count, auto info, auto fence) {
        driver_log.copied_bytes += driver_log.bytes_in.at(*info->pCommandBuffers);
        return call_driver<PFN_vkQueueSubmit>(queue, count, info, fence);
      }};
  Replaced<PFN_vkWaitForFences> wait{vkWaitForFences, [](auto... arguments) {
                                       return call_driver<PFN_vkWaitForFences>(arguments...);
                                     }};
  Replaced<PFN_vkResetFences> reset{vkResetFences, [](auto... arguments) {
                                      return call_driver<PFN_vkResetFences>(arguments...);
                                    }};
};

Session open_on(Backend backend, Options options = {}) {
  options.backend = backend;
  options.optimizer = Sgd{.learning_rate = 0.05F, .momentum = 0.9F};
  return Session::open(core::serialize_onnx(core::small_classifier()), options);
}

// The residual tower, on a backend of the test's own making.
struct Tower {
  explicit Tower(std::unique_ptr<core::Backend> backend, std::optional<int64_t> budget = {})
      : session(core::residual_tower(), {.memory_budget = budget}, std::move(backend)) {}

  float step() { return session.train_step(core::Mode::kTrain, {&inputs, 1}, {&labels, 1}); }

  Samples samples{Shape{3, 3, 8, 8}};
  core::ArrayView inputs = {.shape = samples.shape, .bytes = samples.inputs().bytes()};
  core::ArrayView labels = {
      core::DataType::kInt64, {samples.shape.begin(), 1}, samples.labels().bytes()};
  core::Session session;
};

TEST(Vulkan, PutsNoBarrierBetweenIndependentDispatches) {
  Session gpu =
      Session::open(core::serialize_onnx(core::residual_tower()), {.backend = Backend::kVulkan});
  const Samples samples(Shape{3, 3, 8, 8});
  const Profile profile = gpu.profile(samples.inputs(), samples.labels(), 1);
  EXPECT_LT(profile.barriers, profile.dispatches);
}

TEST(Vulkan, TrainsInfersAndHandsOverCheckpointsAsTheCpuDoes) {
  Session gpu = open_on(Backend::kVulkan);
  Session cpu = open_on(Backend::kCpu);
  const Samples samples(6);
  // Inference comes first, so that training has to move the state, and again between the steps.
  for (const int64_t batch : {6, 5, 6}) {
    expect_close(first_output(gpu, samples.inputs()), first_output(cpu, samples.inputs()));
    EXPECT_NEAR(train(gpu, Samples(batch), 2), train(cpu, Samples(batch), 2), 1e-4);
  }
  gpu.release_memory();
  EXPECT_NEAR(train(gpu, samples), train(cpu, samples), 1e-4);
  expect_close(gpu.values(), cpu.values());

  train(cpu, samples, 3);
  gpu.load_checkpoint(cpu.checkpoint_bytes());
  EXPECT_NEAR(train(gpu, samples, 2), train(cpu, samples, 2), 1e-4);
  train(gpu, samples, 3);
  cpu.load_checkpoint(gpu.checkpoint_bytes());
  EXPECT_EQ(cpu.values(), gpu.values());

  // Neither a profile nor a step that is refused leaves a trace.
  const std::vector<std::byte> before = gpu.checkpoint_bytes();
  const Profile profile = gpu.profile(samples.inputs(), samples.labels(), 2);
  EXPECT_GT(profile.launches.front().seconds, 0);
  Samples bad(6);
  bad.pixels[40] = NAN;
  EXPECT_TRUE(is_refused(HONE_NOT_FINITE, "element 40", [&] { train(gpu, bad); }));
  bad.pixels[40] = 3e38F;
  EXPECT_TRUE(is_refused(HONE_NOT_FINITE, "though the inputs are", [&] { train(gpu, bad); }));
  EXPECT_EQ(gpu.checkpoint_bytes(), before);
  EXPECT_NEAR(train(gpu, samples, 2), train(cpu, samples, 2), 1e-4);
  EXPECT_TRUE(gpu.verify(samples.inputs(), samples.labels()).agrees);
}

TEST(Vulkan, GoesBackToTheHostsCopyAndOnOnTheCpuWhenTheDeviceIsLost) {
  Session gpu = open_on(Backend::kVulkan);
  Session cpu = open_on(Backend::kCpu);
  const Samples samples(6);
  train(gpu, samples, 2);
  const std::vector<std::byte> at_step_2 = gpu.checkpoint_bytes();
  train(gpu, samples, 3);
  {
    const Replaced<PFN_vkWaitForFences> lost(vkWaitForFences, wait_and_lose);
    EXPECT_TRUE(is_refused(HONE_DEVICE_LOST, "back at step 2,", [&] { train(gpu, samples); }));
  }
  EXPECT_EQ(gpu.checkpoint_bytes(), at_step_2);
  cpu.load_checkpoint(at_step_2);
  EXPECT_EQ(train(gpu, samples, 2), train(cpu, samples, 2));
}

TEST(Vulkan, RefreshesTheHostsCopyAtTheFirstStepAfterItIsDue) {
  Tower reference(core::make_reference_backend());
  const std::array losses = {reference.step(), reference.step(), reference.step()};
  for (const auto& [seconds, steps_kept] : {std::pair(0, 2), std::pair(3600, 0)}) {
    const std::chrono::seconds lead(seconds);
    Tower tower(core::make_vulkan_backend(
        {.lower_limits = [&](core::VulkanLimits& limits) { limits.longest_lead = lead; }}));
    for (int step = 0; step < 3; ++step) tower.step();
    tower.session.fall_back(core::make_reference_backend());
    EXPECT_EQ(tower.session.progress().steps, steps_kept);
    EXPECT_NEAR(tower.step(), losses.at(steps_kept), 1e-4);
  }
  EXPECT_GT(std::abs(losses[1] - losses[2]), 1e-3);
}

TEST(Vulkan, RecordsAndAllocatesNothingInAWarmStepAndMovesOnlyTheBatchAndScalars) {
  // With no unified memory, every byte that passes is a copy.
  auto backend = core::make_vulkan_backend(
      {.lower_limits = [](core::VulkanLimits& limits) { limits.has_unified_memory = false; }});
  const WatchedDriver watched;
  Tower tower(std::move(backend));
  tower.step();
  tower.step();
  driver_log = {.bytes_in = std::move(driver_log.bytes_in)};
  const int64_t allocations = count_allocations([&] { tower.step(); });
  EXPECT_LE(allocations, driver_log.allocations);
  EXPECT_EQ(driver_log.recordings, 0);
  EXPECT_EQ(driver_log.memories, 0);
  EXPECT_GT(driver_log.copied_bytes, std::ssize(tower.inputs.bytes));
  EXPECT_LT(driver_log.copied_bytes, std::ssize(tower.inputs.bytes) + 64);
}

TEST(Vulkan, TrainsToTheSameBitsUnderTheLeastLimitsAndBudget) {
  Tower reference(core::make_reference_backend());
  Tower roomy(core::make_least_backend(64 << 10));
  const auto needs = [](Tower& tower) {
    const auto bytes = tower.session.estimate_memory({&tower.inputs, 1}, {&tower.labels, 1});
    return static_cast<int64_t>(bytes.parameters + bytes.optimizer + bytes.activations);
  };
  Tower probe(core::make_least_backend(64 << 10), 1);
  Tower tight(core::make_least_backend(64 << 10), needs(probe));
  EXPECT_LT(needs(tight), needs(roomy));
  for (int step = 0; step < 3; ++step) {
    const float loss = roomy.step();
    EXPECT_NEAR(loss, reference.step(), 1e-3);
    EXPECT_EQ(loss, tight.step());
  }
}

TEST(Vulkan, RefusesAnIndexThatIsOutOfRange) {
  core::Graph graph;
  graph.origin = "embedding";
  const auto floats = [&](const std::vector<float>& values) {
    return graph.add_constant(core::Tensor::of_floats({std::ssize(values)}, values));
  };
  graph.outputs = {
      graph.add(core::Gather{0}, {floats({1, 2, 3}), graph.add_input("indices", {2})})};
  const std::unique_ptr<core::Backend> backend = core::make_vulkan_backend({});
  const auto gather = [&](std::array<float, 2> indices) {
    core::Store store;
    const core::ArrayView view = {.bytes = std::as_bytes(std::span(indices))};
    return core::run_once(graph, *backend, {&view, 1}, store)[0].to_floats();
  };
  EXPECT_EQ(gather({-1, 0}), std::vector<float>({3, 1}));
  EXPECT_TRUE(core::fails_with(core::ErrorKind::kInvalidArgument, "embedding: index 3", [&] {
    return gather({1, 3});
  }));
}

TEST(Vulkan, RefusesADeviceThatIsNotThere) {
  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "no Vulkan device 99",
                         [] { open_on(Backend::kVulkan, {.device = 99}); }));
}

TEST(Vulkan, RebuildsADamagedPipelineCacheAndLeavesOtherFilesAlone) {
  const core::TemporaryFolder folder;
  const auto run = [&] {
    core::Graph graph;
    const core::ValueId x = graph.add_constant(core::Tensor::of_floats({1}, std::array{4.0F}));
    graph.outputs = {graph.add(core::Unary{core::UnaryFunction::kSqrt}, {x})};
    return core::run_once(graph, *core::make_vulkan_backend({.pipeline_cache = folder / "cache"}));
  };
  run();
  const std::vector<std::byte> whole = core::read_file(folder / "cache");
  core::write_file(folder / "cache", std::span(whole).first(whole.size() - 1));
  EXPECT_NEAR(run()[0].floats()[0], 2, 1e-6);
  EXPECT_EQ(core::read_file(folder / "cache").size(), whole.size());

  core::write_file(folder / "cache", std::span(whole).subspan(1));
  EXPECT_TRUE(core::fails_with(core::ErrorKind::kInvalidArgument, "not a pipeline cache", run));
}

// Spoils one result of each depthwise convolution.
class FaultyBackend final : public core::HostBackend {
 public:
  std::vector<core::Launch> schedule(
      core::Graph& graph, const std::function<bool(const core::Value&)>& is_settled) override {
    return reference_->schedule(graph, is_settled);
  }
  core::Kernel compile(const core::Graph& graph, const core::Launch& launch) override {
    core::Kernel kernel = reference_->compile(graph, launch);
    const auto* conv = launch.node.as<core::Conv>();
    if (conv == nullptr || conv->groups == 1) return kernel;
    kernel.run = [run = kernel.run, y = launch.node.outputs[0]](const core::Memory& memory) {
      run(memory);
      memory[y][0] += 1;
    };
    return kernel;
  }
  core::Peak measure_peak() override { return reference_->measure_peak(); }

 private:
  std::unique_ptr<core::Backend> reference_ = core::make_reference_backend();
};

TEST(Verify, NamesTheFirstLayerThatDiffers) {
  Tower tower(std::make_unique<FaultyBackend>());
  const core::Verification found = tower.session.verify({&tower.inputs, 1}, {&tower.labels, 1});
  EXPECT_FALSE(found.agrees);
  EXPECT_EQ(found.primitive, "Conv");
  EXPECT_NE(found.layer.find("a.depthwise"), std::string::npos) << found.layer;
}

}  // namespace
}  // namespace hone
