// Pieces of networks, which backends fuse.

#include "tests/runtime/kernel_cases/parts.h"

namespace hone::core::cases {
namespace {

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

}  // namespace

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

}  // namespace hone::core::cases
