#include "graph/tensor.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "graph/error.h"

namespace hone::core {
namespace {

struct TypeFacts {
  DataType type;
  std::string_view name;
  size_t size;
  bool floating;
};

constexpr auto kTypes = std::to_array<TypeFacts>({
    {DataType::kFloat32, "float32", 4, true},
    {DataType::kUint8, "uint8", 1, false},
    {DataType::kInt8, "int8", 1, false},
    {DataType::kUint16, "uint16", 2, false},
    {DataType::kInt16, "int16", 2, false},
    {DataType::kInt32, "int32", 4, false},
    {DataType::kInt64, "int64", 8, false},
    {DataType::kBool, "bool", 1, false},
    {DataType::kFloat16, "float16", 2, true},
    {DataType::kFloat64, "float64", 8, true},
    {DataType::kUint32, "uint32", 4, false},
    {DataType::kUint64, "uint64", 8, false},
    {DataType::kBfloat16, "bfloat16", 2, true},
});

const TypeFacts& facts_of(DataType type) {
  for (const TypeFacts& facts : kTypes) {
    if (facts.type == type) return facts;
  }
  fail(ErrorKind::kUnsupported, "element type ", static_cast<int>(type), " is not supported");
}

// IEEE 754 binary16: a sign, 5 bits of exponent biased by 15, and 10 of fraction.
float from_float16(uint16_t bits) {
  const int exponent = (bits >> 10) & 0x1F;
  const auto fraction = static_cast<float>(bits & 0x3FF);
  float magnitude = std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 0) {
    magnitude = std::ldexp(fraction, -24);
  } else if (exponent == 0x1F) {
    magnitude = fraction == 0 ? std::numeric_limits<float>::infinity()
                              : std::numeric_limits<float>::quiet_NaN();
  }
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

uint16_t to_float16(float value) {
  const int sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value)) return sign | 0x7E00;
  const float magnitude = std::min(std::abs(value), 65536.0F);  // which comes out as infinity
  const int exponent = std::max(std::ilogb(magnitude), -14);
  // The leading 1, and a carry from rounding, add to the exponent's field.
  const auto steps = static_cast<int>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
  return sign | (((exponent + 14) << 10) + steps);
}

template <typename To, typename From>
To convert(From value) {
  using Limits = std::numeric_limits<To>;
  if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    if (std::isnan(value)) return 0;
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
  } else if constexpr (std::is_integral_v<To> && std::is_same_v<From, uint64_t>) {
    value = std::min<uint64_t>(value, Limits::max());
  }
  return static_cast<To>(value);
}

// How the elements of a type are stored.
template <typename T>
struct Plain {
  using Stored = T;
  static T decode(T stored) { return stored; }
  static T encode(float value) { return convert<T>(value); }
};

struct Bool {
  using Stored = uint8_t;
  static bool decode(uint8_t byte) { return byte != 0; }
  static uint8_t encode(float value) { return value != 0 ? 1 : 0; }
};

struct Float16 {
  using Stored = uint16_t;
  static float decode(uint16_t bits) { return from_float16(bits); }
  static uint16_t encode(float value) { return to_float16(value); }
};

