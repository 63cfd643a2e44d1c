#include "kernels/tiled/formula.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>

namespace hone::kernels {
namespace {

using Step = Formula::Step;

constexpr int64_t kLeastTaskElements = 8 << 10;
constexpr int64_t kTasksPerThread = 2;
// Operands of unlike layouts come back to a cache line, so a task should fit L2.
constexpr int64_t kCachedTaskElements = 32 << 10;
constexpr int64_t kMostCachedTasks = 32;  // for each thread
// Each task's copy of a sum is at most this many times smaller than its share of the terms.
constexpr int64_t kLeastTermsPerSum = 8;
constexpr int64_t kMostTileFloats = 2048;

// How tasks share the indices of one axis.
struct Cut {
  size_t axis = 0;
  int64_t unit = 1;
  int64_t parts = 1;
};

// The first axis that keeps the threads busy, and a blocked one only as a last resort: that is how
// the image kernels share their work too, so each thread finds its part in its own cache.
Cut choose_cut(std::span<const Axis> axes, std::span<const int64_t> zeroed_floats, int64_t steps,
               int threads) {
  int64_t elements = 1;
  for (const Axis& axis : axes) elements *= axis.extent;
  const int64_t each =
      std::clamp(elements / kCachedTaskElements / threads, kTasksPerThread, kMostCachedTasks);
  const int64_t tasks =
      std::min(elements / kLeastTaskElements * divide_up(steps, 2), each * threads);
  Cut best;
  double best_speed = 0;
  for (size_t index = 0; tasks > 1 && index < axes.size(); ++index) {
    const auto& [extent, operands] = axes[index];
    int64_t summed_floats = 0;
    bool is_inner = false;
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operands[i].stride == 0) summed_floats += zeroed_floats[i];
      is_inner |= operands[i].blocked || (i == 0 && operands[i].stride == 1);
    }
    const int64_t units = divide_up(extent, is_inner ? kBlock : 1);
    const int64_t affordable = elements / std::max<int64_t>(summed_floats * kLeastTermsPerSum, 1);
    const int64_t parts = std::min({tasks, units, affordable});
    if (parts < 2) continue;
    const int64_t longest = divide_up(units, std::min<int64_t>(parts, threads));
    const double speed =
        static_cast<double>(units) / static_cast<double>(longest) * (is_inner ? 0.7 : 1);
    if (speed <= 1.2 * best_speed) continue;
    best = {index, is_inner ? kBlock : 1, parts};
    best_speed = speed;
  }
  return best;
}

void clear(float* floats, int64_t count, ThreadPool& pool) {
  const int64_t tasks = count > 8 * kLeastTaskElements ? pool.threads() : 1;
  pool.run(tasks, [&](int64_t task, int /*thread*/) {
    const Range part = Range{0, count}.part(task, tasks);
    std::fill_n(floats + part.first, part.count, 0.0F);
  });
}

struct TilePlace {
  float* first;
  int64_t down;
  int64_t across;
};

}  // namespace

Step Formula::copy_step(int to, int from) {
  return {[](const Plane& plane, const float*) { copy(plane); }, {to, from, kNoSlot}, false};
}

FormulaKernel::FormulaKernel(Formula formula, const Machine& machine)
    : zeroed_floats_(std::move(formula.zeroed_floats)), steps_(std::move(formula.steps)) {
  cut_into_tasks(formula.axes, machine.threads);
  stage_strided_operands();
  reuse_temporaries();
  tile_floats_ = kMostTileFloats;
  while (tile_floats_ > kBlock * kBlock && (temporaries_ + 3) * tile_floats_ > machine.l1_floats)
    tile_floats_ /= 2;
}

void FormulaKernel::cut_into_tasks(const std::vector<Axis>& axes, int threads) {
  const size_t operands = zeroed_floats_.size();
  const Cut cut = choose_cut(axes, zeroed_floats_, std::ssize(steps_), threads);
  if (cut.parts == 1) {
    tasks_ = {loop_nests(axes, operands)};
    return;
  }
  const Axis& whole = axes[cut.axis];
  std::vector<Axis> part = axes;
  for (int64_t task = 0; task < cut.parts; ++task) {
    const Range units = Range{0, divide_up(whole.extent, cut.unit)}.part(task, cut.parts);
    const Range range = Range{0, whole.extent}.from(units.first * cut.unit, units.count * cut.unit);
    Axis& axis = part[cut.axis] = {range.count, whole.operands};
    for (Placement& place : axis.operands) place.start += range.first * place.step;
    tasks_.push_back(loop_nests(part, operands));
  }
  for (size_t i = 0; i < operands; ++i) {
    if (zeroed_floats_[i] > 0 && whole.operands[i].stride == 0)
      shared_sums_.push_back({i, shared_.add(cut.parts, blocks_of(zeroed_floats_[i]))});
  }
}

// An operand that lies across the loops is transposed on its way into or out of a temporary.
void FormulaKernel::stage_strided_operands() {
  const std::vector<int64_t>& strides = tasks_.front().front().levels.back().strides;
  transposes_ = std::ranges::any_of(strides, [](int64_t stride) { return stride > 1; });
  int next = Formula::kFirstTemporary;
  for (const Step& step : steps_) next = std::max(next, step.slots[kOut] + 1);
  std::map<int, int> staged;
  for (Step& step : std::exchange(steps_, {})) {
    const std::array slots = step.slots;
    for (const Operand operand : {kA, kB, kOut}) {
      const int slot = slots[operand];
      if (!step.wants_adjacent || slot == Formula::kNoSlot || slot >= Formula::kFirstTemporary ||
          std::abs(strides[slot]) <= 1 || zeroed_floats_[slot] > 0) {
        continue;
      }
      const auto [place, is_new] = staged.try_emplace(slot, next++);
      if (is_new && operand != kOut) steps_.push_back(Formula::copy_step(place->second, slot));
      step.slots[operand] = place->second;
    }
    const int result = step.slots[kOut];
    steps_.push_back(std::move(step));
    if (result != slots[kOut]) steps_.push_back(Formula::copy_step(slots[kOut], result));
  }
}

