#include "transforms/tuning/resize_head.h"

#include <algorithm>
#include <set>
#include <utility>

#include "transforms/model_index.h"
#include "transforms/remove_dead_operators.h"
#include "transforms/tuning/layers.h"

namespace hone::core {
namespace {

constexpr int64_t kMostClasses = 1 << 24;  // labels are held as floats

class HeadResizer {
 public:
  HeadResizer(PromotedModel& promoted, int64_t classes)
      : promoted_(promoted),
        model_(promoted.model),
        index_(model_),
        parameters_(index_parameters(promoted)),
        classes_(classes) {}

  std::vector<std::string> run(const Layers& layers, const Layer& head) && {
    const Operator& op = model_.operators[head.place];
    resize_weight(op, head.weight);
    std::set<std::string> by_class;
    for (size_t place = head.place; place < model_.operators.size(); ++place) {
      Operator& next = model_.operators[place];
      const auto is_by_class = [&](const std::string& input) { return by_class.contains(input); };
      if (place != head.place &&
          (std::ranges::none_of(next.inputs, is_by_class) ||
           std::ranges::binary_search(layers.list, place, {}, &Layer::place))) {
        continue;
      }
      by_class.insert(next.outputs.front());
      retarget(next);
      for (const std::string& input : next.inputs) {
        if (place != head.place || input != op.inputs[1]) resize_vector(input);
      }
    }
    for (Port& port : model_.outputs) {
      if (by_class.contains(port.name) && port.dimensions) resize_port(*port.dimensions, op);
    }
    return std::move(resized_);
  }

 private:
  Operator* view_behind(const std::string& value) {
    const Operator* op = index_.producer(value);
    return op == nullptr || op->inputs.empty() ? nullptr
                                               : &model_.operators[op - model_.operators.data()];
  }

  void resize_weight(const Operator& head, const std::string& weight) {
    const bool is_product = is_operator(&head, "Gemm") || is_operator(&head, "MatMul");
    const bool is_conv = is_operator(&head, "Conv") && head.find<int64_t>("group").value_or(1) == 1;
    bool classes_first = is_conv || head.find<int64_t>("transB").value_or(0) != 0;
    std::vector<Operator*> views;
    std::string value = head.inputs.size() > 1 ? head.inputs[1] : "";
    for (; index_.reads(value) == 1 && view_behind(value) != nullptr;
         value = views.back()->inputs[0]) {
      views.push_back(view_behind(value));
      if (is_operator(views.back(), "Transpose")) classes_first = !classes_first;
    }
    Parameter& parameter = promoted_.parameters[parameters_.at(weight)];
    if (!(is_product || is_conv) || value != weight || index_.reads(weight) != 1 ||
        parameter.shape.size() < 2) {
      fail(ErrorKind::kUnsupported, "the last layer is ", head.describe(),
           ", and a head has to be a Gemm, a MatMul or an ungrouped Conv that shares its weight "
           "with no other");
    }
    int64_t& extent = classes_first ? parameter.shape.front() : parameter.shape.back();
    old_classes_ = std::exchange(extent, classes_);
    note(parameter);
    for (Operator* view : views) retarget(*view);
  }

  // A parameter with one value for each class, perhaps behind a Reshape or the like.
  void resize_vector(std::string value) {
    if (index_.varies(value)) return;
    while (Operator* view = view_behind(value)) {
      retarget(*view);
      value = view->inputs[0];
    }
    const auto found = parameters_.find(value);
    if (found == parameters_.end()) return;
    Parameter& parameter = promoted_.parameters[found->second];
    if (!parameter.is_state()) return;
    Shape& shape = parameter.shape;
    const auto extent = std::find(shape.rbegin(), shape.rend(), old_classes_);
    if (extent == shape.rend() || element_count(shape) != old_classes_) return;
    *extent = classes_;
    note(parameter);
  }

  // Others may read the target too, so the Reshape gets a new one.
  void retarget(Operator& op) {
    if (!is_operator(&op, "Reshape") || op.inputs.size() != 2) return;
    const auto found = model_.constants.find(op.inputs[1]);
    if (found == model_.constants.end()) return;
    Shape target = found->second.to_integers();
    const auto extent = std::find(target.rbegin(), target.rend(), old_classes_);
    if (extent == target.rend()) return;
    *extent = classes_;
    op.inputs[1] = index_.claim_name(op.inputs[1]);
    model_.constants[op.inputs[1]] = Tensor::of_integers({std::ssize(target)}, target);
  }

  void resize_port(std::vector<Dimension>& dimensions, const Operator& head) const {
    const auto holds_classes = [&](const Dimension& axis) { return axis.extent == old_classes_; };
    if (is_operator(&head, "Conv") && dimensions.size() > 1 && holds_classes(dimensions[1])) {
      dimensions[1].extent = classes_;
    } else if (!dimensions.empty() && holds_classes(dimensions.back())) {
      dimensions.back().extent = classes_;
    }
  }

  void note(Parameter& parameter) {
    parameter.origin = Parameter::Origin::kNewHead;
    resized_.push_back(parameter.name);
  }

  PromotedModel& promoted_;
  Model& model_;
  ModelIndex index_;
  std::unordered_map<std::string, size_t> parameters_;
  int64_t classes_;
  int64_t old_classes_ = 0;
  std::vector<std::string> resized_;
};

}  // namespace

std::string find_head(const PromotedModel& promoted, const std::string& output) {
  PromotedModel part = promoted;
  keep_only(part.model, {&output, 1});
  const Layers layers = find_layers(part);
  if (layers.list.empty()) {
    fail(ErrorKind::kInvalidArgument, "no layer with weights leads to output \"", output, '"');
  }
  return layers.list.back().weight;
}

std::vector<std::string> resize_head(PromotedModel& promoted, const std::string& weight,
                                     int64_t classes) {
  if (classes < 1 || classes > kMostClasses) {
    fail(ErrorKind::kInvalidArgument, "the number of classes is ", classes,
         ", and has to be from 1 to ", kMostClasses);
  }
  const Layers layers = find_layers(promoted);
  const auto head = std::ranges::find(layers.list, weight, &Layer::weight);
  if (head == layers.list.end()) {
    fail(ErrorKind::kInvalidArgument, "no layer has the weight \"", weight, '"');
  }
  return HeadResizer(promoted, classes).run(layers, *head);
}

}  // namespace hone::core
