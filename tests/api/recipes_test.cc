// Losses, optimizers, schedules and LoRA, against the numbers of data/make_pytorch_table.py.
#include <fstream>
#include <functional>
#include <iterator>
#include <numeric>
#include <sstream>

#include "tests/api/session_fixture.h"

namespace hone {
namespace {

using Floats = std::vector<float>;

Floats pytorch(const std::string& name) {
  std::ifstream table(HONE_SOURCE_DIR "/tests/api/data/pytorch.txt");
  for (std::string line; std::getline(table, line);) {
    if (!line.starts_with(name + ' ')) continue;
    std::istringstream numbers(line.substr(name.size()));
    return {std::istream_iterator<float>(numbers), {}};
  }
  return {};
}

Floats wave(int64_t salt, int64_t count, double height = 1) {
  Floats values;
  for (int64_t i = 0; i < count; ++i) {
    const double angle = static_cast<double>(salt) + 0.7 * static_cast<double>(i * i);
    values.push_back(static_cast<float>(height * std::sin(angle)));
  }
  return values;
}

enum class By { kRow, kToken, kPixel };

core::Shape input_shape(By kind, int64_t batch) {
  if (kind == By::kRow) return {batch, 4};
  return kind == By::kToken ? core::Shape{batch, 2, 4} : core::Shape{batch, 4, 2, 1};
}

core::Model two_layers(By kind) {
  core::ModelBuilder m;
  const auto layer = [&](const std::string& name, const std::string& x, int64_t inputs) {
    if (kind == By::kRow) return m.dense(name, x, inputs, 3);
    if (kind == By::kPixel) return m.conv(name, x, {3, inputs, 1, 1}, {}, /*bias=*/true);
    const std::string product = m.add("MatMul", {x, m.weight(name + ".weight", {inputs, 3})});
    return m.add("Add", {product, m.weight(name + ".bias", {3})}, {}, name);
  };
  const std::string x = m.input("x", input_shape(kind, 1));
  const std::string hidden = m.add("Tanh", {layer("first", x, 4)}, {}, "hidden");
  return m.finish({layer("second", hidden, 3), hidden});
}

// One step's data.
struct Draw {
  Draw(By kind, int64_t step, int64_t batch)
      : shape(input_shape(kind, batch)),
        rows{batch, 3},
        x(wave(step + 2, core::element_count(shape))),
        shares(wave(step + 20, batch * 3)),
        numbers(wave(step + 30, batch * 3)),
        labels(x.size() / 4) {
    for (int64_t i = 0; i < std::ssize(labels); ++i) labels[i] = (2 * i + step) % 3;
    for (auto row = shares.begin(); row != shares.end(); row += 3) {
      const float sum = std::accumulate(row, row + 3, 3.0F);
      std::transform(row, row + 3, row, [sum](float share) { return (share + 1) / sum; });
    }
  }

  [[nodiscard]] TensorView inputs() const { return {x, Shape(std::span(shape))}; }
  [[nodiscard]] TensorView classes() const {
    return {labels, {shape[0], std::ssize(labels) / shape[0]}};
  }
  [[nodiscard]] TensorView probabilities() const { return {shares, rows}; }
  [[nodiscard]] TensorView targets() const { return {numbers, rows}; }

  core::Shape shape;
  Shape rows;
  Floats x;
  Floats shares;
  Floats numbers;
  std::vector<int64_t> labels;
};

using TakeStep = std::function<float(Session&, const Draw&)>;

TakeStep on(TensorView (Draw::*labels)() const) {
  return [labels](Session& session, const Draw& draw) {
    return session.train_step(draw.inputs(), (draw.*labels)());
  };
}

class Recipes : public SessionFixture {
 protected:
  static constexpr Sgd kSgd = {0.5F};

  void expect_as_pytorch(const std::string& name, const Options& options,
                         const TakeStep& step = on(&Draw::classes)) const {
    SCOPED_TRACE(name);
    Session session = open(options, two_layers(kind));
    if (lora) session.add_lora(*lora);
    session.set_values(wave(1, std::ssize(session.values()), 0.5));
    Floats numbers;
    for (const int64_t batch : {4, 3, 4, 2, 4, 4}) {
      numbers.push_back(step(session, Draw(kind, std::ssize(numbers), batch)));
    }
    for (const float value : session.values(nullptr, HONE_VALUES_TRAINED)) numbers.push_back(value);
    expect_close(numbers, pytorch(name));
  }

  void expect_loss_as_pytorch(const std::string& name, const LossTerm& term,
                              const TakeStep& step = on(&Draw::classes)) const {
    expect_as_pytorch(name, {.optimizer = kSgd, .loss_terms = {term}}, step);
  }

