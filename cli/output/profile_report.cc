#include "cli/output/profile_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "cli/output/event.h"
#include "cli/output/table.h"
#include "cli/output/text.h"

namespace hone::cli {
namespace {

// One launch, or the sum of several.
struct Cost : Profile::Launch {
  int64_t launches = 0;

  void add(const Profile::Launch& launch) {
    seconds += launch.seconds;
    flops += launch.flops;
    bytes += launch.bytes;
    floor_seconds += launch.floor_seconds;
    ++launches;
  }

  [[nodiscard]] double ms() const { return seconds * 1e3; }
  [[nodiscard]] double floor_ms() const { return floor_seconds * 1e3; }
  // Negative where the operands stay in a cache that outruns the measured bandwidth.
  [[nodiscard]] double lost_ms() const { return ms() - floor_ms(); }
  [[nodiscard]] double gflops() const { return seconds > 0 ? flops / seconds / 1e9 : 0; }
  [[nodiscard]] double gbps() const { return seconds > 0 ? bytes / seconds / 1e9 : 0; }
};

struct Report {
  std::vector<Cost> launches;
  std::vector<Cost> kernels;
  Cost total = {};
};

Report summarize(const Profile& profile) {
  Report report;
  std::map<std::string, Cost> by_kernel;
  for (const Profile::Launch& launch : profile.launches) {
    report.launches.push_back({launch, 1});
    by_kernel.try_emplace(launch.kernel, Cost{{launch.kernel}}).first->second.add(launch);
    report.total.add(launch);
  }
  for (const auto& [name, cost] : by_kernel) report.kernels.push_back(cost);
  report.total.kernel = "all";

  const auto loses_more = [](const Cost& a, const Cost& b) { return a.lost_ms() > b.lost_ms(); };
  std::stable_sort(report.launches.begin(), report.launches.end(), loses_more);
  std::stable_sort(report.kernels.begin(), report.kernels.end(), loses_more);
  return report;
}

// The figures lead, as the names beside them may be long.
Table cost_table(const std::vector<Table::Column>& more) {
  std::vector<Table::Column> columns;
  for (const char* title : {"Lost ms", "Time ms", "Floor ms", "Share", "GFLOP/s", "GB/s"}) {
    columns.push_back({title, Table::kRight});
  }
  columns.insert(columns.end(), more.begin(), more.end());
  return Table(columns);
}

void add_cost(Table& table, const Cost& cost, const Cost& total,
              const std::vector<std::string>& more) {
  std::vector<std::string> cells = {
      fmt::format("{:.3f}", cost.lost_ms()),
      fmt::format("{:.3f}", cost.ms()),
      fmt::format("{:.3f}", cost.floor_ms()),
      fmt::format("{:.1f}%", total.seconds > 0 ? 100 * cost.seconds / total.seconds : 0),
      fmt::format("{:.1f}", cost.gflops()),
      fmt::format("{:.1f}", cost.gbps())};
  cells.insert(cells.end(), more.begin(), more.end());
  table.add(cells);
}

void print_tables(const Report& report) {
  Table launches = cost_table({{"Kernel"}, {"Layer"}, {"Shapes"}});
  for (const Cost& cost : report.launches) {
    // TensorFlow's names run to hundreds of characters.
    const std::string layer = fmt::format("{:.72}", printable(cost.layer));
    add_cost(launches, cost, report.total, {cost.kernel, layer, cost.shapes});
  }
  Table kernels = cost_table({{"Launches", Table::kRight}, {"Kernel"}});
  const auto add_kernel = [&](const Cost& cost) {
    add_cost(kernels, cost, report.total, {std::to_string(cost.launches), cost.kernel});
  };
  std::for_each(report.kernels.begin(), report.kernels.end(), add_kernel);
  add_kernel(report.total);
  fmt::print("{}\n{}\n", launches.text(), kernels.text());
}

void print_events(const Report& report) {
  for (const Cost& cost : report.launches) {
    print_event("launch", {{"kernel", cost.kernel},
                           {"layer", cost.layer},
                           {"shapes", cost.shapes},
                           {"ms", cost.ms()},
                           {"floor_ms", cost.floor_ms()},
                           {"lost_ms", cost.lost_ms()},
                           {"gflops", cost.gflops()},
                           {"gbps", cost.gbps()}});
  }
  for (const Cost& cost : report.kernels) {
    print_event("kernel", {{"kernel", cost.kernel},
                           {"launches", cost.launches},
                           {"ms", cost.ms()},
                           {"floor_ms", cost.floor_ms()},
                           {"lost_ms", cost.lost_ms()},
                           {"gflops", cost.gflops()},
                           {"gbps", cost.gbps()}});
  }
}

void print_peaks(const Profile& profile, Format format) {
  const double gflops = profile.peak_flops_per_second / 1e9;
  const double gbps = profile.peak_bytes_per_second / 1e9;
  if (format == Format::kJson) return print_event("peak", {{"gflops", gflops}, {"gbps", gbps}});
  fmt::print("Floors follow from the measured peaks: {:.1f} GFLOP/s and {:.1f} GB/s\n", gflops,
             gbps);
}

void print_traffic(const Profile& profile, Format format) {
  if (format == Format::kJson) {
    return print_event("traffic", {{"submissions", profile.submissions},
                                   {"dispatches", profile.dispatches},
                                   {"barriers", profile.barriers},
                                   {"bytes_up", profile.bytes_up},
                                   {"bytes_down", profile.bytes_down}});
  }
  fmt::print("A step is {} dispatches and {} barriers in {}, and moves {} bytes up and {} down\n",
             profile.dispatches, profile.barriers, count_text(profile.submissions, "submission"),
             profile.bytes_up, profile.bytes_down);
}

}  // namespace

void print_profile(const Profile& profile, Format format) {
  if (format == Format::kJson) {
    print_events(summarize(profile));
  } else {
    print_tables(summarize(profile));
  }
  print_peaks(profile, format);
  if (profile.dispatches > 0) print_traffic(profile, format);
}

void print_kernels(const Profile& profile, Format format) {
  Table table({{"Kernel"},
               {"Layer"},
               {"Input"},
               {"Time", Table::kRight},
               {"GFLOP/s", Table::kRight},
               {"GB/s", Table::kRight},
               {"Of peak", Table::kRight}});
  for (const Profile::Launch& launch : profile.launches) {
    const double gflops = launch.flops / launch.seconds / 1e9;
    const double gbps = launch.bytes / launch.seconds / 1e9;
    const double share = launch.floor_seconds / launch.seconds;
    if (format == Format::kJson) {
      print_event("layer", {{"kernel", launch.kernel},
                            {"layer", launch.layer},
                            {"input", launch.shapes},
                            {"ms", launch.seconds * 1e3},
                            {"gflops", gflops},
                            {"gbps", gbps},
                            {"of_peak", share}});
    }
    table.add({launch.kernel, launch.layer, launch.shapes, duration_text(launch.seconds),
               fmt::format("{:.1f}", gflops), fmt::format("{:.1f}", gbps),
               fmt::format("{:.0f}%", 100 * share)});
  }
  if (format == Format::kText) fmt::print("{}", table.text());
  print_peaks(profile, format);
}

}  // namespace hone::cli
