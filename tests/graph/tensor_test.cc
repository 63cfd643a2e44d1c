#include "graph/tensor.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include "tests/support/fails_with.h"

namespace hone::core {
namespace {

using Floats = std::vector<float>;
using enum ErrorKind;

template <typename T>
Tensor tensor_of(DataType type, const std::vector<T>& elements) {
  const auto bytes = std::as_bytes(std::span(elements));
  return {type, {std::ssize(elements)}, {bytes.begin(), bytes.end()}};
}

template <typename T>
std::vector<T> encoded(DataType type, const Floats& floats) {
  std::vector<T> elements(floats.size());
  encode_floats(floats, type, std::as_writable_bytes(std::span(elements)).data());
  return elements;
}

TEST(Shape, CountsElementsAndRefusesWhatWouldOverflow) {
  constexpr int64_t kHuge = int64_t{1} << 40;
  EXPECT_EQ(element_count(Shape{}), 1);
  EXPECT_EQ(element_count(Shape{2, 0, 3}), 0);
  EXPECT_TRUE(fails_with(kInvalidArgument, "negative", [] { element_count(Shape{2, -1}); }));
  EXPECT_TRUE(fails_with(kInvalidArgument, "too many", [] {
    element_count(Shape{0, kHuge, kHuge});
  }));
}

TEST(Shape, BroadcastsAsNumPyDoes) {
  EXPECT_EQ(broadcast({3, 1}, {2, 1, 4}), (Shape{2, 3, 4}));
  EXPECT_EQ(broadcast({1}, {0}), Shape{0});
  EXPECT_TRUE(fails_with(kInvalidArgument, "[2, 3] and [2]", [] { broadcast({2, 3}, {2}); }));
}

TEST(Tensor, RefusesBytesShapesAndTypesThatDoNotFit) {
  const Tensor integers = Tensor::of_integers({2}, Shape{1, 2});
  EXPECT_TRUE(fails_with(kInvalidArgument, "takes 12 bytes, but has 8", [] {
    Tensor::of_floats({3}, Floats{1, 2});
  }));
  EXPECT_TRUE(fails_with(kInvalidArgument, "[3]", [&] { return integers.reshaped({3}); }));
  EXPECT_TRUE(fails_with(kInvalidArgument, "int64", [&] { return integers.floats(); }));
}

TEST(Tensor, SharesItsBytesWhenReshaped) {
  const Tensor tensor = Tensor::of_floats({4}, Floats{1, 2, 3, 4});
  EXPECT_EQ(tensor.reshaped({2, 2}).bytes().data(), tensor.bytes().data());
}

TEST(Tensor, CutsTowardZeroAndSaturatesOnTheWayToIntegers) {
  using Limits = std::numeric_limits<int64_t>;
  EXPECT_EQ(Tensor::of_floats({5}, Floats{-1.9F, 1.9F, 1e30F, -INFINITY, NAN}).to_integers(),
            (Shape{-1, 1, Limits::max(), Limits::min(), 0}));
  EXPECT_EQ(tensor_of<uint64_t>(DataType::kUint64, {~uint64_t{0}}).to_integers(),
            Shape{Limits::max()});
  EXPECT_EQ(encoded<uint8_t>(DataType::kUint8, {-3, 7.9F, 300}), (std::vector<uint8_t>{0, 7, 255}));
  EXPECT_EQ(tensor_of<uint8_t>(DataType::kBool, {0, 2}).to_floats(), (Floats{0, 1}));
}

TEST(Tensor, ReadsHalfPrecision) {
  EXPECT_EQ(
      tensor_of<uint16_t>(DataType::kFloat16, {0x3C00, 0xC100, 0x7BFF, 1, 0x7C00}).to_floats(),
      (Floats{1, -2.5F, 65504, 0x1p-24F, INFINITY}));
  EXPECT_EQ(tensor_of<uint16_t>(DataType::kBfloat16, {0x3F80, 0xC020}).to_floats(),
            (Floats{1, -2.5F}));
}

TEST(Tensor, WritesHalfPrecisionRoundedToEven) {
  using Bits = std::vector<uint16_t>;
  EXPECT_EQ(encoded<uint16_t>(DataType::kFloat16,
                              {0, -0.0F, 2049, 2051, 0x3p-25F, 65519, 65520, -1e9F, NAN}),
            (Bits{0, 0x8000, 0x6800, 0x6802, 2, 0x7BFF, 0x7C00, 0xFC00, 0x7E00}));
  EXPECT_EQ(encoded<uint16_t>(DataType::kBfloat16, {257, 259}), (Bits{0x4380, 0x4382}));
}

}  // namespace
}  // namespace hone::core
