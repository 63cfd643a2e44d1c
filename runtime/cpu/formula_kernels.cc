// Elementwise work, sums and copies, on any layouts.

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "kernels/simd/indexing.h"
#include "kernels/tiled/formula.h"
#include "runtime/cpu/plain_kernels.h"
#include "runtime/kernel_arguments.h"
#include "transforms/fusion/formulas.h"

namespace hone::core {
namespace {

using kernels::Formula;
using kernels::Plane;

static_assert(kMostFormulaNodes * kernels::kOperands <= Formula::kMostOperands);

// A formula, and the values that its operands are.
struct BoundFormula {
  struct IndexCheck {
    ValueId indices;
    int64_t count;
    int64_t extent;
    Origin origin;
  };

  kernels::FormulaKernel kernel;
  ValueIds operands;
  std::vector<IndexCheck> checks;
};

// One overload for each primitive, which appends the step of `node_`.
class FormulaBuilder {
 public:
  FormulaBuilder(const Site& site, const Shape& domain) : site_(site) {
    for (const int64_t extent : domain) formula_.axes.push_back({extent});
  }

  void add(const Node& node) {
    node_ = &node;
    std::visit([this](const auto& primitive) { append(primitive); }, node.primitive);
  }

  // Copies `part` to the places that a slice of the launch's output would take.
  void place(ValueId part, const Slice& slice, bool zeroes_the_rest) {
    const int whole = sliced(operand(site_.output()), slice);
    if (zeroes_the_rest) zeroed(whole);
    add_copy(whole, operand(part));
  }

  // Where all operands have padding, running over it saves a ragged end. A vector has it too,
  // but what that holds is no index.
  void run_over_padding() {
    for (auto& [extent, places] : formula_.axes) {
      bool has_room = extent > 1 && std::ranges::any_of(places, &kernels::Placement::blocked);
      for (size_t i = 0; i < places.size(); ++i) {
        const bool is_vector = places[i].stride == 1 && places[i].step == 1 &&
                               !holds_indices(operands_[i]) &&
                               element_count(site_.graph.values[operands_[i]].shape) == extent;
        has_room &= places[i].blocked || is_vector
                        ? places[i].start % kBlock == 0
                        : places[i].stride == 0 && formula_.zeroed_floats[i] == 0;
      }
      if (has_room) extent = round_up(extent, kBlock);
    }
  }

  BoundFormula finish() && {
    return {{std::move(formula_), site_.device.machine}, std::move(operands_), std::move(checks_)};
  }

 private:
  [[nodiscard]] bool holds_indices(ValueId value) const {
    return std::ranges::count(checks_, value, &BoundFormula::IndexCheck::indices) > 0;
  }

  void append(const Unary& unary) {
    add_map([f = kernel_argument(unary)](const Plane& plane) { apply(f, plane); });
  }
  void append(const UnaryGrad& grad) {
    add_map([f = kernel_argument(grad.unary)](const Plane& plane) { apply_gradient(f, plane); });
  }
  void append(const Binary& binary) {
    add_map([f = kernel_argument(binary.function)](const Plane& plane) { apply(f, plane); });
  }
  void append(const Sum& sum) {
    add_map([factor = sum.factor](const Plane& plane) { accumulate(factor, plane); });
    zeroed(formula_.steps.back().slots[kernels::kOut]);
  }

  void append(const Slice& slice) {
    const int y = result();
    add_copy(y, sliced(operand(node_->inputs[0]), slice));
  }

  void append(const Gather& gather) {
    const int y = result();
    const int table = operand(node_->inputs[0]);
    add_indexed(kernels::gather, gather.axis, table, {y, table});
  }
  void append(const ScatterAdd& scatter) {
    const int table = zeroed(result());
    add_indexed(kernels::scatter_add, scatter.axis, table, {table, input(0)});
  }

  // The key's operand walks the axes as if it were row-major, which gives each element's index.
  void append(const Dropout& dropout) {
    const int y = result();
    const int x = input(0);
    const Shape& shape = site_.graph.values[node_->inputs[0]].shape;
    const int index = operand(node_->inputs[1], {shape, Layout::row_major(shape)});
    const auto body = [dropout](const Plane& plane, const float* key) {
      drop(kernel_argument(dropout, key), key, plane);
    };
    formula_.steps.push_back({body, {y, x, index}, false});
  }

  // Expand and Relayout.
  void append(const auto& /*copy*/) {
    const int y = result();
    add_copy(y, input(0));
  }

  void add_map(auto map) {
    formula_.steps.push_back(
        {[map](const Plane& plane, const float*) { map(plane); },
         {result(), input(0), node_->inputs.size() > 1 ? input(1) : Formula::kNoSlot}});
  }

  void add_copy(int to, int from) { formula_.steps.push_back(Formula::copy_step(to, from)); }

