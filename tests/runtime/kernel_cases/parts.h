// What the families of cases are written with.
#pragma once

#include <cmath>
#include <vector>

#include "tests/runtime/kernel_cases/table.h"

namespace hone::core::cases {

using Cases = std::vector<KernelCase>;
using Build = decltype(KernelCase::build);

inline constexpr Binary kAdd = {BinaryFunction::kAdd};
inline constexpr Binary kSubtract = {BinaryFunction::kSubtract};
inline constexpr Binary kMultiply = {BinaryFunction::kMultiply};
inline constexpr Binary kDivide = {BinaryFunction::kDivide};
inline constexpr Unary kRelu = {UnaryFunction::kClip, 0, INFINITY};
inline constexpr Unary kClip = {UnaryFunction::kClip, 0,
                                1.5F};  // Relu6, with a bound that is reached
inline constexpr Unary kHardSigmoid = {UnaryFunction::kHardSigmoid, 0.4F, 0.5F};
inline constexpr Unary kHardSwish = {UnaryFunction::kHardSwish};
inline constexpr Unary kSilu = {UnaryFunction::kSilu};
inline constexpr Unary kSigmoid = {UnaryFunction::kSigmoid};

constexpr Window valid(int64_t size, int64_t stride = 1) {
  return {.size = {size, size}, .stride = {stride, stride}};
}

constexpr Window padded(int64_t size, int64_t stride, int64_t before, int64_t after) {
  Window window = valid(size, stride);
  window.pad_before = {before, before};
  window.pad_after = {after, after};
  return window;
}

constexpr Window same(int64_t size, int64_t stride = 1) {
  return padded(size, stride, size / 2, size / 2);
}

constexpr Window dilated(Window window, int64_t rows, int64_t columns) {
  window.dilation = {rows, columns};
  return window;
}

inline constexpr Window kLopsided = {{3, 2}, {2, 3}, {1, 1}, {2, 0}, {0, 1}};
inline constexpr Window kRow = {.size = {1, 7}, .pad_before = {0, 3}, .pad_after = {0, 3}};
inline constexpr Window kColumn = {.size = {5, 1}, .pad_before = {2, 0}, .pad_after = {2, 0}};

// The primitive alone, on inputs of these shapes from [low, high].
inline Build alone(const Primitive& primitive, const std::vector<Shape>& shapes, float low = -1.7F,
                   float high = 1.7F) {
  return [=](CaseBuilder& b) {
    std::vector<ValueId> operands;
    operands.reserve(shapes.size());
    for (const Shape& shape : shapes) operands.push_back(b.input(shape, low, high));
    return b.add(primitive, operands);
  };
}

// The primitive on a convolution's output, which is in the backend's own layout.
inline Build after_conv(const Primitive& primitive, const Shape& x) {
  return [=](CaseBuilder& b) {
    return b.add(primitive, {b.conv(b.input({x[0], 5, x[2], x[3]}), x[1])});
  };
}

inline Build with_ties(const Primitive& primitive, const Shape& x) {
  return [=](CaseBuilder& b) { return b.add(primitive, {b.input(b.whole_numbers(x, 4))}); };
}

// windows.cc
Cases pointwise();
Cases general_convolutions();
Cases depthwise_and_winograd();
Cases pools_and_norms();
// primitives.cc
Cases elementwise();
Cases functions();
Cases lines_and_indices();
Cases reductions_and_products();
Cases copies();
// networks.cc
Cases blocks();
Cases chains();
// joined_launches.cc
Cases formulas();
Cases sample_runs();

}  // namespace hone::core::cases
