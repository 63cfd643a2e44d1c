// The model that a session runs: the file's, adapted, edited, and with what trains chosen. It is
// built anew whenever the adaptations change.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "runtime/session/options.h"
#include "transforms/tuning/adaptations.h"

namespace hone::core {

struct Structure {
  Adaptations adaptations = {};
  PromotedModel promoted = {};
  Weights lifted = {};  // the file's values of the constants that it makes state of
  std::set<std::string> changed_by_training = {};  // weights and running statistics
  std::vector<std::string> blockers = {};          // what keeps it from being trained
  bool looks_folded = false;
};

// `original` is the file's model, promoted with nothing frozen.
Structure build_structure(const PromotedModel& original, Adaptations adaptations,
                          const SessionOptions& options);

}  // namespace hone::core
