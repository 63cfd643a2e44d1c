#include "kernels/tiled/loop_nest.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "kernels/simd/matrix.h"

namespace hone::kernels {
namespace {

using Level = LoopNest::Level;

// Joins neighbours that every operand sees as one loop.
std::vector<Level> merged(std::vector<Level> levels) {
  std::vector<Level> result;
  for (Level& level : levels) {
    const auto continues = [&](int64_t outer, int64_t inner) {
      return outer == inner * level.extent;
    };
    if (!result.empty() && std::ranges::equal(result.back().strides, level.strides, continues)) {
      result.back() = {result.back().extent * level.extent, std::move(level.strides)};
    } else {
      result.push_back(std::move(level));
    }
  }
  return result;
}

size_t leading_operand(const std::vector<Level>& levels, size_t operands) {
  for (size_t operand = 0; operand < operands; ++operand) {
    const auto lacks = [&](const Level& level) { return level.strides[operand] == 0; };
    if (std::ranges::none_of(levels, lacks)) return operand;
  }
  return 0;
}

std::vector<Level> arranged(std::vector<Level> levels, size_t operands) {
  std::erase_if(levels, [](const Level& level) { return level.extent == 1; });
  const size_t leader = leading_operand(levels, operands);
  std::sort(levels.begin(), levels.end(), [&](const Level& x, const Level& y) {
    return std::abs(x.strides[leader]) > std::abs(y.strides[leader]);
  });
  levels = merged(std::move(levels));
  while (levels.size() < 2) levels.insert(levels.begin(), {1, std::vector<int64_t>(operands)});
  // A plane that holds the adjacent elements of two operands can be transposed in squares.
  const auto last = levels.end() - 1;
  const auto adjacent = std::find_if(levels.begin(), last, [&](const Level& level) {
    return !std::ranges::equal(level.strides, last->strides, [](int64_t here, int64_t innermost) {
      return here != 1 || innermost <= 1;
    });
  });
  if (adjacent != last) std::rotate(adjacent, adjacent + 1, last);
  return levels;
}

// Every 16 indices, a blocked axis repeats. That period is cut wherever an operand's block ends.
std::vector<LoopNest> pieces_of(const Axis& axis) {
  std::vector<LoopNest> pieces;
  const auto add = [&](int64_t first, int64_t periods, int64_t length) {
    if (periods <= 0 || length <= 0) return;
    LoopNest& piece = pieces.emplace_back();
    for (const Placement& place : axis.operands) piece.offsets.push_back(place.offset(first));
    for (const auto& [extent, step] : {std::pair{periods, kBlock}, {length, 1}}) {
      if (extent == 1) continue;
      Level& level = piece.levels.emplace_back(Level{extent, {}});
      for (const Placement& place : axis.operands)
        level.strides.push_back(place.offset(first + step) - place.offset(first));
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

}  // namespace

int64_t Placement::offset(int64_t index) const {
  const int64_t at = start + index * step;
  return blocked ? at / kBlock * stride + at % kBlock : at * stride;
}

std::vector<LoopNest> loop_nests(std::span<const Axis> axes, size_t operands) {
  std::vector<LoopNest> nests = {{std::vector<int64_t>(operands), {}}};
  for (const Axis& axis : axes) {
    const std::vector<LoopNest> pieces = pieces_of(axis);
    for (const LoopNest& nest : std::exchange(nests, {})) {
      for (const LoopNest& piece : pieces) {
        LoopNest& both = nests.emplace_back(nest);
        for (size_t i = 0; i < operands; ++i) both.offsets[i] += piece.offsets[i];
        both.levels.insert(both.levels.end(), piece.levels.begin(), piece.levels.end());
      }
    }
  }
  for (LoopNest& nest : nests) nest.levels = arranged(std::move(nest.levels), operands);
  return nests;
}

}  // namespace hone::kernels
