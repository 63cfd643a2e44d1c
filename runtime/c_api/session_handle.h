// What a hone_session points to, and the way in for the functions that take one.
#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "runtime/c_api/boundary.h"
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

template <typename Action>
hone_status with_session(const hone_session* handle, const Action& action) noexcept {
  return guarded([&] {
    const std::lock_guard state(not_null(handle, "session")->session.turns().state);
    action(handle->session);
  });
}

template <typename Action>
hone_status with_session(hone_session* handle, const Action& action) noexcept {
  return guarded([&] {
    Turns& turns = not_null(handle, "session")->session.turns();
    const std::lock_guard worker(turns.worker);
    const std::lock_guard state(turns.state);
    action(handle->session);
  });
}

}  // namespace hone::core
