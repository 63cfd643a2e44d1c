#include "kernels/tiled/convolution.h"

#include <utility>

#include "kernels/tiled/algorithms.h"
#include "kernels/tiled/bands.h"

namespace hone::kernels {
namespace {

// A pointwise convolution is blind to lines and samples, so it gets one long line.
ConvShape joined(ConvShape shape) {
  if (!shape.is_pointwise()) return shape;
  shape.width = {.input = shape.input_rows(), .output = shape.input_rows()};
  shape.height = {};
  shape.batch = 1;
  return shape;
}

bool suits_winograd(const ConvShape& shape) {
  const auto [height, width] = std::pair{shape.height, shape.width};
  return shape.groups == 1 && height.stride == 1 && width.stride == 1 &&
         height.size == width.size && (width.size == 3 || width.size == 5) &&
         height.dilation <= height.output && width.dilation <= width.output;
}

}  // namespace

ImageKernelPointer make_convolution(const ConvShape& shape, Results results,
                                    const Machine& machine) {
  if (shape.is_depthwise()) return make_depthwise(shape, results, machine);

  const bool writes_image = results == Results::kOutput || results == Results::kDataGradient;
  const Direction direction =
      results == Results::kOutput ? Direction::kForward : Direction::kBackward;
  ImageKernelPointer direct =
      writes_image
          ? make_direct(joined(shape), direction, machine)
          : make_direct_filter_gradient(joined(shape), results == Results::kBothGradients, machine);
  if (groups_in_band(shape) > 1) return with_banded_filter(std::move(direct), shape, results);
  if (!suits_winograd(shape)) return direct;

  ImageKernelPointer winograd = writes_image ? make_winograd(shape, direction, machine)
                                             : make_winograd_filter_gradient(shape, machine);
  return std::move(winograd->cost < direct->cost ? winograd : direct);
}

}  // namespace hone::kernels
