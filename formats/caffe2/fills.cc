#include "formats/caffe2/fills.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "formats/bytes.h"
#include "formats/caffe2/net.h"

namespace hone::core::caffe2 {
namespace {

using enum DataType;

constexpr std::pair<std::string_view, DataType> kFills[] = {
    {"ConstantFill", kFloat32},
    {"GivenTensorBoolFill", kBool},
    {"GivenTensorByteStringToUInt8Fill", kUint8},
    {"GivenTensorDoubleFill", kFloat64},
    {"GivenTensorFill", kFloat32},
    {"GivenTensorInt16Fill", kInt16},
    {"GivenTensorInt64Fill", kInt64},
    {"GivenTensorIntFill", kInt32},
};

// Caffe2's TensorProto.DataType.
constexpr std::pair<int64_t, DataType> kTypes[] = {
    {1, kFloat32}, {2, kInt32}, {5, kBool},   {6, kUint8},    {7, kInt8},
    {8, kUint16},  {9, kInt16}, {10, kInt64}, {13, kFloat64},
};

std::optional<DataType> usual_type(const Operator& op) {
  for (const auto& [name, type] : kFills) {
    if (op.type == name) return type;
  }
  return std::nullopt;
}

// Only the two fills that name no type heed `dtype`.
DataType element_type(const Operator& op, DataType usual) {
  if (usual != kFloat32) return usual;
  if (const std::optional<int64_t> stated = op.find<int64_t>("dtype")) {
    for (const auto& [number, type] : kTypes) {
      if (number == *stated) return type;
    }
    fail(ErrorKind::kUnsupported, "Caffe2's element type ", *stated, " is not supported");
  }
  const auto value = op.attributes.find("value");
  const bool is_whole =
      value != op.attributes.end() && std::holds_alternative<int64_t>(value->second);
  return is_whole ? kInt64 : kFloat32;
}

// Arguments hold every real number as a float, and every other as an int64.
std::vector<std::byte> encode(DataType type, const std::vector<float>& reals) {
  if (type == kFloat32) return to_bytes(as_characters(std::as_bytes(std::span(reals))));
  const std::vector<double> wide(reals.begin(), reals.end());
  return to_bytes(as_characters(std::as_bytes(std::span(wide))));
}

std::vector<std::byte> encode(DataType type, const Integers& integers) {
  std::vector<std::byte> bytes;
  for (const int64_t& value : integers) {
    const auto low_bytes = std::as_bytes(std::span(&value, 1)).first(size_of(type));
    bytes.insert(bytes.end(), low_bytes.begin(), low_bytes.end());
  }
  return bytes;
}

template <typename List>
std::vector<std::byte> elements(const Operator& op, DataType type, int64_t count, Allowance& room) {
  using Number = typename List::value_type;
  if (op.type != "ConstantFill") {
    if (count == 0) return {};
    return encode(type, op.find<List>("values").value_or(List()));
  }
  room.spend(count * static_cast<int64_t>(std::max(size_of(type), sizeof(float))));  // as it is run
  const auto one = encode(type, List{op.find<Number>("value").value_or(0)});
  std::vector<std::byte> bytes(count * one.size());
  for (auto next = bytes.begin(); next != bytes.end();) next = std::ranges::copy(one, next).out;
  return bytes;
}

}  // namespace

bool is_fill(const Operator& op) { return op.inputs.empty() && usual_type(op).has_value(); }

Tensor fill(const Operator& op, Allowance& room) {
  const std::optional<DataType> usual = usual_type(op);
  if (op.type.starts_with("Int8")) {
    fail(ErrorKind::kUnsupported,
         "the model is quantised. Use the float one that it was made from.");
  }
  if (!usual || !op.inputs.empty()) {
    fail(ErrorKind::kUnsupported, "it does not spell out its values. An init_net has to hold the ",
         "trained weights in GivenTensorFill or ConstantFill operators.");
  }
  const DataType type = element_type(op, *usual);
  const Shape shape = op.find<Integers>("shape").value_or(Shape());
  check_size(shape);
  if (op.type == "GivenTensorByteStringToUInt8Fill") {
    const auto strings = op.find<std::vector<std::string>>("values");
    return {type, shape, to_bytes(strings ? strings->front() : "")};
  }
  const int64_t count = element_count(shape);
  return {type, shape,
          is_floating(type) ? elements<std::vector<float>>(op, type, count, room)
                            : elements<Integers>(op, type, count, room)};
}

}  // namespace hone::core::caffe2
