#include "tests/property/calls.h"

#include <deque>

#include "tests/support/temporary_folder.h"

namespace hone::property {
namespace {

// Random arrays, and the views of them that a session takes.
class Arrays {
 public:
  void add_reals(Turn& turn, const Shape& shape, float low, float high, const char* name = "") {
    std::vector<float>& values = reals_.emplace_back(core::element_count(shape));
    for (float& value : values) value = turn.dice.real(low, high);
    views.push_back(TensorView(values, shape).named(name));
  }

  void add_integers(Turn& turn, const Shape& shape, int64_t low, int64_t high,
                    const char* name = "") {
    Integers& values = integers_.emplace_back(core::element_count(shape));
    for (int64_t& value : values) value = turn.dice.between(low, high);
    views.push_back(TensorView(values, shape).named(name));
  }

  std::vector<TensorView> views;

 private:
  std::deque<std::vector<float>> reals_;
  std::deque<Integers> integers_;
};

Arrays draw_inputs(Turn& turn) {
  Arrays inputs;
  for (const auto& [sample, vocabulary] : turn.model.inputs) {
    Shape shape = std::span(sample);
    shape[0] = turn.batch;
    if (vocabulary > 0) {
      inputs.add_integers(turn, shape, -vocabulary, vocabulary - 1);
    } else {
      inputs.add_reals(turn, shape, -1.5F, 2);
    }
  }
  return inputs;
}

// For the outputs that have a loss.
Arrays draw_labels(Turn& turn, const Arrays& inputs) {
  Arrays labels;
  for (const LossTerm& term : turn.options.loss_terms) {
    const char* output = term.output.c_str();
    const LabelInfo wanted = turn.session.label_info(inputs.views, output);
    if (wanted.classes > 0) {
      labels.add_integers(turn, wanted.shape, wanted.ignored_label.value_or(0), wanted.classes - 1,
                          output);
    } else {
      labels.add_reals(turn, wanted.shape, 0, 0.99F, output);
    }
  }
  return labels;
}

void note_outputs(Turn& turn, const Outputs& outputs) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::span<const float> values = outputs[i].values();
    turn.results[core::text("output ", i)].assign(values.begin(), values.end());
  }
}

void infer(Turn& turn) { note_outputs(turn, turn.session.infer(draw_inputs(turn).views)); }

void evaluate(Turn& turn) {
  const Arrays inputs = draw_inputs(turn);
  turn.results["loss"] = {
      turn.session.evaluate(inputs.views, draw_labels(turn, inputs).views).loss};
}

void train(Turn& turn) {
  const Arrays inputs = draw_inputs(turn);
  turn.results["loss"] = {turn.session.train_step(inputs.views, draw_labels(turn, inputs).views)};
}

// With nothing between them that reads the state.
void train_between_inferences(Turn& turn) {
  for (const auto call : {infer, train, train, infer}) call(turn);
}

void train_on_features(Turn& turn) {
  const Arrays inputs = draw_inputs(turn);
  const Arrays labels = draw_labels(turn, inputs);
  Outputs features;
  std::vector<TensorView> views = inputs.views;
  try {
    turn.session.extract_features(inputs.views, features);
    views = features.views();
  } catch (const Error& error) {
    if (!std::string_view(error.what()).starts_with("there are no features")) throw;
  }
  turn.results["loss"] = {turn.session.train_step(views, labels.views)};
}

void train_on_given_gradients(Turn& turn) {
  const Arrays inputs = draw_inputs(turn);
  Outputs outputs;
  turn.session.forward(inputs.views, outputs);
  note_outputs(turn, outputs);
  Arrays gradients;
  for (const TensorView& output : outputs.views()) {
    const float bound = 1 / static_cast<float>(output.values().size());
    gradients.add_reals(turn, output.shape(), -bound, bound);
  }
  turn.session.backward(inputs.views, gradients.views);
}

void infer_on_export(Turn& turn) {
  const Arrays inputs = draw_inputs(turn);
  const core::TemporaryFolder folder;
  turn.session.export_onnx(folder / "model.onnx", {.keep_batch_norm = turn.dice.one_in(3)});
  Session exported = Session::open(folder / "model.onnx", {.backend = Backend::kReference});
  note_outputs(turn, exported.infer(inputs.views));
}

void infer_after_rolling_back(Turn& turn) {
  const Snapshot snapshot = turn.session.snapshot();
  Turn undone = turn;
  train(undone);
  turn.session.roll_back(snapshot);
  infer(turn);
}

// Each of these changes the session, which then has to train and infer as one that starts there.
template <void (*kChange)(Turn&)>
void change_and_go_on(Turn& turn) {
  for (const auto call : {kChange, train, infer}) call(turn);
}

void release_memory(Turn& turn) { turn.session.release_memory(); }
void add_lora(Turn& turn) { turn.session.add_lora({.rank = turn.dice.pick({1, 4, 17})}); }
void restore_norms(Turn& turn) { turn.session.restore_batch_norm(draw_inputs(turn).views); }
void reestimate_norms(Turn& turn) { turn.session.reestimate_batch_norm(draw_inputs(turn).views); }

void replace_head(Turn& turn) {
  if (turn.model.classes == 0 || !turn.options.loss_terms[0].class_weights.empty()) return;
  turn.session.replace_head({turn.model.classes + 1, turn.dice.one_in(2)});
}

void reinitialize(Turn& turn) {
  const std::string glob = core::text("*", turn.dice.between(0, 2));
  turn.session.reinitialize(Initializer::kXavier, 1, glob.c_str());
}

constexpr Call kCalls[] = {
    {"train", 8, train},
    {"infer", 2, infer},
    {"infer on the export", 0, infer_on_export, infer},
    {"evaluate", 3, evaluate},
    {"train between inferences", 3, train_between_inferences},
    {"train on features", 5, train_on_features, train},
    {"train on given gradients", 3, train_on_given_gradients},
    {"infer after rolling back", 1, infer_after_rolling_back, infer},
    {"release memory", 1, change_and_go_on<release_memory>},
    {"add LoRA", 3, change_and_go_on<add_lora>},
    {"restore batch norm", 2, change_and_go_on<restore_norms>},
    {"re-estimate batch norm", 1, change_and_go_on<reestimate_norms>},
    {"replace the head", 1, change_and_go_on<replace_head>},
    {"re-initialise", 1, change_and_go_on<reinitialize>},
};

}  // namespace

std::vector<const Call*> random_calls(Dice& dice) {
  std::vector calls = {&kCalls[0], &kCalls[1]};
  for (int64_t more = dice.between(0, 2); more > 0; --more) {
    const Call* call = &dice.pick_by_odds(kCalls);
    calls.insert(calls.begin() + dice.between(0, std::ssize(calls)), call);
  }
  calls.push_back(&kCalls[2]);
  return calls;
}

}  // namespace hone::property
