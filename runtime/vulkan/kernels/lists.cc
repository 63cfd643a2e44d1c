// The end of a step, which sees hundreds of tensors as flat memory: shaders/include/list.glsl.
#include <algorithm>
#include <cmath>

#include "runtime/vulkan/kernels/plain.h"

namespace hone::core::vulkan {
namespace {

constexpr int64_t kFloatsPerGroup = 4096;

int64_t groups_for(const Operand& tensor) {
  return divide_up(tensor.range.floats, kFloatsPerGroup);
}

// `tensor` is the first operand, and gives the size.
void add_entry(Site& site, Shader shader, const Parameters& common, const Operand& tensor,
               auto first_setting, auto second_setting, const auto&... operands) {
  site.work.dispatches.push_back({{shader},
                                  groups_for(tensor),
                                  common,
                                  Parameters::of(0, tensor.range.floats / 4, first_setting,
                                                 second_setting, tensor, operands...)});
}

// Kept finite, for a rate of 0.
float logarithm(float rate) {
  return std::max(static_cast<float>(std::log(double{rate})), -100.0F);
}

}  // namespace

void plan(Site& site, const SumOfSquares& /*sum*/) {
  const ValueIds& inputs = site.launch.node.inputs;
  int64_t groups = 0;
  for (const ValueId input : inputs) groups += groups_for(site.read(input));
  const Operand sums = site.scratch(groups);

  // A blocked axis is the outermost, so all padding is in the rows of 16 at the end.
  Operand own = sums;
  own.range.floats = 0;
  for (const ValueId input : inputs) {
    const Value& x = site.graph.values[input];
    const Operand tensor = site.read(input);
    if (tensor.range.floats == 0) continue;
    const int64_t lanes =
        x.layout.blocked() ? x.shape[x.layout.blocked_axis] : element_count(x.shape);
    const int64_t whole_quads =
        tensor.range.floats / 4 / divide_up(lanes, kBlock) * (lanes / kBlock);
    own.range = {nullptr, own.range.end(), groups_for(tensor), true};
    add_entry(site, Shader::kSumOfSquares, Parameters::of(false), tensor, whole_quads,
              lanes % kBlock, own);
  }
  add_entry(site, Shader::kSumOfSquares, Parameters::of(true), for_reading(sums),
            groups / kBlock * 4, groups % kBlock, site.write(site.output()));
  site.work.dispatches.back().groups = 1;
}

void plan(Site& site, const Update& update) {
  const Optimizer& optimizer = update.optimizer;
  const Parameters common =
      Parameters::of(site.read(site.input(0)), static_cast<int>(optimizer.kind), optimizer.nesterov,
                     optimizer.momentum, optimizer.epsilon, optimizer.weight_decay, optimizer.beta1,
                     optimizer.beta2, logarithm(optimizer.beta1), logarithm(optimizer.beta2));
  for (size_t i = 1; i < site.launch.node.inputs.size(); i += 2 + optimizer.slots()) {
    const int moments = optimizer.moments();
    const auto slot = [&](int number, bool exists) {
      return site.write(exists ? site.input(i + 2 + number) : kNoValue);
    };
    add_entry(site, Shader::kUpdate, common, site.write(site.input(i)),
              slot(moments, optimizer.keeps_gradient), 0, site.read(site.input(i + 1)),
              slot(0, moments > 0), slot(1, moments > 1));
  }
}

void plan(Site& site, const Blend& blend) {
  add_entry(site, Shader::kBlend, {}, site.write(site.input(0)), blend.keep, blend.take,
            site.read(site.input(1)));
}

}  // namespace hone::core::vulkan
