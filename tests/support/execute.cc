#include "tests/support/execute.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <new>
#include <utility>

#include "graph/error.h"
#include "kernels/float_mode.h"
#include "runtime/reference/reference_backend.h"

namespace hone::core {
namespace {

using Buffer = std::shared_ptr<float>;

Buffer guarded_buffer(int64_t floats) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  // At least a page, as qemu refuses to protect an empty range.
  const int64_t bytes = std::max(page, round_up(floats * int64_t{sizeof(float)}, page));
  void* mapping = mmap(nullptr, bytes + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  float* begin = static_cast<float*>(mapping) + page / sizeof(float);
  float* end = begin + bytes / sizeof(float);
  Buffer buffer(end - round_up(floats, kBlock), [=](float*) { munmap(mapping, bytes + 2 * page); });
  if (mprotect(begin, bytes, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  std::fill(begin, end, NAN);
  return buffer;
}

// With NaN in its padding.
Buffer upload(const Value& value, const Tensor& tensor) {
  if (tensor.shape() != value.shape) {
    fail(ErrorKind::kInternal, '"', value.name, "\" is ", to_string(value.shape),
         ", and was given ", to_string(tensor.shape()));
  }
  const int64_t size = storage_size(value.shape, value.layout);
  const Layout row_major = Layout::row_major(value.shape);
  Buffer buffer = guarded_buffer(size);
  rearrange(value.shape, tensor.floats().data(), row_major, buffer.get(), value.layout);
  if (value.layout.blocked()) {
    const std::vector<float> ones(tensor.size(), 1);
    std::vector<float> is_element(size);
    rearrange(value.shape, ones.data(), row_major, is_element.data(), value.layout);
    for (int64_t i = 0; i < size; ++i) {
      if (is_element[i] == 0) buffer.get()[i] = NAN;
    }
  }
  return buffer;
}

Tensor download(const Value& value, const float* buffer) {
  std::vector<float> floats(element_count(value.shape));
  rearrange(value.shape, buffer, value.layout, floats.data(), Layout::row_major(value.shape));
  return Tensor::of_floats(value.shape, floats);
}

class Executor {
 public:
  Executor(const Graph& graph, const std::vector<Tensor>& inputs, const State& state)
      : graph_(graph), buffers_(graph.values.size()) {
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      buffers_[graph.inputs[i]] = upload(at_edge(graph.inputs[i]), inputs.at(i));
    }
    for (size_t id = 0; id < graph.values.size(); ++id) {
      const Value& value = graph.values[id];
      if (value.role == Role::kConstant) buffers_[id] = upload(value, value.constant);
      if (value.role == Role::kState) buffers_[id] = upload(value, state.at(value.name));
    }
  }

  void alias(const Node& view) { buffers_[view.outputs[0]] = written(view.inputs[0]); }

  void run(const Launch& launch, const Kernel& kernel) {
    std::vector<float*> addresses(buffers_.size());
    for (const ValueId id : launch.reads) addresses[id] = written(id).get();
    for (const ValueId id : launch.writes) {
      const Value& value = graph_.values[id];
      if (value.role == Role::kComputed) {
        buffers_[id] = guarded_buffer(storage_size(value.shape, value.layout));
      }
      addresses[id] = buffers_[id].get();
    }
    const Buffer scratch = guarded_buffer(kernel.scratch_floats);
    const Buffer workspace = guarded_buffer(kernel.workspace_floats);
    const kernels::FlushDenormals flush;
    kernel.run(
        {addresses, scratch.get(), {workspace.get(), workspace.get() + kernel.workspace_floats}});
  }

  [[nodiscard]] Tensor output(ValueId id) const { return download(at_edge(id), written(id).get()); }
  [[nodiscard]] Tensor state(ValueId id) const {
    return download(graph_.values[id], written(id).get());
  }

 private:
  [[nodiscard]] const Buffer& written(ValueId id) const {
    if (!buffers_[id]) {
      fail(ErrorKind::kInternal, "%", id, " is read before a launch writes it, in\n",
           to_string(graph_));
    }
    return buffers_[id];
  }

  [[nodiscard]] const Value& at_edge(ValueId id) const {
    const Value& value = graph_.values[id];
    if (!same_places(value.shape, value.layout, Layout::row_major(value.shape))) {
      fail(ErrorKind::kInternal, "%", id, " has to be row-major, in\n", to_string(graph_));
    }
    return value;
  }

  const Graph& graph_;
  std::vector<Buffer> buffers_;
};

}  // namespace

Execution execute(Backend& backend, Graph graph, const std::vector<Tensor>& inputs, State state,
                  StateLayout state_layout) {
  verify(graph);
  const std::vector<Launch> launches =
      backend.schedule(graph, [&](const Value&) { return state_layout == StateLayout::kRowMajor; });
  verify(graph);

  Executor executor(graph, inputs, state);
  Execution result = {.state = std::move(state)};
  for (const Launch& launch : launches) {
    if (launch.node.is_view()) {
      executor.alias(launch.node);
    } else {
      const Kernel kernel = backend.compile(graph, launch);
      result.kernels.push_back(kernel.name);
      executor.run(launch, kernel);
    }
  }
  for (const ValueId id : graph.outputs) result.outputs.push_back(executor.output(id));
  for (const auto& [name, id] : graph.states) result.state[name] = executor.state(id);
  return result;
}

Execution execute(Graph graph, const std::vector<Tensor>& inputs, State state) {
  return execute(*make_reference_backend(), std::move(graph), inputs, std::move(state));
}

}  // namespace hone::core
