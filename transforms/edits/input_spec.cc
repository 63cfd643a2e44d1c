#include "transforms/edits/input_spec.h"

#include <algorithm>
#include <charconv>

namespace hone::core {
namespace {

std::optional<DataType> parse_type(std::string_view word) {
  using enum DataType;
  if (word == "float") return kFloat32;
  for (const DataType type : {kFloat32, kFloat16, kBfloat16, kFloat64, kInt8, kInt16, kInt32,
                              kInt64, kUint8, kUint16, kUint32, kUint64, kBool}) {
    if (to_string(type) == word) return type;
  }
  return std::nullopt;
}

std::optional<Shape> parse_shape(std::string_view word) {
  Shape shape;
  const char* const end = word.data() + word.size();
  for (const char* next = word.data(); std::ssize(shape) < kMaxRank; ++next) {
    int32_t extent = 0;
    const auto [stop, error] = std::from_chars(next, end, extent);
    if (error != std::errc() || (extent < 1 && extent != kFreeExtent)) break;
    shape.push_back(extent);
    if (stop == end) return shape;
    if (*stop != 'x') break;
    next = stop;
  }
  return std::nullopt;
}

bool names_input(std::span<const Port> inputs, std::string_view name) {
  return std::any_of(inputs.begin(), inputs.end(),
                     [&](const Port& port) { return port.name == name; });
}

// Takes the last of the fields that colons divide off `rest`, if it parses.
template <typename Parse>
auto take_last_field(std::string_view& rest, const Parse& parse) {
  const size_t colon = rest.rfind(':');
  auto value = parse(colon == std::string_view::npos ? rest : rest.substr(colon + 1));
  if (value) rest = rest.substr(0, colon == std::string_view::npos ? 0 : colon);
  return value;
}

// From the right, since a name such as "image:0" or "float" looks like the other fields.
InputSpec parse_input_spec(std::string_view word, std::span<const Port> inputs) {
  InputSpec spec;
  std::string_view rest = word;
  if (!names_input(inputs, rest)) spec.shape = take_last_field(rest, parse_shape);
  if (!names_input(inputs, rest)) spec.type = take_last_field(rest, parse_type);
  if (!spec.shape && !spec.type) {
    refuse_inputs(inputs,
                  text('"', word, "\" is not of the form [NAME[:TYPE]:]1x3x224x224, with -1 ",
                       "for a free axis, or [NAME:]TYPE"));
  }
  spec.input = find_input(inputs, rest);
  return spec;
}

}  // namespace

std::vector<InputSpec> parse_input_specs(std::span<const std::string> specs,
                                         std::span<const Port> inputs) {
  std::vector<InputSpec> parsed;
  for (const std::string& word : specs) {
    const InputSpec spec = parse_input_spec(word, inputs);
    if (std::any_of(parsed.begin(), parsed.end(),
                    [&](const InputSpec& earlier) { return earlier.input == spec.input; })) {
      refuse_inputs(inputs, text("input \"", inputs[spec.input].name, "\" is described twice"));
    }
    parsed.push_back(spec);
  }
  return parsed;
}

size_t find_input(std::span<const Port> inputs, std::string_view name) {
  if (name.empty() && inputs.size() == 1) return 0;
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (inputs[index].name == name) return index;
  }
  refuse_inputs(inputs, name.empty() ? "say which input is meant, by its name"
                                     : text("the model has no input \"", name, '"'));
}

void refuse_inputs(std::span<const Port> inputs, std::string_view cause) {
  std::string list;
  for (const Port& input : inputs) {
    const std::string line = to_string(Model{.inputs = {input}});
    list += (list.empty() ? "" : "; ") + line.substr(0, line.size() - 1);
  }
  fail(ErrorKind::kInvalidArgument, cause, ". The model has ", list.empty() ? "no input" : list);
}

}  // namespace hone::core
