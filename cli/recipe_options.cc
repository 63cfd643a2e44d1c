#include "cli/recipe_options.h"

#include <fmt/format.h>

#include <functional>
#include <sstream>
#include <vector>

#include "cli/option_kinds.h"

namespace hone::cli {
namespace {

Optimizer chosen_optimizer(const RecipeFlags& flags) {
  const auto kind =
      flags.kind.value_or(flags.momentum ? OptimizerKind::kSgd : OptimizerKind::kAdam);
  if (flags.momentum && kind != OptimizerKind::kSgd) {
    throw CLI::ValidationError("--momentum", "only --optimizer sgd takes it");
  }
  Optimizer optimizer = Sgd{.momentum = flags.momentum.value_or(0), .nesterov = flags.nesterov};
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

template <typename Number>
Number number_from(const std::string& flag, const std::string& word) {
  Number number = 0;
  std::istringstream stream(word);
  if (!(stream >> number) || !stream.eof()) {
    throw CLI::ValidationError(flag,
                               fmt::format("\"{}\" is not a number of the kind it takes", word));
  }
  return number;
}

// A repeatable option of [NAME=]VALUE. A name may hold `=` itself.
void add_assignments(CLI::App& command, const std::string& flag, const std::string& type,
                     const std::string& help,
                     const std::function<void(const std::string&, const std::string&)>& assign) {
  const auto assign_each = [assign](const std::vector<std::string>& words) {
    for (const std::string& word : words) {
      const size_t sign = word.rfind('=');
      assign(sign == std::string::npos ? "" : word.substr(0, sign), word.substr(sign + 1));
    }
  };
  command.add_option_function<std::vector<std::string>>(flag, assign_each, help)
      ->allow_extra_args(false)
      ->type_name(type);
}

void add_selection(CLI::App& command, Options& options) {
  add_list(command, "--train", options.train, "GLOB",
           "Train only the weights that match; repeatable");
  command.add_flag("--train-head", options.presets.head, "Train only the last layer");
  add_count(command, "--train-last", options.presets.last_layers, "Train only the last N layers");
  command.add_flag("--train-biases", options.presets.biases, "Train only biases and shifts");
  command.add_flag("--train-norms", options.presets.norms,
                   "Train only normalisation. These five add up");
  add_list(command, "--freeze", options.freeze, "GLOB", "Leave those that match alone; repeatable");
}

void add_adaptations(CLI::App& command, AdaptationArguments& adaptations) {
  auto* classes = add_count(command, "--classes", adaptations.classes,
                            "Give the model a new head with N classes");
  command
      .add_flag("--keep-classes", adaptations.keep_classes,
                "In it, keep what the old ones have learned")
      ->needs(classes);
  auto* lora = add_count(command, "--lora", adaptations.lora_rank, "Train through LoRA of rank N");
  add_rate(command, "--lora-alpha", adaptations.lora_alpha, "Default: the rank")->needs(lora);
  add_list(command, "--lora-on", adaptations.lora_globs, "GLOB",
           "The weights to adapt; repeatable. Default: all")
      ->needs(lora);
}

void add_losses(CLI::App& command, std::map<std::string, LossTerm>& terms) {
  const auto set_kind = [&terms](const std::string& output, const std::string& word) {
    const std::map<std::string, Loss> kinds = {{"cross-entropy", Loss::kCrossEntropy},
                                               {"bce", Loss::kBinaryCrossEntropy},
                                               {"mse", Loss::kMse},
                                               {"l1", Loss::kL1},
                                               {"huber", Loss::kHuber},
                                               {"kl", Loss::kKl}};
    std::string choice = word;
    const std::string fault = CLI::IsMember(kinds)(choice);
    if (!fault.empty()) throw CLI::ValidationError("--loss", fault);
    terms[output].kind = kinds.at(choice);
  };
  add_assignments(
      command, "--loss", "[OUTPUT=]KIND",
      "cross-entropy, bce, mse, l1, huber or kl. Default: by the model's last operator, "
      "or cross-entropy for integer labels",
      set_kind);

  const auto add_number = [&](const std::string& flag, float LossTerm::*field, const char* help) {
    add_assignments(command, flag, "[OUTPUT=]R", help,
                    [&terms, flag, field](const std::string& output, const std::string& word) {
                      terms[output].*field = number_from<float>(flag, word);
                    });
  };
  add_number("--loss-weight", &LossTerm::weight, "In the sum over outputs. Default: 1");
  add_number("--label-smoothing", &LossTerm::label_smoothing, "Default: 0");
  add_assignments(
      command, "--class-weights", "[OUTPUT=]A,B,...", "One for each class",
      [&terms](const std::string& output, const std::string& list) {
        terms[output].class_weights.clear();
        std::istringstream words(list + ',');
        for (std::string word; std::getline(words, word, ',');) {
          terms[output].class_weights.push_back(number_from<float>("--class-weights", word));
        }
      });
  add_assignments(command, "--ignore-label", "[OUTPUT=]N", "A label that counts for nothing",
                  [&terms](const std::string& output, const std::string& word) {
                    terms[output].ignored_label = number_from<int64_t>("--ignore-label", word);
                  });
  add_number("--huber-delta", &LossTerm::huber_delta, "Default: 1");
  add_number("--temperature", &LossTerm::temperature, "Of kl. Default: 1");
}

void add_optimizer(CLI::App& command, Options& options, RecipeFlags& flags) {
  add_choice<std::optional<OptimizerKind>>(command, "--optimizer", flags.kind,
                                           {{"sgd", OptimizerKind::kSgd},
                                            {"adam", OptimizerKind::kAdam},
                                            {"adamw", OptimizerKind::kAdamW}},
                                           "Default: adam, or sgd where --momentum is given");
  add_rate(command, "--lr", flags.learning_rate,
           fmt::format("The learning rate. Default: {}", flags.learning_rate));
  auto* momentum = add_rate(command, "--momentum", flags.momentum, "SGD's momentum. Default: 0");
  command.add_flag("--nesterov", flags.nesterov, "Make it Nesterov's")->needs(momentum);
  add_rate(command, "--weight-decay", flags.weight_decay, "Default: 0, and 0.01 for adamw");
  const auto add_factor = [&](const std::string& flag, float Group::*field, const char* help) {
    add_assignments(command, flag, "GLOB=R", help,
                    [&options, flag, field](const std::string& glob, const std::string& word) {
                      if (glob.empty()) throw CLI::ValidationError(flag, "it takes GLOB=R");
                      options.groups.push_back({glob});
                      options.groups.back().*field = number_from<float>(flag, word);
                    });
  };
  add_factor("--lr-factor", &Group::rate_factor, "On the rate of those that match; repeatable");
  add_factor("--weight-decay-factor", &Group::decay_factor, "On their weight decay; repeatable");
  add_rate(command, "--clip-norm", options.clip_norm, "Clip gradients to this global norm");
  add_count(command, "--accumulate", options.steps_per_update, "Update once in N steps");
}

void add_batch_norm(CLI::App& command, BatchNormOptions& options) {
  add_rate(command, "--batch-norm-momentum", options.momentum,
           "The share of the running statistics that a step keeps. Default: the model's");
  command.add_flag("--batch-norm-frozen", options.frozen,
                   "Use the running statistics, and leave them alone");
  command.add_flag("--batch-norm-biased-variance", options.biased_variance,
                   "Track the biased variance, as ONNX does, not PyTorch's unbiased one");
}

}  // namespace

void add_recipe(CLI::App& command, ModelArguments& model, RecipeFlags& flags) {
  command.option_defaults()->group("What trains");
  add_selection(command, model.options);
  add_adaptations(command, model.adaptations);
  command.option_defaults()->group("The loss");
  add_losses(command, flags.losses);
  command.option_defaults()->group("How it trains");
  add_optimizer(command, model.options, flags);
  add_batch_norm(command, model.options.batch_norm);
  command.add_option("--seed", model.options.seed, "Seeds every random choice. Default: 0")
      ->transform(decimal())
      ->type_name("N");
  command.option_defaults()->group("Options");
}

void add_schedule(CLI::App& command, Schedule& schedule) {
  command.option_defaults()->group("The learning rate's schedule, in updates");
  add_count(command, "--warmup", schedule.warmup_updates, "Rise to the full rate over N");
  auto* kind = add_choice(command, "--schedule", schedule.kind,
                          {{"constant", Schedule::kConstant},
                           {"step", Schedule::kStep},
                           {"exponential", Schedule::kExponential},
                           {"cosine", Schedule::kCosine}},
                          "Default: constant");
  add_rate(command, "--decay-factor", schedule.decay_factor,
           "What the rate falls by. Default for cosine: 0")
      ->needs(kind);
  add_count(command, "--decay-updates", schedule.decay_updates,
            "In how many. Default: an epoch's, and for cosine all that are left")
      ->needs(kind);
  command.option_defaults()->group("Options");
}

void settle_recipe(const RecipeFlags& flags, Options& options) {
  options.optimizer = chosen_optimizer(flags);
  for (const auto& [output, term] : flags.losses) {
    if (output.empty()) options.loss = term.kind;
    options.loss_terms.push_back(term);
    options.loss_terms.back().output = output;
  }
}

}  // namespace hone::cli
