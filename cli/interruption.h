#pragma once

#include <array>
#include <csignal>

#include "hone/hone.hpp"

namespace hone::cli {

// While it lives, SIGINT and SIGTERM cancel the session, and do not end the process. The same
// signal a second time does. One at a time.
class Interruption {
 public:
  explicit Interruption(Session& session);
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

  // If a signal has come, ends the process by it, so that the shell knows.
  static void end_if_signalled();

 private:
  std::array<struct sigaction, 2> before_ = {};
};

}  // namespace hone::cli