struct Bfloat16 {
  using Stored = uint16_t;
  static float decode(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }
  static uint16_t encode(float value) {
    const auto bits = std::bit_cast<uint32_t>(value);
    return std::isnan(value) ? 0x7FC0 : (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;  // ties to even
  }
};

template <typename Action>
void with_codec(DataType type, const Action& action) {
  switch (type) {
    case DataType::kFloat32:
      return action(Plain<float>{});
    case DataType::kUint8:
      return action(Plain<uint8_t>{});
    case DataType::kInt8:
      return action(Plain<int8_t>{});
    case DataType::kUint16:
      return action(Plain<uint16_t>{});
    case DataType::kInt16:
      return action(Plain<int16_t>{});
    case DataType::kInt32:
      return action(Plain<int32_t>{});
    case DataType::kInt64:
      return action(Plain<int64_t>{});
    case DataType::kBool:
      return action(Bool{});
    case DataType::kFloat16:
      return action(Float16{});
    case DataType::kFloat64:
      return action(Plain<double>{});
    case DataType::kUint32:
      return action(Plain<uint32_t>{});
    case DataType::kUint64:
      return action(Plain<uint64_t>{});
    case DataType::kBfloat16:
      return action(Bfloat16{});
  }
  fail(ErrorKind::kInternal, "a tensor has the unknown element type ", static_cast<int>(type));
}

template <typename To>
void decode_all(DataType type, std::span<const std::byte> bytes, To* result) {
  with_codec(type, [&]<typename Codec>(Codec) {
    using Stored = typename Codec::Stored;
    const auto decode_run = [&]<size_t kLength>(size_t first, std::array<Stored, kLength> run) {
      std::memcpy(run.data(), &bytes[first * sizeof(Stored)], sizeof(run));
      for (size_t i = 0; i < kLength; ++i) result[first + i] = convert<To>(Codec::decode(run[i]));
    };
    // A copied run of a fixed length is vectorised even at GCC's -O2.
    constexpr size_t kRun = 16;
    const size_t count = bytes.size() / sizeof(Stored);
    size_t next = 0;
    for (; next + kRun <= count; next += kRun) decode_run(next, std::array<Stored, kRun>());
    for (; next < count; ++next) decode_run(next, std::array<Stored, 1>());
  });
}

template <typename List>
List elements_as(DataType type, std::span<const std::byte> bytes) {
  List result(bytes.size() / size_of(type));
  decode_all(type, bytes, result.data());
  return result;
}

template <typename T>
std::vector<std::byte> bytes_of(std::span<const T> values) {
  const auto bytes = std::as_bytes(values);
  return {bytes.begin(), bytes.end()};
}

}  // namespace

size_t size_of(DataType type) { return facts_of(type).size; }

std::string_view to_string(DataType type) { return facts_of(type).name; }

bool is_floating(DataType type) { return facts_of(type).floating; }

void decode_floats(DataType type, std::span<const std::byte> bytes, float* floats) {
  if (type == DataType::kFloat32) {
    std::copy(bytes.begin(), bytes.end(), reinterpret_cast<std::byte*>(floats));
  } else {
    decode_all(type, bytes, floats);
  }
}

void encode_floats(std::span<const float> floats, DataType type, std::byte* bytes) {
  if (type == DataType::kFloat32) {
    std::copy_n(std::as_bytes(floats).begin(), floats.size_bytes(), bytes);
    return;
  }
  with_codec(type, [&]<typename Codec>(Codec) {
    for (size_t i = 0; i < floats.size(); ++i) {
      const typename Codec::Stored stored = Codec::encode(floats[i]);
      std::memcpy(bytes + i * sizeof(stored), &stored, sizeof(stored));
    }
  });
}

Tensor::Tensor(DataType type, Shape shape, std::vector<std::byte> bytes)
    : type_(type), shape_(std::move(shape)) {
  const uint64_t expected = static_cast<uint64_t>(size()) * size_of(type);
  if (bytes.size() != expected) {
    fail(ErrorKind::kInvalidArgument, "a tensor of ", to_string(type), " ", to_string(shape_),
         " takes ", expected, " bytes, but has ", bytes.size());
  }
  bytes_ = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
}

Tensor Tensor::of_floats(Shape shape, std::span<const float> values) {
  return {DataType::kFloat32, std::move(shape), bytes_of(values)};
}

Tensor Tensor::of_integers(Shape shape, std::span<const int64_t> values) {
  return {DataType::kInt64, std::move(shape), bytes_of(values)};
}

std::span<const std::byte> Tensor::bytes() const {
  if (bytes_ == nullptr) return {};
  return *bytes_;
}

std::span<const float> Tensor::floats() const {
  if (type_ != DataType::kFloat32) {
    fail(ErrorKind::kInvalidArgument, "a tensor is ", to_string(type_), ", and has to be float32");
  }
  // The bytes come from operator new, which aligns them for any scalar.
  return {reinterpret_cast<const float*>(bytes().data()), bytes().size() / sizeof(float)};
}

std::vector<float> Tensor::to_floats() const {
  return elements_as<std::vector<float>>(type_, bytes());
}

Integers Tensor::to_integers() const { return elements_as<Integers>(type_, bytes()); }

Tensor Tensor::reshaped(Shape shape) const {
  if (element_count(shape) != size()) {
    fail(ErrorKind::kInvalidArgument, "a tensor of shape ", to_string(shape_),
         " cannot take the shape ", to_string(shape));
  }
  Tensor result = *this;
  result.shape_ = std::move(shape);
  return result;
}

}  // namespace hone::core
