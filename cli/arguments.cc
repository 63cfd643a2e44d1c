#include "cli/arguments.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <map>

#include "cli/output/text.h"

namespace hone::cli {
namespace {

// The weights barely move, so repeating one batch neither diverges nor fades into denormals.
constexpr float kBenchLearningRate = 1e-6F;

enum class OptimizerKind { kSgd, kAdam, kAdamW };

// Settings that make up an Optimizer once they are all known.
struct OptimizerFlags {
  std::optional<OptimizerKind> kind;
  float learning_rate = Adam{}.learning_rate;
  std::optional<float> momentum;
  std::optional<float> weight_decay;
};

// One preprocessing, and the inputs that get it.
struct PreprocessingFlags {
  Preprocessing steps;
  std::vector<std::string> inputs;
};

std::vector<Preprocessing> chosen_preprocessing(const PreprocessingFlags& flags) {
  const Preprocessing& steps = flags.steps;
  if (steps.mean.empty() && steps.scale.empty() && !steps.channels_last &&
      steps.pixels == Pixels::kNone) {
    return {};
  }
  std::vector<Preprocessing> chosen(std::max<size_t>(flags.inputs.size(), 1), steps);
  for (size_t i = 0; i < flags.inputs.size(); ++i) chosen[i].input = flags.inputs[i];
  return chosen;
}

Optimizer chosen_optimizer(const OptimizerFlags& flags) {
  const auto kind =
      flags.kind.value_or(flags.momentum ? OptimizerKind::kSgd : OptimizerKind::kAdam);
  if (flags.momentum && kind != OptimizerKind::kSgd) {
    throw CLI::ValidationError("--momentum", "only --optimizer sgd takes it");
  }
  Optimizer optimizer = Sgd{.momentum = flags.momentum.value_or(0)};
  if (kind == OptimizerKind::kAdam) optimizer = Adam{};
  if (kind == OptimizerKind::kAdamW) optimizer = AdamW{};
  std::visit(
      [&](auto& settings) {
        settings.learning_rate = flags.learning_rate;
        settings.weight_decay = flags.weight_decay.value_or(settings.weight_decay);
      },
      optimizer);
  return optimizer;
}

// CLI::Range lets NaN through, and prints an open end as 309 digits.
CLI::Validator in_range(double least, double most = std::numeric_limits<double>::max()) {
  const bool open = most == std::numeric_limits<double>::max();
  const std::string range =
      open ? fmt::format("of at least {}", least) : fmt::format("from {} to {}", least, most);
  const auto check = [=](const std::string& word) {
    const double value = std::strtod(word.c_str(), nullptr);
    return value >= least && value <= most ? "" : fmt::format("{} is not a number {}", word, range);
  };
  return {check, ""};
}

// Alone, CLI11 would read 010 as eight, and any number past 64 bits as the largest.
CLI::Validator decimal() {
  const auto normalize = [](std::string& word) {
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    if (error != std::errc() || *end != '\0') return word + " is not a count";
    word = std::to_string(value);
    return std::string();
  };
  return {normalize, ""};
}

// An option whose value is one of a few words.
template <typename Target, typename Value = Target>
CLI::Option* add_choice(CLI::App& command, const std::string& flag, Target& target,
                        const std::map<std::string, Value>& choices, const std::string& help) {
  const auto choose = [&target, choices](const std::string& word) { target = choices.at(word); };
  const CLI::IsMember is_choice(choices);
  return command.add_option_function<std::string>(flag, choose, help)
      ->check(is_choice.description(""))
      ->type_name(is_choice.get_description());
}

CLI::Option* add_path(CLI::App& command, const std::string& flag, std::filesystem::path& target,
                      const std::string& help) {
  const auto assign = [&target, flag](const std::string& word) {
    if (word.empty()) throw CLI::ValidationError(flag, "the path is empty");
    target = word;
  };
  return command.add_option_function<std::string>(flag, assign, help)->type_name("FILE");
}

// A list that takes one value each time that its flag is given, so that MODEL may come after it.
CLI::Option* add_list(CLI::App& command, const std::string& flag, auto& target,
                      const std::string& type, const std::string& help) {
  return command.add_option(flag, target, help)->allow_extra_args(false)->type_name(type);
}

CLI::Option* add_count(CLI::App& command, const std::string& flag, auto& target,
                       const std::string& help) {
  return command.add_option(flag, target, help)
      ->transform(decimal())
      ->check(in_range(1, std::numeric_limits<int32_t>::max()))
      ->type_name("N");
}

CLI::Option* add_rate(CLI::App& command, const std::string& flag, auto& target,
                      const std::string& help) {
  return command.add_option(flag, target, help)->check(in_range(0))->type_name("R");
}

void add_model(CLI::App& command, ModelArguments& model) {
  add_path(command, "MODEL", model.path, "An ONNX file, or a Caffe2 predict_net")->required();
  add_path(command, "--init-net", model.init_net, "The weights of a Caffe2 MODEL");
  Options& options = model.options;
  command.option_defaults()->group("Where it runs");
  add_choice(command, "--backend", options.backend,
             {{"cpu", Backend::kCpu}, {"reference", Backend::kReference}}, "Default: cpu");
  add_count(command, "--threads", options.threads, "Default: as `hone devices` shows");
  const auto set_budget = [&options](double mebibytes) {
    options.memory_budget = static_cast<uint64_t>(std::ceil(mebibytes * kMebibyte));
  };
  command.add_option_function<double>("--memory-budget", set_budget, "The most memory to hold")
      ->check(in_range(0.001, 1e9))
      ->type_name("MIB");
  command.option_defaults()->group("Options");
}

void add_edits(CLI::App& command, Options& options, PreprocessingFlags& preprocessing) {
  command.option_defaults()->group("What goes in and out");
  add_list(command, "--output", options.outputs, "TENSOR", "End the model here; repeatable");
  add_list(command, "--input-shape", options.input_shapes, "SPEC",
           "[NAME[:TYPE]:]1x3x224x224, with -1 for a free axis, or [NAME:]TYPE; repeatable");
  command
      .add_option("--input-batch", options.input_batch,
                  "The batch size that the inputs and an export declare; -1 for any")
      ->check(
          (in_range(1, std::numeric_limits<int32_t>::max()) | CLI::IsMember({-1})).description(""))
      ->type_name("N");

  Preprocessing& steps = preprocessing.steps;
  add_list(command, "--mean", steps.mean, "A,B,C", "Of (x - mean) * scale: one, or one a channel")
      ->delimiter(',');
  add_list(command, "--scale", steps.scale, "A,B,C", "Of (x - mean) * scale: one, or one a channel")
      ->delimiter(',');
  command.add_flag("--channels-last", steps.channels_last, "The data has its channels last");
  const std::map<std::string, Pixels> formats = {{"grey", Pixels::kGrey},
                                                 {"rgb", Pixels::kRgb},
                                                 {"bgr", Pixels::kBgr},
                                                 {"rgba", Pixels::kRgba},
                                                 {"bgra", Pixels::kBgra}};
  auto* pixels = add_choice(command, "--pixels", steps.pixels, formats,
                            "The data is uint8, with these channels last");
  add_choice(command, "--model-pixels", steps.model_pixels, formats,
             "What the model takes. Default: grey, rgb or rgba")
      ->needs(pixels);
  add_count(command, "--channel-axis", steps.channel_axis, "The model's. Default: from its graph");
  add_list(command, "--preprocess", preprocessing.inputs, "INPUT",
           "Which input these are for, where there are several; repeatable");
  command.option_defaults()->group("Options");
}

void add_recipe(CLI::App& command, Options& options, OptimizerFlags& optimizer) {
  command.option_defaults()->group("How it trains");
  add_list(command, "--train", options.train, "GLOB",
           "Train only the parameters that match; repeatable");
  add_list(command, "--freeze", options.freeze, "GLOB", "Leave those that match alone; repeatable");
  add_choice(command, "--loss", options.loss,
             {{"cross-entropy", Loss::kCrossEntropy}, {"mse", Loss::kMse}},
             "Default: cross-entropy after a Softmax or for integer labels");
  add_choice<std::optional<OptimizerKind>>(command, "--optimizer", optimizer.kind,
                                           {{"sgd", OptimizerKind::kSgd},
                                            {"adam", OptimizerKind::kAdam},
                                            {"adamw", OptimizerKind::kAdamW}},
                                           "Default: adam, or sgd where --momentum is given");
  add_rate(command, "--lr", optimizer.learning_rate,
           fmt::format("The learning rate. Default: {}", optimizer.learning_rate));
  add_rate(command, "--momentum", optimizer.momentum, "SGD's momentum. Default: 0");
  add_rate(command, "--weight-decay", optimizer.weight_decay, "Default: 0, and 0.01 for adamw");
  add_rate(command, "--batch-norm-momentum", options.batch_norm.momentum,
           "The share of the running statistics that a step keeps. Default: the model's");
  command.add_flag("--batch-norm-frozen", options.batch_norm.frozen,
                   "Use the running statistics, and leave them alone");
  command.add_flag("--batch-norm-biased-variance", options.batch_norm.biased_variance,
                   "Track the biased variance, as ONNX does, not PyTorch's unbiased one");
  command.add_option("--seed", options.seed, "Seeds every random choice. Default: 0")
      ->transform(decimal())
      ->type_name("N");
  command.option_defaults()->group("Options");
}

CLI::Option* add_arrays(CLI::App& command, const std::string& flag,
                        std::vector<std::string>& target, const std::string& help) {
  return command.add_option(flag, target, help)->type_name("[NAME=]FILE");
}

CLI::Option* add_keep_batch_norm(CLI::App& command, ExportOptions& options) {
  return command.add_flag("--keep-batch-norm", options.keep_batch_norm,
                          "Export batch norm unfolded, so that the file can be trained again");
}

void add_options(CLI::App& command, InspectArguments& inspect, OptimizerFlags& optimizer) {
  add_count(command, "--batch", inspect.batch,
            fmt::format("The batch size to tell the memory of. Default: {}", inspect.batch));
  add_recipe(command, inspect.model.options, optimizer);
}

void add_options(CLI::App& command, InferArguments& infer, OptimizerFlags& /*optimizer*/) {
  add_arrays(command, "--data", infer.data, "A .npy array for each input")->required();
  add_path(command, "--out", infer.out, "Gets 0.npy, 1.npy, ...")->type_name("DIR")->required();
  add_path(command, "--checkpoint", infer.checkpoint, "Use this checkpoint's weights");
}

void add_options(CLI::App& command, TrainArguments& train, OptimizerFlags& optimizer) {
  add_arrays(command, "--data", train.training.data, "A .npy array for each input")->required();
  add_arrays(command, "--labels", train.training.labels,
             "A .npy array for the output of that name, or for the first")
      ->required();
  auto* test_data = add_arrays(command, "--test-data", train.test.data, "Scored after each epoch");
  auto* test_labels = add_arrays(command, "--test-labels", train.test.labels, "Their labels");
  test_data->needs(test_labels);
  test_labels->needs(test_data);

  add_count(command, "--batch", train.batch, fmt::format("Default: {}", train.batch));
  auto* epochs = add_count(command, "--epochs", train.epochs, "Passes over the data. Default: 1");
  add_count(command, "--steps", train.steps, "Stop at this step, counted from the very start")
      ->excludes(epochs);
  command.add_flag_callback(
      "--no-shuffle", [&train] { train.shuffle = false; }, "Take the samples in the files' order");
  add_choice<std::optional<Initializer>>(
      command, "--reinit", train.reinitialize,
      {{"xavier", Initializer::kXavier}, {"kaiming", Initializer::kKaiming}},
      "Start what trains from random weights");
  add_recipe(command, train.model.options, optimizer);

  command.option_defaults()->group("What it writes");
  auto* checkpoint = add_path(command, "--checkpoint", train.checkpoint, "The state at the end");
  add_count(command, "--checkpoint-every", train.checkpoint_every, "Also save it every N steps")
      ->needs(checkpoint);
  command
      .add_flag("--resume", train.resume,
                "Go on from the checkpoint, if it exists; keep the data, --batch and --seed")
      ->needs(checkpoint);
  auto* export_path = add_path(command, "--export", train.export_path, "The tuned model, as ONNX");
  add_keep_batch_norm(command, train.export_options)->needs(export_path);
}

void add_options(CLI::App& command, ExportArguments& exported, OptimizerFlags& /*optimizer*/) {
  add_path(command, "--out", exported.out, "The ONNX file to write")->required();
  add_path(command, "--checkpoint", exported.checkpoint, "Use this checkpoint's weights");
  add_keep_batch_norm(command, exported.options);
}

void add_options(CLI::App& command, BenchArguments& bench, OptimizerFlags& optimizer) {
  add_choice(command, "--mode", bench.training, {{"train", true}, {"infer", false}},
             "Default: train");
  add_count(command, "--batch", bench.batch,
            fmt::format("Default: {} to train, and the model's own to infer", kDefaultBatch));
  command
      .add_option("--seconds", bench.seconds,
                  fmt::format("How long to time. Default: {}", bench.seconds))
      ->check(in_range(0))
      ->type_name("S");
  command.add_flag("--profile", bench.profile, "Also time each kernel launch against its floor");
  optimizer.learning_rate = kBenchLearningRate;
  add_recipe(command, bench.model.options, optimizer);
}

CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& help,
                      Invocation& invocation) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.add_flag_callback(
      "--json", [&invocation] { invocation.format = Format::kJson; },
      "Print one JSON object a line");
  return command;
}

