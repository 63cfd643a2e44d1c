#include "kernels/tiled/machine.h"

#include <cpuinfo.h>

#include <algorithm>
#include <span>
#include <thread>

namespace hone::kernels {
namespace {

// cpuinfo lists the clusters from the fastest to the slowest. The last is the efficiency cores if
// its kind differs from the first's.
int count_performance_cores() {
  const std::span cores(cpuinfo_get_cores(), cpuinfo_get_cores_count());
  const auto fast = std::count_if(cores.begin(), cores.end(), [&](const cpuinfo_core& core) {
    return core.uarch != cores.back().uarch;
  });
  return static_cast<int>(fast > 0 ? fast : std::ssize(cores));
}

void read_cache(const cpuinfo_cache* cache, const cpuinfo_core& core, int64_t& floats) {
  if (cache == nullptr || cache->size == 0) return;
  const int64_t cores = std::max<int64_t>(cache->processor_count / core.processor_count, 1);
  floats = cache->size / int64_t{sizeof(float)} / cores;
}

}  // namespace

Machine probe_machine() {
  Machine machine = {.name = "unknown processor",
                     .threads = std::max(static_cast<int>(std::thread::hardware_concurrency()), 1)};
  if (!cpuinfo_initialize()) return machine;
  const cpuinfo_processor& fastest = *cpuinfo_get_processor(0);
  if (fastest.package->name[0] != '\0') machine.name = fastest.package->name;
  machine.threads = std::min(machine.threads, count_performance_cores());
  read_cache(fastest.cache.l1d, *fastest.core, machine.l1_floats);
  read_cache(fastest.cache.l2, *fastest.core, machine.l2_floats);
  return machine;
}

}  // namespace hone::kernels
