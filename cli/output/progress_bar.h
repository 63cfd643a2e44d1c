#pragma once

#include <cstdint>

#include "cli/stopwatch.h"

namespace hone::cli {

// One line on standard error that follows training, drawn only where that is a terminal.
class ProgressBar {
 public:
  // Training goes on from `steps_done` to `last_step`.
  ProgressBar(int64_t steps_done, int64_t last_step);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  // Redraws a few times a second at most.
  void show(int64_t step, double loss);
  // Makes way for other output, until the next show().
  void clear();

 private:
  int64_t steps_done_;
  int64_t last_step_;
  bool on_terminal_;
  bool drawn_ = false;
  Stopwatch since_start_;
  Stopwatch since_drawn_;
};

}  // namespace hone::cli
