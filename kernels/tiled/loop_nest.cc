#include "kernels/tiled/loop_nest.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "kernels/tiled/range.h"

namespace hone::kernels {
namespace {

constexpr int64_t kLeastTaskElements = 8 << 10;
constexpr int64_t kTasksPerThread = 4;

// Joins neighbours that every operand sees as one loop.
std::vector<Loop> merged(const std::vector<Loop>& loops) {
  std::vector<Loop> result;
  for (const Loop& loop : loops) {
    const auto continues = [&](int64_t outer, int64_t inner) {
      return outer == inner * loop.extent;
    };
    if (!result.empty() && std::equal(result.back().strides.begin(), result.back().strides.end(),
                                      loop.strides.begin(), continues)) {
      result.back() = {result.back().extent * loop.extent, loop.strides};
    } else {
      result.push_back(loop);
    }
  }
  return result;
}

}  // namespace

int64_t Placement::offset(int64_t index) const {
  const int64_t at = start + index * step;
  return blocked ? at / kBlock * stride + at % kBlock : at * stride;
}

// Every 16 indices, a blocked axis repeats. That period is cut wherever an operand's block ends.
std::vector<LoopNests::Nest> LoopNests::pieces_of(const Axis& axis) {
  std::vector<Nest> pieces;
  const auto add = [&](int64_t first, int64_t periods, int64_t length) {
    if (periods <= 0 || length <= 0) return;
    Nest& piece = pieces.emplace_back(Nest{.loops = {{periods}, {length}}});
    for (const Operand operand : {kOut, kA, kB}) {
      const Placement& place = axis.operands[operand];
      const int64_t offset = piece.offsets[operand] = place.offset(first);
      if (periods > 1) piece.loops[0].strides[operand] = place.offset(first + kBlock) - offset;
      if (length > 1) piece.loops[1].strides[operand] = place.offset(first + 1) - offset;
    }
  };
  std::vector<int64_t> cuts;
  for (const Placement& place : axis.operands) {
    if (place.blocked) cuts.push_back(kBlock - place.start % kBlock);
  }
  if (cuts.empty()) {
    add(0, 1, axis.extent);
    return pieces;
  }
  cuts.push_back(kBlock);
  std::sort(cuts.begin(), cuts.end());
  const int64_t periods = axis.extent / kBlock;
  int64_t first = 0;
  for (const int64_t cut : cuts) {
    add(first, periods, cut - first);
    add(periods * kBlock + first, 1, std::min(cut, axis.extent % kBlock) - first);
    first = cut;
  }
  return pieces;
}

LoopNests::LoopNests(std::span<const Axis> axes, int threads) : nests_(1) {
  for (const Axis& axis : axes) {
    const std::vector<Nest> pieces = pieces_of(axis);
    for (const Nest& nest : std::exchange(nests_, {})) {
      for (Nest piece : pieces) {
        for (const Operand operand : {kOut, kA, kB})
          piece.offsets[operand] += nest.offsets[operand];
        piece.loops.insert(piece.loops.begin(), nest.loops.begin(), nest.loops.end());
        nests_.push_back(std::move(piece));
      }
    }
  }
  for (Nest& nest : nests_) arrange(nest, threads);
}

void LoopNests::arrange(Nest& nest, int threads) {
  std::vector<Loop>& loops = nest.loops;
  std::erase_if(loops, [](const Loop& loop) { return loop.extent == 1; });
  const auto is_summed = [](const Loop& loop) { return loop.strides[kOut] == 0; };
  const Operand leader = std::any_of(loops.begin(), loops.end(), is_summed) ? kA : kOut;
  std::stable_sort(loops.begin(), loops.end(), [&](const Loop& x, const Loop& y) {
    return std::abs(x.strides[leader]) > std::abs(y.strides[leader]);
  });
  loops = merged(loops);
  loops.insert(loops.begin(), loops.size() < 2 ? 2 - loops.size() : 0, Loop{});
  // A plane that holds the adjacent elements of both sides can be transposed in squares.
  const auto adjacent = std::find_if(loops.begin(), loops.end() - 1,
                                     [](const Loop& loop) { return loop.strides[kA] == 1; });
  if (adjacent != loops.end() - 1) std::rotate(adjacent, adjacent + 1, loops.end() - 1);

  int64_t elements = 1;
  for (const Loop& loop : loops) elements *= loop.extent;
  const int64_t tasks =
      std::clamp<int64_t>(elements / kLeastTaskElements, 1, kTasksPerThread * threads);
  int64_t most_parts = 0;
  for (size_t i = 0; i < loops.size(); ++i) {
    const int64_t unit = loops[i].strides[kOut] == 1 || loops[i].strides[kA] == 1 ? kBlock : 1;
    const int64_t parts =
        is_summed(loops[i]) ? 1 : std::min(tasks, divide_up(loops[i].extent, unit));
    if (parts <= most_parts) continue;
    most_parts = parts;
    nest.split = i;
    nest.task_extent = divide_up(divide_up(loops[i].extent, parts), unit) * unit;
  }
}

void LoopNests::run(float* out, const float* a, const float* b, ThreadPool& pool,
                    const Body& body) const {
  for (const Nest& nest : nests_) {
    const Loop& shared = nest.loops[nest.split];
    pool.run(divide_up(shared.extent, nest.task_extent), [&](int64_t task, int /*thread*/) {
      const Range part = Range{0, shared.extent}.from(task * nest.task_extent, nest.task_extent);
      const auto loop_at = [&](size_t depth) {
        return depth == nest.split ? Loop{part.count, shared.strides} : nest.loops[depth];
      };
      const size_t outer = nest.loops.size() - 2;
      Plane first = {out + nest.offsets[kOut], a + nest.offsets[kA], b + nest.offsets[kB],
                     loop_at(outer), loop_at(outer + 1)};
      first.advance(shared, part.first);
      const auto descend = [&](const auto& self, size_t depth, const Plane& plane) -> void {
        if (depth == outer) return body(plane);
        const Loop loop = loop_at(depth);
        for (int64_t i = 0; i < loop.extent; ++i) {
          Plane next = plane;
          next.advance(loop, i);
          self(self, depth + 1, next);
        }
      };
      descend(descend, 0, first);
    });
  }
}

}  // namespace hone::kernels
