// Builds small models in code. Each call returns the name of the value that it defines. Weights are
// random, and the same for the same sequence of calls.
#pragma once

#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "graph/model.h"

namespace hone::core {

using Attributes = std::map<std::string, Attribute>;

class ModelBuilder {
 public:
  explicit ModelBuilder(int64_t opset = 17);

  // An extent may be kFreeExtent.
  std::string input(const std::string& name, const Shape& shape,
                    DataType type = DataType::kFloat32);
  std::string constant(const std::string& name, Tensor tensor);
  std::string weight(const std::string& name, const Shape& shape, float low = -0.5F,
                     float high = 0.5F);
  std::string floats(const Shape& shape, const std::vector<float>& values);
  std::string scalar(float value) { return floats({}, {value}); }
  std::string integers(const Integers& values);

  // The operator and its output both go by `name`, which defaults to `type_N`.
  std::string add(const std::string& type, std::vector<std::string> inputs,
                  Attributes attributes = {}, std::string name = {});

  // Layers name their tensors as PyTorch does: `name.weight`, `name.bias`, `name.running_var`.
  std::string conv(const std::string& name, const std::string& x, const Shape& filter,
                   Attributes attributes = {}, bool bias = false);
  std::string batch_norm(const std::string& name, const std::string& x, int64_t channels);
  std::string dense(const std::string& name, const std::string& x, int64_t in, int64_t out);

  [[nodiscard]] Model finish(const std::vector<std::string>& outputs) const;

 private:
  [[nodiscard]] std::string next_name(const std::string& stem) const;

  Model model_;
  std::minstd_rand random_;
};

// "input" [1, 1, 6, 6] -> Conv "conv" -> BatchNormalization "bn" -> Relu -> MaxPool -> Flatten ->
// Gemm "fc" [1, 3], which is the output.
Model small_classifier();

}  // namespace hone::core
