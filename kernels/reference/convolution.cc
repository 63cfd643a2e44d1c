#include "kernels/reference/convolution.h"

#include <algorithm>

#include "kernels/reference/matrix_product.h"
#include "kernels/reference/taps.h"

namespace hone::kernels::reference {
namespace {

// A fully connected layer is one product for the whole batch.
bool is_fully_connected(const ConvShape& shape) {
  return shape.is_pointwise() && input_pixels(shape) == 1 && shape.groups == 1;
}

int64_t window_floats(const ConvShape& shape) { return shape.group_inputs() * shape.taps(); }

// Calls `visit(x, filter, y)` with the offsets of each sample's each group in the three tensors.
template <typename Visit>
void for_each_group(const ConvShape& shape, const Visit& visit) {
  for (int64_t index = 0; index < shape.batch * shape.groups; ++index) {
    visit(index * shape.group_inputs() * input_pixels(shape),
          index % shape.groups * shape.group_outputs() * window_floats(shape),
          index * shape.group_outputs() * output_pixels(shape));
  }
}

// Calls `visit(in_columns, in_image)` with the two offsets of each tap of one group that is not
// padding. The columns are [C / groups][R * S][P * Q].
template <typename Visit>
void for_each_unrolled_tap(const ConvShape& shape, const Visit& visit) {
  const int64_t channels = shape.group_inputs();
  const int64_t pixels = output_pixels(shape);
  for (int64_t channel = 0; channel < channels; ++channel) {
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      for_each_tap(shape, pixel, [&](int64_t tap, int64_t source) {
        visit((channel * shape.taps() + tap) * pixels + pixel,
              channel * input_pixels(shape) + source);
      });
    }
  }
}

// The columns of one group of `x`. A pointwise layer's are the image itself.
const float* unrolled(const ConvShape& shape, const float* x, float* scratch) {
  if (shape.is_pointwise()) return x;
  std::fill_n(scratch, convolution_scratch(shape), 0.0F);
  for_each_unrolled_tap(shape, [&](int64_t to, int64_t from) { scratch[to] = x[from]; });
  return scratch;
}

}  // namespace

int64_t convolution_scratch(const ConvShape& shape) {
  return shape.is_pointwise() ? 0 : window_floats(shape) * output_pixels(shape);
}

void convolution(const ConvShape& shape, const float* x, const float* filter, float* y,
                 float* scratch) {
  if (is_fully_connected(shape)) {
    matrix_product({shape.batch, shape.output_channels, shape.input_channels}, {x},
                   {.data = filter, .transposed = true}, y);
    return;
  }
  const ProductShape product = {shape.group_outputs(), output_pixels(shape), window_floats(shape)};
  for_each_group(shape, [&](int64_t x_at, int64_t filter_at, int64_t y_at) {
    matrix_product(product, {filter + filter_at}, {unrolled(shape, x + x_at, scratch)}, y + y_at);
  });
}

void convolution_data_grad(const ConvShape& shape, const float* dy, const float* filter, float* dx,
                           float* scratch) {
  if (is_fully_connected(shape)) {
    matrix_product({shape.batch, shape.input_channels, shape.output_channels}, {dy}, {filter}, dx);
    return;
  }
  const ProductShape product = {window_floats(shape), output_pixels(shape), shape.group_outputs()};
  for_each_group(shape, [&](int64_t x_at, int64_t filter_at, int64_t y_at) {
    float* image = dx + x_at;
    matrix_product(product, {.data = filter + filter_at, .transposed = true}, {dy + y_at},
                   shape.is_pointwise() ? image : scratch);
    if (shape.is_pointwise()) return;
    std::fill_n(image, shape.group_inputs() * input_pixels(shape), 0.0F);
    for_each_unrolled_tap(shape, [&](int64_t from, int64_t to) { image[to] += scratch[from]; });
  });
}

void convolution_filter_grad(const ConvShape& shape, const float* x, const float* dy,
                             float* dfilter, float* scratch) {
  if (is_fully_connected(shape)) {
    matrix_product({shape.output_channels, shape.input_channels, shape.batch},
                   {.data = dy, .transposed = true}, {x}, dfilter);
    return;
  }
  const ProductShape product = {shape.group_outputs(), window_floats(shape), output_pixels(shape)};
  std::fill_n(dfilter, shape.output_channels * window_floats(shape), 0.0F);
  for_each_group(shape, [&](int64_t x_at, int64_t filter_at, int64_t y_at) {
    matrix_product(product, {dy + y_at},
                   {.data = unrolled(shape, x + x_at, scratch), .transposed = true},
                   dfilter + filter_at, /*accumulate=*/true);
  });
}

}  // namespace hone::kernels::reference
