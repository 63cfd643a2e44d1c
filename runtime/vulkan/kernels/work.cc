#include "runtime/vulkan/kernels/work.h"

#include <utility>

#include "graph/error.h"
#include "runtime/kernel_arguments.h"
#include "runtime/vulkan/kernels/images.h"
#include "runtime/vulkan/kernels/plain.h"
#include "transforms/choose_layouts.h"

namespace hone::core::vulkan {
namespace {

// A first layer reads the caller's few channels where they are, and not from a block of 16.
constexpr int64_t kMostStridedChannels = 4;

Openings find_openings(const Graph& graph, const Node& node) {
  if (node.inputs.empty() || node.outputs.empty() || lacks_elements(graph, node) ||
      !is_image(graph.values[node.inputs[0]])) {
    return {};
  }
  if (sums_each_sample(graph, node)) return {.prologues = 1, .epilogue = true};
  const std::optional<kernels::ConvShape> shape = window_shape(graph, node);
  if (!shape) return {};
  const bool is_stem = shape->groups == 1 && shape->input_channels <= kMostStridedChannels;
  if (node.as<ConvFilterGrad>() != nullptr) return {.prologues = 2, .strided_input = is_stem};
  return {.prologues = 1, .epilogue = true, .strided_input = is_stem && node.as<Conv>() != nullptr};
}

// As `activate` in shaders/include/functions.glsl.
bool rides_on_kernels(const Unary& unary) {
  return unary.function == UnaryFunction::kClip || unary.function == UnaryFunction::kHardSwish ||
         unary.function == UnaryFunction::kSilu;
}

void plan_image_work(Site& site) {
  const Node& node = site.launch.node;
  if (site.launch.is_pass) return plan_pass(site);
  const std::optional<kernels::ConvShape> shape = window_shape(site.graph, node);
  if (!shape) return plan_sample_sums(site);
  if (node.as<MaxPool>() != nullptr || node.as<MaxPoolGrad>() != nullptr) {
    return plan_max_pool(site, *shape);
  }
  const bool is_pool = node.as<SumPool>() != nullptr || node.as<SumPoolGrad>() != nullptr;
  const bool is_depthwise = is_pool || shape->is_depthwise();
  site.work.flops = shape->flops();
  if (node.as<ConvFilterGrad>() != nullptr) {
    return (is_depthwise ? plan_depthwise_filter : plan_convolution_filter)(site, *shape);
  }
  (is_depthwise ? plan_depthwise : plan_convolution)(site, *shape);
}

}  // namespace

FusionTable fusion_table() { return {find_openings, rides_on_kernels}; }

Work plan_work(const Graph& graph, const Launch& launch, const VulkanLimits& limits) {
  Site site = {graph, launch, limits};
  const Primitive& primitive = launch.node.primitive;
  site.work.name = name_of(primitive);
  if (lacks_elements(graph, launch.node)) {
    for (const ValueId value : launch.writes) plan_zeros(site, value);
  } else if (launch.epilogue || launch.node.as<ConvFilterGrad>() != nullptr) {
    plan_image_work(site);
  } else {
    std::visit(
        [&](const auto& each) {
          if constexpr (requires { plan(site, each); }) {
            plan(site, each);
          } else {
            fail(ErrorKind::kInternal, launch.node.origin, ": no shader runs ", site.work.name);
          }
        },
        primitive);
  }
  return std::move(site.work);
}

Operand Site::read(ValueId value) const {
  if (value == kNoValue) return {};
  return {value, {.floats = storage_size(graph.values[value].shape, graph.values[value].layout)}};
}

Operand Site::write(ValueId value) const {
  Operand operand = read(value);
  operand.range.is_written = true;
  return operand;
}

Operand Site::scratch(int64_t floats) {
  const int64_t begin = work.scratch_floats;
  work.scratch_floats += round_up(floats, kBlock);
  return {kScratch, {nullptr, begin, work.scratch_floats - begin, true}};
}

Operand for_reading(Operand operand) {
  operand.range.is_written = false;
  return operand;
}

Parameters unary_parameters(const std::optional<Unary>& unary) {
  if (!unary) return Parameters::of(-1, 0.0F, 0.0F);
  return Parameters::of(static_cast<int>(unary->function), unary->alpha, unary->beta);
}

}  // namespace hone::core::vulkan
