// The step graph: primitives on float32 values of concrete shapes, in an order in which they can
// run. One graph is one mode (train, evaluate, infer) at one set of input shapes.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/layout.h"
#include "graph/origin.h"
#include "graph/primitives.h"
#include "graph/tensor.h"

namespace hone::core {

using ValueId = int32_t;  // an index into Graph::values
inline constexpr ValueId kNoValue = -1;
using ValueIds = ShortList<ValueId>;

enum class Role {
  kComputed,
  kInput,     // given by the caller at each run
  kConstant,  // held by the graph
  kState,     // held by the store under the value's name: weights, statistics, optimizer slots
};

struct Value {
  Shape shape;
  Layout layout;  // row-major until the layout pass; always so for inputs, outputs and constants
  Role role = Role::kComputed;
  std::string name = {};
  Tensor constant = {};
};

struct Node {
  Primitive primitive;
  ValueIds inputs;
  ValueIds outputs;
  Origin origin;

  template <typename P>
  [[nodiscard]] const P* as() const {
    return std::get_if<P>(&primitive);
  }
  // A view moves no data: its output is its input's memory, under another shape and layout.
  [[nodiscard]] bool is_view() const {
    return as<Reshape>() != nullptr || as<Transpose>() != nullptr;
  }
};

struct Graph {
  std::vector<Value> values;  // may hold values that no node uses any more
  std::vector<Node> nodes;
  ValueIds inputs;
  ValueIds outputs;
  Origin origin;                                    // given to the nodes that are added next
  std::unordered_map<std::string, ValueId> states;  // by name; kept by add_state

  ValueId add_input(std::string name, Shape shape);
  ValueId add_constant(Tensor floats);
  // A name stands for one value: a second call with it returns the first one's.
  ValueId add_state(const std::string& name, Shape shape);
  // Appends a node, with new values of the shapes that its rule gives, and returns those.
  // Where the inputs do not fit, it fails, naming `origin`, and leaves the graph as it was.
  ValueIds add_node(Primitive primitive, ValueIds node_inputs);
  // The same, for the first output alone.
  ValueId add(Primitive primitive, ValueIds node_inputs);

  // A copy, as adding values would leave a reference dangling.
  [[nodiscard]] Shape shape(ValueId value) const { return values[value].shape; }
};

// Fails unless every value is defined once and before it is read, and every node obeys its shape
// rule.
void verify(const Graph& graph);

// One node a line.
std::string to_string(const Graph& graph);

}  // namespace hone::core
