#include "graph/launch.h"

#include <algorithm>
#include <utility>

namespace hone::core {

Launch launch_of(const Node& node) {
  ValueIds reads = node.inputs;
  std::sort(reads.begin(), reads.end());
  reads.erase(std::unique(reads.begin(), reads.end()), reads.end());
  return {.node = node, .reads = std::move(reads), .writes = node.outputs};
}

void for_each_value(Launch& launch, const std::function<void(ValueId&)>& visit) {
  const auto values = [&](auto&... each) { ((each != kNoValue ? visit(each) : void()), ...); };
  const auto scaled = [&](Scaled& x) { values(x.image, x.scale, x.shift); };
  const auto lists = [&](ValueIds& in, ValueIds& out) {
    for (ValueId& value : in) visit(value);
    for (ValueId& value : out) visit(value);
  };
  lists(launch.node.inputs, launch.node.outputs);
  lists(launch.reads, launch.writes);
  for (Prologue& prologue : launch.prologues) {
    scaled(prologue.x);
    scaled(prologue.second);
    values(prologue.sample_scale, prologue.sample_shift, prologue.expansion);
  }
  if (auto& epilogue = launch.epilogue) {
    values(epilogue->y, epilogue->scale, epilogue->shift);
    scaled(epilogue->addend);
    scaled(epilogue->gate);
    if (epilogue->reduction) lists(epilogue->reduction->inputs, epilogue->reduction->outputs);
  }
  values(launch.filter_gradient);
  for (Node& node : launch.formula) lists(node.inputs, node.outputs);
}

}  // namespace hone::core
