// hone.h: options, opening a model, and the devices that it can be opened on.
#include <array>
#include <utility>

#include "formats/caffe2_reader.h"
#include "formats/onnx_reader.h"
#include "runtime/c_api/session_handle.h"
#include "runtime/c_api/session_options.h"
#include "runtime/cpu/cpu_backend.h"
#include "runtime/reference/reference_backend.h"

namespace hone::core {
namespace {

// In the order of its enum in hone.h.
constexpr std::array kBackends = {HONE_BACKEND_CPU, HONE_BACKEND_REFERENCE};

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
  if (backend == HONE_BACKEND_REFERENCE) return 1;
  return asked > 0 ? asked : describe_cpu().performance_cores;
}

hone_session* open(Model model, const hone_options* given,
                   std::vector<std::filesystem::path> sources) {
  const hone_options options = complete(given);
  const hone_backend kind = look_up(kBackends, options.backend, "hone_backend");
  const int32_t threads = threads_for(kind, options.threads);
  auto backend = kind == HONE_BACKEND_CPU ? make_cpu_backend(threads) : make_reference_backend();
  return new hone_session{.session = Session(std::move(model), session_options(options),
                                             std::move(backend), std::move(sources)),
                          .threads = threads};
}

hone_device describe_device(hone_backend backend) {
  const CpuDescription cpu = describe_cpu();
  const std::string_view features =
      backend == HONE_BACKEND_CPU ? cpu.instruction_set : describe_reference_backend();
  hone_device device = {.backend = backend, .threads = threads_for(backend, 0)};
  cpu.name.copy(device.name, sizeof(device.name) - 1);
  features.copy(device.features, sizeof(device.features) - 1);
  return device;
}

}  // namespace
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
  return core::guarded([&] { *core::not_null(count, "count") = core::kBackends.size(); });
}

hone_status hone_get_device(size_t index, hone_device* device) {
  return core::guarded([&] {
    core::fill(device, "device",
               core::describe_device(core::element(core::kBackends, index, "device")));
  });
}
