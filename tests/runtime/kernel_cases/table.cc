#include "tests/runtime/kernel_cases/table.h"

#include <cmath>

#include "graph/error.h"

namespace hone::core {
namespace {

using Cases = std::vector<KernelCase>;
using Build = decltype(KernelCase::build);

constexpr Binary kAdd = {BinaryFunction::kAdd};
constexpr Binary kSubtract = {BinaryFunction::kSubtract};
constexpr Binary kMultiply = {BinaryFunction::kMultiply};
constexpr Binary kDivide = {BinaryFunction::kDivide};
constexpr Unary kRelu = {UnaryFunction::kClip, 0, INFINITY};
constexpr Unary kClip = {UnaryFunction::kClip, 0, 1.5F};  // Relu6, with a bound that is reached
constexpr Unary kHardSigmoid = {UnaryFunction::kHardSigmoid, 0.4F, 0.5F};
constexpr Unary kHardSwish = {UnaryFunction::kHardSwish};
constexpr Unary kSilu = {UnaryFunction::kSilu};
constexpr Unary kSigmoid = {UnaryFunction::kSigmoid};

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

constexpr Window kLopsided = {{3, 2}, {2, 3}, {1, 1}, {2, 0}, {0, 1}};
constexpr Window kRow = {.size = {1, 7}, .pad_before = {0, 3}, .pad_after = {0, 3}};
constexpr Window kColumn = {.size = {5, 1}, .pad_before = {2, 0}, .pad_after = {2, 0}};

Build conv(const Shape& x, int64_t channels, const Window& window = {}, int64_t groups = 1) {
  return [=](CaseBuilder& b) { return b.conv(b.input(x), channels, window, groups); };
}

Build depthwise(const Shape& x, const Window& window) { return conv(x, x[1], window, x[1]); }

Build dense(const Shape& x, int64_t features) {
  return [=](CaseBuilder& b) { return b.dense(b.input(x), features); };
}

Build transposed_conv(const Shape& x, const Shape& filter, const ConvDataGrad& primitive) {
  return [=](CaseBuilder& b) { return b.add(primitive, {b.input(x), b.filter(filter)}); };
}

Build batch_norm(const Shape& x, float mean = 0.5F) {
  return [=](CaseBuilder& b) { return b.batch_norm(b.input(x, mean - 1.7F, mean + 1.7F)); };
}

// The primitive alone, on inputs of these shapes from [low, high].
Build alone(const Primitive& primitive, const std::vector<Shape>& shapes, float low = -1.7F,
            float high = 1.7F) {
  return [=](CaseBuilder& b) {
    std::vector<ValueId> operands;
    operands.reserve(shapes.size());
    for (const Shape& shape : shapes) operands.push_back(b.input(shape, low, high));
    return b.add(primitive, operands);
  };
}

// The primitive on a convolution's output, which is in the backend's own layout.
Build after_conv(const Primitive& primitive, const Shape& x) {
  return [=](CaseBuilder& b) {
    return b.add(primitive, {b.conv(b.input({x[0], 5, x[2], x[3]}), x[1])});
  };
}

Build with_ties(const Primitive& primitive, const Shape& x) {
  return [=](CaseBuilder& b) { return b.add(primitive, {b.input(b.whole_numbers(x, 4))}); };
}

Build cross_entropy(const Shape& logits, float low = -3, float high = 3) {
  return [=](CaseBuilder& b) { return b.cross_entropy(b.input(logits, low, high)); };
}

Cases pointwise() {
  return {
      {"pointwise_1_to_1_one_pixel", conv({1, 1, 1, 1}, 1)},
      {"pointwise_1_to_17", conv({3, 1, 5, 7}, 17)},
      {"pointwise_3_to_5", conv({1, 3, 30, 23}, 5)},
      {"pointwise_16_to_16", conv({2, 16, 4, 6}, 16)},
      {"pointwise_16_to_70", conv({1, 16, 19, 23}, 70)},
      {"pointwise_17_to_1", conv({3, 17, 3, 5}, 1)},
      {"pointwise_24_to_130", conv({3, 24, 7, 7}, 130)},
      {"pointwise_40_to_24", conv({1, 40, 30, 23}, 24)},
      {"pointwise_70_to_40", conv({5, 70, 1, 5}, 40)},
      {"pointwise_130_to_17", conv({1, 130, 13, 1}, 17)},
      {"pointwise_600_to_40", conv({1, 600, 3, 5}, 40)},
      {"pointwise_40_to_600", conv({1, 40, 3, 5}, 600)},
      {"pointwise_many_rows", conv({5, 5, 33, 37}, 17)},
      {"pointwise_stride_2", conv({3, 24, 9, 8}, 40, valid(1, 2))},
      {"pointwise_padded", conv({1, 17, 4, 3}, 5, padded(1, 1, 1, 2))},
      {"dense_batch_1", dense({1, 130}, 70)},
      {"dense_to_1", dense({7, 40}, 1)},
      {"dense_from_1", dense({3, 1}, 24)},
      {"dense_deep", dense({5, 1100}, 17)},
      {"dense_tall", dense({131, 17}, 5)},
  };
}

Cases general_convolutions() {
  return {
      {"conv_3x3", conv({3, 17, 7, 5}, 24, same(3))},
      {"conv_3x3_one_pixel", conv({3, 16, 1, 1}, 17, same(3))},
      {"conv_3x3_unpadded", conv({1, 5, 30, 23}, 3, valid(3))},
      {"conv_3x3_stride_2_odd", conv({3, 24, 9, 7}, 40, same(3, 2))},
      {"conv_3x3_stride_2_even", conv({1, 16, 30, 22}, 17, same(3, 2))},
      {"conv_3x3_stride_2_padded_after", conv({1, 70, 8, 6}, 24, padded(3, 2, 0, 1))},
      {"conv_3x3_stride_2_unread_edge", conv({1, 17, 8, 10}, 70, valid(3, 2))},
      {"conv_5x5", conv({1, 16, 9, 11}, 5, same(5))},
      {"conv_5x5_on_a_smaller_image", conv({3, 17, 2, 3}, 16, same(5))},
      {"conv_as_large_as_the_image", conv({3, 24, 4, 4}, 17, valid(4))},
      {"conv_dilated", conv({1, 17, 11, 9}, 16, dilated(padded(3, 1, 2, 2), 2, 3))},
      {"conv_dilated_stride_2", conv({3, 16, 11, 9}, 5, dilated(padded(3, 2, 2, 1), 2, 2))},
      {"conv_lopsided", conv({3, 17, 8, 10}, 24, kLopsided)},
      {"conv_1x7", conv({1, 24, 5, 9}, 17, kRow)},
      {"conv_5x1", conv({3, 17, 6, 3}, 24, kColumn)},
      {"conv_1x7_on_a_signal", conv({3, 5, 1, 130}, 16, kRow)},
      {"conv_stride_beyond_the_kernel", conv({3, 17, 10, 12}, 5, valid(2, 3))},
      {"conv_padding_beyond_the_kernel", conv({1, 16, 3, 4}, 17, padded(2, 1, 3, 2))},
      {"grouped_aligned", conv({3, 32, 5, 4}, 64, same(3), 2)},
      {"grouped_aligned_pointwise", conv({1, 96, 5, 7}, 48, {}, 3)},
      {"grouped_unaligned", conv({3, 15, 5, 7}, 21, same(3, 2), 3)},
      {"grouped_unaligned_pointwise", conv({1, 40, 5, 7}, 70, {}, 2)},
      {"grouped_aligned_inputs_only", conv({1, 32, 5, 4}, 24, same(3), 2)},
      {"grouped_by_4", conv({1, 32, 6, 7}, 32, same(3), 8)},
      {"grouped_to_one_channel_each", conv({3, 40, 4, 5}, 20, same(3), 20)},
      {"depth_multiplier_2", conv({3, 17, 6, 5}, 34, same(3), 17)},
      {"depth_multiplier_3_stride_2", conv({1, 16, 9, 7}, 48, same(5, 2), 16)},
      {"stem_grey", conv({3, 1, 14, 13}, 16, same(3))},
      {"stem_grey_5x5", conv({1, 1, 28, 23}, 5, valid(5))},
      {"stem_3x3_stride_2", conv({3, 3, 30, 23}, 24, same(3, 2))},
      {"stem_3x3_padded_after", conv({1, 3, 16, 12}, 40, padded(3, 2, 0, 1))},
      {"stem_7x7_stride_2", conv({1, 3, 21, 23}, 70, same(7, 2))},
      {"stem_patches", conv({3, 3, 16, 12}, 40, valid(4, 4))},
      {"stem_long_lines", conv({1, 3, 5, 700}, 16, same(3, 2))},
      {"stem_4_channels_dilated", conv({1, 4, 11, 9}, 17, dilated(same(3), 2, 2))},
      {"transposed_2x2", transposed_conv({3, 24, 4, 5}, {24, 17, 2, 2}, {{valid(2, 2)}, {8, 10}})},
      {"transposed_3x3", transposed_conv({1, 17, 4, 5}, {17, 3, 3, 3}, {{same(3, 2)}, {8, 9}})},
      {"transposed_depthwise",
       transposed_conv({1, 24, 4, 3}, {24, 1, 4, 4}, {{padded(4, 2, 1, 1), 24}, {8, 6}})},
  };
}

Cases depthwise_and_winograd() {
  return {
      {"depthwise_3x3", depthwise({3, 24, 9, 11}, same(3))},
      {"depthwise_3x3_large", depthwise({1, 17, 30, 23}, same(3))},
      {"depthwise_3x3_long_lines", depthwise({1, 17, 4, 700}, same(3))},
      {"depthwise_3x3_one_pixel", depthwise({3, 40, 1, 1}, same(3))},
      {"depthwise_3x3_one_column", depthwise({1, 3, 7, 1}, same(3))},
      {"depthwise_3x3_unpadded", depthwise({1, 130, 5, 6}, valid(3))},
      {"depthwise_3x3_stride_2_odd", depthwise({3, 70, 7, 9}, same(3, 2))},
      {"depthwise_3x3_stride_2_even", depthwise({1, 16, 30, 22}, same(3, 2))},
      {"depthwise_3x3_stride_2_padded_after", depthwise({3, 5, 8, 14}, padded(3, 2, 0, 1))},
      {"depthwise_3x3_stride_2_unread_edge", depthwise({1, 24, 8, 10}, valid(3, 2))},
      {"depthwise_5x5", depthwise({3, 40, 7, 10}, same(5))},
      {"depthwise_5x5_on_a_smaller_image", depthwise({3, 17, 2, 3}, same(5))},
      {"depthwise_5x5_stride_2", depthwise({1, 24, 30, 23}, same(5, 2))},
      {"depthwise_5x5_stride_2_padded_after", depthwise({3, 16, 8, 6}, padded(5, 2, 1, 2))},
      {"depthwise_7x7", depthwise({1, 17, 14, 13}, same(7))},
      {"depthwise_7x7_stride_2", depthwise({3, 24, 9, 12}, same(7, 2))},
      {"depthwise_7x7_to_one_pixel", depthwise({3, 40, 7, 7}, valid(7))},
      {"depthwise_dilated", depthwise({1, 24, 11, 9}, dilated(padded(3, 1, 2, 2), 2, 2))},
      {"depthwise_lopsided", depthwise({3, 17, 8, 10}, kLopsided)},
      {"depthwise_1x7", depthwise({1, 24, 3, 23}, kRow)},
      {"depthwise_1x1", depthwise({3, 17, 4, 5}, {})},
      {"depthwise_stride_beyond_the_kernel", depthwise({1, 17, 10, 12}, valid(2, 3))},
      {"depthwise_padding_beyond_the_kernel", depthwise({1, 17, 4, 5}, padded(3, 1, 4, 3))},
      {"winograd_one_tile", conv({1, 32, 4, 4}, 32, same(3))},
      {"winograd_many_tiles", conv({2, 32, 30, 23}, 32, same(3))},
      {"winograd_edges_of_1_and_2", conv({3, 40, 9, 6}, 70, same(3))},
      {"winograd_edges_of_3", conv({3, 64, 7, 7}, 48, same(3))},
      {"winograd_wide", conv({1, 160, 5, 7}, 130, same(3))},
      {"winograd_beyond_the_cache", conv({3, 260, 4, 4}, 256, same(3))},
      {"winograd_long_lines", conv({1, 32, 4, 130}, 32, same(3))},
      {"conv_3x3_too_small_for_winograd", conv({13, 48, 2, 1}, 33, same(3))},
      {"winograd_unpadded", conv({1, 33, 13, 14}, 40, valid(3))},
      {"winograd_unevenly_padded", conv({1, 32, 11, 10}, 48, padded(3, 1, 2, 0))},
      {"winograd_padding_beyond_the_kernel", conv({1, 32, 6, 7}, 32, padded(3, 1, 3, 3))},
  };
}

Cases pools_and_norms() {
  return {
      {"max_pool_2x2", alone(MaxPool{valid(2, 2)}, {{3, 17, 9, 8}})},
      {"max_pool_3x3_stride_2", after_conv(MaxPool{same(3, 2)}, {1, 24, 30, 23})},
      {"max_pool_3x3_negative", alone(MaxPool{same(3)}, {{1, 5, 5, 7}}, -3, -1)},
      {"max_pool_one_pixel", alone(MaxPool{same(3)}, {{3, 1, 1, 1}})},
      {"max_pool_dilated", alone(MaxPool{dilated(same(3), 2, 2)}, {{1, 40, 7, 6}})},
      {"max_pool_lopsided", alone(MaxPool{kLopsided}, {{3, 3, 8, 10}})},
      {"max_pool_global", after_conv(MaxPool{valid(7)}, {3, 70, 7, 7})},
      {"max_pool_ties", with_ties(MaxPool{same(3, 2)}, {1, 17, 7, 6})},
      {"sum_pool_2x2", after_conv(SumPool{valid(2, 2)}, {3, 17, 9, 8})},
      {"sum_pool_3x3", alone(SumPool{same(3)}, {{1, 24, 5, 23}})},
      {"sum_pool_lopsided", alone(SumPool{kLopsided}, {{3, 5, 8, 10}})},
      {"sum_pool_stride_beyond_the_window", alone(SumPool{valid(2, 3)}, {{1, 40, 10, 9}})},
      {"batch_norm_1_channel", batch_norm({3, 1, 5, 7})},
      {"batch_norm_17_channels", batch_norm({3, 17, 30, 23})},
      {"batch_norm_130_channels", batch_norm({1, 130, 3, 5})},
      {"batch_norm_of_a_matrix", batch_norm({7, 40, 1, 1})},
      {"batch_norm_mean_1000_times_the_spread", batch_norm({3, 24, 13, 11}, 1000), 20},
      {"batch_norm_mean_1000_times_the_spread_after_conv",
       [](CaseBuilder& b) {
         const ValueId y = b.conv(b.input({3, 5, 13, 11}), 24);
         return b.batch_norm(b.add(kAdd, {y, b.frozen(b.per_channel(y), 990, 1010)}));
       },
       20},
  };
}

Cases elementwise() {
  Cases cases = {
      {"affine", alone(Unary{UnaryFunction::kAffine, -1.5F, 0.3F}, {{3, 17, 5}})},
      {"relu", alone(kRelu, {{3, 5, 30, 23}})},
      {"relu_of_a_scalar", alone(kRelu, {{}}, 1, 2)},
      {"clip", alone(kClip, {{131}})},
      {"clip_at_its_bounds", with_ties(Unary{UnaryFunction::kClip, 1, 3}, {70})},
      {"hard_sigmoid", alone(kHardSigmoid, {{3, 70}})},
      {"hard_swish", alone(kHardSwish, {{3, 70}}, -5, 5)},
      {"silu", alone(kSilu, {{3, 70}}, -8, 8)},
      {"silu_saturated", alone(kSilu, {{3, 70}}, -200, 200)},
      {"sigmoid", alone(kSigmoid, {{3, 70}}, -8, 8)},
      {"sigmoid_saturated", alone(kSigmoid, {{3, 70}}, -200, 200)},
      {"exp", alone(Unary{UnaryFunction::kExp}, {{3, 70}}, -4, 4)},
      {"exp_underflowing", alone(Unary{UnaryFunction::kExp}, {{3, 130}}, -200, 2)},
      {"sqrt", alone(Unary{UnaryFunction::kSqrt}, {{3, 70}}, 0.1F, 4)},
      {"square",
       [](CaseBuilder& b) {
         const ValueId x = b.input({3, 17});
         return b.add(kMultiply, {x, x});
       }},
  };
  const Shape image = {3, 17, 4, 5};
  const std::vector<std::pair<std::string, Shape>> patterns = {
      {"equal", image},          {"scalar", {1, 1, 1, 1}}, {"channel", {1, 17, 1, 1}},
      {"plane", {3, 17, 1, 1}},  {"pixel", {3, 1, 4, 5}},  {"column", {1, 1, 1, 5}},
      {"sample", {1, 17, 4, 5}}, {"row", {3, 17, 4, 1}},
  };
  for (const Binary binary : {kAdd, kSubtract, kMultiply, kDivide}) {
    const std::string_view name = name_of(binary);
    cases.push_back({text(name, "_outer"), alone(binary, {{5, 1, 3}, {1, 17, 3}}, 0.5F, 2)});
    for (const auto& [pattern, shape] : patterns) {
      cases.push_back({text(name, "_", pattern, "_first"), alone(binary, {shape, image}, 0.5F, 2)});
      cases.push_back(
          {text(name, "_", pattern, "_after_conv"), [binary, operand = shape](CaseBuilder& b) {
             const ValueId y = b.conv(b.input({3, 5, 4, 5}), 17);
             return b.add(binary, {y, b.weight(operand, 0.5F, 2)});
           }});
    }
  }
  return cases;
}

Cases functions() {
  using enum UnaryFunction;
  const Shape shape = {3, 70};
  const auto compared = [=](BinaryFunction function) {
    return [=](CaseBuilder& b) {
      const ValueId test = b.add(Binary{function}, {b.given(b.whole_numbers(shape, 3)),
                                                    b.given(b.whole_numbers({1, 70}, 3))});
      return b.add(Binary{BinaryFunction::kMask}, {b.input(shape), test});
    };
  };
  return {
      {"leaky_relu", alone(Unary{kLeakyRelu, 0.2F}, {shape})},
      {"elu", alone(Unary{kElu, 1.5F}, {shape}, -6, 3)},
      {"elu_saturated", alone(Unary{kElu, 1}, {shape}, -200, 200)},
      {"tanh", alone(Unary{kTanh}, {shape}, -4, 4)},
      {"tanh_near_zero", alone(Unary{kTanh}, {shape}, -1e-4F, 1e-4F)},
      {"tanh_saturated", alone(Unary{kTanh}, {shape}, -200, 200)},
      {"gelu", alone(Unary{kGelu}, {shape}, -6, 6)},
      {"gelu_saturated", alone(Unary{kGelu}, {shape}, -200, 200)},
      {"gelu_after_conv", after_conv(Unary{kGelu}, {3, 17, 4, 5})},
      {"erf", alone(Unary{kErf}, {shape}, -4, 4)},
      {"erf_near_zero", alone(Unary{kErf}, {shape}, -1e-4F, 1e-4F)},
      {"softplus", alone(Unary{kSoftplus}, {shape}, -8, 8)},
      {"softplus_saturated", alone(Unary{kSoftplus}, {shape}, -200, 200)},
      {"log", alone(Unary{kLog}, {shape}, 0.1F, 40)},
      {"sin", alone(Unary{kSin}, {shape}, -40, 40)},
      {"cos", alone(Unary{kCos}, {shape}, -40, 40)},
      {"floor",
       [=](CaseBuilder& b) {
         return b.add(kMultiply,
                      {b.input(shape), b.add(Unary{kFloor}, {b.given(b.uniform(shape, -9, 9))})});
       }},
      {"maximum", alone(Binary{BinaryFunction::kMaximum}, {shape, {3, 1}})},
      {"power", alone(Binary{BinaryFunction::kPower}, {shape, {1, 70}}, 0.2F, 2)},
      {"masked_where_less", compared(BinaryFunction::kLess)},
      {"masked_where_equal", compared(BinaryFunction::kEqual)},
  };
}

// `x` is an input, or with `convolved` the output of a convolution.
Build gather(const Shape& x, int axis, const Shape& indices, bool convolved = false) {
  return [=](CaseBuilder& b) {
    const ValueId table = convolved ? b.conv(b.input({x[0], 5, x[2], x[3]}), x[1]) : b.weight(x);
    const ValueId counted = b.given(b.whole_numbers(indices, 2 * x[axis]));
    const Unary from_either_end = {UnaryFunction::kAffine, 1, static_cast<float>(-x[axis])};
    return b.add(Gather{axis}, {table, b.add(from_either_end, {counted})});
  };
}

Build dropout(const Shape& x, bool convolved) {
  return [=](CaseBuilder& b) {
    const ValueId y = convolved ? b.conv(b.input({x[0], 5, x[2], x[3]}), x[1]) : b.input(x);
    return b.add(Dropout{0.3F, 2}, {y, b.given(b.whole_numbers({2}, 1000))});
  };
}

Build lstm(int64_t steps, int64_t samples, int64_t features, const Lstm& primitive) {
  return [=](CaseBuilder& b) {
    const Shape state = {samples, features, 1, 1};
    return b.add(primitive,
                 {b.input({steps * samples, 4 * features, 1, 1}),
                  b.filter({4 * features, features, 1, 1}), b.input(state), b.input(state)});
  };
}

Cases lines_and_indices() {
  return {
      {"lstm_one_step", lstm(1, 1, 16, {false})},
      {"lstm_forwards", lstm(4, 14, 48, {false, 2})},
      {"lstm_backwards", lstm(3, 53, 16, {true})},
      {"lstm_of_part_blocks", lstm(3, 6, 5, {true, 3})},
      {"layer_norm_of_rows", alone(LayerNorm{1, 1e-5F}, {{5, 130}})},
      {"layer_norm_of_a_middle_axis", alone(LayerNorm{1, 1e-2F}, {{3, 5, 17}})},
      {"layer_norm_mean_1000_times_the_spread", alone(LayerNorm{1, 1e-5F}, {{5, 70}}, 998, 1002),
       20},
      {"layer_norm_across_channels", after_conv(LayerNorm{1, 1e-5F}, {3, 40, 9, 5})},
      {"layer_norm_of_many_tokens", after_conv(LayerNorm{1, 1e-5F}, {700, 48, 1, 1})},
      {"layer_norm_down_columns", after_conv(LayerNorm{2, 1e-5F}, {3, 17, 23, 2})},
      {"dropout", dropout({7, 131}, false)},
      {"dropout_of_an_image", dropout({3, 17, 4, 5}, true)},
      {"dropout_of_many_tokens", dropout({700, 40, 1, 1}, true)},
      {"gather_embeddings", gather({11, 70}, 0, {300, 1})},
      {"gather_along_rows", gather({3, 23}, 1, {1, 40})},
      {"gather_elements", gather({3, 5, 7}, 1, {3, 4, 7})},
      {"gather_for_each_sample", gather({3, 5, 17}, 1, {3, 2, 1})},
      {"gather_channels", gather({3, 17, 4, 5}, 1, {1, 24, 1, 1}, true)},
      {"gather_channels_of_one_block", gather({3, 16, 4, 5}, 1, {1, 7, 1, 1}, true)},
      {"gather_channels_of_one_pixel", gather({1, 24, 1, 1}, 1, {1, 7, 1, 1}, true)},
      {"gather_image_rows", gather({3, 17, 4, 5}, 2, {1, 1, 9, 1}, true)},
      {"gather_image_columns", gather({3, 40, 14, 13}, 3, {1, 1, 1, 26}, true)},
      {"scatter_add",
       [](CaseBuilder& b) {
         return b.add(ScatterAdd{0, 5}, {b.input({9, 17}), b.given(b.whole_numbers({9, 1}, 5))});
       }},
      {"pad_an_image",
       after_conv(SliceGrad{{{0, 0, 1, 2}, {1, 1, 1, 1}, {3, 17, 4, 5}}, {3, 17, 6, 7}},
                  {3, 17, 4, 5})},
  };
}

Cases reductions_and_products() {
  return {
      {"sum_of_everything", alone(Sum{{0, 1, 2}, 0.1F}, {{3, 70, 23}})},
      {"sum_of_rows", alone(Sum{{1}}, {{17, 130}})},
      {"sum_of_columns", alone(Sum{{0}, -2}, {{70, 17}})},
      {"sum_of_alternate_axes", alone(Sum{{1, 3}}, {{3, 4, 5, 3, 2}})},
      {"sum_of_a_unit_axis", alone(Sum{{1}, 3}, {{5, 1, 3}})},
      {"sum_of_planes", after_conv(Sum{{2, 3}, 0.1F}, {3, 40, 7, 5})},
      {"sum_for_each_channel", after_conv(Sum{{0, 2, 3}}, {3, 17, 30, 23})},
      {"sum_across_channels", after_conv(Sum{{1}}, {3, 17, 4, 5})},
      {"sum_of_an_image", after_conv(Sum{{0, 1, 2, 3}}, {3, 17, 4, 5})},
      {"sum_of_squares", alone(SumOfSquares{}, {{3, 17}, {}, {130}})},
      {"sum_of_squares_of_an_image", after_conv(SumOfSquares{}, {3, 17, 4, 5})},
      {"softmax_of_rows", alone(Softmax{1}, {{5, 130}}, -4, 4)},
      {"softmax_of_a_middle_axis", alone(Softmax{1}, {{3, 5, 17}})},
      {"softmax_of_one_class", alone(Softmax{1}, {{3, 1}})},
      {"softmax_of_large_logits", alone(Softmax{1}, {{3, 17}}, 200, 205)},
      {"softmax_across_channels", after_conv(Softmax{1}, {3, 17, 4, 5})},
      {"log_softmax_of_rows", alone(Softmax{1, true}, {{5, 17}}, -60, 60)},
      {"log_softmax_of_columns", alone(Softmax{0, true}, {{5, 24}})},
      {"cross_entropy_2_classes", cross_entropy({1, 2})},
      {"cross_entropy_17_classes", cross_entropy({37, 17})},
      {"cross_entropy_130_classes", cross_entropy({3, 130})},
      {"cross_entropy_of_large_logits", cross_entropy({5, 10}, -200, 200)},
      {"matmul", alone(MatMul{}, {{17, 40}, {40, 70}})},
      {"matmul_large", alone(MatMul{}, {{100, 270}, {270, 70}})},
      {"matmul_dot", alone(MatMul{}, {{1, 130}, {130, 1}})},
      {"matmul_outer", alone(MatMul{}, {{5, 1}, {1, 17}})},
      {"matmul_batched", alone(MatMul{}, {{3, 2, 7, 5}, {3, 2, 5, 24}})},
      {"matmul_broadcast", alone(MatMul{}, {{3, 1, 7, 17}, {1, 2, 17, 3}})},
      {"matmul_of_one_block",
       [](CaseBuilder& b) {
         const ValueId tokens = b.dense(b.input({7, 5}), 16);
         return b.add(MatMul{}, {tokens, b.add(Transpose{{1, 0}}, {tokens})});
       }},
      {"matmul_attention",
       [](CaseBuilder& b) {
         const auto heads = [&](const std::vector<int>& order) {
           const ValueId tokens = b.dense(b.input({3 * 7, 5}), 24);
           return b.add(Transpose{order}, {b.add(Reshape{{3, 7, 2, 12}}, {tokens})});
         };
         const ValueId scores = b.add(MatMul{}, {heads({0, 2, 1, 3}), heads({0, 2, 3, 1})});
         return b.add(MatMul{}, {b.add(Softmax{3}, {scores}), heads({0, 2, 1, 3})});
       }},
  };
}

Cases copies() {
  return {
      {"reshape", alone(Reshape{{5, 21}}, {{3, 5, 7}})},
      {"reshape_across_channels", after_conv(Reshape{{3, 4, 30}}, {3, 24, 1, 5})},
      {"reshape_of_pixels", after_conv(Reshape{{3, 17, 20}}, {3, 17, 4, 5})},
      {"transpose_matrix", alone(Transpose{{1, 0}}, {{17, 70}})},
      {"transpose_5_axes", alone(Transpose{{3, 0, 4, 2, 1}}, {{2, 3, 4, 5, 3}})},
      {"transpose_channels_last", after_conv(Transpose{{0, 2, 3, 1}}, {3, 17, 4, 5})},
      {"transpose_channels_first",
       [](CaseBuilder& b) {
         return b.conv(b.add(Transpose{{0, 3, 1, 2}}, {b.input({3, 9, 7, 3})}), 17, same(3, 2));
       }},
      {"expand", alone(Expand{{3, 5, 17}}, {{1, 5, 1}})},
      {"expand_planes", after_conv(Expand{{3, 17, 4, 5}}, {3, 17, 1, 1})},
      {"expand_one_channel", after_conv(Expand{{3, 17, 4, 5}}, {3, 1, 4, 5})},
      {"slice_with_steps", alone(Slice{{1, 0, 2}, {1, 2, 3}, {2, 3, 5}}, {{3, 5, 17}})},
      {"slice_reversed", alone(Slice{{2, 39}, {-1, -2}, {3, 19}}, {{3, 40}})},
      {"slice_aligned_channels",
       after_conv(Slice{{0, 16, 0, 0}, {1, 1, 1, 1}, {3, 17, 4, 5}}, {3, 40, 4, 5})},
      {"slice_unaligned_channels",
       after_conv(Slice{{0, 5, 0, 0}, {1, 1, 1, 1}, {3, 24, 4, 5}}, {3, 40, 4, 5})},
      {"slice_every_other_channel_of_one_row",
       after_conv(Slice{{0, 1, 0, 0}, {1, 2, 1, 1}, {1, 20, 1, 1}}, {1, 40, 1, 1})},
      {"slice_pixels",
       after_conv(Slice{{1, 0, 1, 4}, {1, 1, 2, -1}, {2, 17, 2, 3}}, {3, 17, 4, 5})},
      {"concat_rows", alone(Concat{0}, {{3, 17}, {1, 17}, {5, 17}})},
      {"concat_columns", alone(Concat{1}, {{3, 1}, {3, 17}, {3, 5}})},
      {"concat_one_part", alone(Concat{1}, {{3, 17}})},
      {"concat_an_empty_part", alone(Concat{1}, {{3, 5}, {3, 0}, {3, 17}})},
  };
}

ValueId conv_norm(CaseBuilder& b, ValueId x, int64_t channels, const Window& window = {}) {
  return b.batch_norm(b.conv(x, channels, window));
}

// Two convolutions, with batch norm and an activation between them. No channels means depthwise.
struct Layer {
  int64_t channels;
  Window window = {};
};

Build sandwich(const Shape& x, const Layer& first, const Unary& activation, const Layer& second) {
  return [=](CaseBuilder& b) {
    const auto apply = [&](const Layer& layer, ValueId to) {
      return layer.channels == 0 ? b.depthwise(to, layer.window)
                                 : b.conv(to, layer.channels, layer.window);
    };
    return apply(second, b.add(activation, {b.batch_norm(apply(first, b.input(x)))}));
  };
}

Build expansion(const Shape& x, int64_t wide, const Window& window) {
  return [=](CaseBuilder& b) {
    const ValueId y = b.conv(b.input(x), wide);
    const ValueId scaled = b.add(kMultiply, {y, b.weight(b.per_channel(y))});
    return b.bias(b.depthwise(b.add(kSilu, {b.bias(scaled)}), window));
  };
}

Build inverted_residual(const Shape& shape, int64_t wide, const Window& window, const Unary& f) {
  return [=](CaseBuilder& b) {
    const ValueId x = conv_norm(b, b.input(shape), shape[1]);
    ValueId y = b.add(f, {conv_norm(b, x, wide)});
    y = b.add(f, {b.batch_norm(b.depthwise(y, window))});
    y = conv_norm(b, y, shape[1]);
    return b.conv(window.stride[0] == 1 ? b.add(kAdd, {x, y}) : y, 5);
  };
}

Build residual_block(const Shape& shape, int64_t channels, int64_t stride) {
  return [=](CaseBuilder& b) {
    const ValueId x = b.add(kRelu, {conv_norm(b, b.input(shape), shape[1])});
    ValueId y = b.add(kRelu, {conv_norm(b, x, channels, same(3, stride))});
    y = conv_norm(b, y, channels, same(3));
    const ValueId shortcut = stride == 1 ? x : conv_norm(b, x, channels, valid(1, stride));
    return b.conv(b.add(kRelu, {b.add(kAdd, {y, shortcut})}), 5);
  };
}

Build squeeze_and_excite(const Shape& shape, const Unary& activation, const Unary& gate) {
  return [=](CaseBuilder& b) {
    const ValueId x = b.add(activation, {b.batch_norm(b.depthwise(b.input(shape), same(3)))});
    const ValueId squeezed = b.add(activation, {b.bias(b.conv(b.global_average(x), 5))});
    const ValueId gain = b.add(gate, {b.bias(b.conv(squeezed, shape[1]))});
    return conv_norm(b, b.add(kMultiply, {gain, x}), 17);
  };
}

Build branches(int axis, const std::vector<int64_t>& widths) {
  return [=](CaseBuilder& b) {
    const ValueId x = b.input({3, 5, 4, 5});
    std::vector<ValueId> parts;
    parts.reserve(widths.size());
    for (const int64_t width : widths) parts.push_back(b.add(kRelu, {conv_norm(b, x, width)}));
    return b.conv(b.add(Concat{axis}, parts), 17);
  };
}

ValueId classifier(CaseBuilder& b) {
  ValueId x = b.add(kRelu, {b.bias(b.conv(b.input({3, 1, 10, 9}), 17, same(3)))});
  x = b.add(MaxPool{valid(2, 2)}, {x});
  x = b.add(kRelu, {b.batch_norm(b.depthwise(x, same(3)))});
  return b.cross_entropy(b.dense(b.add(kRelu, {b.dense(x, 24)}), 5));
}

Cases blocks() {
  return {
      {"norm_between_pointwise", sandwich({3, 17, 9, 7}, {40}, kRelu, {24})},
      {"norm_between_pointwise_large", sandwich({1, 5, 30, 23}, {24}, kSilu, {17})},
      {"norm_between_dense", sandwich({7, 24, 1, 1}, {70}, kHardSwish, {5})},
      {"norm_before_padding", sandwich({3, 5, 7, 6}, {17}, kSigmoid, {24, same(3, 2)})},
      {"norm_before_unread_pixels", sandwich({3, 5, 8, 6}, {17}, kClip, {24, valid(1, 2)})},
      {"norm_before_depthwise", sandwich({1, 5, 30, 23}, {17}, kHardSwish, {0, same(3)})},
      {"norm_between_depthwise", sandwich({3, 24, 9, 8}, {0, same(5)}, kSilu, {0, valid(3, 2)})},
      {"norm_after_stem", sandwich({3, 3, 17, 14}, {24, same(3, 2)}, kClip, {0, same(3)})},
      {"norm_between_winograd", sandwich({3, 32, 9, 7}, {40, same(3)}, kRelu, {32, same(3)})},
      {"inverted_residual", inverted_residual({3, 16, 7, 6}, 70, same(3), kClip)},
      {"inverted_residual_stride_2", inverted_residual({1, 24, 14, 11}, 48, same(3, 2), kClip)},
      {"inverted_residual_5x5", inverted_residual({3, 17, 5, 4}, 130, same(5), kHardSwish)},
      {"residual_block", residual_block({3, 32, 7, 6}, 32, 1)},
      {"residual_block_with_downsample", residual_block({3, 24, 10, 9}, 40, 2)},
      {"squeeze_and_excite", squeeze_and_excite({3, 40, 7, 5}, kRelu, kHardSigmoid)},
      {"squeeze_and_excite_batch_1", squeeze_and_excite({1, 17, 9, 7}, kSilu, kSigmoid)},
      {"concat_aligned_branches", branches(1, {16, 32, 5})},
      {"concat_unaligned_branches", branches(1, {5, 24, 17})},
      {"concat_along_the_width", branches(3, {17, 17})},
      {"sgd", classifier, 1, {}},
      {"sgd_with_momentum_and_decay", classifier, 1, {.momentum = 0.8F, .weight_decay = 0.3F}},
      {"sgd_with_nesterov_momentum", classifier, 1, {.momentum = 0.8F, .nesterov = true}},
      {"sgd_that_keeps_the_gradient", classifier, 1, {.keeps_gradient = true}},
      {"adam_that_keeps_the_gradient",
       classifier,
       1,
       {.kind = Optimizer::Kind::kAdam, .keeps_gradient = true}},
      {"adam_that_only_keeps_the_gradient",
       classifier,
       1,
       {.kind = Optimizer::Kind::kAdam, .keeps_gradient = true},
       0},
      {"adam", classifier, 1, {.kind = Optimizer::Kind::kAdam}},
      {"adam_with_decay", classifier, 1, {Optimizer::Kind::kAdam, 0, 0.7F, 0.9F, 0.1F, 0.3F}},
      {"adamw", classifier, 1, {.kind = Optimizer::Kind::kAdamW, .weight_decay = 0.3F}},
  };
}

// Wirings that tempt a backend to fuse, or to drop a value, where it must not.
Cases chains() {
  return {
      {"conv_bias_relu_max_pool",
       [](CaseBuilder& b) {
         const ValueId y = b.add(kRelu, {b.bias(b.conv(b.input({3, 17, 9, 8}), 24, same(3)))});
         return b.conv(b.add(MaxPool{valid(2, 2)}, {y}), 5);
       }},
      {"conv_bias_activation_of_each_kind",
       [](CaseBuilder& b) {
         ValueId y = b.add(kHardSwish, {b.bias(b.conv(b.input({1, 3, 15, 13}), 32, same(3, 2)))});
         y = b.add(kClip, {b.bias(b.depthwise(y, same(3)))});
         y = b.add(kSilu, {b.bias(b.conv(y, 40, same(3)))});
         return b.add(kRelu, {b.add(kAdd, {b.bias(b.conv(y, 40)), y})});
       }},
      {"stem_after_preprocessing",
       [](CaseBuilder& b) {
         ValueId x = b.add(kMultiply, {b.input({2, 3, 9, 11}), b.frozen({1, 3, 1, 1})});
         x = b.add(Unary{UnaryFunction::kAffine, 1, -0.4F},
                   {b.add(kAdd, {x, b.frozen({1, 3, 1, 1})})});
         return b.conv(b.add(Unary{UnaryFunction::kAffine, 0.7F, 0.1F}, {x}), 17, same(3, 2));
       }},
      {"stem_after_a_convolution",
       [](CaseBuilder& b) {
         return b.conv(b.add(kRelu, {b.conv(b.input({2, 17, 9, 21}), 5)}), 7, same(5, 2));
       }},
      {"expansion_3x3", expansion({2, 5, 37, 23}, 70, same(3))},
      {"expansion_5x5_stride_2", expansion({3, 17, 7, 6}, 130, same(5, 2))},
      {"expansion_padded_beyond_the_kernel", expansion({1, 3, 35, 9}, 17, padded(3, 2, 4, 5))},
      {"stem_norm_relu_max_pool",
       [](CaseBuilder& b) {
         const ValueId y = b.add(kRelu, {conv_norm(b, b.input({3, 3, 17, 14}), 24, same(7, 2))});
         return b.conv(b.add(MaxPool{same(3, 2)}, {y}), 5);
       }},
      {"norm_global_pool_flatten_dense",
       [](CaseBuilder& b) {
         const ValueId y = b.add(kClip, {conv_norm(b, b.input({3, 17, 4, 5}), 70)});
         return b.cross_entropy(b.dense(b.global_average(y), 10));
       }},
      {"frozen_norm",
       [](CaseBuilder& b) {
         ValueId y = b.conv(b.input({3, 17, 4, 5}), 24);
         y = b.add(kMultiply, {y, b.frozen(b.per_channel(y))});
         y = b.add(kRelu, {b.add(kAdd, {y, b.frozen(b.per_channel(y))})});
         return b.depthwise(y, same(3));
       }},
      {"folded_filter",
       [](CaseBuilder& b) {
         const ValueId gain = b.weight({24, 1, 1, 1});
         const ValueId filter = b.add(kMultiply, {b.filter({24, 17, 3, 3}), gain});
         return b.bias(b.add(Conv{same(3)}, {b.input({1, 17, 4, 5}), filter}));
       }},
      {"transposed_matrix",
       [](CaseBuilder& b) {
         const ValueId matrix = b.add(Transpose{{1, 0}}, {b.filter({40, 17})});
         return b.add(Conv{}, {b.input({3, 40, 1, 1}), b.add(Reshape{{17, 40, 1, 1}}, {matrix})});
       }},
      {"two_readers_of_a_convolution",
       [](CaseBuilder& b) {
         const ValueId y = b.conv(b.input({3, 5, 4, 5}), 24);
         return b.add(kAdd, {b.conv(b.add(kRelu, {b.batch_norm(y)}), 24), y});
       }},
      {"two_readers_of_a_norm",
       [](CaseBuilder& b) {
         const ValueId y = conv_norm(b, b.input({3, 5, 4, 5}), 24);
         return b.conv(b.add(kMultiply, {y, b.add(kSigmoid, {y})}), 17);
       }},
      {"two_readers_of_an_activation",
       [](CaseBuilder& b) {
         const ValueId y = b.add(kRelu, {conv_norm(b, b.input({3, 5, 4, 5}), 24)});
         return b.add(kSubtract, {b.conv(y, 24), b.depthwise(y, same(3))});
       }},
      {"inner_values_as_outputs",
       [](CaseBuilder& b) {
         const ValueId y = b.conv(b.input({3, 5, 4, 5}), 24);
         const ValueId normalized = b.batch_norm(y);
         b.graph.outputs = {y, normalized};
         return b.conv(b.add(kRelu, {normalized}), 17);
       }},
      {"norm_after_activation_and_norm",
       [](CaseBuilder& b) {
         const ValueId y = b.add(kRelu, {b.bias(b.conv(b.input({3, 5, 4, 5}), 24))});
         return b.conv(b.batch_norm(b.batch_norm(y)), 17, same(3));
       }},
      {"shared_filter",
       [](CaseBuilder& b) {
         const ValueId filter = b.filter({32, 32, 3, 3});
         const ValueId y = b.add(kRelu, {b.add(Conv{same(3)}, {b.input({1, 32, 9, 7}), filter})});
         return b.add(Conv{same(3, 2)}, {y, filter});
       }},
      {"filter_shared_with_its_transpose",
       [](CaseBuilder& b) {
         const ValueId filter = b.filter({24, 17, 2, 2});
         const ValueId y = b.add(Conv{valid(2, 2)}, {b.input({3, 17, 6, 4}), filter});
         return b.add(ConvDataGrad{{valid(2, 2)}, {6, 4}}, {b.add(kRelu, {y}), filter});
       }},
      {"channel_shuffle",
       [](CaseBuilder& b) {
         const ValueId x = b.input({3, 12, 4, 5});
         ValueId y = b.add(Concat{1}, {x, b.add(kRelu, {conv_norm(b, x, 12)})});
         y = b.add(Transpose{{0, 2, 1, 3, 4}}, {b.add(Reshape{{3, 2, 12, 4, 5}}, {y})});
         return b.depthwise(b.add(Reshape{{3, 24, 4, 5}}, {y}), same(3));
       }},
  };
}

}  // namespace

std::vector<KernelCase> kernel_cases() {
  Cases all;
  for (const auto family :
       {pointwise, general_convolutions, depthwise_and_winograd, pools_and_norms, elementwise,
        functions, lines_and_indices, reductions_and_products, copies, blocks, chains}) {
    for (KernelCase& entry : family()) all.push_back(std::move(entry));
  }
  return all;
}

}  // namespace hone::core
