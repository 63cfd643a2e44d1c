// Elementwise functions and copies, on shaders/map.comp.
#include <algorithm>
#include <bit>

#include "kernels/elementwise.h"
#include "runtime/vulkan/kernels/loops.h"
#include "runtime/vulkan/kernels/plain.h"

namespace hone::core::vulkan {
namespace {

constexpr Operand kStatusOperand = {kStatus, {.floats = 1, .is_written = true}};

struct Map {
  enum class Kind { kCopy, kUnary, kUnaryGrad, kBinary, kDropout, kGather };

  Kind kind = Kind::kCopy;
  Shape extents = {};
  std::vector<Walk> walks = {};  // y's, and those of the operands that are present
  Operand y = {};
  Operand a = {};
  Operand b = {};
  Parameters function = unary_parameters({});
  Operand key = {};
  int32_t stream = 0;
  int32_t threshold = 0;
  Operand status = {};
  int64_t table_extent = 0;
  int64_t table_stride = 0;
};

// Over the output, from the node's first inputs.
Map map_of(const Site& site, Map::Kind kind, size_t operands) {
  Map map = {kind, site.out().shape, {walk_of(site.out())}, site.write(site.output())};
  for (size_t i = 0; i < operands; ++i) {
    map.walks.push_back(walk_of(site.in(i)));
    (i == 0 ? map.a : map.b) = site.read(site.input(i));
  }
  return map;
}

void dispatch_map(Site& site, const Map& map) {
  if (element_count(map.extents) == 0) return;
  const Loops loops(map.extents, map.walks);
  const int64_t quads = divide_up(loops.inner_extent(), 4);
  const int64_t threads = element_count(map.extents) / loops.inner_extent() * quads;
  site.dispatch({Shader::kMap}, divide_up(threads, kGroupThreads), map.y, map.a, map.b,
                static_cast<int>(map.kind), map.function, map.key, map.stream, map.threshold,
                map.status, map.table_extent, map.table_stride, threads, Divisor{quads},
                loops.origin(), loops.count(), loops.parameters(true));
}

// Operands that all lie alike are flat memory.
void dispatch_elementwise(Site& site, Map::Kind kind, Parameters function) {
  const ValueIds& inputs = site.launch.node.inputs;
  Map map = map_of(site, kind, inputs.size());
  map.function = std::move(function);
  const Value& y = site.out();
  if (std::all_of(inputs.begin(), inputs.end(), [&](ValueId input) {
        const Value& x = site.graph.values[input];
        return x.shape == y.shape && same_places(y.shape, x.layout, y.layout) &&
               site.read(input).range.floats == map.y.range.floats;
      })) {
    map.extents = {map.y.range.floats};
    map.walks.assign(map.walks.size(), flat_walk(map.y.range.floats));
  }
  dispatch_map(site, map);
}

Walk sliced(const Value& whole, const Slice& slice) {
  return {whole.layout, slice.start, slice.step};
}

}  // namespace

void plan_zeros(Site& site, ValueId value) {
  const Operand y = site.write(value);
  dispatch_map(site, {.extents = {y.range.floats}, .walks = {flat_walk(y.range.floats)}, .y = y});
}

void plan(Site& site, const Unary& unary) {
  dispatch_elementwise(site, Map::Kind::kUnary, unary_parameters(unary));
}

void plan(Site& site, const UnaryGrad& grad) {
  dispatch_elementwise(site, Map::Kind::kUnaryGrad, unary_parameters(grad.unary));
}

void plan(Site& site, const Binary& binary) {
  dispatch_elementwise(site, Map::Kind::kBinary, Parameters::of(static_cast<int>(binary.function)));
}

void plan(Site& site, const Dropout& dropout) {
  const kernels::DropoutMask mask = {.ratio = dropout.ratio};
  Map map = map_of(site, Map::Kind::kDropout, 1);
  map.function = Parameters::of(0, mask.factor());
  map.walks.push_back(walk_of({map.extents, Layout::row_major(map.extents)}));
  map.key = site.read(site.input(1));
  map.stream = std::bit_cast<int32_t>(kernels::DropoutMask::mix(dropout.stream));
  map.threshold = mask.threshold();
  dispatch_map(site, map);
}

void plan(Site& site, const Gather& gather) {
  Map map = map_of(site, Map::Kind::kGather, 2);
  map.walks[1].step[gather.axis] = 0;
  map.status = kStatusOperand;
  map.table_extent = site.in(0).shape[gather.axis];
  map.table_stride = site.in(0).layout.strides[gather.axis];
  site.work.index_extent = map.table_extent;
  dispatch_map(site, map);
}

void plan(Site& site, const ScatterAdd& scatter) {
  std::vector<Walk> walks = {walk_of(site.out()), walk_of(site.in(0)), walk_of(site.in(1))};
  walks[0].step[scatter.axis] = 0;
  const Shape lines = without_axis(site.in(0).shape, scatter.axis);
  const Loops loops(lines, walks);
  const Loops along(only_axis(site.in(0).shape, scatter.axis), walks);
  site.work.index_extent = scatter.extent;
  plan_zeros(site, site.output());
  if (element_count(site.in(0).shape) == 0) return;
  site.dispatch({Shader::kScatterAdd}, divide_up(element_count(lines), kGroupThreads),
                site.write(site.output()), site.read(site.input(0)), site.read(site.input(1)),
                kStatusOperand, scatter.extent, element_count(lines),
                site.out().layout.strides[scatter.axis], loops.origin(), along.parameters(true),
                loops.count(), loops.parameters());
}

void plan(Site& site, const Expand& /*expand*/) {
  dispatch_map(site, map_of(site, Map::Kind::kCopy, 1));
}

void plan(Site& site, const Relayout& /*relayout*/) {
  dispatch_map(site, map_of(site, Map::Kind::kCopy, 1));
}

void plan(Site& site, const Slice& slice) {
  Map map = map_of(site, Map::Kind::kCopy, 1);
  map.walks[1] = sliced(site.in(0), slice);
  dispatch_map(site, map);
}

void plan(Site& site, const SliceGrad& grad) {
  Map map = map_of(site, Map::Kind::kCopy, 1);
  map.extents = site.in(0).shape;
  map.walks[0] = sliced(site.out(), grad.slice);
  plan_zeros(site, site.output());
  dispatch_map(site, map);
}

void plan(Site& site, const Concat& concat) {
  Walk target = walk_of(site.out());
  for (const ValueId part : site.launch.node.inputs) {
    const Value& x = site.graph.values[part];
    dispatch_map(site, {.extents = x.shape,
                        .walks = {target, walk_of(x)},
                        .y = site.write(site.output()),
                        .a = site.read(part)});
    target.start[concat.axis] += x.shape[concat.axis];
  }
}

}  // namespace hone::core::vulkan
