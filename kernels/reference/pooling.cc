#include "kernels/reference/pooling.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/reference/taps.h"

namespace hone::kernels::reference {
namespace {

int64_t output_count(const ConvShape& shape) { return shape.output_rows() * shape.output_channels; }

// Calls `visit(tap, input)` for the window of one element of the output. `input` indexes x.
template <typename Visit>
void for_each_input(const ConvShape& shape, int64_t output, const Visit& visit) {
  const int64_t plane = output / output_pixels(shape) * input_pixels(shape);
  for_each_tap(shape, output % output_pixels(shape),
               [&](int64_t tap, int64_t pixel) { visit(tap, plane + pixel); });
}

// Adds each element of dy to those inputs of its window for which `takes(output, tap)` holds.
template <typename Takes>
void scatter(const ConvShape& shape, const float* dy, float* dx, const Takes& takes) {
  std::fill_n(dx, shape.input_rows() * shape.input_channels, 0.0F);
  for (int64_t output = 0; output < output_count(shape); ++output) {
    for_each_input(shape, output, [&](int64_t tap, int64_t input) {
      if (takes(output, tap)) dx[input] += dy[output];
    });
  }
}

}  // namespace

void max_pool(const ConvShape& shape, const float* x, float* y, float* winner) {
  for (int64_t output = 0; output < output_count(shape); ++output) {
    float best = -std::numeric_limits<float>::infinity();
    int64_t best_tap = -1;
    for_each_input(shape, output, [&](int64_t tap, int64_t input) {
      if (best_tap < 0 || x[input] > best || std::isnan(x[input])) {
        best = x[input];
        best_tap = tap;
      }
    });
    y[output] = best;
    winner[output] = static_cast<float>(best_tap);
  }
}

void max_pool_grad(const ConvShape& shape, const float* dy, const float* winner, float* dx) {
  scatter(shape, dy, dx,
          [&](int64_t output, int64_t tap) { return winner[output] == static_cast<float>(tap); });
}

void sum_pool(const ConvShape& shape, const float* x, float* y) {
  for (int64_t output = 0; output < output_count(shape); ++output) {
    double sum = 0;
    for_each_input(shape, output, [&](int64_t /*tap*/, int64_t input) { sum += x[input]; });
    y[output] = static_cast<float>(sum);
  }
}

void sum_pool_grad(const ConvShape& shape, const float* dy, float* dx) {
  scatter(shape, dy, dx, [](int64_t /*output*/, int64_t /*tap*/) { return true; });
}

}  // namespace hone::kernels::reference
