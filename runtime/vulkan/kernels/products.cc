// The three shaders around shaders/include/gemm.glsl.
#include <algorithm>
#include <array>

#include "graph/error.h"
#include "runtime/vulkan/kernels/images.h"
#include "runtime/vulkan/kernels/loops.h"
#include "runtime/vulkan/kernels/plain.h"

namespace hone::core::vulkan {
namespace {

constexpr int64_t kTileDepth = 16;

struct Tile {
  int threads;
  int threads_across;
  int blocks_down;
  int blocks_across;

  [[nodiscard]] int64_t rows() const { return 4 * threads / threads_across * blocks_down; }
  [[nodiscard]] int64_t columns() const { return 4 * threads_across * blocks_across; }
  // A thread's, for 16 of the depth: products, shared reads, and its part of the fetching.
  [[nodiscard]] double instructions() const {
    return 256.0 * blocks_down * blocks_across + 64.0 * (blocks_down + blocks_across) +
           200.0 * static_cast<double>(rows() + columns()) / threads;
  }
  [[nodiscard]] Variant variant(Shader shader, bool is_backward = false) const {
    return {shader, threads, threads_across, blocks_down, blocks_across, is_backward};
  }
};

// 128x16 for few channels, 32x32 for small products, 64x64, and 128x128 for a large GPU.
constexpr std::array<Tile, 4> kTiles = {
    {{128, 4, 1, 1}, {64, 8, 1, 1}, {128, 16, 2, 1}, {256, 16, 2, 2}}};

struct Product {
  int64_t rows;
  int64_t columns;
  int64_t depth;
  int64_t batch = 1;
};

struct Tiling {
  Tile tile;
  Product product;

