// The options that say what trains, and how.
#pragma once

#include <CLI/CLI.hpp>
#include <map>
#include <optional>
#include <string>

#include "cli/arguments.h"

namespace hone::cli {

enum class OptimizerKind { kSgd, kAdam, kAdamW };

// Settings that become part of Options once they are all known.
struct RecipeFlags {
  std::optional<OptimizerKind> kind;
  float learning_rate = Adam{}.learning_rate;
  std::optional<float> momentum;
  bool nesterov = false;
  std::optional<float> weight_decay;
  std::map<std::string, LossTerm> losses;  // by output, or under "" for the rest
};

void add_recipe(CLI::App& command, ModelArguments& model, RecipeFlags& flags);
void add_schedule(CLI::App& command, Schedule& schedule);

void settle_recipe(const RecipeFlags& flags, Options& options);

}  // namespace hone::cli
