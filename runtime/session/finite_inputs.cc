#include "runtime/session/finite_inputs.h"

#include <cmath>
#include <cstdint>
#include <cstring>

#include "graph/error.h"

namespace hone::core {
namespace {

template <typename T>
T load(std::span<const std::byte> elements, size_t index) {
  T element;
  std::memcpy(&element, elements.data() + index * sizeof(T), sizeof(T));
  return element;
}

// Runs of a fixed length, with no branch in them, are vectorised even at GCC's -O2.
constexpr size_t kRunLength = 256;

bool is_finite_run(std::span<const std::byte> floats, size_t first) {
  constexpr uint32_t kExponent = 0x7F800000;
  constexpr uint32_t kExponentUnit = 0x00800000;
  uint32_t carries = 0;  // into the sign bit, from an exponent of all ones
  for (size_t i = 0; i < kRunLength; ++i) {
    carries |= (load<uint32_t>(floats, first + i) & kExponent) + kExponentUnit;
  }
  return carries >> 31 == 0;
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
  size_t index = 0;
  while (index + kRunLength <= count && is_finite_run(floats, index)) index += kRunLength;
  for (; index < count; ++index) {
    const auto value = load<float>(floats, index);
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
