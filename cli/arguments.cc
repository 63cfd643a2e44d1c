#include "cli/arguments.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "cli/option_kinds.h"
#include "cli/output/text.h"
#include "cli/recipe_options.h"

namespace hone::cli {
namespace {

// The weights barely move, so repeating one batch neither diverges nor fades into denormals.
constexpr float kBenchLearningRate = 1e-6F;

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

void add_model(CLI::App& command, ModelArguments& model) {
  add_path(command, "MODEL", model.path, "An ONNX file, or a Caffe2 predict_net")->required();
  add_path(command, "--init-net", model.init_net, "The weights of a Caffe2 MODEL");
  Options& options = model.options;
  command.option_defaults()->group("Where it runs");
  add_choice(
      command, "--backend", options.backend,
      {{"cpu", Backend::kCpu}, {"vulkan", Backend::kVulkan}, {"reference", Backend::kReference}},
      "Default: cpu");
  command.add_option("--device", options.device, "Among the Vulkan ones in `hone devices`, from 0")
      ->transform(decimal())
      ->type_name("N");
  add_path(command, "--pipeline-cache", options.pipeline_cache, "Keeps compiled Vulkan pipelines");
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

// The flag takes all the words that follow it, and so a MODEL among them has to be handed back.
CLI::Option* add_arrays(CLI::App& command, const std::string& flag,
                        std::vector<std::string>& target, const std::string& help) {
  const auto assign = [&command, &target](const std::vector<std::string>& words) {
    target = words;
    CLI::Option& model = *command.get_option("MODEL");
    const auto last = std::find_if(target.rbegin(), target.rend() - 1,
                                   [](const std::string& word) { return !word.ends_with(".npy"); });
    if (model.count() > 0 || last == target.rend() - 1) return;
    model.add_result(*last);
    target.erase(last.base() - 1);
  };
  return command.add_option_function<std::vector<std::string>>(flag, assign, help)
      ->type_name("[NAME=]FILE");
}

CLI::Option* add_keep_batch_norm(CLI::App& command, ExportOptions& options) {
  return command.add_flag("--keep-batch-norm", options.keep_batch_norm,
                          "Export batch norm unfolded, so that the file can be trained again");
}

void add_options(CLI::App& command, InspectArguments& inspect, RecipeFlags& recipe) {
  add_count(command, "--batch", inspect.batch,
            fmt::format("The batch size to tell the memory of. Default: {}", inspect.batch));
  add_recipe(command, inspect.model, recipe);
}

void add_options(CLI::App& command, InferArguments& infer, RecipeFlags& /*recipe*/) {
  add_arrays(command, "--data", infer.data, "A .npy array for each input")->required();
  add_path(command, "--out", infer.out, "Gets 0.npy, 1.npy, ...")->type_name("DIR")->required();
  add_path(command, "--checkpoint", infer.checkpoint, "Use this checkpoint's weights");
}

void add_options(CLI::App& command, TrainArguments& train, RecipeFlags& recipe) {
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
  add_path(command, "--init-from", train.init_from,
           "Start from the tensors of this checkpoint that fit by name and shape");
  add_count(command, "--restore-batch-norm", train.restore_batches,
            "First put back batch norm that was folded away, measured on N batches");
  add_count(command, "--reestimate-batch-norm", train.reestimate_batches,
            "First set the running statistics to those of N batches");
  command.add_flag_callback(
      "--no-feature-cache", [&train] { train.caches_features = false; },
      "Run frozen layers again in each epoch");
  add_recipe(command, train.model, recipe);
  add_schedule(command, train.model.options.schedule);

  command.option_defaults()->group("What it writes");
  auto* checkpoint = add_path(command, "--checkpoint", train.checkpoint,
                              "The state at the end, or at SIGINT or SIGTERM");
  add_count(command, "--checkpoint-every", train.checkpoint_every, "Also save it every N steps")
      ->needs(checkpoint);
  command
      .add_flag("--resume", train.resume,
                "Go on from the checkpoint, if it exists; keep the data, --batch and --seed")
      ->needs(checkpoint);
  auto* export_path = add_path(command, "--export", train.export_path, "The tuned model, as ONNX");
  add_keep_batch_norm(command, train.export_options)->needs(export_path);
}

void add_options(CLI::App& command, ExportArguments& exported, RecipeFlags& /*recipe*/) {
  add_path(command, "--out", exported.out, "The ONNX file to write")->required();
  add_path(command, "--checkpoint", exported.checkpoint, "Use this checkpoint's weights");
  add_keep_batch_norm(command, exported.options);
}

void add_options(CLI::App& command, BenchArguments& bench, RecipeFlags& recipe) {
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
  auto* kernels = command.add_flag("--kernels", bench.kernels,
                                   "Time convolution, batch norm and FC, in place of a MODEL");
  command.add_option("--only", bench.only, "conv, \"batch norm\", fc, or a part of a layer's name")
      ->needs(kernels);
  recipe.learning_rate = kBenchLearningRate;
  add_recipe(command, bench.model, recipe);
}

void add_options(CLI::App& command, VerifyArguments& verify, RecipeFlags& recipe) {
  add_choice(command, "--mode", verify.training, {{"train", true}, {"infer", false}},
             "Default: train");
  add_count(command, "--batch", verify.batch, fmt::format("Default: {}", verify.batch));
  add_recipe(command, verify.model, recipe);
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
  const auto recipe = std::make_shared<RecipeFlags>();
  const auto preprocessing = std::make_shared<PreprocessingFlags>();
  CLI::App& command = add_command(app, name, help, invocation);
  add_options(command, *arguments, *recipe);
  add_model(command, arguments->model);
  add_edits(command, arguments->model.options, *preprocessing);
  constexpr bool kIsBench = std::is_same_v<Arguments, BenchArguments>;
  if (kIsBench) command.get_option("MODEL")->required(false)->excludes("--kernels");
  command.callback([arguments, recipe, preprocessing, &invocation] {
    if constexpr (kIsBench) {
      if (!arguments->kernels && arguments->model.path.empty()) throw CLI::RequiredError("MODEL");
    }
    arguments->model.options.preprocessing = chosen_preprocessing(*preprocessing);
    settle_recipe(*recipe, arguments->model.options);
    invocation.command = *arguments;
  });
}

}  // namespace

void ModelArguments::adapt(Session& session) const {
  const auto& [classes, keep_classes, rank, alpha, globs] = adaptations;
  if (classes)
    session.replace_head({.classes = *classes, .keep_rows = keep_classes, .seed = options.seed});
  if (!rank) return;
  for (const std::string& glob : globs.empty() ? std::vector{LoraOptions().glob} : globs) {
    session.add_lora({*rank, alpha, glob, options.seed});
  }
}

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
  add_model_command<VerifyArguments>(
      app, "verify", "Hold a backend to the reference one, layer by layer", invocation);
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
