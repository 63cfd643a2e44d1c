#include "runtime/program.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/cpu/cpu_backend.h"
#include "runtime/host_backend.h"
#include "runtime/reference/reference_backend.h"
#include "runtime/session/finite_inputs.h"
#include "runtime/session/program_cache.h"
#include "tests/support/fails_with.h"
#include "tests/support/residual_tower.h"
#include "transforms/pipelines.h"

namespace hone::core {
namespace {

using FloatArrays = std::vector<std::vector<float>>;

Plan plan_roomily(const TaskList& list) { return plan_arena(list); }
Plan plan_tightly(const TaskList& list) { return plan_arena(list, 0); }

// A graph with all that it needs to run. Each step finds its arena full of NaN.
class ProgramRig {
 public:
  ProgramRig(Graph graph, NamedTensors state, Backend& backend,
             const Planner& planner = plan_roomily)
      : store(std::move(state)),
        schedule(make_schedule(std::move(graph), backend, [](const Value&) { return false; })) {
    store.place(schedule.state_values());
    program = backend.load(schedule, make_itinerary(schedule, backend, planner), store);
    arena = backend.allocate_arena(program->itinerary().arena_floats);
  }

  std::vector<float> run(const FloatArrays& inputs) const {
    std::vector<ArrayView> views;
    for (const auto& input : inputs) views.push_back({.bytes = std::as_bytes(std::span(input))});
    std::fill_n(static_cast<HostArena&>(*arena).buffer.data(), arena->size(),
                std::numeric_limits<float>::quiet_NaN());
    program->start(*arena, views);
    program->run();
    return {program->output(0).begin(), program->output(0).end()};
  }

  [[nodiscard]] std::map<std::string, std::vector<float>> state() const {
    std::map<std::string, std::vector<float>> all;
    for (const std::string& name : store.names()) all[name] = store.read(name).to_floats();
    return all;
  }

