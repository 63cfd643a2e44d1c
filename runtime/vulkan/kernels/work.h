// Turns a launch into dispatches. Each function that builds parameters mirrors the uniform block of
// the shader that it names.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graph/launch.h"
#include "runtime/vulkan/dispatch.h"
#include "runtime/vulkan/vulkan_backend.h"
#include "transforms/fuse.h"

namespace hone::core::vulkan {

struct Work {
  std::string name;
  std::vector<Dispatch> dispatches;
  int64_t scratch_floats = 0;
  double flops = 0;
  std::optional<int64_t> index_extent;  // that the indices it may report were held to
};

FusionTable fusion_table();

Work plan_work(const Graph& graph, const Launch& launch, const VulkanLimits& limits);

// A launch, and its work so far.
struct Site {
  const Graph& graph;
  const Launch& launch;
  const VulkanLimits& limits;
  Work work = {};

  [[nodiscard]] ValueId input(size_t index) const { return launch.node.inputs[index]; }
  [[nodiscard]] ValueId output(size_t index = 0) const { return launch.node.outputs[index]; }
  [[nodiscard]] const Value& in(size_t index) const { return graph.values[input(index)]; }
  [[nodiscard]] const Value& out() const { return graph.values[output()]; }

  // Absent for kNoValue.
  [[nodiscard]] Operand read(ValueId value) const;
  [[nodiscard]] Operand write(ValueId value) const;
  // More of the launch's scratch, to write.
  Operand scratch(int64_t floats);

  void dispatch(const Variant& variant, int64_t groups, const auto&... fields) {
    work.dispatches.push_back({variant, groups, Parameters::of(fields...)});
  }
};

// The same floats, to read.
Operand for_reading(Operand operand);

// The shaders' struct of that name.
Parameters unary_parameters(const std::optional<Unary>& unary);

}  // namespace hone::core::vulkan
