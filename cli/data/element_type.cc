#include "cli/data/element_type.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "cli/refusal.h"

namespace hone::cli {
namespace {

template <typename T>
T load(const std::byte* element) {
  T value;
  std::memcpy(&value, element, sizeof(value));
  return value;
}

template <typename T>
double read(const std::byte* element) {
  return static_cast<double>(load<T>(element));
}

// IEEE binary16: a sign, 5 bits of exponent biased by 15, and 10 bits of fraction.
double read_float16(const std::byte* element) {
  const auto bits = load<uint16_t>(element);
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  double magnitude = std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 0) magnitude = std::ldexp(fraction, -24);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return bits >> 15 == 0 ? magnitude : -magnitude;
}

double read_bfloat16(const std::byte* element) {
  return std::bit_cast<float>(uint32_t{load<uint16_t>(element)} << 16);
}

constexpr std::array<ElementType, 13> kElementTypes = {{
    {HONE_FLOAT16, "float16", "f2", 2, true, read_float16},
    {HONE_BFLOAT16, "bfloat16", "", 2, true, read_bfloat16},
    {HONE_FLOAT32, "float32", "f4", 4, true, read<float>},
    {HONE_FLOAT64, "float64", "f8", 8, true, read<double>},
    {HONE_INT8, "int8", "i1", 1, false, read<int8_t>},
    {HONE_INT16, "int16", "i2", 2, false, read<int16_t>},
    {HONE_INT32, "int32", "i4", 4, false, read<int32_t>},
    {HONE_INT64, "int64", "i8", 8, false, read<int64_t>},
    {HONE_UINT8, "uint8", "u1", 1, false, read<uint8_t>},
    {HONE_UINT16, "uint16", "u2", 2, false, read<uint16_t>},
    {HONE_UINT32, "uint32", "u4", 4, false, read<uint32_t>},
    {HONE_UINT64, "uint64", "u8", 8, false, read<uint64_t>},
    {HONE_BOOL, "bool", "b1", 1, false, read<uint8_t>},
}};

}  // namespace

const ElementType& element_type(hone_type type) {
  for (const ElementType& element : kElementTypes) {
    if (element.type == type) return element;
  }
  refuse("element type {} is unknown", static_cast<int>(type));
}

std::optional<hone_type> type_of_npy_code(std::string_view code) {
  for (const ElementType& element : kElementTypes) {
    if (!code.empty() && element.npy_code == code) return element.type;
  }
  return std::nullopt;
}

}  // namespace hone::cli
