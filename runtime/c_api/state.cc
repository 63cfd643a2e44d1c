// hone.h: reading, changing and releasing what a session holds.
#include "runtime/c_api/session_handle.h"

namespace core = hone::core;

namespace {

core::ValueFilter filter_of(const char* glob, uint32_t kinds) {
  if (kinds > HONE_VALUES_ALL) {
    core::fail(core::ErrorKind::kInvalidArgument, kinds, " holds an unknown hone_value_kind");
  }
  return {.glob = core::glob_of(glob),
          .trained = (kinds & HONE_VALUES_TRAINED) != 0,
          .frozen = (kinds & HONE_VALUES_FROZEN) != 0,
          .statistics = (kinds & HONE_VALUES_STATISTICS) != 0};
}

std::span<float> room_at(float* values, size_t count) {
  return {count > 0 ? core::not_null(values, "values") : values, count};
}

}  // namespace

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
    *core::not_null(steps, "steps") = opened.progress().steps;
  });
}

hone_status hone_get_progress(const hone_session* session, hone_progress* progress) {
  return core::with_session(session, [&](const core::Session& opened) {
    core::fill(progress, "progress",
               {.updates = opened.progress().updates,
                .pending_steps = opened.progress().pending_steps,
                .scheduled_rate = opened.scheduled_rate()});
  });
}

hone_status hone_count_values(const hone_session* session, const char* glob, uint32_t kinds,
                              size_t* count) {
  return core::with_session(session, [&](const core::Session& opened) {
    *core::not_null(count, "count") = opened.count_values(filter_of(glob, kinds));
  });
}

hone_status hone_get_values(const hone_session* session, const char* glob, uint32_t kinds,
                            float* values, size_t count) {
  return core::with_session(session, [&](const core::Session& opened) {
    opened.get_values(filter_of(glob, kinds), room_at(values, count));
  });
}

hone_status hone_set_values(hone_session* session, const char* glob, uint32_t kinds,
                            const float* values, size_t count) {
  return core::with_session(session, [&](core::Session& opened) {
    opened.set_values(filter_of(glob, kinds), core::list_of(values, count, "values"));
  });
}

hone_status hone_get_gradients(const hone_session* session, const char* glob, float* values,
                               size_t count) {
  return core::with_session(session, [&](const core::Session& opened) {
    opened.get_gradients(core::glob_of(glob), room_at(values, count));
  });
}

hone_status hone_set_note(hone_session* session, const char* key, const char* note) {
  return core::with_session(session, [&](core::Session& opened) {
    opened.set_note(core::not_null(key, "key"), core::not_null(note, "note"));
  });
}

hone_status hone_get_note(const hone_session* session, const char* key, const char** note) {
  return core::with_session(session, [&](const core::Session& opened) {
    const auto& notes = opened.progress().notes;
    const auto found = notes.find(core::not_null(key, "key"));
    *core::not_null(note, "note") = found == notes.end() ? nullptr : found->second.c_str();
  });
}

hone_status hone_release_memory(hone_session* session) {
  return core::with_session(session, [](core::Session& opened) { opened.release_memory(); });
}
