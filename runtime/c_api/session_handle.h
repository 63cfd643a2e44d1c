// What a hone_session points to, and the way in for the functions that take one.
#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "runtime/c_api/boundary.h"
#include "runtime/device_lost.h"
#include "runtime/session/session.h"

namespace hone::core {

// A caller's tensors as the session takes them. Filled again for each call, in the same memory.
class TensorList {
 public:
  enum class Data { kNeeded, kIgnored };

  // Fails on a type, shape, pointer or size that is wrong in itself. `name` is the argument's.
  Arrays view(const hone_tensor* tensors, size_t count, std::string_view name,
              Data data = Data::kNeeded);

 private:
  std::vector<ArrayView> views_;
};

}  // namespace hone::core

struct hone_session {
  hone::core::Session session;
  int32_t threads;
  hone::core::TensorList inputs = {};
  hone::core::TensorList labels = {};
  hone::core::TensorList warm_inputs = {};  // of an inference that runs beside a step
};

namespace hone::core {

// The one that the options name. Null options are the defaults.
std::unique_ptr<Backend> open_backend(const hone_options* given);

// Moves the session to the CPU, and fails with the step that it has gone back to.
[[noreturn]] void fall_back_to_cpu(hone_session& handle, const DeviceLost& loss);

// For whoever holds the state. On a device that can be lost, no step runs without that. Even a call
// that only reads can be the one to find the device gone.
template <typename Action>
void surviving_device_loss(const hone_session& handle, const Action& action) {
  try {
    action();
  } catch (const DeviceLost& error) {
    fall_back_to_cpu(const_cast<hone_session&>(handle), error);
  }
}

template <typename Action>
hone_status with_session(const hone_session* handle, const Action& action) noexcept {
  return guarded([&] {
    const std::lock_guard state(not_null(handle, "session")->session.turns().state);
    surviving_device_loss(*handle, [&] { action(handle->session); });
  });
}

template <typename Action>
hone_status with_session(hone_session* handle, const Action& action) noexcept {
  return guarded([&] {
    Turns& turns = not_null(handle, "session")->session.turns();
    const std::lock_guard worker(turns.worker);
    const std::lock_guard state(turns.state);
    surviving_device_loss(*handle, [&] { action(handle->session); });
  });
}

}  // namespace hone::core
