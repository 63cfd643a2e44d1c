#include "cli/output/progress_bar.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <string>

#include "cli/output/text.h"

namespace hone::cli {
namespace {

constexpr int kBarWidth = 20;
constexpr double kRedrawSeconds = 0.1;
constexpr const char* kEraseLine = "\r\x1b[K";

size_t terminal_columns() {
  winsize size = {};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressBar::ProgressBar(int64_t steps_done, int64_t last_step)
    : steps_done_(steps_done), last_step_(last_step), on_terminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressBar::show(int64_t step, double loss) {
  if (!on_terminal_ || (drawn_ && since_drawn_.seconds() < kRedrawSeconds)) return;
  const double step_seconds = since_start_.seconds() / static_cast<double>(step - steps_done_);
  const std::string filled(kBarWidth * step / last_step_, '#');
  const std::string line =
      fmt::format("[{:.<{}}] {}/{}  loss {:.4f}  {} a step  {} left", filled, kBarWidth, step,
                  last_step_, loss, duration_text(step_seconds),
                  duration_text(step_seconds * static_cast<double>(last_step_ - step)));
  // A line that wraps can't be erased.
  fmt::print(stderr, "{}{}", kEraseLine, line.substr(0, terminal_columns() - 1));
  drawn_ = true;
  since_drawn_ = {};
}

void ProgressBar::clear() {
  if (drawn_) std::fputs(kEraseLine, stderr);
  drawn_ = false;
}

}  // namespace hone::cli
