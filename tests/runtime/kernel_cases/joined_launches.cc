// Graphs that the CPU backend joins into formulas, and into runs by sample.

#include "tests/runtime/kernel_cases/parts.h"

namespace hone::core::cases {
namespace {

constexpr Unary kTanh = {UnaryFunction::kTanh};

ValueId channels(CaseBuilder& b, ValueId image, int64_t first, int64_t count) {
  Shape shape = b.graph.shape(image);
  shape[1] = count;
  return b.add(Slice{{0, first, 0, 0}, Shape(4, 1), shape}, {image});
}

Build gates(const Shape& x, int64_t width) {
  return [=](CaseBuilder& b) {
    const ValueId both = b.conv(b.input(x), 2 * width);
    const ValueId gate = b.add(kSigmoid, {channels(b, both, width, width)});
    return b.conv(b.add(kMultiply, {gate, b.add(kTanh, {channels(b, both, 0, width)})}), 5);
  };
}

// Against targets that are row-major.
Build squared_error(const Shape& y) {
  return [=](CaseBuilder& b) {
    const ValueId image = b.bias(b.conv(b.input({y[0], 3, y[2], y[3]}), y[1]));
    const ValueId error = b.add(kSubtract, {image, b.given(b.uniform(y))});
    return b.add(Sum{{0, 1, 2, 3}, 1 / static_cast<float>(element_count(y))},
                 {b.add(kMultiply, {error, error})});
  };
}

Build small_network(const Shape& shape) {
  return [=](CaseBuilder& b) {
    const ValueId x = b.add(kSilu, {b.bias(b.conv(b.input(shape), 20, same(3)))});
    ValueId y = b.depthwise(b.add(kSilu, {b.conv(x, 40)}), same(3));
    y = b.add(kMultiply, {y, b.add(kSigmoid, {b.global_average(y)})});
    y = b.add(Concat{1}, {b.add(kAdd, {b.conv(y, 20), x}), channels(b, b.add(kTanh, {y}), 3, 7)});
    return b.add(SumPool{valid(2, 2)}, {y});
  };
}

}  // namespace

Cases formulas() {
  return {
      {"formula_of_aligned_gates", gates({7, 5, 3, 2}, 32)},
      {"formula_of_unaligned_gates", gates({3, 5, 19, 23}, 21)},
      {"formula_of_a_loss", squared_error({3, 21, 30, 23})},
      {"formula_of_a_loss_on_one_channel", squared_error({2, 1, 9, 7})},
      {"formula_of_one_channel_at_a_blocks_edge",
       [](CaseBuilder& b) {
         return b.add(kTanh, {channels(b, b.conv(b.input({3, 5, 4, 5}), 40), 16, 1)});
       }},
      {"formula_longer_than_one_may_be",
       [](CaseBuilder& b) {
         const ValueId x = b.input({9, 131});
         ValueId y = x;
         for (int i = 0; i < 15; ++i)
           y = b.add(kTanh, {b.add(kSubtract, {b.weight({1, 131}), b.add(kMultiply, {x, y})})});
         return y;
       },
       10},
      {"formula_that_reads_its_own_sum",
       [](CaseBuilder& b) {
         const ValueId y = b.add(kTanh, {b.conv(b.input({3, 5, 9, 7}), 24)});
         const ValueId squares = b.add(Sum{{1}, 0.1F}, {b.add(kMultiply, {y, y})});
         return b.add(kMultiply, {b.add(kMultiply, {y, squares}), b.weight({1, 24, 1, 1})});
       }},
      {"formula_that_reads_itself_reversed",
       [](CaseBuilder& b) {
         const ValueId y = b.add(kTanh, {b.input({40, 70})});
         return b.add(kMultiply, {y, b.add(Slice{{39, 69}, {-1, -1}, {40, 70}}, {y})});
       }},
      {"formula_that_reads_itself_transposed",
       [](CaseBuilder& b) {
         const ValueId y = b.add(kTanh, {b.input({37, 37})});
         return b.add(kMultiply, {b.add(kSigmoid, {y}), b.add(Transpose{{1, 0}}, {y})});
       }},
      {"formula_of_an_interpolation",
       [](CaseBuilder& b) {
         const ValueId x = b.conv(b.input({3, 5, 9, 21}), 24);
         const auto tap = [&] {
           const ValueId taken = b.add(Gather{2}, {x, b.given(b.whole_numbers({1, 1, 19, 1}, 9))});
           return b.add(kMultiply, {taken, b.frozen({1, 1, 19, 1})});
         };
         return b.add(kAdd, {tap(), tap()});
       }},
  };
}

Cases sample_runs() {
  return {
      {"run_of_single_samples", small_network({6, 3, 21, 22}), 3},
      {"run_of_several_samples", small_network({24, 3, 10, 12}), 3},
  };
}

}  // namespace hone::core::cases
