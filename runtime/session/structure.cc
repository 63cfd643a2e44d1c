#include "runtime/session/structure.h"

#include <algorithm>
#include <utility>

#include "graph/name_list.h"
#include "runtime/run_once.h"
#include "runtime/session/call.h"
#include "transforms/append_optimizer.h"
#include "transforms/tuning/restore_batch_norm.h"
#include "transforms/tuning/select_parameters.h"

namespace hone::core {
namespace {

std::vector<std::string> find_blockers(const PromotedModel& promoted) {
  std::vector<std::string> blockers = unsupported_operators(promoted.model);
  for (std::string& blocker : blockers) blocker.insert(0, "unsupported operator ");
  if (std::ranges::none_of(promoted.parameters, &Parameter::trains)) {
    NameList frozen;
    for (const Parameter& parameter : promoted.parameters) {
      if (parameter.is_weight()) frozen.add(parameter.name);
    }
    blockers.push_back(
        text("no parameter trains", frozen.empty() ? "" : ". Frozen are: ", frozen.str()));
  }
  return blockers;
}

std::set<std::string> find_what_training_changes(PromotedModel promoted,
                                                 const BatchNormOptions& options) {
  std::set<std::string> names;
  for (const Parameter& parameter : promoted.parameters) {
    if (parameter.trains()) names.insert(parameter.name);
  }
  use_batch_statistics(promoted, options);
  for (const Operator& op : promoted.model.operators) {
    if (op.attributes.contains(kBatchStatisticsAttribute) && op.inputs.size() == 5) {
      names.insert({op.inputs[3], op.inputs[4]});
    }
  }
  return names;
}

}  // namespace

Structure build_structure(const PromotedModel& original, Adaptations adaptations,
                          const SessionOptions& options) {
  Promotion promotion = {original, {}};
  PromotedModel& promoted = promotion.promoted;
  lift_constants(promotion, options.selection.train, Parameter::Status::kTrained);
  adapt(promotion, adaptations, evaluate_on_reference_backend);
  edit_model(promoted, options.edits, evaluate_on_reference_backend);
  select_parameters(promoted, options.selection);
  for (const Parameter& parameter : promoted.parameters) {
    if (parameter.is_state() && is_slot_name(parameter.name)) {
      fail(ErrorKind::kUnsupported, "the name \"", parameter.name,
           "\" is kept for the optimizer's state");
    }
  }
  for (const LossTerm& term : options.loss_terms) {
    if (!term.output.empty()) find_port(promoted.model.outputs, "output", term.output, 0);
  }

  Structure structure = {
      .adaptations = std::move(adaptations),
      .lifted = std::move(promotion.weights),
      .changed_by_training = find_what_training_changes(promoted, options.training.batch_norm),
      .blockers = find_blockers(promoted),
      .looks_folded = looks_folded(promoted)};
  structure.promoted = std::move(promoted);
  return structure;
}

}  // namespace hone::core
