// hone.h: checkpoints, snapshots and export.
#include "runtime/c_api/session_handle.h"

namespace core = hone::core;

struct hone_buffer {
  std::vector<std::byte> bytes;
};

struct hone_snapshot : core::Snapshot {};

namespace {

auto reader_of(const char* path) {
  return [path] { return core::read_checkpoint(core::not_null(path, "path")); };
}

auto reader_of(const void* bytes, size_t size) {
  return [bytes, size] { return core::parse_checkpoint(core::file_of(bytes, size, "bytes")); };
}

// Reports once the session is free again, so that the function may use it.
hone_status carry_over(hone_session* session, const auto& read, hone_report_function report,
                       void* context) {
  std::optional<std::map<std::string, bool>> outcomes;
  const hone_status status = core::with_session(
      session, [&](core::Session& opened) { outcomes = opened.load_by_name(read); });
  if (outcomes && report != nullptr) {
    for (const auto& [name, carried] : *outcomes) report(context, name.c_str(), carried);
  }
  return status;
}

}  // namespace

hone_status hone_save_checkpoint(hone_session* session, const char* path) {
  return core::with_session(session, [&](core::Session& opened) {
    opened.save_checkpoint(core::not_null(path, "path"));
  });
}

hone_status hone_load_checkpoint(hone_session* session, const char* path) {
  return core::with_session(
      session, [&](core::Session& opened) { opened.load_checkpoint(reader_of(path)); });
}

hone_status hone_buffer_view(const hone_buffer* buffer, const void** bytes, size_t* size) {
  return core::guarded([&] {
    *core::not_null(bytes, "bytes") = core::not_null(buffer, "buffer")->bytes.data();
    *core::not_null(size, "size") = buffer->bytes.size();
  });
}

void hone_buffer_destroy(hone_buffer* buffer) { delete buffer; }

hone_status hone_save_checkpoint_memory(hone_session* session, hone_buffer** buffer) {
  return core::with_session(session, [&](core::Session& opened) {
    *core::not_null(buffer, "buffer") = nullptr;
    *buffer = new hone_buffer{opened.checkpoint_bytes()};
  });
}

hone_status hone_load_checkpoint_memory(hone_session* session, const void* bytes, size_t size) {
  return core::with_session(
      session, [&](core::Session& opened) { opened.load_checkpoint(reader_of(bytes, size)); });
}

hone_status hone_load_by_name(hone_session* session, const char* path, hone_report_function report,
                              void* context) {
  return carry_over(session, reader_of(path), report, context);
}

hone_status hone_load_by_name_memory(hone_session* session, const void* bytes, size_t size,
                                     hone_report_function report, void* context) {
  return carry_over(session, reader_of(bytes, size), report, context);
}

hone_status hone_snapshot_create(hone_session* session, hone_snapshot** snapshot) {
  return core::with_session(session, [&](core::Session& opened) {
    *core::not_null(snapshot, "snapshot") = nullptr;
    *snapshot = new hone_snapshot{opened.take_snapshot()};
  });
}

void hone_snapshot_destroy(hone_snapshot* snapshot) { delete snapshot; }

hone_status hone_roll_back(hone_session* session, const hone_snapshot* snapshot) {
  return core::with_session(session, [&](core::Session& opened) {
    opened.roll_back(*core::not_null(snapshot, "snapshot"));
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
