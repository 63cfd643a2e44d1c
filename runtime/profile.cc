#include "runtime/profile.h"

#include <algorithm>

namespace hone::core {
namespace {

double median(std::vector<double>& values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

// "[8, 3, 224, 224] [32, 3, 3, 3] -> [8, 32, 112, 112]", with "..." for operands beyond the second.
std::string describe_shapes(const CompiledLaunch& launch) {
  const auto join = [](const std::vector<Shape>& shapes, size_t most) {
    std::string joined;
    for (size_t i = 0; i < std::min(shapes.size(), most); ++i) {
      joined += (i > 0 ? " " : "") + to_string(shapes[i]);
    }
    return shapes.size() > most ? joined + " ..." : joined;
  };
  if (launch.output_shapes.empty()) return "";
  return join(launch.input_shapes, 2) + " -> " + join(launch.output_shapes, 1);
}

}  // namespace

Profile profile_program(Program& program, Arena& arena, std::span<const ArrayView> inputs, int runs,
                        Peak peak) {
  std::vector<std::vector<double>> seconds = program.time_calls(arena, inputs, runs);
  const Itinerary& itinerary = program.itinerary();
  Profile profile = {.peak = peak, .traffic = program.traffic()};
  for (size_t i = 0; i < itinerary.step.size(); ++i) {
    const CompiledLaunch& launch = itinerary.launches[itinerary.step[i].launch];
    profile.launches.push_back({
        .kernel = launch.kernel.name,
        .origin = launch.origin.str(),
        .shapes = describe_shapes(launch),
        .seconds = median(seconds[i]),
        .flops = launch.kernel.flops,
        .bytes = launch.bytes,
        .floor_seconds = std::max(launch.kernel.flops / peak.flops_per_second,
                                  launch.bytes / peak.bytes_per_second),
    });
  }
  return profile;
}

}  // namespace hone::core