// Adds a command that opens a model. If it is the one given, its arguments go to `invocation`.
template <typename Arguments>
void add_model_command(CLI::App& app, const std::string& name, const std::string& help,
                       Invocation& invocation) {
  const auto arguments = std::make_shared<Arguments>();
  const auto optimizer = std::make_shared<OptimizerFlags>();
  const auto preprocessing = std::make_shared<PreprocessingFlags>();
  CLI::App& command = add_command(app, name, help, invocation);
  add_options(command, *arguments, *optimizer);
  add_model(command, arguments->model);
  add_edits(command, arguments->model.options, *preprocessing);
  command.callback([arguments, optimizer, preprocessing, &invocation] {
    arguments->model.options.preprocessing = chosen_preprocessing(*preprocessing);
    arguments->model.options.optimizer = chosen_optimizer(*optimizer);
    invocation.command = *arguments;
  });
}

}  // namespace

std::variant<Invocation, int> parse_arguments(int argc, const char* const* argv) {
  Invocation invocation;
  CLI::App app("Fine-tunes an ONNX or Caffe2 model on the device that runs it.", "hone");
  app.set_version_flag("--version", fmt::format("hone {}", version()));
  app.get_formatter()->column_width(40);
  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App* /*app*/, const CLI::Error& error) {
    return fmt::format("hone: {}\nRun with --help for the usage.\n", printable(error.what()));
  });

  add_model_command<InspectArguments>(
      app, "inspect", "Show a model's inputs and outputs, what trains, and its memory", invocation);
  add_model_command<TrainArguments>(app, "train", "Train a model on .npy arrays", invocation);
  add_model_command<InferArguments>(app, "infer", "Run a model on .npy arrays", invocation);
  add_model_command<ExportArguments>(app, "export", "Write a model as inference ONNX", invocation);
  add_model_command<BenchArguments>(app, "bench", "Time a training step or an inference",
                                    invocation);
  add_command(app, "devices", "List the backends and what they run on", invocation)
      .callback([&invocation] { invocation.command = DevicesArguments{}; });

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitWrongUsage;
  }
  if (app.get_subcommands().empty()) {
    fmt::print(stderr, "{}", app.help());
    return kExitWrongUsage;
  }
  return invocation;
}

}  // namespace hone::cli
