#include "peak_memory.h"

#include <sys/resource.h>

double peak_memory_mib() {
#ifdef __APPLE__
  constexpr double kUnitsPerMib = 1024 * 1024;
#else
  constexpr double kUnitsPerMib = 1024;
#endif
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / kUnitsPerMib;
}
