#include "runtime/session/finite_inputs.h"

#include <cmath>
#include <cstdint>
#include <cstring>

#include "graph/error.h"
#include "kernels/float_mode.h"
#include "kernels/simd/update.h"
#include "runtime/buffer.h"

namespace hone::core {
namespace {

// So many at the start are known to be. It is none where their squares overflow.
size_t finite_elements(std::span<const std::byte> floats) {
  if (reinterpret_cast<uintptr_t>(floats.data()) % alignof(float) != 0) return 0;
  const kernels::FlushDenormals flush_denormals;
  const int64_t rows = std::ssize(floats) / bytes_of(kBlock);
  const float sum =
      kernels::sum_of_squares(reinterpret_cast<const float*>(floats.data()), rows, kBlock);
  return std::isfinite(sum) ? rows * kBlock : 0;
}

bool reads_every_pixel(const Window& window, const Shape& image) {
  for (const int axis : {0, 1}) {
    const int64_t extent = image[2 + axis];
    const int64_t reach = (window.output_extent(axis, extent) - 1) * window.stride[axis] +
                          window.size[axis] - window.pad_before[axis];
    if (window.dilation[axis] > 1 || window.size[axis] < window.stride[axis] || reach < extent) {
      return false;
    }
  }
  return true;
}

}  // namespace

void check_finite(std::string_view input, std::span<const std::byte> floats) {
  const size_t count = floats.size() / sizeof(float);
  for (size_t index = finite_elements(floats); index < count; ++index) {
    float value = 0;
    std::memcpy(&value, &floats[index * sizeof(float)], sizeof(float));
    if (!std::isfinite(value)) {
      fail(ErrorKind::kNotFinite, "input \"", input, "\" holds ",
           std::isnan(value) ? "a NaN" : "an infinity", " at element ", index);
    }
  }
}

std::vector<bool> find_inputs_that_gradients_expose(const Graph& graph) {
  std::vector<bool> is_exposed(graph.values.size());
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const auto* gradient = node->as<ConvFilterGrad>();
    const bool exposes =
        gradient != nullptr ? reads_every_pixel(gradient->conv.window, graph.shape(node->inputs[0]))
                            : node->is_view() && is_exposed[node->outputs[0]];
    if (exposes) is_exposed[node->inputs[0]] = true;
  }
  std::vector<bool> inputs;
  inputs.reserve(graph.inputs.size());
  for (const ValueId input : graph.inputs) inputs.push_back(is_exposed[input]);
  return inputs;
}

}  // namespace hone::core
