// hone.h: changing, saving and releasing what a session holds.
#include <array>

#include "runtime/c_api/session_handle.h"

namespace core = hone::core;

hone_status hone_set_learning_rate(hone_session* session, float learning_rate) {
  return core::with_session(
      session, [&](core::Session& opened) { opened.set_learning_rate(learning_rate); });
}

hone_status hone_get_learning_rate(const hone_session* session, float* learning_rate) {
  return core::with_session(session, [&](const core::Session& opened) {
    *core::not_null(learning_rate, "learning_rate") = opened.learning_rate();
  });
}

hone_status hone_get_step_count(const hone_session* session, int64_t* steps) {
  return core::with_session(session, [&](const core::Session& opened) {
    *core::not_null(steps, "steps") = opened.step_count();
  });
}

hone_status hone_reinitialize(hone_session* session, hone_initializer initializer, const char* glob,
                              uint64_t seed) {
  constexpr std::array kInitializers = {core::Initializer::kXavier, core::Initializer::kKaiming};
  return core::with_session(session, [&](core::Session& opened) {
    opened.reinitialize(core::look_up(kInitializers, initializer, "hone_initializer"),
                        glob != nullptr ? glob : "*", seed);
  });
}

hone_status hone_save_checkpoint(hone_session* session, const char* path) {
  return core::with_session(session, [&](core::Session& opened) {
    opened.save_checkpoint(core::not_null(path, "path"));
  });
}

hone_status hone_load_checkpoint(hone_session* session, const char* path) {
  return core::with_session(session, [&](core::Session& opened) {
    opened.load_checkpoint(core::not_null(path, "path"));
  });
}

hone_status hone_export(hone_session* session, const char* path, uint32_t flags) {
  return core::with_session(session, [&](core::Session& opened) {
    if ((flags & ~uint32_t{HONE_EXPORT_KEEP_BATCH_NORM}) != 0) {
      core::fail(core::ErrorKind::kInvalidArgument, flags, " holds an unknown hone_export_flag");
    }
    opened.export_onnx(core::not_null(path, "path"), flags != 0 ? core::ExportedBatchNorm::kKept
                                                                : core::ExportedBatchNorm::kFolded);
  });
}

hone_status hone_release_memory(hone_session* session) {
  return core::with_session(session, [](core::Session& opened) { opened.release_memory(); });
}
