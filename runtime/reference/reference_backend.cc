#include "runtime/reference/reference_backend.h"

#include <algorithm>
#include <utility>

#include "kernels/reference/matrix_product.h"
#include "runtime/host_backend.h"
#include "runtime/reference/bind_kernel.h"
#include "runtime/stopwatch.h"
#include "transforms/spell_out_group_norms.h"
#include "transforms/unroll_lstms.h"

namespace hone::core {
namespace {

// A Transpose is a view, and the kernels read only row-major values, so a copy follows each.
void copy_after_transposes(Graph& graph) {
  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  for (Node& node : nodes) {
    if (const auto* transpose = node.as<Transpose>()) {
      const auto view = static_cast<ValueId>(graph.values.size());
      graph.values.push_back(
          {.shape = graph.shape(node.outputs[0]),
           .layout = transposed(graph.values[node.inputs[0]].layout, transpose->order)});
      graph.nodes.push_back({*transpose, node.inputs, {view}, node.origin});
      node.primitive = Relayout{};
      node.inputs = {view};
    }
    graph.nodes.push_back(std::move(node));
  }
}

class ReferenceBackend final : public HostBackend {
 public:
  std::vector<Launch> schedule(Graph& graph,
                               const std::function<bool(const Value&)>& /*is_settled*/) override {
    unroll_lstms(graph);
    spell_out_group_norms(graph);
    copy_after_transposes(graph);
    std::vector<Launch> launches;
    launches.reserve(graph.nodes.size());
    for (const Node& node : graph.nodes) launches.push_back(launch_of(node));
    return launches;
  }

  Kernel compile(const Graph& graph, const Launch& launch) override {
    return bind_reference_kernel(graph, launch.node);
  }

  [[nodiscard]] std::unique_ptr<Backend> twin() const override {
    return std::make_unique<ReferenceBackend>();
  }

  // The best that this backend's own means reach: a square product, and a copy beyond the caches.
  Peak measure_peak() override {
    constexpr int64_t kSide = 256;
    constexpr int64_t kFloats = int64_t{8} << 20;
    const std::vector<float> from(kFloats, 1);
    std::vector<float> to(kFloats);
    const double product = best_seconds([&] {
      kernels::reference::matrix_product({kSide, kSide, kSide}, {from.data()}, {from.data()},
                                         to.data());
    });
    const double copy = best_seconds([&] { std::copy(from.begin(), from.end(), to.begin()); });
    return {.flops_per_second = 2.0 * kSide * kSide * kSide / product,
            .bytes_per_second = 2.0 * kFloats * sizeof(float) / copy};
  }
};

}  // namespace

std::unique_ptr<Backend> make_reference_backend() { return std::make_unique<ReferenceBackend>(); }

std::string_view describe_reference_backend() {
  return kernels::reference::matrix_product_provider();
}

}  // namespace hone::core
