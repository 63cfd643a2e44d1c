// Single layers of real networks, to time a backend's kernels on.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/profile.h"

namespace hone::core {

struct BenchmarkLayer {
  std::string family;  // "conv", "batch norm" or "fc"
  std::string name;
  Primitive primitive;
  std::vector<Shape> inputs;
  bool backward = false;  // all gradients, or for a first layer the filter's alone
  bool is_first = false;
};

// Each forward, and then backward.
std::vector<BenchmarkLayer> benchmark_layers();

class LayerBenchmark {
 public:
  LayerBenchmark(const BenchmarkLayer& layer, Backend& backend);

  // The median of some runs. Bringing the operands into the backend's layouts does not count, since
  // within a network they are in them already.
  double seconds(int runs);

  // Of the direct algorithm, so Winograd's can seem to beat the peak.
  [[nodiscard]] double flops() const { return flops_; }
  // Of each operand and result, once.
  [[nodiscard]] double bytes() const { return bytes_; }

 private:
  Store no_state_;
  std::vector<Tensor> inputs_;
  std::unique_ptr<Program> program_;
  std::unique_ptr<Arena> arena_;
  double flops_ = 0;
  double bytes_ = 0;
};

// A launch for each layer whose family is `only`, or whose name holds it.
Profile profile_layers(Backend& backend, std::string_view only, int runs);

}  // namespace hone::core
