#include "kernels/tiled/loop_nest.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "kernels/tiled/range.h"

namespace hone::kernels {
namespace {

constexpr int64_t kLeastTaskElements = 8 << 10;
constexpr int64_t kTasksPerThread = 2;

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

// At least two loops, in the order of memory.
std::vector<Loop> arranged(std::vector<Loop> loops) {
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
  return loops;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as there are loops
void visit(std::span<const Loop> loops, const Plane& first, const LoopNests::Body& body) {
  if (loops.empty()) return body(first);
  for (int64_t i = 0; i < loops.front().extent; ++i) {
    Plane plane = first;
    plane.advance(loops.front(), i);
    visit(loops.subspan(1), plane, body);
  }
}

// How tasks share the indices of one axis.
struct Cut {
  size_t axis = 0;
  int64_t unit = 1;
  int64_t parts = 1;
};

// The first axis that keeps the threads busy, and a blocked one only as a last resort: that is how
// the image kernels share their work too, so each thread finds its part in its own cache.
Cut choose_cut(std::span<const Axis> axes, int threads) {
  int64_t elements = 1;
  for (const Axis& axis : axes) elements *= axis.extent;
  const int64_t tasks = std::min(elements / kLeastTaskElements, kTasksPerThread * threads);
  Cut best;
  double best_speed = 1;
  for (size_t index = 0; tasks > 1 && index < axes.size(); ++index) {
    const auto& [extent, operands] = axes[index];
    if (operands[kOut].stride == 0) continue;
    const auto any = [&](auto holds) {
      return std::any_of(axes[index].operands.begin(), axes[index].operands.end(), holds);
    };
    const bool is_blocked = any([](const Placement& place) { return place.blocked; });
    const bool is_inner =
        is_blocked || any([](const Placement& place) { return place.stride == 1; });
    const int64_t units = divide_up(extent, is_inner ? kBlock : 1);
    const int64_t parts = std::min(tasks, units);
    const int64_t longest = divide_up(parts, threads) * divide_up(units, parts);
    const double speed =
        static_cast<double>(units) / static_cast<double>(longest) * (is_inner ? 0.7 : 1);
    if (speed <= 1.2 * best_speed) continue;
    best = {index, is_inner ? kBlock : 1, parts};
    best_speed = speed;
  }
  return best;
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

LoopNests::LoopNests(std::span<const Axis> axes, int threads) {
  const Cut cut = choose_cut(axes, threads);
  if (cut.parts == 1) {
    tasks_ = {nests_of(axes)};
    return;
  }
  const Axis& whole = axes[cut.axis];
  std::vector<Axis> part(axes.begin(), axes.end());
  for (int64_t task = 0; task < cut.parts; ++task) {
    const Range units = Range{0, divide_up(whole.extent, cut.unit)}.part(task, cut.parts);
    const Range range = Range{0, whole.extent}.from(units.first * cut.unit, units.count * cut.unit);
    Axis& axis = part[cut.axis] = {range.count, whole.operands};
    for (Placement& place : axis.operands) place.start += range.first * place.step;
    tasks_.push_back(nests_of(part));
  }
}

std::vector<LoopNests::Nest> LoopNests::nests_of(std::span<const Axis> axes) {
  std::vector<Nest> nests(1);
  for (const Axis& axis : axes) {
    const std::vector<Nest> pieces = pieces_of(axis);
    for (const Nest& nest : std::exchange(nests, {})) {
      for (Nest piece : pieces) {
        for (const Operand operand : {kOut, kA, kB})
          piece.offsets[operand] += nest.offsets[operand];
        piece.loops.insert(piece.loops.begin(), nest.loops.begin(), nest.loops.end());
        nests.push_back(std::move(piece));
      }
    }
  }
  for (Nest& nest : nests) nest.loops = arranged(std::move(nest.loops));
  return nests;
}

void LoopNests::run(float* out, const float* a, const float* b, ThreadPool& pool,
                    const Body& body) const {
  pool.run(std::ssize(tasks_), [&](int64_t task, int /*thread*/) {
    for (const auto& [offsets, loops] : tasks_[task]) {
      visit(std::span(loops).first(loops.size() - 2),
            {out + offsets[kOut], a + offsets[kA], b + offsets[kB], loops.end()[-2], loops.back()},
            body);
    }
  });
}

}  // namespace hone::kernels