  // The loops leave the table's place along the axis to the indices.
  void add_indexed(decltype(&kernels::gather) move, int axis, int table,
                   std::pair<int, int> slots) {
    const Value& whole = site_.graph.values[operands_[table]];
    const kernels::IndexedAxis along = {whole.shape[axis], whole.layout.strides[axis]};
    formula_.axes[axis].operands[table] = {};
    const ValueId indices = node_->inputs[1];
    formula_.steps.push_back({[=](const Plane& plane, const float*) { move(along, plane); },
                              {slots.first, slots.second, operand(indices)},
                              false});
    checks_.push_back(
        {indices, element_count(site_.graph.shape(indices)), along.extent, node_->origin});
  }

  // A new slot in memory. It is repeated, or summed into, where its extent is 1.
  int operand(ValueId id, const Value& value) {
    for (int axis = 0; axis < std::ssize(formula_.axes); ++axis) {
      const kernels::Placement place = {value.layout.strides[axis],
                                        axis == value.layout.blocked_axis};
      formula_.axes[axis].operands.push_back(value.shape[axis] == 1 ? kernels::Placement{} : place);
    }
    formula_.zeroed_floats.push_back(0);
    operands_.push_back(id);
    return static_cast<int>(operands_.size()) - 1;
  }
  int operand(ValueId id) { return operand(id, site_.graph.values[id]); }

  int sliced(int slot, const Slice& slice) {
    for (size_t axis = 0; axis < formula_.axes.size(); ++axis) {
      formula_.axes[axis].operands[slot].start = slice.start[axis];
      formula_.axes[axis].operands[slot].step = slice.step[axis];
    }
    return slot;
  }

  int zeroed(int slot) {
    const Value& value = site_.graph.values[operands_[slot]];
    formula_.zeroed_floats[slot] = storage_size(value.shape, value.layout);
    return slot;
  }

  int input(size_t index) {
    const ValueId id = node_->inputs[index];
    return slots_.contains(id) ? slots_[id] : (slots_[id] = operand(id));
  }

  int result() {
    const ValueId id = node_->outputs[0];
    const bool is_kept = std::ranges::count(site_.launch.writes, id) > 0;
    return slots_[id] = is_kept ? operand(id) : next_temporary_++;
  }

  const Site& site_;
  const Node* node_ = nullptr;
  Formula formula_;
  ValueIds operands_;
  std::vector<BoundFormula::IndexCheck> checks_;
  std::map<ValueId, int> slots_;
  int next_temporary_ = Formula::kFirstTemporary;
};

Kernel run_in_turn(const Site& site, std::vector<BoundFormula> formulas) {
  Kernel result;
  for (const BoundFormula& formula : formulas) {
    result.scratch_floats = std::max(result.scratch_floats, formula.kernel.shared_floats());
    result.workspace_floats = std::max(result.workspace_floats,
                                       site.device.machine.threads * formula.kernel.own_floats());
  }
  result.run = [formulas = std::move(formulas), &device = site.device](const Memory& memory) {
    for (const BoundFormula& formula : formulas) {
      for (const auto& [indices, count, extent, origin] : formula.checks)
        check_indices({memory[indices], memory[indices] + count}, extent, origin);
      formula.kernel.run([&](size_t operand) { return memory[formula.operands[operand]]; },
                         device.scratch(memory.scratch, memory.workspace), device.pool);
    }
  };
  return result;
}

BoundFormula placed(const Site& site, ValueId part, const Slice& slice, bool zeroes_the_rest) {
  FormulaBuilder builder(site, site.graph.shape(part));
  builder.place(part, slice, zeroes_the_rest);
  return std::move(builder).finish();
}

}  // namespace

Kernel compile_formula(const Site& site) {
  const std::vector<Node>& nodes = site.launch.formula;
  FormulaBuilder builder(site, domain_of(site.graph, nodes.front()));
  for (const Node& node : nodes) builder.add(node);
  builder.run_over_padding();
  Kernel kernel = run_in_turn(site, {std::move(builder).finish()});
  for (const Node& node : nodes)
    kernel.name.append(kernel.name.empty() ? "" : ", ").append(name_of(node.primitive));
  return kernel;
}

Kernel compile_plain(const SliceGrad& grad, const Site& site) {
  return run_in_turn(site, {placed(site, site.input(0), grad.slice, true)});
}

Kernel compile_plain(const Concat& concat, const Site& site) {
  const size_t rank = site.out().shape.size();
  Slice slice = {Shape(rank, 0), Shape(rank, 1), {}};
  std::vector<BoundFormula> parts;
  for (const ValueId input : site.launch.node.inputs) {
    const Shape shape = site.graph.shape(input);
    if (element_count(shape) > 0) parts.push_back(placed(site, input, slice, false));
    slice.start[concat.axis] += shape[concat.axis];
  }
  return run_in_turn(site, std::move(parts));
}

}  // namespace hone::core
