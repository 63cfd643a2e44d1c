#include "tests/property/network.h"

#include <cmath>
#include <utility>

namespace hone::property {

Integers Flow::shape_with(int64_t axis, int64_t extent) const {
  Integers changed = shape;
  changed[axis] = extent;
  return changed;
}

// A few are large enough for kernels to cut their work into tiles.
Network::Network(uint64_t seed)
    : dice(seed),
      room(dice.one_in(100) ? 40000 : dice.pick({300, 1000, 3000})),
      fixes_batch(dice.one_in(3)) {}

Flow Network::add(const std::string& type, std::vector<std::string> inputs, Integers shape,
                  Attributes attributes) {
  flows.push_back({builder.add(type, std::move(inputs), std::move(attributes)), std::move(shape)});
  return flows.back();
}

Flow Network::map(const std::string& type, const Flow& x, std::vector<std::string> more_inputs,
                  Attributes attributes) {
  more_inputs.insert(more_inputs.begin(), x.name);
  return add(type, std::move(more_inputs), x.shape, std::move(attributes));
}

Flow Network::reshape(const Flow& x, Integers shape) {
  Integers target = shape;
  target[0] = fixes_batch ? 1 : dice.pick({0, -1});
  return add("Reshape", {x.name, builder.integers(target)}, std::move(shape));
}

Flow Network::transpose(const Flow& x, const Integers& order) {
  Integers shape;
  for (const int64_t axis : order) shape.push_back(x.shape[axis]);
  return add("Transpose", {x.name}, shape, {{"perm", order}});
}

Flow Network::next_output(const Flow& first, Integers shape) {
  const std::string name = core::text(first.name, '_', further_outputs_.count(first.name) + 1);
  further_outputs_.emplace(first.name, name);
  flows.push_back({name, std::move(shape)});
  return flows.back();
}

std::string Network::weight(const Integers& shape, int64_t terms) {
  std::string& name = shareable_[shape];
  const float bound = std::sqrt(3 / static_cast<float>(terms));
  if (name.empty() || !dice.one_in(sharing_odds)) name = fresh_weight(shape, -bound, bound);
  return name;
}

std::string Network::fresh_weight(const Integers& shape, float low, float high) {
  std::vector<float> values(core::element_count(shape));
  for (float& value : values) value = dice.real(low, high);
  return builder.constant(core::text('w', weight_count_++), core::Tensor::of_floats(shape, values));
}

int64_t Network::extent_for(const Flow& x, int64_t axis) {
  const int64_t wanted = room > 3000 ? dice.pick({3, 24, 64, 100, 144, 272})
                                     : dice.pick({1, 2, 3, 5, 8, 12, 15, 16, 17, 24, 32, 33, 48});
  return std::min(wanted, std::max<int64_t>(room / (x.size() / x.shape[axis]), 2));
}

Flow Network::relative_of(const Flow& x, int64_t free_axis) {
  std::vector<Flow> found;
  for (const Flow& flow : flows) {
    if (flow.rank() == x.rank() && flow.shape_with(free_axis, 1) == x.shape_with(free_axis, 1)) {
      found.push_back(flow);
    }
  }
  return dice.pick(found);
}

core::Model Network::finish(const std::vector<std::string>& outputs) const {
  core::Model model = builder.finish(outputs);
  for (core::Operator& op : model.operators) {
    for (auto [more, end] = further_outputs_.equal_range(op.name); more != end; ++more) {
      op.outputs.push_back(more->second);
    }
  }
  return model;
}

}  // namespace hone::property
