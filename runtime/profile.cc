#include "runtime/profile.h"

#include <algorithm>
#include <chrono>

#include "kernels/float_mode.h"

namespace hone::core {
namespace {

using Clock = std::chrono::steady_clock;

// Puts memory back as it was when this was made.
class Rollback {
 public:
  explicit Rollback(std::vector<std::span<float>> parts) : parts_(std::move(parts)) {
    int64_t floats = 0;
    for (const std::span<float> part : parts_) floats += std::ssize(part);
    saved_ = Buffer(floats);
    float* next = saved_.data();
    for (const std::span<float> part : parts_) next = std::copy(part.begin(), part.end(), next);
  }
  Rollback(const Rollback&) = delete;
  Rollback& operator=(const Rollback&) = delete;
  ~Rollback() {
    const float* next = saved_.data();
    for (const std::span<float> part : parts_) {
      std::copy_n(next, part.size(), part.begin());
      next += part.size();
    }
  }

 private:
  std::vector<std::span<float>> parts_;
  Buffer saved_;
};

// By call, the seconds of each run.
std::vector<std::vector<double>> time_calls(Program& program, float* arena,
                                            std::span<const ArrayView> inputs, int runs) {
  const std::vector<Itinerary::Call>& calls = program.itinerary().step;
  std::vector<std::vector<double>> seconds(calls.size(), std::vector<double>(runs));
  program.start(arena, inputs);
  const Rollback rollback(program.changed_memory());
  const kernels::FlushDenormals flush_denormals;
  program.run();  // untimed, as it may be the first to touch the arena

  for (int run = 0; run < runs; ++run) {
    program.start(arena, inputs);
    Clock::time_point begin = Clock::now();
    for (size_t i = 0; i < calls.size(); ++i) {
      program.call(calls[i]);
      const Clock::time_point end = Clock::now();
      seconds[i][run] = std::chrono::duration<double>(end - begin).count();
      begin = end;
    }
  }
  return seconds;
}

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

Profile profile_program(Program& program, float* arena, std::span<const ArrayView> inputs, int runs,
                        Peak peak) {
  std::vector<std::vector<double>> seconds = time_calls(program, arena, inputs, runs);
  const Itinerary& itinerary = program.itinerary();
  Profile profile = {.peak = peak};
  for (size_t i = 0; i < itinerary.step.size(); ++i) {
    const CompiledLaunch& launch = itinerary.launches[itinerary.step[i].launch];
    profile.launches.push_back({
        .kernel = launch.kernel.name,
        .origin = launch.origin,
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
