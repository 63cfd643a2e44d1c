#include "cli/interruption.h"

#include <atomic>
#include <cstdio>

namespace hone::cli {
namespace {

constexpr std::array kStopSignals = {SIGINT, SIGTERM};

// A handler can reach nothing else.
// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables)
std::atomic<hone_session*> interruptible = nullptr;
std::atomic<int> received_signal = 0;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

void cancel_on(int signal) {
  received_signal = signal;
  hone_set_cancelled(interruptible, true);
}

}  // namespace

Interruption::Interruption(Session& session) {
  interruptible = session.handle();
  struct sigaction action = {};
  action.sa_handler = cancel_on;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (size_t i = 0; i < kStopSignals.size(); ++i) {
    sigaction(kStopSignals[i], nullptr, &before_[i]);
    if (before_[i].sa_handler != SIG_IGN) sigaction(kStopSignals[i], &action, nullptr);
  }
}

Interruption::~Interruption() {
  for (size_t i = 0; i < kStopSignals.size(); ++i) sigaction(kStopSignals[i], &before_[i], nullptr);
}

void Interruption::end_if_signalled() {
  if (received_signal == 0) return;
  std::fflush(stdout);
  std::raise(received_signal);
}

}  // namespace hone::cli
