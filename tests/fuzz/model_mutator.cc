#include "tests/fuzz/model_mutator.h"

#include <algorithm>

#include "graph/primitives.h"

namespace hone::fuzz {
namespace {

using core::DataType;
using core::Model;
using core::Operator;
using core::Tensor;

DataType any_type(Chance& chance) {
  using enum DataType;
  static constexpr std::array kTypes = {kFloat32, kFloat32, kFloat16, kFloat64,
                                        kInt64,   kInt32,   kUint8,   kBool};
  return chance.among(kTypes);
}

// Adds, removes or replaces an item.
template <typename List>
void mutate_list(List& list, const typename List::value_type& item, Chance& chance) {
  const auto place = list.begin() + chance.below(list.size() + 1);
  if (list.empty() || chance.one_in(8)) {
    list.insert(place, item);
  } else if (place != list.end() && chance.one_in(8)) {
    list.erase(place);
  } else {
    chance.among(list) = item;
  }
}

// The same values, repeated as needed. A tensor that would be large stays as it is.
Tensor refilled(const Tensor& tensor, DataType type, const core::Shape& shape) {
  constexpr int64_t kMostElements = 4096;
  if (core::element_count(shape) > kMostElements) return tensor;
  const std::vector<float> old = tensor.to_floats();
  std::vector<float> values(core::element_count(shape), 1);
  for (size_t i = 0; i < values.size() && !old.empty(); ++i) values[i] = old[i % old.size()];
  std::vector<std::byte> bytes(values.size() * size_of(type));
  encode_floats(values, type, bytes.data());
  return {type, shape, std::move(bytes)};
}

class ModelMutator {
 public:
  ModelMutator(Model& model, const std::vector<Model>& donors, Chance& chance)
      : model_(model), donors_(donors), chance_(chance) {}

  void run() {
    using M = ModelMutator;
    static constexpr std::array kChanges = {&M::change_attribute,
                                            &M::change_attribute,
                                            &M::change_attribute,
                                            &M::borrow_attribute,
                                            &M::borrow_attribute,
                                            &M::change_constant,
                                            &M::change_constant,
                                            &M::change_input,
                                            &M::change_extent,
                                            &M::change_extent,
                                            &M::change_type,
                                            &M::rewire,
                                            &M::change_outputs,
                                            &M::change_opset,
                                            &M::graft,
                                            &M::graft};
    if (model_.operators.empty()) return graft();
    (this->*chance_.among(kChanges))();
  }

 private:
  Operator& any_operator() { return chance_.among(model_.operators); }
  const Operator& any_donor() { return chance_.among(chance_.among(donors_).operators); }

  // One that is defined ahead of the operator at `end`.
  std::string any_value(size_t end) {
    std::vector<std::string> names = {""};
    for (const core::Port& input : model_.inputs) names.push_back(input.name);
    for (const auto& [name, tensor] : model_.constants) names.push_back(name);
    for (const Operator& op : std::span(model_.operators).first(end)) {
      names.insert(names.end(), op.outputs.begin(), op.outputs.end());
    }
    return chance_.among(names);
  }

  void change_attribute() {
    auto& attributes = any_operator().attributes;
    if (attributes.empty()) return change_constant();
    auto& [name, attribute] = chance_.among(attributes);
    if (chance_.one_in(10)) return void(attributes.erase(std::string(name)));
    std::visit(
        core::Overloaded{
            [&](int64_t& value) { value = chance_.integer(); },
            [&](float& value) { value = chance_.real(); },
            [&](Tensor& value) { mutate_tensor(value, chance_); },
            [&](core::Integers& list) {
              mutate_list(list, chance_.integer(), chance_);
              if (chance_.one_in(4)) std::ranges::fill(list, chance_.integer());
            },
            [&](std::vector<float>& list) { mutate_list(list, chance_.real(), chance_); },
            [&](std::vector<std::string>& list) { mutate_list(list, any_donor().type, chance_); },
            [&](std::string& value) {
              std::vector<char> letters(value.begin(), value.end());
              mutate_list(letters, chance_.among("ijk.,->"), chance_);
              value.assign(letters.begin(), letters.end());
            },
            [&](std::shared_ptr<const Model>& subgraph) {
              Model changed = *subgraph;
              mutate_model(changed, donors_, chance_);
              subgraph = std::make_shared<const Model>(std::move(changed));
            }},
        attribute);
  }

  // Mostly from an operator of the same type.
  void borrow_attribute() {
    Operator& op = any_operator();
    const Operator* donor = &any_donor();
    for (size_t tries = chance_.one_in(6) ? 0 : 500; tries > 0 && donor->type != op.type; --tries) {
      donor = &any_donor();
    }
    if (donor->attributes.empty()) return rewire();
    const auto& [name, value] = chance_.among(donor->attributes);
    op.attributes[name] = value;
  }

  void change_constant() {
    if (model_.constants.empty()) return change_input();
    mutate_tensor(chance_.among(model_.constants).second, chance_);
  }

