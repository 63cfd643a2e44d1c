#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "graph/shape.h"

namespace hone::core {

// Numbered as in ONNX's TensorProto.DataType.
enum class DataType {
  kFloat32 = 1,
  kUint8 = 2,
  kInt8 = 3,
  kUint16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kBool = 9,
  kFloat16 = 10,
  kFloat64 = 11,
  kUint32 = 12,
  kUint64 = 13,
  kBfloat16 = 16,
};

size_t size_of(DataType type);
std::string_view to_string(DataType type);
bool is_floating(DataType type);
// Whether it has whole numbers that a float lacks.
inline bool is_wide_integer(DataType type) {
  return !is_floating(type) && size_of(type) >= sizeof(float);
}

// Convert between floats and as many elements of `type`, and allocate nothing. A value that an
// integer type cannot hold becomes its nearest.
void decode_floats(DataType type, std::span<const std::byte> bytes, float* floats);
void encode_floats(std::span<const float> floats, DataType type, std::byte* bytes);

// An immutable row-major array. Copies share their bytes.
class Tensor {
 public:
  Tensor() = default;  // float32 of shape [0]
  // Fails unless `bytes` is the size that the type and shape call for.
  Tensor(DataType type, Shape shape, std::vector<std::byte> bytes);

  static Tensor of_floats(Shape shape, std::span<const float> values);
  static Tensor of_integers(Shape shape, std::span<const int64_t> values);

  [[nodiscard]] DataType type() const { return type_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] int64_t size() const { return element_count(shape_); }
  [[nodiscard]] std::span<const std::byte> bytes() const;
  // The elements of a float32 tensor, in place.
  [[nodiscard]] std::span<const float> floats() const;
  // The elements of a tensor of any type, converted. Integers are cut toward zero and saturate.
  [[nodiscard]] std::vector<float> to_floats() const;
  [[nodiscard]] Integers to_integers() const;
  [[nodiscard]] Tensor reshaped(Shape shape) const;

 private:
  DataType type_ = DataType::kFloat32;
  Shape shape_ = {0};
  std::shared_ptr<const std::vector<std::byte>> bytes_;
};

}  // namespace hone::core
