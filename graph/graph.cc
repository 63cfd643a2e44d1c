#include "graph/graph.h"

#include <utility>

#include "graph/error.h"
#include "graph/limits.h"

namespace hone::core {
namespace {

ValueId add_value(Graph& graph, Value value) {
  check_size(value.shape);
  limits::kTensors.check(std::ssize(graph.values) + 1);
  value.layout = Layout::row_major(value.shape);
  graph.values.push_back(std::move(value));
  return static_cast<ValueId>(graph.values.size() - 1);
}

bool exists(const Graph& graph, ValueId value) {
  return value >= 0 && value < std::ssize(graph.values);
}

// The shape rule's result for `node`, or its error under the node's origin.
std::vector<Shape> shapes_by_rule(const Graph& graph, const Node& node) {
  try {
    std::vector<Shape> inputs;
    inputs.reserve(node.inputs.size());
    for (const ValueId input : node.inputs) {
      if (!exists(graph, input)) {
        fail(ErrorKind::kInternal, name_of(node.primitive), " reads a value that does not exist");
      }
      inputs.push_back(graph.shape(input));
    }
    std::vector<Shape> outputs = output_shapes(node.primitive, inputs);
    for (const Shape& shape : outputs) check_size(shape);
    return outputs;
  } catch (const Error& error) {
    if (node.origin.empty()) throw;
    fail(error.kind(), node.origin, ": ", error.what());
  }
}

// `%3 "weight" [8, 4]`, with the strides of a layout that is not row-major.
std::string describe(const Graph& graph, ValueId id) {
  if (!exists(graph, id)) return text("%", id);
  const Value& value = graph.values[id];
  std::string result = text("%", id, " ");
  if (!value.name.empty()) result += text('"', value.name, "\" ");
  result += to_string(value.shape);
  if (value.layout.blocked() ||
      !same_places(value.shape, value.layout, Layout::row_major(value.shape))) {
    result += " strides " + to_string(value.layout.strides);
  }
  if (value.layout.blocked()) result += text(" blocked ", value.layout.blocked_axis);
  return result;
}

std::string describe(const Graph& graph, const Node& node) {
  std::string result;
  for (const ValueId output : node.outputs) {
    result += text(result.empty() ? "" : ", ", describe(graph, output));
  }
  result += text(result.empty() ? "" : " = ", name_of(node.primitive), "(");
  for (size_t i = 0; i < node.inputs.size(); ++i)
    result += text(i > 0 ? ", %" : "%", node.inputs[i]);
  return text(result, ")", node.origin.empty() ? "" : "  # ", node.origin);
}

void verify_node(const Graph& graph, const Node& node, std::vector<bool>& defined) {
  const auto require = [&](bool condition, const char* problem, ValueId value) {
    if (!condition) fail(ErrorKind::kInternal, "%", value, problem, describe(graph, node));
  };
  for (const ValueId input : node.inputs) {
    require(exists(graph, input) && defined[input], " is read before it is defined, in ", input);
  }
  const std::vector<Shape> shapes = shapes_by_rule(graph, node);
  if (shapes.size() != node.outputs.size()) {
    fail(ErrorKind::kInternal, "there have to be ", shapes.size(), " outputs in ",
         describe(graph, node));
  }
  for (size_t i = 0; i < shapes.size(); ++i) {
    const ValueId output = node.outputs[i];
    require(exists(graph, output), " does not exist, in ", output);
    require(!defined[output], " is defined a second time, in ", output);
    require(graph.values[output].shape == shapes[i], " breaks the shape rule, in ", output);
    defined[output] = true;
  }
}

}  // namespace

ValueId Graph::add_input(std::string name, Shape shape) {
  inputs.push_back(add_value(
      *this,
      {.shape = std::move(shape), .layout = {}, .role = Role::kInput, .name = std::move(name)}));
  return inputs.back();
}

ValueId Graph::add_constant(Tensor floats) {
  if (floats.type() != DataType::kFloat32) {
    fail(ErrorKind::kInternal, "a step graph's constant is ", to_string(floats.type()),
         ", and has to be float32");
  }
  Shape shape = floats.shape();
  return add_value(*this, {.shape = std::move(shape),
                           .layout = {},
                           .role = Role::kConstant,
                           .constant = std::move(floats)});
}

ValueId Graph::add_state(const std::string& name, Shape shape) {
  if (const auto found = states.find(name); found != states.end()) {
    if (values[found->second].shape != shape) {
      fail(ErrorKind::kInternal, "state ", describe(*this, found->second), " is asked for as ",
           to_string(shape));
    }
    return found->second;
  }
  const ValueId value = add_value(
      *this, {.shape = std::move(shape), .layout = {}, .role = Role::kState, .name = name});
  states.emplace(name, value);
  return value;
}

ValueIds Graph::add_node(Primitive primitive, ValueIds node_inputs) {
  Node node = {.primitive = std::move(primitive),
               .inputs = std::move(node_inputs),
               .outputs = {},
               .origin = origin};
  for (Shape& shape : shapes_by_rule(*this, node)) {
    node.outputs.push_back(add_value(*this, {.shape = std::move(shape), .layout = {}}));
  }
  nodes.push_back(std::move(node));
  return nodes.back().outputs;
}

ValueId Graph::add(Primitive primitive, ValueIds node_inputs) {
  return add_node(std::move(primitive), std::move(node_inputs)).at(0);
}

void verify(const Graph& graph) {
  std::vector<bool> defined;
  for (const Value& value : graph.values) {
    if (value.layout.strides.size() != value.shape.size()) {
      fail(ErrorKind::kInternal, "the layout of %", defined.size(), " is not of its shape's rank");
    }
    defined.push_back(value.role != Role::kComputed);
  }
  for (const ValueId input : graph.inputs) {
    if (!exists(graph, input) || graph.values[input].role != Role::kInput) {
      fail(ErrorKind::kInternal, describe(graph, input), " is listed as an input, but is none");
    }
  }
  for (const Node& node : graph.nodes) verify_node(graph, node, defined);
  for (const ValueId output : graph.outputs) {
    if (!exists(graph, output) || !defined[output]) {
      fail(ErrorKind::kInternal, "nothing defines the output ", describe(graph, output));
    }
  }
}

std::string to_string(const Graph& graph) {
  std::string result;
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    const Role role = graph.values[id].role;
    if (role == Role::kInput) result += text("input ", describe(graph, id), "\n");
    if (role == Role::kConstant) result += text("constant ", describe(graph, id), "\n");
    if (role == Role::kState) result += text("state ", describe(graph, id), "\n");
  }
  for (const Node& node : graph.nodes) result += describe(graph, node) + "\n";
  for (const ValueId output : graph.outputs) result += text("output %", output, "\n");
  return result;
}

}  // namespace hone::core
