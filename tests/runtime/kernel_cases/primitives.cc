// The primitives that have no window, each alone.

#include "graph/error.h"
#include "tests/runtime/kernel_cases/parts.h"

namespace hone::core::cases {
namespace {

Build cross_entropy(const Shape& logits, float low = -3, float high = 3) {
  return [=](CaseBuilder& b) { return b.cross_entropy(b.input(logits, low, high)); };
}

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

Build attention(int64_t tokens) {
  return [=](CaseBuilder& b) {
    const auto heads = [&](const std::vector<int>& order) {
      const ValueId features = b.dense(b.input({3 * tokens, 5}), 24);
      return b.add(Transpose{order}, {b.add(Reshape{{3, tokens, 2, 12}}, {features})});
    };
    const ValueId scores = b.add(MatMul{}, {heads({0, 2, 1, 3}), heads({0, 2, 3, 1})});
    return b.add(MatMul{}, {b.add(Softmax{3}, {scores}), heads({0, 2, 1, 3})});
  };
}

}  // namespace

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
      {"group_norm_within_blocks", after_conv(GroupNorm{5, 1e-5F}, {3, 40, 9, 5})},
      {"group_norm_across_blocks", after_conv(GroupNorm{7, 1e-5F}, {2, 84, 13, 17})},
      {"group_norm_of_one_group", after_conv(GroupNorm{1, 1e-5F}, {1, 17, 4, 5})},
      {"instance_norm", after_conv(GroupNorm{24, 1e-2F}, {3, 24, 30, 23})},
      {"group_norm_mean_1000_times_the_spread",
       alone(GroupNorm{2, 1e-5F}, {{2, 10, 3, 5}}, 998, 1002), 20},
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
      {"gather_one_channel", gather({3, 40, 4, 5}, 1, {1, 1, 1, 1}, true)},
      {"gather_channels_for_each_pixel", gather({3, 24, 4, 5}, 1, {3, 7, 4, 5}, true)},
      {"gather_image_rows_for_each_channel", gather({3, 17, 4, 5}, 2, {1, 17, 1, 1}, true)},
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
      {"cross_entropy_smoothed",
       [](CaseBuilder& b) {
         return b.cross_entropy(b.input({37, 17}, -3, 3), 0.2F);
       }},
      {"cross_entropy_smoothed_of_blocks",
       [](CaseBuilder& b) {
         return b.cross_entropy(b.dense(b.input({20, 5}), 150), 0.1F);
       }},
      {"cross_entropy_of_blocks",
       [](CaseBuilder& b) {
         return b.cross_entropy(b.dense(b.input({700, 5}), 21));
       }},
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
      {"matmul_attention", attention(7)},
      {"matmul_attention_with_blocked_scores", attention(37), 3},
      {"matmul_attention_of_several_tiles", attention(115), 3},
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

}  // namespace hone::core::cases