  Store store;
  Schedule schedule;
  std::unique_ptr<Program> program;
  std::unique_ptr<Arena> arena;
};

NamedTensors state_w(const std::vector<float>& values) {
  return {{"w", Tensor::of_floats({std::ssize(values)}, values)}};
}

// x * (10 * w)
Graph scaled_product() {
  Graph graph;
  const ValueId x = graph.add_input("x", {2});
  const ValueId scaled = graph.add(Unary{UnaryFunction::kAffine, 10}, {graph.add_state("w", {2})});
  graph.outputs = {graph.add(Binary{BinaryFunction::kMultiply}, {x, scaled})};
  return graph;
}

void expect_same_training_under_every_plan(Backend& backend) {
  const Promotion tower = promote_parameters(residual_tower());
  const std::vector<Shape> shapes = {{2, 3, 8, 8}};
  const Graph graph = training_graph(tower.promoted, shapes, {Objective{}}, {}).graph;
  FloatArrays inputs = {std::vector<float>(element_count(shapes[0])), {4, 1}, {0.01F, 1, 1}};
  for (size_t i = 0; i < inputs[0].size(); ++i) inputs[0][i] = std::sin(static_cast<float>(i * i));

  const ProgramRig oracle(graph, tower.weights, backend, plan_without_reuse);
  const ProgramRig roomy(graph, tower.weights, backend, plan_roomily);
  const ProgramRig tight(graph, tower.weights, backend, plan_tightly);
  EXPECT_LT(roomy.arena->size(), oracle.arena->size());
  EXPECT_LT(tight.arena->size(), roomy.arena->size());
  EXPECT_GT(tight.program->itinerary().step.size(), roomy.program->itinerary().step.size());

  for (int step = 0; step < 2; ++step) {
    const std::vector<float> loss = oracle.run(inputs);
    oracle.program->commit();
    for (const ProgramRig* rig : {&roomy, &tight}) {
      EXPECT_EQ(rig->run(inputs), loss);
      rig->program->commit();
      EXPECT_TRUE(rig->state() == oracle.state());
    }
  }
}

TEST(Program, TrainsToTheSameBitsUnderEveryPlanOnTheReferenceBackend) {
  expect_same_training_under_every_plan(*make_reference_backend());
}

TEST(Program, TrainsToTheSameBitsUnderEveryPlanOnTheCpuBackend) {
  expect_same_training_under_every_plan(*make_cpu_backend(2));
}

TEST(Program, GivesAViewItsOwnersMemoryAndKeepsThatForIt) {
  Graph graph;
  const Unary twice = {UnaryFunction::kAffine, 2};
  const ValueId owner = graph.add(twice, {graph.add_input("x", {2, 2})});
  const ValueId view = graph.add(Reshape{{4}}, {owner});
  graph.outputs = {view, owner, graph.add(twice, {graph.add(twice, {graph.add(twice, {view})})})};
  const ProgramRig rig(graph, {}, *make_reference_backend());
  EXPECT_EQ(rig.run({{1, 2, 3, 4}}), std::vector<float>({2, 4, 6, 8}));
  EXPECT_EQ(rig.program->output(0).data(), rig.program->output(1).data());
  EXPECT_EQ(rig.program->itinerary().step.size(), 4);
}

TEST(Program, PreparesAgainOnlyWhenTheStoreHasChanged) {
  ProgramRig rig(scaled_product(), state_w({1, 2}), *make_reference_backend());
  EXPECT_EQ(rig.run({{1, 1}}), std::vector<float>({10, 20}));
  rig.store.cell("w").data[0] = 7;  // behind the store's back, so only a needless rerun shows it
  EXPECT_EQ(rig.run({{2, 2}}), std::vector<float>({20, 40}));
  rig.store.write(state_w({3, 4}));
  EXPECT_EQ(rig.run({{1, 1}}), std::vector<float>({30, 40}));
}

TEST(Program, ChangesStateOnlyInTheCommitAndPreparesNothingFromThatState) {
  Graph graph = scaled_product();
  graph.add_node(Blend{.keep = 0, .take = 1}, {graph.states.at("w"), graph.outputs[0]});
  const ProgramRig rig(graph, state_w({1, 2}), *make_reference_backend());
  EXPECT_TRUE(rig.schedule.prepare.empty());
  rig.run({{1, 1}});
  EXPECT_EQ(rig.run({{1, 1}}), std::vector<float>({10, 20}));
  EXPECT_FALSE(rig.store.differs_from_file("w"));
  rig.program->commit();
  EXPECT_TRUE(rig.store.differs_from_file("w"));
  EXPECT_EQ(rig.run({{1, 1}}), std::vector<float>({100, 200}));
}

TEST(Program, ReadsAnInputInPlaceIfOnlyRelayoutsReadIt) {
  Graph graph;
  const ValueId turned = graph.add(Transpose{{1, 0}}, {graph.add_input("a", {2, 2})});
  graph.outputs = {graph.add(Binary{BinaryFunction::kAdd}, {turned, graph.add_input("b", {2, 2})})};
  const ProgramRig rig(graph, {}, *make_reference_backend());
  const FloatArrays inputs = {{1, 2, 3, 4}, {10, 20, 30, 40}};
  EXPECT_EQ(rig.run(inputs), std::vector<float>({11, 23, 32, 44}));
  EXPECT_EQ(rig.program->input(0).data(), inputs[0].data());
  EXPECT_NE(rig.program->input(1).data(), inputs[1].data());
}

TEST(ProgramCache, HoldsNoMoreThanTheBudgetAsModesAndBatchesAlternate) {
  const Promotion tower = promote_parameters(residual_tower());
  const std::unique_ptr<Backend> backend = make_cpu_backend(1);
  const auto most_bytes_held = [&](std::optional<int64_t> budget) {
    Store store((NamedTensors(tower.weights)));
    ProgramCache cache(store, *backend, budget);
    int64_t most = 0;
    for (const int64_t batch : {4, 16, 3, 16, 9}) {
      const std::vector<Shape> shapes = {{batch, 3, 8, 8}};
      for (const Mode mode : {Mode::kInfer, Mode::kTrain}) {
        Call call = {.mode = mode, .arrays = {{.shape = shapes[0]}}, .input_count = 1};
        if (mode == Mode::kTrain) call.arrays.push_back({.type = DataType::kInt64});
        if (cache.find(call) == nullptr) {
          cache.add(call, mode == Mode::kTrain
                              ? training_graph(tower.promoted, shapes, {Objective{}}, {})
                              : LossGraph{inference_graph(tower.promoted, shapes)});
        }
        cache.lend_arena();
        most = std::max(most, cache.held_floats());
      }
    }
    return bytes_of(most);
  };
  const int64_t budget = most_bytes_held(std::nullopt) * 2 / 3;
  EXPECT_LE(most_bytes_held(budget), budget);
}

TEST(FiniteInputs, NamesTheFirstElementThatIsNot) {
  std::vector<float> values(600, std::numeric_limits<float>::max());
  const auto check = [&] { check_finite("x", std::as_bytes(std::span(values))); };
  EXPECT_NO_THROW(check());
  for (const int index : {599, 512, 511, 256, 0}) {
    values[index] = -std::numeric_limits<float>::infinity();
    EXPECT_TRUE(fails_with(ErrorKind::kNotFinite, text("an infinity at element ", index), check));
  }
}

TEST(FiniteInputs, TrustsAFilterGradientOnlyIfItReadsEveryPixel) {
  const auto is_exposed = [](int64_t side, const Window& window) -> bool {
    Graph graph;
    const int64_t out = window.output_extent(0, side);
    const ValueId x = graph.add_input("x", {1, 1, side, side});
    graph.add(ConvFilterGrad{{window}}, {x, graph.add_input("dy", {1, 1, out, out})});
    return find_inputs_that_gradients_expose(graph)[0];
  };
  EXPECT_TRUE(is_exposed(7, {.size = {3, 3}, .stride = {2, 2}}));
  EXPECT_FALSE(is_exposed(8, {.size = {3, 3}, .stride = {2, 2}}));
  EXPECT_FALSE(is_exposed(7, {.size = {1, 1}, .stride = {2, 2}}));
  EXPECT_FALSE(is_exposed(7, {.size = {2, 2}, .stride = {2, 2}, .dilation = {2, 2}}));
}

}  // namespace
}  // namespace hone::core
