// Times each launch of a step, and sets it against what the device could do at best.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/program.h"

namespace hone::core {

struct Profile {
  struct Launch {
    std::string kernel;
    std::string origin;
    std::string shapes;
    double seconds;  // the median over the runs
    double flops;
    double bytes;
    double floor_seconds;  // the least that the peaks allow
  };

  std::vector<Launch> launches;  // as they run, so one that is repeated is listed again
  Peak peak;
  Traffic traffic;
};

// `arena` and `inputs` are as for Program::start. The state ends as it was.
Profile profile_program(Program& program, Arena& arena, std::span<const ArrayView> inputs, int runs,
                        Peak peak);

}  // namespace hone::core