  const Floats class_weights = {0.5F, 2, 1.25F};
  By kind = By::kRow;
  std::optional<LoraOptions> lora;
};
INSTANTIATE_TEST_SUITE_P(, Recipes, every_backend(), backend_name);

TEST_P(Recipes, CrossEntropyOnClassesAgreesWithPyTorch) {
  expect_loss_as_pytorch("cross_entropy", {});
  expect_loss_as_pytorch("smoothed", {.label_smoothing = 0.2F});
  expect_loss_as_pytorch("weighted", {.class_weights = class_weights});
  expect_loss_as_pytorch("ignoring", {.ignored_label = 1});
  const LossTerm all = {
      .label_smoothing = 0.2F, .class_weights = class_weights, .ignored_label = 1};
  kind = By::kToken;
  expect_loss_as_pytorch("by_token", all);
  kind = By::kPixel;
  expect_loss_as_pytorch("by_pixel", all);
}

TEST_P(Recipes, LossesOnProbabilitiesAgreeWithPyTorch) {
  const TakeStep step = on(&Draw::probabilities);
  expect_loss_as_pytorch("soft", {.kind = Loss::kCrossEntropy}, step);
  expect_loss_as_pytorch(
      "soft_smoothed_weighted",
      {.kind = Loss::kCrossEntropy, .label_smoothing = 0.2F, .class_weights = class_weights}, step);
  expect_loss_as_pytorch("binary", {.kind = Loss::kBinaryCrossEntropy}, step);
  expect_loss_as_pytorch("kl", {.kind = Loss::kKl, .temperature = 2}, step);
}

TEST_P(Recipes, RegressionLossesAgreeWithPyTorch) {
  const TakeStep step = on(&Draw::targets);
  expect_loss_as_pytorch("mse", {.kind = Loss::kMse}, step);
  expect_loss_as_pytorch("l1", {.kind = Loss::kL1}, step);
  expect_loss_as_pytorch("huber", {.kind = Loss::kHuber, .huber_delta = 0.5F}, step);
}

TEST_P(Recipes, WeightedSumsOfLossesAgreeWithPyTorch) {
  expect_as_pytorch(
      "distillation",
      {.optimizer = kSgd,
       .loss_terms = {{.weight = 0.25F}, {.kind = Loss::kKl, .weight = 0.75F, .temperature = 2}}},
      [](Session& session, const Draw& draw) {
        return session.train_step(draw.inputs(),
                                  {draw.classes(), draw.probabilities().named("second")});
      });
  expect_loss_as_pytorch(
      "two_outputs", {.output = "hidden", .kind = Loss::kMse, .weight = 3},
      [](Session& session, const Draw& draw) {
        return session.train_step(draw.inputs(), {draw.classes(), draw.targets()});
      });
}

TEST_P(Recipes, TheCallersOwnLossAgreesWithPyTorch) {
  expect_as_pytorch("own_loss", {.optimizer = kSgd}, [](Session& session, const Draw& draw) {
    Outputs outputs;
    session.forward(draw.inputs(), outputs);
    const auto count = static_cast<float>(outputs[0].values().size());
    float loss = 0;
    Floats gradient;
    for (const float y : outputs[0].values()) {
      loss += y * y * y * y / count;
      gradient.push_back(4 * y * y * y / count);
    }
    session.backward(draw.inputs(), TensorView(gradient, draw.rows));
    return loss;
  });
}

TEST_P(Recipes, OptimizersAgreeWithPyTorch) {
  expect_as_pytorch("momentum", {.optimizer = Sgd{0.5F, 0.9F, 0.1F}});
  expect_as_pytorch("nesterov", {.optimizer = Sgd{0.5F, 0.9F, 0.1F, true}});
  expect_as_pytorch("adam", {.optimizer = Adam{.learning_rate = 0.1F, .weight_decay = 0.1F}});
  expect_as_pytorch("adamw_in_groups",
                    {.optimizer = AdamW{.learning_rate = 0.1F, .weight_decay = 0.5F},
                     .groups = {{.glob = "first.*", .rate_factor = 0.1F},
                                {.glob = "*.bias", .decay_factor = 0}}});
}

TEST_P(Recipes, ClippingAndAccumulationAgreeWithPyTorch) {
  expect_as_pytorch("clipped", {.optimizer = kSgd, .clip_norm = 0.5F});
  expect_as_pytorch("accumulated", {.optimizer = kSgd, .steps_per_update = 3});
  expect_as_pytorch("accumulated_clipped_scheduled",
                    {.optimizer = Adam{.learning_rate = 0.1F, .epsilon = 0.01F},
                     .schedule = {Schedule::kExponential, 0, 1, 0.5F},
                     .clip_norm = 0.2F,
                     .steps_per_update = 2});
}

TEST_P(Recipes, SchedulesAgreeWithPyTorch) {
  expect_as_pytorch("warmup", {.optimizer = kSgd, .schedule = {.warmup_updates = 4}});
  expect_as_pytorch("step", {.optimizer = kSgd, .schedule = {Schedule::kStep, 2, 2, 0.3F}});
  expect_as_pytorch("exponential",
                    {.optimizer = kSgd, .schedule = {Schedule::kExponential, 2, 2, 0.49F}});
  expect_as_pytorch("cosine", {.optimizer = kSgd, .schedule = {Schedule::kCosine, 2, 4, 0.1F}});
}

TEST_P(Recipes, LoraAgreesWithPyTorch) {
  lora = {.rank = 2, .alpha = 3};
  expect_as_pytorch("lora_by_row", {.optimizer = kSgd});
  kind = By::kToken;
  expect_as_pytorch("lora_by_token", {.optimizer = kSgd});
  kind = By::kPixel;
  expect_as_pytorch("lora_by_pixel", {.optimizer = kSgd});
}

TEST_P(Recipes, LoraIsMergedForInferenceAndExport) {
  for (const By each : {By::kRow, By::kToken, By::kPixel}) {
    const Draw draw(each, 0, 4);
    Session session = open({.optimizer = kSgd}, two_layers(each));
    const Floats before = first_output(session, draw.inputs());
    session.add_lora({.rank = 2});
    expect_close(first_output(session, draw.inputs()), before);
    for (int step = 0; step < 3; ++step) session.train_step(draw.inputs(), draw.classes());

    Outputs unmerged;
    session.forward(draw.inputs(), unmerged);
    EXPECT_GT(std::abs(unmerged[0].values()[0] - before[0]), 1e-3);
    expect_close(first_output(session, draw.inputs()), unmerged[0].values());
    session.export_onnx(folder / "merged.onnx");
    Session exported = Session::open(folder / "merged.onnx");
    EXPECT_EQ(exported.parameters().size(), 4);
    expect_close(first_output(exported, draw.inputs()), unmerged[0].values());
  }
}

TEST_P(Recipes, ReestimatedStatisticsAgreeWithPyTorch) {
  core::ModelBuilder m;
  const std::string x = m.batch_norm("a", m.input("x", input_shape(By::kPixel, 1)), 4);
  Session session = open({.freeze = {"a.*"}}, m.finish({m.batch_norm("b", m.add("Relu", {x}), 4)}));
  session.reinitialize(Initializer::kXavier, 0);
  const Draw draws[] = {{By::kPixel, 0, 4}, {By::kPixel, 1, 4}, {By::kPixel, 2, 4}};
  session.reestimate_batch_norm({draws[0].inputs(), draws[1].inputs(), draws[2].inputs()});
  expect_close(session.values(nullptr, HONE_VALUES_STATISTICS), pytorch("reestimated"));
  EXPECT_EQ(session.step_count(), 0);
}

TEST_P(Recipes, IgnoredLabelsCountForNothingEvenWhenAllAre) {
  Draw draw(By::kRow, 0, 4);
  Session session =
      open({.optimizer = kSgd, .loss_terms = {{.ignored_label = -100}}}, two_layers(kind));
  const Metrics two = session.evaluate(draw.inputs().batch(0, 2), draw.classes().batch(0, 2));
  draw.labels[2] = draw.labels[3] = -100;
  const Metrics four = session.evaluate(draw.inputs(), draw.classes());
  EXPECT_NEAR(four.loss, two.loss, 1e-6);
  EXPECT_EQ(four.accuracy, two.accuracy);
  EXPECT_EQ(four.count, 2);

  const Floats before = session.values();
  draw.labels.assign(4, -100);
  EXPECT_EQ(session.train_step(draw.inputs(), draw.classes()), 0);
  EXPECT_EQ(session.values(), before);
}

TEST_P(Recipes, ThatMakeNoSenseAreRefused) {
  const Draw draw(By::kRow, 0, 4);
  const std::pair<Options, const char*> cases[] = {
      {{.optimizer = Sgd{.nesterov = true}}, "Nesterov's momentum is 0"},
      {{.schedule = {Schedule::kCosine}}, "decay updates is 0"},
      {{.schedule = {Schedule::kStep, 0, 5}}, "decay factor is 0"},
      {{.groups = {{"third.*"}}}, "\"third.*\" matches no weight"},
      {{.groups = {{"*", -1}}}, "rate factor is -1"},
      {{.clip_norm = -1}, "clip to is -1"},
      {{.steps_per_update = 0}, "steps to an update is 0"},
      {{.loss_terms = {{.output = "third"}}}, "no output \"third\""},
      {{.loss_terms = {{.weight = 0}}}, "weight is 0"},
      {{.loss_terms = {{.label_smoothing = 2}}}, "smoothing is 2"},
      {{.loss_terms = {{.class_weights = {1, 1}}}}, "2 class weights"},
      {{.loss_terms = {{.kind = Loss::kL1, .ignored_label = 0}}}, "has another loss"},
      {{.loss = Loss::kKl}, "takes probabilities of shape [4, 3]"},
  };
  for (const auto& entry : cases) {
    EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, entry.second, [&] {
      open(entry.first, two_layers(kind)).train_step(draw.inputs(), draw.classes());
    }));
  }
  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "more labels for output \"second\"", [&] {
    open({}, two_layers(kind))
        .train_step(draw.inputs(), {draw.classes(), draw.classes().named("second")});
  }));
}

}  // namespace
}  // namespace hone
