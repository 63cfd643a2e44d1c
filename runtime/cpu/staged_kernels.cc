#include "runtime/cpu/staged_kernels.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "kernels/tiled/convolution.h"
#include "kernels/tiled/passes.h"
#include "kernels/tiled/pooling.h"
#include "runtime/cpu/fused_operands.h"
#include "runtime/kernel_arguments.h"
#include "transforms/choose_layouts.h"

namespace hone::core {
namespace {

using kernels::Direction;
using kernels::ImageKernelPointer;
using kernels::Results;

Openings openings_of(const Graph& graph, const Node& node) {
  if (node.inputs.empty() || node.outputs.empty() ||
      element_count(graph.shape(node.outputs[0])) == 0 || !is_image(graph.values[node.inputs[0]])) {
    return {};
  }
  if (sums_each_sample(graph, node)) return {.prologues = 1, .epilogue = true};
  const std::optional<kernels::ConvShape> shape = window_shape(graph, node);
  if (!shape) return {};
  if (node.as<ConvFilterGrad>() != nullptr) {
    return {.prologues = 2, .strided_input = kernels::is_stem(*shape)};
  }
  return {.prologues = node.as<MaxPoolGrad>() != nullptr ? 2 : 1,
          .epilogue = true,
          .strided_input = node.as<Conv>() != nullptr && kernels::is_stem(*shape),
          .expansion = node.as<Conv>() != nullptr && kernels::can_expand(*shape),
          .filter_gradient =
              node.as<ConvDataGrad>() != nullptr && kernels::gradients_share_a_visit(*shape)};
}

// A stem can read a blocked image too, if nothing is to be done to it on the way. It picks the
// channels out one float at a time, which pays only for a few, or for many taps.
Launch with_stem_where_it_fits(const Graph& graph, Launch launch) {
  Prologue& input = launch.prologues.front();
  if (launch.is_pass || input.x.image != launch.node.inputs[0] ||
      !openings_of(graph, launch.node).strided_input)
    return launch;
  const kernels::ConvShape shape = *window_shape(graph, launch.node);
  if (shape.input_channels <= std::max<int64_t>(shape.taps() / 2, 4)) input.is_strided = true;
  return launch;
}

ImageKernelPointer make_image_kernel(const Graph& graph, const Launch& launch,
                                     const kernels::Machine& machine) {
  const Node& node = launch.node;
  const Shape x = graph.shape(launch.prologues[0].x.image);
  if (launch.is_pass) return kernels::make_pass(x[0] * x[2] * x[3], x[1], machine);
  const std::optional<kernels::ConvShape> shape = window_shape(graph, node);
  if (!shape) {
    return kernels::make_sample_sums(x[0], x[2] * x[3], x[1], node.as<Sum>()->factor, machine);
  }
  if (launch.prologues[0].expansion != kNoValue)
    return kernels::make_expanding_depthwise(*shape, x[1], machine);
  const auto convolution = [&](Results results) {
    return launch.prologues[0].is_strided ? kernels::make_stem(*shape, results, machine)
                                          : kernels::make_convolution(*shape, results, machine);
  };
  if (node.as<Conv>() != nullptr) return convolution(Results::kOutput);
  if (node.as<ConvFilterGrad>() != nullptr) return convolution(Results::kFilterGradient);
  if (node.as<ConvDataGrad>() != nullptr) {
    return convolution(launch.filter_gradient != kNoValue ? Results::kBothGradients
                                                          : Results::kDataGradient);
  }
  const bool is_forward = node.as<MaxPool>() != nullptr || node.as<SumPool>() != nullptr;
  const bool is_maximum = node.as<MaxPool>() != nullptr || node.as<MaxPoolGrad>() != nullptr;
  return (is_maximum ? kernels::make_max_pool : kernels::make_sum_pool)(
      *shape, is_forward ? Direction::kForward : Direction::kBackward, machine);
}

}  // namespace

FusionTable cpu_fusion_table() {
  return {openings_of, [](const Unary& unary) {
            return kernels::is_stageable(kernel_argument(unary).function);
          }};
}

bool is_staged(const Launch& launch) {
  return launch.epilogue ||
         (launch.node.as<ConvFilterGrad>() != nullptr && !launch.prologues.empty());
}

// The scratch holds the slots of the channel sums, and then the shared part.
Kernel compile_staged(const Graph& graph, const Launch& scheduled, CpuDevice& device) {
  const Launch launch = with_stem_where_it_fits(graph, scheduled);
  const std::shared_ptr<const kernels::ImageKernel> kernel =
      make_image_kernel(graph, launch, device.machine);
  const FusedOperands fused(graph, launch, kernel->slots, device.most_cached_floats);
  const int64_t shared = fused.slot_floats();
  return {.name = kernel->name + describe(launch.epilogue.value_or(Epilogue{})),
          .run =
              [kernel, fused, shared, &device](const Memory& memory) {
                kernels::Operands operands = fused.in(memory);
                operands.scratch = device.scratch(memory.scratch + shared, memory.workspace);
                kernel->run(operands, device.pool);
                fused.finish_reduction(memory, operands.sink.sums, device.pool);
              },
          .scratch_floats = shared + kernel->shared.floats(),
          .workspace_floats = device.machine.threads * kernel->own.floats(),
          .flops = kernel->flops};
}

}  // namespace hone::core
