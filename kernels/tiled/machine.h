// What the kernels' cost models know of the processor.
#pragma once

#include <cstdint>
#include <string>

namespace hone::kernels {

struct Machine {
  std::string name;
  int threads = 1;
  // One core's share of each cache. These defaults are small for a phone.
  int64_t l1_floats = 8 << 10;
  int64_t l2_floats = 64 << 10;
};

// With one thread for each performance core that the process may use.
Machine probe_machine();

}  // namespace hone::kernels