  void change_input() {
    if (model_.inputs.empty()) return;
    core::Port& input = chance_.among(model_.inputs);
    if (chance_.one_in(8)) {
      input.type = any_type(chance_);
    } else if (chance_.one_in(8)) {  // it becomes a constant, of a size that no file could hold
      core::Shape shape;
      for (const auto& axis : input.dimensions.value_or(std::vector<core::Dimension>())) {
        shape.push_back(axis.extent);
      }
      const std::string name = input.name;
      model_.constants[name + "/shape"] = Tensor::of_integers({std::ssize(shape)}, shape);
      model_.operators.insert(model_.operators.begin(),
                              {"ConstantOfShape", {name + "/shape"}, {name}});
      std::erase_if(model_.inputs, [&](const core::Port& port) { return port.name == name; });
    } else {
      if (!input.dimensions) input.dimensions.emplace();
      mutate_list(*input.dimensions, {chance_.integer()}, chance_);
    }
  }

  // In all inputs and constants at once, so that layers still fit together.
  void change_extent() {
    std::vector<int64_t> extents = {1};
    for (const auto& [name, tensor] : model_.constants) {
      extents.insert(extents.end(), tensor.shape().begin(), tensor.shape().end());
    }
    std::vector<int64_t*> declared;
    for (core::Port& input : model_.inputs) {
      if (!input.dimensions) continue;
      for (core::Dimension& axis : *input.dimensions) {
        extents.push_back(axis.extent);
        declared.push_back(&axis.extent);
      }
    }
    const int64_t from = chance_.among(extents);
    const int64_t to = chance_.extent();
    for (int64_t* extent : declared) *extent = *extent == from ? to : *extent;
    for (auto& [name, tensor] : model_.constants) {
      core::Shape shape = tensor.shape();
      std::ranges::replace(shape, from, to);
      if (shape != tensor.shape()) tensor = refilled(tensor, tensor.type(), shape);
    }
  }

  void change_type() {
    Operator& op = any_operator();
    const Operator& donor = any_donor();
    op.type = donor.type;
    op.domain = donor.domain;
    op.attributes.insert(donor.attributes.begin(), donor.attributes.end());
  }

  void rewire() {
    const size_t place = chance_.below(model_.operators.size());
    mutate_list(model_.operators[place].inputs, any_value(place), chance_);
  }

  void change_outputs() {
    const std::string name = core::text("y", chance_.below(100));
    const bool is_new = chance_.one_in(2);
    if (is_new) any_operator().outputs.push_back(name);
    mutate_list(model_.outputs, {is_new ? name : any_value(model_.operators.size())}, chance_);
  }

  void change_opset() { model_.opsets[""] = static_cast<int64_t>(1 + chance_.below(23)); }

  // Appends a donor, which reads a value in place of its first input, and gives the outputs.
  void graft() {
    constexpr size_t kMostOperators = 40;
    if (model_.operators.size() > kMostOperators) return change_constant();
    const Model& donor = chance_.among(donors_);
    const std::string joint = model_.outputs.empty() || chance_.one_in(4)
                                  ? any_value(model_.operators.size())
                                  : model_.outputs[0].name;
    const std::string prefix = core::text(model_.operators.size(), '/');
    const auto rename = [&](std::string& name) {
      if (!name.empty()) name = name == donor.inputs[0].name ? joint : prefix + name;
    };
    for (const auto& [name, tensor] : donor.constants) model_.constants[prefix + name] = tensor;
    for (const core::Port& input : std::span(donor.inputs).subspan(1)) {
      rename(model_.inputs.emplace_back(input).name);
    }
    for (const Operator& op : donor.operators) {
      Operator& copy = model_.operators.emplace_back(op);
      std::ranges::for_each(copy.inputs, rename);
      std::ranges::for_each(copy.outputs, rename);
    }
    model_.outputs = donor.outputs;
    for (core::Port& output : model_.outputs) rename(output.name);
  }

  Model& model_;
  const std::vector<Model>& donors_;
  Chance& chance_;
};

}  // namespace

void mutate_tensor(Tensor& tensor, Chance& chance) {
  if (chance.one_in(10)) {
    tensor = refilled(tensor, any_type(chance), tensor.shape());
  } else if (tensor.size() == 0 || chance.one_in(4)) {
    core::Shape shape = tensor.shape();
    mutate_list(shape, chance.extent(), chance);
    tensor = refilled(tensor, tensor.type(), shape);
  } else if (is_floating(tensor.type())) {
    std::vector<float> values = tensor.to_floats();
    chance.among(values) = chance.real();
    tensor = Tensor::of_floats(tensor.shape(), values);
  } else {
    std::vector<int64_t> values = tensor.to_integers();
    chance.among(values) = chance.integer();
    tensor = Tensor::of_integers(tensor.shape(), values);
  }
}

void mutate_model(Model& model, const std::vector<Model>& donors, Chance& chance) {
  ModelMutator(model, donors, chance).run();
}

}  // namespace hone::fuzz
