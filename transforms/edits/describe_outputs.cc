#include "transforms/edits/describe_outputs.h"

#include "transforms/edits/probe_shapes.h"
#include "transforms/infer_ranks.h"

namespace hone::core {
namespace {

// Empty where the model does not run so. It still has to open, and a call will say why.
std::vector<Shape> output_shapes_at(const PromotedModel& promoted, int64_t batch,
                                    const Evaluator& evaluate) try {
  const Model& model = promoted.model;
  return probe_shapes(promoted, output_names(model), sample_shapes(model, batch), evaluate);
} catch (const Error& error) {
  if (error.kind() == ErrorKind::kOutOfMemory) throw;
  return {};
}

}  // namespace

void describe_outputs(PromotedModel& promoted, const Evaluator& evaluate) {
  const Ranks ranks = infer_ranks(promoted);
  const std::vector<Shape> of_one = output_shapes_at(promoted, 1, evaluate);
  const std::vector<Shape> of_two = has_fixed_samples(promoted.model)
                                        ? output_shapes_at(promoted, 2, evaluate)
                                        : std::vector<Shape>();
  for (size_t i = 0; i < promoted.model.outputs.size(); ++i) {
    Port& port = promoted.model.outputs[i];
    size_t rank = 0;
    if (!of_one.empty()) {
      rank = of_one[i].size();
    } else if (port.dimensions) {
      rank = port.dimensions->size();
    } else if (ranks.contains(port.name)) {
      rank = ranks.at(port.name);
    } else {
      continue;
    }
    std::vector<Dimension>& dimensions = port.dimensions.emplace(rank);
    if (of_one.empty() || of_two.empty() || of_two[i].size() != rank) continue;
    for (size_t axis = 0; axis < rank; ++axis) {
      if (of_one[i][axis] == of_two[i][axis]) dimensions[axis].extent = of_one[i][axis];
    }
  }
}

}  // namespace hone::core
