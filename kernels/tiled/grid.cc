#include "kernels/tiled/grid.h"

#include <algorithm>

namespace hone::kernels {
namespace {

constexpr double kTaskCost = 600;
constexpr double kHandOffCost = 6000;  // to the workers and back
constexpr int64_t kMostTasksPerThread = 8;
constexpr int64_t kMostGroupsTried = 2048;

// The last core to finish is later than an even share by this much of a task. The more cores a
// phone has, the more they differ.
double straggle(int threads) { return std::min(0.04 * (threads - 1), 0.25); }

double cost_of(const Work& work, int64_t slices, int64_t groups, int threads) {
  const auto real = [](int64_t count) { return static_cast<double>(count); };
  const auto task_cost = [&](double rows, double blocks) {
    return kTaskCost + rows * (blocks * work.cell_cost + work.row_cost) + blocks * work.block_cost;
  };
  const double mean = task_cost(real(work.rows) / real(slices), real(work.blocks) / real(groups));
  const double largest =
      task_cost(real(divide_up(work.rows, slices)), real(divide_up(work.blocks, groups)));
  const int64_t tasks = slices * groups;
  if (tasks == 1 || threads == 1) return mean * real(tasks);
  return kHandOffCost + mean * real(divide_up(tasks, threads) - 1) +
         largest * (1 + straggle(threads));
}

}  // namespace

Grid::Grid(const Work& work, const Machine& machine) : rows_(work.rows), blocks_(work.blocks) {
  const int64_t least_groups = (work.blocks - 1) / std::max<int64_t>(work.most_blocks, 1) + 1;
  const int64_t most_tasks = machine.threads * std::max(kMostTasksPerThread, least_groups);
  const int64_t most_groups = std::min({work.blocks, most_tasks, least_groups + kMostGroupsTried});
  for (int64_t groups = least_groups; groups <= most_groups; ++groups) {
    for (int64_t slices = 1; slices <= std::min(work.rows, most_tasks / groups); ++slices) {
      const double cost = cost_of(work, slices, groups, machine.threads);
      if (cost >= cost_) continue;
      cost_ = cost;
      slices_ = slices;
      groups_ = groups;
    }
  }
}

}  // namespace hone::kernels
