#include "graph/model.h"

#include <algorithm>
#include <string_view>

#include "graph/name_table.h"
#include "graph/primitives.h"

namespace hone::core {
namespace {

std::string joined(const auto& items) {
  std::string result;
  for (size_t i = 0; i < items.size(); ++i) result += text(i > 0 ? ", " : "", items[i]);
  return result;
}

std::string describe(const Tensor& tensor) {
  return text(to_string(tensor.type()), " ", to_string(tensor.shape()));
}

std::string describe(const Attribute& attribute) {
  return std::visit(Overloaded{
                        [](int64_t value) { return text(value); },
                        [](float value) { return text(value); },
                        [](const std::string& value) { return text('"', value, '"'); },
                        [](const Tensor& value) { return describe(value); },
                        [](const std::shared_ptr<const Model>&) { return text("subgraph"); },
                        [](const auto& list) { return text("[", joined(list), "]"); },
                    },
                    attribute);
}

std::string describe(const Port& port) {
  std::string result = text(port.name, ": ", to_string(port.type));
  if (!port.dimensions) return result;
  std::vector<std::string> extents;
  for (const Dimension& dimension : *port.dimensions) {
    if (dimension.extent != kFreeExtent) {
      extents.push_back(text(dimension.extent));
    } else {
      extents.push_back(dimension.name.empty() ? "?" : dimension.name);
    }
  }
  return text(result, " [", joined(extents), "]");
}

}  // namespace

std::string Operator::describe() const {
  constexpr size_t kLongestName = 200;
  const std::string_view whole = name.empty() && !outputs.empty() ? outputs.front() : name;
  size_t end = std::min(whole.size(), kLongestName);
  while (end > 0 && end < whole.size() && (whole[end] & 0xC0) == 0x80) --end;  // within UTF-8
  return (type + " \"").append(whole, 0, end).append(end < whole.size() ? "...\"" : "\"");
}

void verify(const Model& model) {
  NameSet defined;
  for (const auto& [name, tensor] : model.constants) defined.insert(name);
  for (const Port& input : model.inputs) {
    if (!defined.insert(input.name)) {
      fail(ErrorKind::kBadFile, "input \"", input.name, "\" is defined twice");
    }
  }
  for (const Operator& op : model.operators) {
    for (const std::string& input : op.inputs) {
      if (!input.empty() && !defined.contains(input)) {
        fail(ErrorKind::kBadFile, op.describe(), " reads \"", input,
             "\", which nothing before it defines");
      }
    }
    for (const std::string& output : op.outputs) {
      if (!output.empty() && !defined.insert(output)) {
        fail(ErrorKind::kBadFile, op.describe(), " defines \"", output, "\" a second time");
      }
    }
  }
  for (const Port& output : model.outputs) {
    if (!defined.contains(output.name)) {
      fail(ErrorKind::kBadFile, "nothing defines the output \"", output.name, '"');
    }
  }
}

std::string to_string(const Model& model) {
  std::string result;
  for (const Port& input : model.inputs) result += text("input ", describe(input), "\n");
  for (const auto& [name, tensor] : model.constants) {
    result += text("constant ", name, ": ", describe(tensor), "\n");
  }
  for (const Operator& op : model.operators) {
    result += text(joined(op.outputs), " = ", op.domain, op.domain.empty() ? "" : ".", op.type, "(",
                   joined(op.inputs), ")");
    for (const auto& [name, attribute] : op.attributes) {
      result += text(" ", name, "=", describe(attribute));
    }
    result += '\n';
  }
  for (const Port& output : model.outputs) result += text("output ", describe(output), "\n");
  return result;
}

}  // namespace hone::core
