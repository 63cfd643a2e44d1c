// Convolutions, pools and batch norm, each alone.

#include "tests/runtime/kernel_cases/parts.h"

namespace hone::core::cases {
namespace {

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

}  // namespace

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
      {"conv_lopsided_to_2", conv({3, 17, 8, 10}, 2, dilated(padded(3, 1, 2, 1), 1, 2))},
      {"conv_to_1_padded_beyond_the_kernel", conv({1, 16, 3, 4}, 1, padded(2, 1, 3, 2))},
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
      {"winograd_5x5", conv({2, 33, 17, 63}, 40, same(5))},
      {"winograd_5x5_unpadded_and_wide", conv({1, 70, 13, 12}, 130, valid(5))},
      {"winograd_dilated", conv({2, 40, 23, 31}, 48, dilated(padded(3, 1, 2, 3), 2, 3))},
      {"winograd_5x5_dilated", conv({1, 48, 19, 22}, 32, dilated(padded(5, 1, 4, 4), 2, 2))},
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

}  // namespace hone::core::cases
