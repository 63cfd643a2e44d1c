// What the translation of one operator works with: its blobs, and the ONNX operators that it emits.
// It ends by one of the `finish` calls, and fails with the bare cause; its caller names the
// operator.
//
// ONNX has images only as NCHW. An NHWC operator is put between Transposes, and its blob remembers
// the value ahead of the second one. The next operator reads that, so that a chain of them has
// Transposes only at its ends, and the rest are dead.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/caffe2/geometry.h"
#include "formats/caffe2/net.h"
#include "graph/name_table.h"

namespace hone::core::caffe2 {

// What a blob holds at one point of the net.
struct Blob {
  std::string value;  // empty for an operator's by-product that is not translated
  std::optional<int> rank = {};
  std::string channels_first = {};  // the same elements as NCHW, if the model has them so
  DataType type = DataType::kFloat32;
};

class Translation {
 public:
  // Both arguments outlive the translation.
  Translation(const Net& net, Model& model);

  void add_input(const Port& port, std::optional<int> rank);
  // Does nothing for a blob that is an input.
  void add_weight(const std::string& blob, const Tensor& tensor);
  // Does nothing for a by-product.
  void add_output(const std::string& blob);

  // Starts on the next operator, which has an output.
  void enter(const Operator& op);
  [[nodiscard]] const Operator& op() const { return *op_; }

  template <typename T>
  [[nodiscard]] T argument(const std::string& name, T fallback) const {
    return op_->find<T>(name).value_or(std::move(fallback));
  }
  [[nodiscard]] bool flag(const std::string& name) const { return argument<int64_t>(name, 0) != 0; }

  [[nodiscard]] size_t input_count() const { return inputs_.size(); }
  [[nodiscard]] const Blob& input(size_t index) const;
  [[nodiscard]] const Tensor* find_constant(const Blob& blob) const;
  // An input that is in the operator's `order`, as NCHW.
  std::string image(size_t index, int rank);

  // Each returns the name of the new value.
  std::string emit(const std::string& type, std::vector<std::string> inputs,
                   Attributes attributes = {});
  std::string constant(Tensor tensor);
  std::string scalar(float value);
  std::string integers(const Integers& values);

  // Writes the value that was emitted last to an output blob.
  void finish(std::optional<int> rank, size_t output = 0);
  // The same for an NCHW value, where the blob may have its channels last.
  void finish_image(std::optional<int> rank, bool channels_last);
  void finish_as_constant(const Tensor& tensor);
  void finish_untranslated();

 private:
  std::string claim(const std::string& wanted);

  Model& model_;
  NameMap<Blob> blobs_;
  NameMap<int> writes_left_;
  NameMap<int> writes_made_;
  NameSet names_;  // of all blobs and values
  NameSet output_names_;
  NameMap<int> last_numbers_;

  const Operator* op_ = nullptr;
  std::vector<Blob> inputs_;
  std::vector<std::string> output_values_;
};

// Transpose's `perm` from NHWC to NCHW, and back.
Integers to_channels_first(int rank);
Integers to_channels_last(int rank);

}  // namespace hone::core::caffe2
