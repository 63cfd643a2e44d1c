// Convolutions, and their transposes.

#include <algorithm>

#include "transforms/lowering/compose.h"
#include "transforms/lowering/image.h"
#include "transforms/lowering/operator_table.h"

namespace hone::core {
namespace {

Conv read_conv(Context& context, const Operand& x, const Operand& filter) {
  if (filter.rank() != x.rank() || x.rank() < 3) {
    fail(ErrorKind::kInvalidArgument, "a filter of ", to_string(filter.shape), " does not fit ",
         to_string(x.shape));
  }
  if (filter.batch) context.fail_mixing_samples();
  const Shape size(filter.shape.begin() + 2, filter.shape.end());
  if (const Shape stated = context.attribute("kernel_shape", size); stated != size) {
    fail(ErrorKind::kBadFile, "kernel_shape is ", to_string(stated), ", and the filter ",
         to_string(filter.shape));
  }
  return {read_window(context, x, size), context.attribute<int64_t>("group", 1)};
}

void set_biased_output(Context& context, Operand y, int rank) {
  if (context.has_input(2)) {
    y = context.binary(BinaryFunction::kAdd, y, per_channel(context, context.input(2), y.shape[1]));
  }
  context.set_output(from_image(context, y, rank));
}

// The image without the zeros that a Pad has put around it, which become the window's padding.
Operand absorb_padding(const Builder& builder, Operand image, Window& window) {
  const Node* node = builder.producer(image.stored);
  const SliceGrad* pad = node != nullptr ? node->as<SliceGrad>() : nullptr;
  if (pad == nullptr || pad->input_shape != image.shape) return image;
  const Shape& inner = pad->slice.shape;
  if (inner[0] != image.shape[0] || inner[1] != image.shape[1]) return image;
  for (int axis = 0; axis < 2; ++axis) {
    window.pad_before[axis] += pad->slice.start[2 + axis];
    window.pad_after[axis] += image.shape[2 + axis] - inner[2 + axis] - pad->slice.start[2 + axis];
  }
  image.shape = inner;
  image.stored = node->inputs[0];
  return image;
}

void lower_conv(Context& context) {
  const Operand x = context.input(0);
  const Operand filter = context.input(1);
  Conv conv = read_conv(context, x, filter);
  const Operand image = absorb_padding(context, as_image(context, x), conv.window);
  set_biased_output(context, context.apply(conv, {image, as_image(context, filter)}), x.rank());
}

// The extents that a ConvTranspose is asked to give, if its attributes state or imply them.
std::optional<Shape> wanted_extents(const Context& context, const Operand& x) {
  const int axes = x.rank() - 2;
  if (const auto stated = context.op().find<Shape>("output_shape")) {
    const Shape all =
        read_numbers(context, "output_shape", std::ssize(*stated) == x.rank() ? x.rank() : axes, 1);
    return Shape(all.end() - axes, all.end());
  }
  if (!context.attribute<std::string>("auto_pad", "").starts_with("SAME")) return std::nullopt;
  Shape extents = read_numbers(context, "strides", axes, 1);
  for (int i = 0; i < axes; ++i) extents[i] = element_count(Shape{extents[i], x.shape[2 + i]});
  return extents;
}

// The output is a stretch of all that the filter's taps reach, and is zero beyond that.
void lower_conv_transpose(Context& context) {
  const Operand x = context.input(0);
  const Operand filter = context.input(1);
  const Operand image = as_image(context, x);
  ConvDataGrad transposed = {read_conv(context, x, filter), {1, 1}};
  Window& window = transposed.conv.window;
  const int axes = x.rank() - 2;
  const Shape extra = read_numbers(context, "output_padding", axes, 0);
  const std::optional<Shape> wanted = wanted_extents(context, x);
  const bool odd_one_after = context.attribute<std::string>("auto_pad", "") == "SAME_UPPER";

  Shape zeros_after(4, 0);
  for (int i = 0; i < axes; ++i) {
    const int axis = 2 - axes + i;
    const int64_t stride = window.stride[axis];
    const int64_t reached =
        element_count(Shape{x.shape[2 + i], stride}) - stride + reach(window, axis);
    int64_t& before = window.pad_before[axis];
    const int64_t extent =
        wanted ? (*wanted)[i] : reached + extra[i] - before - window.pad_after[axis];
    if (wanted) {
      const int64_t cut = std::max<int64_t>(reached + extra[i] - extent, 0);
      before = odd_one_after ? cut / 2 : cut - cut / 2;
    }
    transposed.input_extent[axis] = std::min(extent, reached - before + stride - 1);
    window.pad_after[axis] = std::max<int64_t>(reached - before - extent, 0);
    zeros_after[2 + axis] = extent - transposed.input_extent[axis];
  }
  const Operand y = context.apply(transposed, {image, as_image(context, filter)});
  set_biased_output(context, padded(context, y, Shape(4, 0), zeros_after), x.rank());
}

}  // namespace

std::span<const OperatorRule> convolution_rules() {
  static constexpr OperatorRule kRules[] = {
      {"Conv", lower_conv, RankRule::kOfSecondInput},
      {"ConvTranspose", lower_conv_transpose, RankRule::kOfSecondInput},
  };
  return kRules;
}

}  // namespace hone::core
