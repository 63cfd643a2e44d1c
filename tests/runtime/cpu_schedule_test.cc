// What the CPU backend's layout and fusion passes make of a graph. The table of kernel cases checks
// that the numbers stay the same.

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "runtime/cpu/cpu_backend.h"
#include "tests/runtime/kernel_cases/case_builder.h"
#include "transforms/choose_layouts.h"

namespace hone::core {
namespace {

using testing::ElementsAre;

class CpuSchedule : public testing::Test {
 protected:
  static constexpr Window k3x3 = {.size = {3, 3}, .pad_before = {1, 1}, .pad_after = {1, 1}};
  static constexpr Unary kRelu6 = {UnaryFunction::kClip, 0, 6};

  // Makes the gradients of the weights the outputs.
  void differentiate_weights(ValueId logits) {
    b_.cross_entropy(logits);
    std::erase_if(b_.variables,
                  [&](ValueId id) { return b_.graph.values[id].role != Role::kState; });
    b_.graph.outputs = {
        b_.add(SumOfSquares{}, differentiate(b_.graph, {*b_.loss_seed}, b_.variables))};
  }

  // The kernels of the launches that write an image of this height and width.
  std::vector<std::string> kernels_writing(int64_t side) {
    const std::unique_ptr<Backend> backend = make_cpu_backend_for({"", 1, 12 << 10, 256 << 10});
    std::vector<std::string> names;
    for (const Launch& launch : backend->schedule(b_.graph, [](const Value&) { return false; })) {
      for (const ValueId value : launch.writes) {
        const Shape shape = b_.graph.shape(value);
        if (launch.node.is_view() || shape.size() != 4 || shape[2] != side) continue;
        names.push_back(backend->compile(b_.graph, launch).name);
      }
    }
    return names;
  }

