// A file that is to be written, as text with tensors set into it. It is never assembled in memory:
// that would take longer than writing it, and as much memory again as the weights.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "graph/tensor.h"

namespace hone::core {

// A tensor that need exist only while its bytes are used. It has to come out the same each time.
struct LazyTensor {
  DataType type;
  Shape shape;
  std::function<Tensor()> make;

  [[nodiscard]] int64_t byte_count() const;
};

using LazyTensors = std::map<std::string, LazyTensor>;

LazyTensor lazy(const Tensor& tensor);
LazyTensors lazy(const std::map<std::string, Tensor>& tensors);

class FileParts {
 public:
  // For appending to. What is added comes after the tensors so far.
  std::string& text() { return text_; }
  void append(LazyTensor tensor);
  void append(const FileParts& more);

  [[nodiscard]] uint64_t size() const { return text_.size() + tensor_bytes_; }
  // Hands over the file's bytes, in order.
  void for_each_part(const std::function<void(std::span<const std::byte>)>& take) const;
  [[nodiscard]] std::vector<std::byte> joined() const;

 private:
  std::string text_;
  std::vector<std::pair<size_t, LazyTensor>> tensors_;  // each with its place in the text
  uint64_t tensor_bytes_ = 0;
};

}  // namespace hone::core
