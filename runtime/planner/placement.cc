#include "runtime/planner/placement.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace hone::core {
namespace {

// Memory that was vacated more steps ago than this has likely left the cache.
constexpr int kWarmSteps = 4;
// Smaller blocks gain little from that, and would end up strewn over the whole arena.
constexpr int64_t kLeastWarmFloats = 1024;

// Bounds the work for each block, which would else grow with the graph as its arena fragments.
constexpr size_t kMostRanges = 64;

struct Range {
  int64_t begin;
  int64_t end;

  [[nodiscard]] int64_t size() const { return end - begin; }
  [[nodiscard]] bool overlaps(Range other) const { return begin < other.end && other.begin < end; }
};

// Sorted and apart.
using Ranges = std::vector<Range>;

void unite(Ranges& ranges, Range range) {
  const auto first = std::partition_point(ranges.begin(), ranges.end(),
                                          [&](Range other) { return other.end < range.begin; });
  auto last = first;
  for (; last != ranges.end() && last->begin <= range.end; ++last) {
    range = {std::min(range.begin, last->begin), std::max(range.end, last->end)};
  }
  ranges.insert(ranges.erase(first, last), range);
}

// Gives up the narrowest gap where there are too many.
void unite_coarsely(Ranges& ranges, Range range) {
  unite(ranges, range);
  if (ranges.size() <= kMostRanges) return;
  Range narrowest = {0, ranges.back().end};
  for (size_t i = 1; i < ranges.size(); ++i) {
    const Range gap = {ranges[i - 1].end, ranges[i].begin};
    if (gap.size() < narrowest.size()) narrowest = gap;
  }
  unite(ranges, narrowest);
}

// Which memory is taken when: a segment tree over the steps. In training nearly all activations
// live at once, so a list of each block's rivals would be quadratic. Here neighbours in memory
// merge into one range, and a query visits a logarithmic number of short lists.
class Occupancy {
 public:
  explicit Occupancy(int steps)
      : steps_(static_cast<int>(std::bit_ceil(static_cast<unsigned>(steps)))), spans_(2 * steps_) {}

  void take(const Block& block, Range range) {
    visit(block, [&](Span& span, bool is_within) {
      unite_coarsely(span.at_some_step, range);
      if (is_within) unite_coarsely(span.throughout, range);
    });
  }

  // What is free over the block's whole life, below `top`. The last gap ends there, even if empty.
  Ranges gaps(const Block& block, int64_t top) {
    taken_.clear();
    visit(block, [&](const Span& span, bool is_within) {
      take_too(is_within ? span.at_some_step : span.throughout);
    });
    Ranges free;
    int64_t reached = 0;
    for (const Range range : taken_) {
      if (range.begin > reached) free.push_back({reached, range.begin});
      reached = range.end;
    }
    free.push_back({reached, top});
    return free;
  }

 private:
  struct Span {
    Ranges throughout;
    Ranges at_some_step;
  };

  void take_too(const Ranges& ranges) {
    if (ranges.empty()) return;
    merged_.resize(taken_.size() + ranges.size());
    std::ranges::merge(taken_, ranges, merged_.begin(), {}, &Range::begin, &Range::begin);
    taken_.assign(1, merged_.front());
    for (const Range range : merged_) {
      if (range.begin > taken_.back().end) taken_.push_back(range);
      taken_.back().end = std::max(taken_.back().end, range.end);
    }
  }

  // Calls `action` on the widest spans within the block's life, and on all that lead to them.
  template <typename Action>
  void visit(const Block& block, const Action& action) {
    visit(block, action, 1, 0, steps_);
  }

  template <typename Action>
  void visit(const Block& block, const Action& action, int span, int begin, int end) {
    if (end <= block.first || block.last < begin) return;
    const bool is_within = block.first <= begin && end - 1 <= block.last;
    action(spans_[span], is_within);
    if (is_within) return;
    visit(block, action, 2 * span, begin, std::midpoint(begin, end));
    visit(block, action, 2 * span + 1, std::midpoint(begin, end), end);
  }

  int steps_;
  std::vector<Span> spans_;
  Ranges taken_;  // by the query in progress
  Ranges merged_;
};

// `vacated` lists, for each step, the memory of the blocks that end there. A block goes at an end
// of its gap, so that the rest stays in one piece.
int64_t choose_offset(const Block& block, Ranges gaps, std::span<const Ranges> vacated) {
  const int64_t above_all = gaps.back().begin;
  std::erase_if(gaps, [&](Range gap) { return gap.size() < block.floats; });
  if (gaps.empty()) return above_all;

  const int warm_steps = block.floats >= kLeastWarmFloats ? kWarmSteps : 0;
  for (int step = block.first - 1; step >= std::max(0, block.first - warm_steps); --step) {
    for (const Range gap : gaps) {
      for (const int64_t offset : {gap.begin, gap.end - block.floats}) {
        const auto warms = [&](Range old) { return old.overlaps({offset, offset + block.floats}); };
        if (std::any_of(vacated[step].begin(), vacated[step].end(), warms)) return offset;
      }
    }
  }
  const auto is_tighter = [](Range a, Range b) { return a.size() < b.size(); };
  return std::min_element(gaps.begin(), gaps.end(), is_tighter)->begin;
}

}  // namespace

Placement place_blocks(std::span<const Block> blocks) {
  std::vector<int> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](int a, int b) { return blocks[a].floats > blocks[b].floats; });
  int steps = 0;
  for (const Block& block : blocks) steps = std::max(steps, block.last + 1);

  Placement placement = {.offsets = std::vector<int64_t>(blocks.size())};
  Occupancy occupancy(steps);
  std::vector<Ranges> vacated(steps);
  for (const int index : order) {
    const Block& block = blocks[index];
    if (block.floats == 0) break;
    const int64_t offset = choose_offset(block, occupancy.gaps(block, placement.floats), vacated);
    const Range range = {offset, offset + block.floats};
    occupancy.take(block, range);
    unite(vacated[block.last], range);
    placement.offsets[index] = offset;
    placement.floats = std::max(placement.floats, range.end);
  }
  return placement;
}

Placement place_without_reuse(std::span<const Block> blocks) {
  Placement placement;
  for (const Block& block : blocks) {
    placement.offsets.push_back(placement.floats);
    placement.floats += block.floats;
  }
  return placement;
}

}  // namespace hone::core