  CaseBuilder b_{1};
};

TEST_F(CpuSchedule, WritesOneImageEachWayForAConvolutionItsBatchNormAndItsActivation) {
  ValueId y = b_.add(kRelu6, {b_.batch_norm(b_.conv(b_.input({2, 3, 8, 8}), 32, k3x3))});
  y = b_.add(kRelu6, {b_.batch_norm(b_.depthwise(y, k3x3))});
  y = b_.batch_norm(b_.conv(y, 16));
  differentiate_weights(b_.dense(b_.global_average(y), 4));
  EXPECT_THAT(kernels_writing(8),
              ElementsAre("stem + sums", "depthwise + sums", "pointwise + sums", "Expand",
                          "pointwise dx dw + slope + sums", "depthwise dx dw + slope + sums"));
}

TEST_F(CpuSchedule, GivesABiasAResidualAndAnActivationToTheConvolutionBeforeThem) {
  const ValueId x = b_.bias(b_.conv(b_.input({1, 3, 8, 8}), 16, k3x3));
  const ValueId sum = b_.add(Binary{BinaryFunction::kAdd}, {x, b_.bias(b_.conv(x, 16))});
  b_.graph.outputs = {b_.global_average(b_.add(kRelu6, {sum}))};
  EXPECT_THAT(kernels_writing(8), ElementsAre("stem", "pointwise + add + activation"));
}

TEST_F(CpuSchedule, NeverStoresTheProductOfSqueezeAndExcite) {
  const ValueId x = b_.conv(b_.input({2, 3, 8, 8}), 16, k3x3);
  const ValueId gate = b_.add(Unary{UnaryFunction::kSigmoid}, {b_.conv(b_.global_average(x), 16)});
  b_.graph.outputs = {
      b_.global_average(b_.conv(b_.add(Binary{BinaryFunction::kMultiply}, {x, gate}), 8))};
  EXPECT_THAT(kernels_writing(8), ElementsAre("stem", "pointwise"));
}

TEST_F(CpuSchedule, NeverStoresAnExpansionThatOnlyADepthwiseConvolutionReads) {
  const ValueId wide =
      b_.add(kRelu6, {b_.bias(b_.conv(b_.conv(b_.input({2, 3, 8, 8}), 16, k3x3), 96))});
  b_.graph.outputs = {b_.global_average(b_.depthwise(wide, k3x3))};
  EXPECT_THAT(kernels_writing(8), ElementsAre("stem", "pointwise, depthwise"));
}

TEST_F(CpuSchedule, ScalesAnInputAsTheStemReadsIt) {
  const ValueId x = b_.add(Unary{UnaryFunction::kAffine, 2, -1}, {b_.input({1, 1, 8, 8})});
  b_.graph.outputs = {b_.global_average(b_.conv(x, 16, k3x3))};
  EXPECT_THAT(kernels_writing(8), ElementsAre("stem + sums"));
}

TEST_F(CpuSchedule, WritesOneImageForAnActivationThatIsSpelledOut) {
  const ValueId x = b_.conv(b_.input({1, 3, 8, 8}), 16, k3x3);
  const ValueId gate =
      b_.add(Unary{UnaryFunction::kTanh}, {b_.add(Unary{UnaryFunction::kSoftplus}, {x})});
  b_.graph.outputs = {
      b_.global_average(b_.conv(b_.add(Binary{BinaryFunction::kMultiply}, {x, gate}), 8))};
  EXPECT_THAT(kernels_writing(8),
              ElementsAre("stem", "Softplus, Tanh, Multiply", "pointwise + sums"));
}

TEST_F(CpuSchedule, TakesSamplesThroughFrozenLayersWithoutStoringTheBatch) {
  ValueId y = b_.add(Conv{k3x3}, {b_.input({8, 3, 40, 40}), b_.frozen({16, 3, 3, 3})});
  y = b_.add(Conv{}, {y, b_.frozen({24, 16, 1, 1})});
  differentiate_weights(b_.dense(b_.global_average(b_.conv(y, 8)), 4));
  EXPECT_THAT(kernels_writing(40), ElementsAre("2 kernels by sample", "Expand"));
}

// A kernel would write the padding of such a row, which is the start of the next.
TEST_F(CpuSchedule, RunsNoSampleAloneWhoseRowEndsInsideABlock) {
  const auto has_a_run = [](int64_t width) {
    Graph graph;
    const ValueId x = graph.add_input("x", {2, width});
    graph.outputs = {graph.add(kRelu6, {graph.add(Concat{1}, {x, x})})};
    const std::vector<Launch> launches =
        make_cpu_backend_for({"", 1, 128, 1024})->schedule(graph, [](const Value&) {
          return false;
        });
    return !launches.back().parts.empty();
  };
  EXPECT_TRUE(has_a_run(32));
  EXPECT_FALSE(has_a_run(33));
}

TEST_F(CpuSchedule, TakesWinogradForLargeFiltersAndDilatedOnes) {
  Window dilated = k3x3;
  dilated.dilation = dilated.pad_before = dilated.pad_after = {2, 2};
  const Window k5x5 = {.size = {5, 5}, .pad_before = {2, 2}, .pad_after = {2, 2}};
  b_.graph.outputs = {
      b_.global_average(b_.conv(b_.conv(b_.input({1, 48, 24, 24}), 48, k5x5), 48, dilated))};
  EXPECT_THAT(kernels_writing(24), ElementsAre("Relayout", "winograd", "winograd + sums"));
}

TEST_F(CpuSchedule, StoresAMatrixAsTheFilterThatItsTransposeIs) {
  const ValueId matrix = b_.weight({20, 40});
  const ValueId filter = b_.add(Reshape{{40, 20, 1, 1}}, {b_.add(Transpose{{1, 0}}, {matrix})});
  b_.graph.outputs = {b_.add(Conv{}, {b_.input({3, 20, 1, 1}), filter})};
  Graph settled = b_.graph;

  choose_layouts(b_.graph, [](const Value&) { return false; });
  EXPECT_EQ(b_.graph.values[matrix].layout.blocked_axis, 1);
  choose_layouts(settled, [](const Value&) { return true; });
  EXPECT_FALSE(settled.values[matrix].layout.blocked());
  EXPECT_EQ(settled.nodes.size(), b_.graph.nodes.size() + 1);  // the filter's Relayout
}

}  // namespace
}  // namespace hone::core
