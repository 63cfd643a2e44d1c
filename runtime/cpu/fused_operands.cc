#include "runtime/cpu/fused_operands.h"

#include <algorithm>
#include <utility>

#include "kernels/simd/batch_norm.h"
#include "kernels/tiled/range.h"
#include "runtime/kernel_arguments.h"

namespace hone::core {
namespace {

// Merging so many slots takes about as long as handing them to another thread.
constexpr int64_t kLeastTaskSlots = 64;

}  // namespace

FusedOperands::FusedOperands(const Graph& graph, const Launch& launch, int64_t slots,
                             int64_t most_cached_floats)
    : epilogue_(launch.epilogue.value_or(Epilogue{})),
      slots_(slots),
      filter_gradient_(launch.filter_gradient) {
  for (const ValueIds* operands : {&launch.reads, &launch.writes}) {
    for (const ValueId operand : *operands)
      images_.push_back({operand, graph.values[operand].layout.offset(1, kBlock)});
  }
  for (size_t i = 0; i < launch.prologues.size(); ++i) {
    const Prologue& prologue = launch.prologues[i];
    const Value& x = graph.values[prologue.x.image];
    inputs_.at(i) = {prologue, x.shape[2] * x.shape[3]};
    for (int axis = 0; prologue.is_strided && axis < 4; ++axis) {
      strides_[axis] = x.layout.offset(axis, 1);
    }
  }
  const Node& node = launch.node;
  const Shape y = graph.shape(launch.is_pass ? launch.prologues[0].x.image : node.outputs[0]);
  output_rows_ = y[0] * y[2] * y[3];
  output_blocks_ = divide_up(y[1], kBlock);
  streams_ = epilogue_.y != kNoValue && output_rows_ * output_blocks_ * kBlock > most_cached_floats;
  if (node.as<Conv>() != nullptr || node.as<ConvDataGrad>() != nullptr) filter_ = node.inputs[1];
  if (node.as<ConvFilterGrad>() != nullptr) {
    filter_gradient_ = node.outputs[0];
    std::swap(inputs_[0], inputs_[1]);
  }
  if (node.as<MaxPool>() != nullptr &&
      std::count(launch.writes.begin(), launch.writes.end(), node.outputs[1]) > 0) {
    winners_ = node.outputs[1];
  }
}

kernels::Matrix FusedOperands::matrix_of(const Memory& memory, ValueId image) const {
  if (image == kNoValue) return {};
  return {memory[image], std::ranges::find(images_, image, &Image::value)->block_stride};
}

kernels::ScaledMatrix FusedOperands::matrix_of(const Memory& memory, const Scaled& x) const {
  return {matrix_of(memory, x.image), memory[x.scale], memory[x.shift]};
}

int64_t FusedOperands::slot_floats() const {
  return epilogue_.reduction ? slots_ * output_blocks_ * kernels::ChannelSums::kRows * kBlock : 0;
}

kernels::Operands FusedOperands::in(const Memory& memory) const {
  kernels::Operands operands = {.filter = memory[filter_],
                                .expansion = memory[inputs_[0].prologue.expansion],
                                .sink = sink(memory),
                                .winners = matrix_of(memory, winners_),
                                .filter_gradient = memory[filter_gradient_]};
  for (const size_t i : {0, 1}) {
    const auto& [prologue, pixels] = inputs_[i];
    kernels::Source& source = i == 0 ? operands.input : operands.other;
    source.x = matrix_of(memory, prologue.x);
    source.second = matrix_of(memory, prologue.second);
    if (prologue.activation) source.activation = kernel_argument(*prologue.activation);
    source.sample_scale = matrix_of(memory, prologue.sample_scale);
    source.sample_shift = matrix_of(memory, prologue.sample_shift);
    source.sample_rows = pixels;
    if (prologue.is_strided) operands.strided_x = {memory[prologue.x.image], strides_};
  }
  return operands;
}

kernels::Sink FusedOperands::sink(const Memory& memory) const {
  kernels::Sink sink = {.y = matrix_of(memory, epilogue_.y),
                        .scale = memory[epilogue_.scale],
                        .shift = memory[epilogue_.shift],
                        .addend = matrix_of(memory, epilogue_.addend),
                        .gate = matrix_of(memory, epilogue_.gate),
                        .streams = streams_};
  if (epilogue_.activation) sink.activation = kernel_argument(*epilogue_.activation);
  if (const auto& node = epilogue_.reduction) {
    using enum kernels::ChannelSums::Kind;
    sink.sums = {.kind = node->as<BatchStatistics>() != nullptr ? kMoments : kProducts,
                 .slots = memory.scratch,
                 .blocks = output_blocks_};
    if (node->as<BatchGradientSums>() != nullptr) {
      sink.sums.other = matrix_of(memory, node->inputs[1]);
      sink.sums.mean = memory[node->inputs[3]];
    }
  }
  return sink;
}

void FusedOperands::finish_reduction(const Memory& memory, const kernels::ChannelSums& sums,
                                     kernels::ThreadPool& pool) const {
  if (!epilogue_.reduction) return;
  const Node& node = *epilogue_.reduction;
  const auto in = [&](size_t index) { return memory[node.inputs[index]]; };
  const auto out = [&](size_t index) { return memory[node.outputs[index]]; };
  const auto finish = [&](int64_t block) {
    if (const auto* forward = node.as<BatchStatistics>()) {
      kernels::finish_statistics(sums, slots_, block,
                                 {forward->epsilon, in(1), in(2), out(0), out(1), out(2), out(3)});
    } else if (const auto* backward = node.as<BatchGradientSums>()) {
      kernels::finish_gradients(
          sums, slots_, block,
          {backward->epsilon, output_rows_, in(2), in(4), out(0), out(1), out(2), out(3), out(4)});
    } else {
      kernels::finish_totals(sums, slots_, block, node.as<Sum>()->factor, out(0));
    }
  };
  const int64_t tasks =
      std::clamp<int64_t>(slots_ * output_blocks_ / kLeastTaskSlots, 1, pool.threads());
  pool.run(tasks, [&](int64_t task, int /*thread*/) {
    const kernels::Range blocks = kernels::Range{0, output_blocks_}.part(task, tasks);
    for (int64_t block = blocks.first; block < blocks.end(); ++block) finish(block);
  });
}

}  // namespace hone::core