  [[nodiscard]] int64_t down() const { return divide_up(product.rows, tile.rows()); }
  [[nodiscard]] int64_t across() const { return divide_up(product.columns, tile.columns()); }
  [[nodiscard]] int64_t groups() const { return product.batch * down() * across(); }
  [[nodiscard]] std::string name() const { return text(" ", tile.rows(), "x", tile.columns()); }
};

// By a count of instructions and no timing, so that every run sums in the same order. What a tile
// has to compute can depend on its width.
Tiling choose_tiling(const VulkanLimits& limits, int64_t busy_threads, const auto& product_for) {
  std::optional<Tiling> best;
  const auto cost = [&](const Tiling& tiling) {
    const int64_t threads = std::max(tiling.groups() * tiling.tile.threads, busy_threads);
    return static_cast<double>(threads * divide_up(tiling.product.depth, kTileDepth)) *
           tiling.tile.instructions();
  };
  for (const Tile& tile : kTiles) {
    if (tile.threads > kGroupThreads && !limits.has_large_tiles) continue;
    const Tiling tiling = {tile, product_for(tile.columns())};
    if (!best || cost(tiling) < cost(*best)) best = tiling;
  }
  return *best;
}

// The most quads of channels on the other side that a tile of this width meets.
int64_t quad_span(const kernels::ConvShape& shape, bool is_backward, int64_t width) {
  const int64_t own = is_backward ? shape.group_inputs() : shape.group_outputs();
  const int64_t other = is_backward ? shape.group_outputs() : shape.group_inputs();
  int64_t span = 0;
  for (int64_t first = 0; first < own * shape.groups; first += width) {
    const int64_t end_group = std::min(divide_up(first + width, own), shape.groups);
    span = std::max(span, divide_up(end_group * other, 4) - first / own * other / 4);
  }
  return span;
}

Parameters filter_parameters(const Operand& filter, const kernels::ConvShape& shape, int64_t span) {
  return Parameters::of(filter, shape.taps(), shape.input_channels, Divisor{shape.group_inputs()},
                        Divisor{shape.group_outputs()}, Divisor{span});
}

}  // namespace

// A deep product with few results, as in an FC or the last layers of a network, would leave most of
// the device idle. Its depth is cut into runs, and a second dispatch adds them and does the
// epilogue.
void plan_convolution(Site& site, const kernels::ConvShape& shape) {
  constexpr int64_t kShortestRun = 16 * kTileDepth;
  constexpr int64_t kMostRuns = 16;
  const Sliding sliding(site, shape);
  const Shape& y = site.out().shape;
  const auto span = [&](int64_t width) { return quad_span(shape, sliding.is_backward, width); };
  const auto depth = [&](int64_t width) { return 4 * span(width) * sliding.taps; };
  const int64_t most_runs = std::clamp<int64_t>(depth(kBlock) / kShortestRun, 1, kMostRuns);
  const int64_t busy_threads = site.limits.busy_threads;
  const Tiling tiling = choose_tiling(site.limits, busy_threads / most_runs, [&](int64_t width) {
    return Product{sliding.places, y[1], depth(width), sliding.phases};
  });
  const int64_t runs =
      std::clamp<int64_t>(busy_threads / (tiling.groups() * tiling.tile.threads), 1, most_runs);

  const int64_t floats = site.read(site.output()).range.floats;
  const Operand copies = runs > 1 ? site.scratch(runs * floats) : Operand();
  const Sink sink =
      runs > 1 ? Sink(site, y, copies) : Sink(site, y, tiling.down() * sliding.phases);
  site.work.name = (sliding.is_backward ? "data gradient" : "convolution") + tiling.name();
  site.dispatch(tiling.tile.variant(Shader::kConvolution, sliding.is_backward),
                runs * tiling.groups(), Divisor{tiling.across()}, Divisor{runs},
                Divisor{sliding.phases}, source_parameters(site, site.launch.prologues[0]),
                sink.parameters(), sliding.parameters,
                filter_parameters(site.read(site.input(1)), shape, span(tiling.tile.columns())),
                sliding.places, round_up(divide_up(tiling.product.depth, runs), kTileDepth),
                floats / kBlock, shape.is_pointwise());
  sink.finish();
  if (runs > 1) plan_epilogue_of_copies(site, copies, runs);
}

// A filter is small and its sums are long, so they are cut into as many runs as fill the device.
void plan_convolution_filter(Site& site, const kernels::ConvShape& shape) {
  constexpr int64_t kShortestRun = 8 * kTileDepth;
  constexpr int64_t kLongestRun = 512 * kTileDepth;  // bounds a workgroup's time and rounding
  const int64_t depth = shape.output_rows();
  const int64_t most_runs = divide_up(depth, kShortestRun);
  const int64_t busy_threads = site.limits.busy_threads;
  const Tiling tiling = choose_tiling(site.limits, busy_threads / most_runs, [&](int64_t width) {
    return Product{4 * quad_span(shape, false, width) * shape.taps(), shape.output_channels, depth};
  });
  const int64_t wanted = divide_up(2 * busy_threads, tiling.groups() * tiling.tile.threads);
  const int64_t length =
      std::clamp(round_up(divide_up(depth, wanted), kTileDepth), kShortestRun, kLongestRun);
  const int64_t runs = divide_up(depth, length);

  const PartialSums gradient(site, site.output(), runs);
  site.work.name = "filter gradient" + tiling.name();
  site.dispatch(
      tiling.tile.variant(Shader::kConvolutionFilter), runs * tiling.groups(),
      Divisor{tiling.across()}, Divisor{tiling.down()},
      source_parameters(site, site.launch.prologues[0]),
      source_parameters(site, site.launch.prologues[1]), Sliding(site, shape).parameters,
      filter_parameters(gradient.operand(), shape, quad_span(shape, false, tiling.tile.columns())),
      gradient.floats() / 4, length, shape.is_pointwise());
  gradient.add_up();
}

void plan(Site& site, const MatMul& /*product*/) {
  const Shape& y = site.out().shape;
  const size_t down = y.size() - 2;
  const Shape batch(y.begin(), y.end() - 2);
  const Product product = {y[down], y.back(), site.in(0).shape.back(), element_count(batch)};
  const Tiling tiling =
      choose_tiling(site.limits, site.limits.busy_threads, [&](int64_t) { return product; });
  const auto matrix = [&](const Operand& operand) {
    const Integers& strides = site.graph.values[operand.value].layout.strides;
    return Parameters::of(operand, strides[down], strides.back());
  };
  const Loops loops(batch, {walk_of(site.out()), walk_of(site.in(0)), walk_of(site.in(1))});
  site.work.name = "matrix product" + tiling.name();
  site.work.flops = 2.0 * static_cast<double>(element_count(y) * product.depth);
  site.dispatch(tiling.tile.variant(Shader::kMatMul), tiling.groups(), Divisor{tiling.across()},
                Divisor{tiling.down()}, matrix(site.write(site.output())),
                matrix(site.read(site.input(0))), matrix(site.read(site.input(1))), product.rows,
                product.columns, product.depth, loops.count(), loops.parameters());
}

}  // namespace hone::core::vulkan