// From the last step to the first: a temporary takes a tile at its last reader, and hands it back
// at its writer.
void FormulaKernel::reuse_temporaries() {
  std::map<int, int> tiles;
  std::vector<int> free;
  for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
    for (int& slot : step->slots) {
      if (slot < Formula::kFirstTemporary) continue;
      if (!tiles.contains(slot)) {
        if (free.empty()) free = {Formula::kFirstTemporary + static_cast<int>(temporaries_++)};
        tiles[slot] = free.back();
        free.pop_back();
      }
      slot = tiles[slot];
    }
    if (step->slots[kOut] >= Formula::kFirstTemporary) free.push_back(step->slots[kOut]);
  }
}

void FormulaKernel::run_at(const Addresses& starts, const Scratch& scratch,
                           ThreadPool& pool) const {
  const size_t operands = zeroed_floats_.size();
  for (size_t i = 0; i < operands; ++i) {
    if (zeroed_floats_[i] > 0) clear(starts[i], zeroed_floats_[i], pool);
  }
  pool.run(std::ssize(tasks_), [&](int64_t task, int thread) {
    Addresses plane;  // NOLINT(*-member-init)
    for (const auto& [operand, copies] : shared_sums_)
      std::fill_n(copies.in(scratch.shared).at(task, 0), zeroed_floats_[operand], 0.0F);
    for (const LoopNest& nest : tasks_[task]) {
      std::copy_n(starts.begin(), operands, plane.begin());
      for (const auto& [operand, copies] : shared_sums_)
        plane[operand] = copies.in(scratch.shared).at(task, 0);
      for (size_t i = 0; i < operands; ++i) plane[i] += nest.offsets[i];
      visit({starts, nest, scratch.own(thread), plane}, 0);
    }
  });
  for (const auto& [operand, copies] : shared_sums_) {
    accumulate(1, {.out = starts[operand],
                   .a = copies.in(scratch.shared).data,
                   .outer = {std::ssize(tasks_), {0, copies.block_stride}},
                   .inner = {zeroed_floats_[operand], {1, 1}}});
  }
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as there are loops
void FormulaKernel::visit(const Job& job, size_t depth) const {
  const auto& [extent, strides] = job.nest.levels[depth];
  if (depth + 2 < job.nest.levels.size()) {
    for (int64_t index = 1; index <= extent; ++index) {
      visit(job, depth + 1);
      const int64_t steps = index < extent ? 1 : 1 - extent;
      for (size_t i = 0; i < strides.size(); ++i) job.plane[i] += steps * strides[i];
    }
    return;
  }
  const Range lines = {0, extent};
  const Range columns = {0, job.nest.levels.back().extent};
  if (steps_.size() == 1) return compute_tile(job, lines, columns);
  const int64_t least_lines = transposes_ ? std::min(kBlock, lines.count) : 1;
  const int64_t width = std::min(columns.count, tile_floats_ / least_lines / kBlock * kBlock);
  const int64_t height = tile_floats_ / width;
  for (int64_t line = 0; line < lines.count; line += height) {
    for (int64_t column = 0; column < columns.count; column += width)
      compute_tile(job, lines.from(line, height), columns.from(column, width));
  }
}

void FormulaKernel::compute_tile(const Job& job, Range lines, Range columns) const {
  const int64_t* const down = job.nest.levels.end()[-2].strides.data();
  const int64_t* const across = job.nest.levels.back().strides.data();
  const auto place = [&](int slot) -> TilePlace {
    if (slot == Formula::kNoSlot) return {nullptr, 0, 0};
    if (slot >= Formula::kFirstTemporary)
      return {job.tiles + (slot - Formula::kFirstTemporary) * tile_stride(), columns.count, 1};
    return {job.plane[slot] + lines.first * down[slot] + columns.first * across[slot], down[slot],
            across[slot]};
  };
  const auto is_dense = [&](const TilePlace& tile) {
    return lines.count == 1 || tile.down == columns.count * tile.across;
  };
  // Each step that can prefetches one operand's next tile, if its tiles are runs of memory.
  size_t fetched = steps_.size() > 1 ? 0 : zeroed_floats_.size();
  const auto next_to_fetch = [&]() -> const float* {
    while (fetched < zeroed_floats_.size()) {
      const TilePlace tile = place(static_cast<int>(fetched++));
      if (tile.across == 1 && is_dense(tile)) return tile.first + lines.count * columns.count;
    }
    return nullptr;
  };
  for (const Step& step : steps_) {
    const auto [out, a, b] =
        std::array{place(step.slots[kOut]), place(step.slots[kA]), place(step.slots[kB])};
    Plane plane = {out.first,
                   a.first,
                   b.first,
                   {lines.count, {out.down, a.down, b.down}},
                   {columns.count, {out.across, a.across, b.across}},
                   step.wants_adjacent ? next_to_fetch() : nullptr};
    // Lines that lie end to end in all operands are one long line.
    if (is_dense(out) && is_dense(a) && is_dense(b))
      plane.inner.extent *= std::exchange(plane.outer.extent, 1);
    const int slot = step.slots[kB];
    step.body(plane, slot >= 0 && slot < Formula::kFirstTemporary ? job.starts[slot] : nullptr);
  }
}

}  // namespace hone::kernels
