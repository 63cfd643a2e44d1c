#include "transforms/tuning/adaptations.h"

#include <algorithm>
#include <vector>

#include "transforms/tuning/resize_head.h"
#include "transforms/tuning/restore_batch_norm.h"
#include "transforms/tuning/select_parameters.h"

namespace hone::core {

void adapt(Promotion& promotion, const Adaptations& adaptations, const Evaluator& evaluate) {
  PromotedModel& promoted = promotion.promoted;
  lift_constants(promotion, std::vector(adaptations.lifted.begin(), adaptations.lifted.end()),
                 Parameter::Status::kFrozen);
  for (const auto& [weight, classes] : adaptations.heads) {
    if (std::ranges::count(promoted.parameters, weight, &Parameter::name) > 0)
      resize_head(promoted, weight, classes);
  }
  insert_batch_norm(promoted, adaptations.restored_norms);
  add_adapters(promoted, adaptations.adapters, evaluate);
}

}  // namespace hone::core
