#include "transforms/edits/edit_model.h"

#include <map>
#include <set>

#include "transforms/edits/cut_at.h"
#include "transforms/edits/describe_outputs.h"
#include "transforms/edits/input_spec.h"
#include "transforms/edits/override_inputs.h"

namespace hone::core {

void edit_model(PromotedModel& promoted, const ModelEdits& edits, const Evaluator& evaluate) {
  if (!edits.outputs.empty()) cut_at(promoted, edits.outputs);

  const std::vector<InputSpec> specs = parse_input_specs(edits.input_shapes, promoted.model.inputs);
  const bool is_reshaped = override_shapes(promoted, specs, edits.batch, evaluate);
  if (is_reshaped || !edits.outputs.empty()) describe_outputs(promoted, evaluate);

  std::map<size_t, DataType> types;  // by input
  std::set<size_t> preprocessed;
  for (const Preprocessing& preprocessing : edits.preprocessing) {
    const size_t input = find_input(promoted.model.inputs, preprocessing.input);
    if (!preprocessed.insert(input).second) {
      refuse_inputs(promoted.model.inputs, text("input \"", promoted.model.inputs[input].name,
                                                "\" is preprocessed twice"));
    }
    preprocess(promoted, input, preprocessing);
    if (preprocessing.pixels != PixelFormat::kNone) types[input] = DataType::kUint8;
  }
  for (const InputSpec& spec : specs) {
    if (spec.type) types[spec.input] = *spec.type;
  }
  for (const auto& [input, type] : types) override_type(promoted.model, input, type);
}

}  // namespace hone::core
