// hone.h: options, opening a model, and the devices that it can be opened on.
#include <array>
#include <utility>

#include "formats/caffe2_reader.h"
#include "formats/onnx_reader.h"
#include "runtime/c_api/session_handle.h"
#include "runtime/c_api/session_options.h"
#include "runtime/cpu/cpu_backend.h"
#include "runtime/reference/reference_backend.h"
#include "runtime/vulkan/vulkan_backend.h"

namespace hone::core {
namespace {

// In the order of its enum in hone.h.
constexpr std::array kBackends = {HONE_BACKEND_CPU, HONE_BACKEND_REFERENCE, HONE_BACKEND_VULKAN};

constexpr int32_t kMostThreads = 256;

// The caller's, with the defaults for fields that its header did not have yet.
hone_options complete(const hone_options* given) {
  hone_options options = default_options();
  if (given != nullptr) std::memcpy(&options, given, shared_size(given, "options"));
  return options;
}

int32_t threads_for(hone_backend backend, int32_t asked) {
  if (asked < 0 || asked > kMostThreads) {
    fail(ErrorKind::kInvalidArgument, "the number of threads is ", asked,
         ", and has to be from 1 to ", kMostThreads, ", or 0 for hone's choice");
  }
  if (backend != HONE_BACKEND_CPU) return 1;
  return asked > 0 ? asked : describe_cpu().performance_cores;
}

hone_backend backend_in(const hone_options& options) {
  return look_up(kBackends, options.backend, "hone_backend");
}

hone_session* open(Model model, const hone_options* given,
                   std::vector<std::filesystem::path> sources) {
  const hone_options options = complete(given);
  return new hone_session{.session = Session(std::move(model), session_options(options),
                                             open_backend(given), std::move(sources)),
                          .threads = threads_for(backend_in(options), options.threads)};
}

hone_device describe_device(hone_backend backend, std::string_view name,
                            std::string_view features) {
  hone_device device = {.backend = backend, .threads = threads_for(backend, 0)};
  copy_text(name, device.name);
  copy_text(features, device.features);
  return device;
}

std::vector<hone_device> list_devices() {
  const CpuDescription cpu = describe_cpu();
  std::vector devices = {
      describe_device(HONE_BACKEND_CPU, cpu.name, cpu.instruction_set),
      describe_device(HONE_BACKEND_REFERENCE, cpu.name, describe_reference_backend())};
  for (const auto& [name, kind, limits] : describe_vulkan_devices()) {
    devices.push_back(describe_device(
        HONE_BACKEND_VULKAN, name,
        text(kind, ", ", limits.storage_buffers, " bindings of ", limits.binding_bytes >> 20,
             " MiB, ", limits.has_large_tiles ? 256 : 128, " threads a group",
             limits.has_unified_memory ? ", unified memory" : "")));
  }
  return devices;
}

}  // namespace

std::unique_ptr<Backend> open_backend(const hone_options* given) {
  const hone_options options = complete(given);
  const hone_backend kind = backend_in(options);
  if (kind == HONE_BACKEND_REFERENCE) return make_reference_backend();
  if (kind == HONE_BACKEND_CPU) return make_cpu_backend(threads_for(kind, options.threads));
  return make_vulkan_backend(
      {options.device, options.pipeline_cache != nullptr ? options.pipeline_cache : ""});
}

}  // namespace hone::core

namespace core = hone::core;

void hone_options_init(hone_options* options, size_t struct_size) {
  if (options == nullptr) return;
  hone_options defaults = core::default_options();
  defaults.struct_size = struct_size;
  std::memcpy(options, &defaults, std::min(struct_size, sizeof(defaults)));
}

hone_status hone_open(const char* path, const hone_options* options, hone_session** session) {
  return core::guarded([&] {
    *core::not_null(session, "session") = nullptr;
    const std::filesystem::path source = core::not_null(path, "path");
    *session = core::open(core::read_onnx(source), options, {source});
  });
}

hone_status hone_open_memory(const void* bytes, size_t size, const hone_options* options,
                             hone_session** session) {
  return core::guarded([&] {
    *core::not_null(session, "session") = nullptr;
    *session = core::open(core::parse_onnx(core::file_of(bytes, size, "bytes")), options, {});
  });
}

hone_status hone_open_caffe2(const char* predict_net, const char* init_net,
                             const hone_options* options, hone_session** session) {
  return core::guarded([&] {
    *core::not_null(session, "session") = nullptr;
    const std::filesystem::path predict = core::not_null(predict_net, "predict_net");
    const std::filesystem::path init = core::not_null(init_net, "init_net");
    *session = core::open(core::read_caffe2(predict, init), options, {predict, init});
  });
}

hone_status hone_open_caffe2_memory(const void* predict_net, size_t predict_size,
                                    const void* init_net, size_t init_size,
                                    const hone_options* options, hone_session** session) {
  return core::guarded([&] {
    *core::not_null(session, "session") = nullptr;
    const auto predict = core::file_of(predict_net, predict_size, "predict_net");
    const auto init = core::file_of(init_net, init_size, "init_net");
    *session = core::open(core::parse_caffe2(predict, init), options, {});
  });
}

void hone_close(hone_session* session) { delete session; }

hone_status hone_get_device_count(size_t* count) {
  return core::guarded([&] { *core::not_null(count, "count") = core::list_devices().size(); });
}

hone_status hone_get_device(size_t index, hone_device* device) {
  return core::guarded([&] {
    const std::vector<hone_device> devices = core::list_devices();
    core::fill(device, "device", core::element(devices, index, "device"));
  });
}
