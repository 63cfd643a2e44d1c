#include "cli/output/loss_curve.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace hone::cli {
namespace {

constexpr size_t kCurveColumns = 60;
constexpr int kCurveRows = 10;

std::vector<double> means_by_column(std::span<const float> losses) {
  std::vector<double> means(kCurveColumns);
  for (size_t column = 0; column < kCurveColumns; ++column) {
    const size_t first = column * losses.size() / kCurveColumns;
    const size_t end = std::max(first + 1, (column + 1) * losses.size() / kCurveColumns);
    const std::span<const float> part = losses.subspan(first, end - first);
    means[column] =
        std::accumulate(part.begin(), part.end(), 0.0) / static_cast<double>(part.size());
  }
  return means;
}

}  // namespace

std::string loss_curve(std::span<const float> losses, int64_t first_step) {
  if (losses.size() < 2) return "";
  const std::vector<double> means = means_by_column(losses);
  const auto [low, high] = std::ranges::minmax(means);
  std::vector<std::string> rows(kCurveRows);
  for (size_t column = 0; column < kCurveColumns; ++column) {
    const double depth = high > low ? (high - means[column]) / (high - low) : 1;
    std::string& row = rows[std::lround(depth * (kCurveRows - 1))];
    row.resize(column, ' ');
    row += '*';
  }

  std::string plot;
  for (int row = 0; row < kCurveRows; ++row) {
    const bool is_labelled = row == 0 || row == kCurveRows - 1;
    const std::string label = is_labelled ? fmt::format("{:.4g}", row == 0 ? high : low) : "";
    plot += fmt::format("{:>10} |{}\n", label, rows[row]);
  }
  const std::string start = fmt::format("step {}", first_step);
  return plot + fmt::format("{:>10} +{:-<{}}\n{:12}{}{:>{}}\n", "loss", "", kCurveColumns, "",
                            start, first_step + std::ssize(losses) - 1,
                            kCurveColumns - start.size());
}

}  // namespace hone::cli
