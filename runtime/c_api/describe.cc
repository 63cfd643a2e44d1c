// hone.h: what a model is, and what a step with it needs and costs.
#include "runtime/c_api/session_handle.h"
#include "runtime/layer_benchmarks.h"

namespace hone::core {
namespace {

constexpr auto kShapesOnly = TensorList::Data::kIgnored;
constexpr uint32_t kMostRuns = 100'000;

hone_port describe_port(const Port& port) {
  const hone_port described = {
      .name = port.name.c_str(), .type = static_cast<hone_type>(port.type), .rank = HONE_UNKNOWN};
  if (!port.dimensions) return described;
  static_assert(kFreeExtent == HONE_UNKNOWN);
  Shape shape;
  for (const Dimension& dimension : *port.dimensions) shape.push_back(dimension.extent);
  return with_shape(described, shape);
}

void check_runs(uint32_t runs) {
  if (runs < 1 || runs > kMostRuns) {
    fail(ErrorKind::kInvalidArgument, "`runs` is ", runs, ", and has to be from 1 to ", kMostRuns);
  }
}

}  // namespace
}  // namespace hone::core

namespace core = hone::core;

struct hone_profile : core::Profile {};

hone_status hone_get_model_info(const hone_session* session, hone_model_info* info) {
  return core::with_session(session, [&](const core::Session& opened) {
    core::fill(info, "info",
               {.input_count = opened.model().inputs.size(),
                .output_count = opened.model().outputs.size(),
                .parameter_count = opened.parameters().size(),
                .blocker_count = opened.blockers().size(),
                .threads = session->threads,
                .looks_folded = opened.looks_folded()});
  });
}

hone_status hone_get_input(const hone_session* session, size_t index, hone_port* input) {
  return core::with_session(session, [&](const core::Session& opened) {
    const core::Port& port = core::element(opened.model().inputs, index, "input");
    core::fill(input, "input", core::describe_port(port));
  });
}

hone_status hone_get_output(const hone_session* session, size_t index, hone_port* output) {
  return core::with_session(session, [&](const core::Session& opened) {
    const core::Port& port = core::element(opened.model().outputs, index, "output");
    core::fill(output, "output", core::describe_port(port));
  });
}

hone_status hone_get_parameter(const hone_session* session, size_t index,
                               hone_parameter* parameter) {
  return core::with_session(session, [&](const core::Session& opened) {
    const core::Parameter& found = core::element(opened.parameters(), index, "parameter");
    const hone_parameter described = {
        .name = found.name.c_str(), .reason = found.reason.c_str(), .trains = found.trains()};
    core::fill(parameter, "parameter", core::with_shape(described, found.shape));
  });
}

hone_status hone_get_blocker(const hone_session* session, size_t index, const char** blocker) {
  return core::with_session(session, [&](const core::Session& opened) {
    const std::string& found = core::element(opened.blockers(), index, "blocker");
    *core::not_null(blocker, "blocker") = found.c_str();
  });
}

hone_status hone_get_label_info(hone_session* session, const hone_tensor* inputs,
                                size_t input_count, const char* output, hone_label_info* info) {
  return core::with_session(session, [&](core::Session& opened) {
    const core::Labels labels = opened.expected_labels(
        session->inputs.view(inputs, input_count, "inputs", core::kShapesOnly),
        output != nullptr ? output : "");
    const hone_label_info described = {.classes = labels.classes,
                                       .ignores_label = labels.ignored.has_value(),
                                       .ignored_label = labels.ignored.value_or(0)};
    core::fill(info, "info", core::with_shape(described, labels.shape));
  });
}

hone_status hone_estimate_memory(hone_session* session, const hone_tensor* inputs,
                                 size_t input_count, const hone_tensor* labels, size_t label_count,
                                 hone_memory* memory) {
  return core::with_session(session, [&](core::Session& opened) {
    const auto [parameters, optimizer, activations] = opened.estimate_memory(
        session->inputs.view(inputs, input_count, "inputs", core::kShapesOnly),
        session->labels.view(labels, label_count, "labels", core::kShapesOnly));
    core::fill(memory, "memory",
               {.total = parameters + optimizer + activations,
                .parameters = parameters,
                .optimizer = optimizer,
                .activations = activations});
  });
}

hone_status hone_profile_create(hone_session* session, const hone_tensor* inputs,
                                size_t input_count, const hone_tensor* labels, size_t label_count,
                                uint32_t runs, hone_profile** profile) {
  return core::with_session(session, [&](core::Session& opened) {
    *core::not_null(profile, "profile") = nullptr;
    core::check_runs(runs);
    *profile = new hone_profile{opened.profile(session->inputs.view(inputs, input_count, "inputs"),
                                               session->labels.view(labels, label_count, "labels"),
                                               static_cast<int>(runs))};
  });
}

hone_status hone_profile_kernels(const hone_options* options, const char* only, uint32_t runs,
                                 hone_profile** profile) {
  return core::guarded([&] {
    *core::not_null(profile, "profile") = nullptr;
    core::check_runs(runs);
    *profile = new hone_profile{core::profile_layers(
        *core::open_backend(options), only != nullptr ? only : "", static_cast<int>(runs))};
  });
}

void hone_profile_destroy(hone_profile* profile) { delete profile; }

hone_status hone_profile_get_info(const hone_profile* profile, hone_profile_info* info) {
  return core::guarded([&] {
    core::fill(info, "info",
               {.launch_count = core::not_null(profile, "profile")->launches.size(),
                .peak_flops_per_second = profile->peak.flops_per_second,
                .peak_bytes_per_second = profile->peak.bytes_per_second,
                .submissions = profile->traffic.submissions,
                .dispatches = profile->traffic.dispatches,
                .barriers = profile->traffic.barriers,
                .bytes_up = profile->traffic.bytes_up,
                .bytes_down = profile->traffic.bytes_down});
  });
}

hone_status hone_profile_get_launch(const hone_profile* profile, size_t index,
                                    hone_launch* launch) {
  return core::guarded([&] {
    const auto& found =
        core::element(core::not_null(profile, "profile")->launches, index, "launch");
    core::fill(launch, "launch",
               {.kernel = found.kernel.c_str(),
                .layer = found.origin.c_str(),
                .shapes = found.shapes.c_str(),
                .seconds = found.seconds,
                .flops = found.flops,
                .bytes = found.bytes,
                .floor_seconds = found.floor_seconds});
  });
}

hone_status hone_verify(hone_session* session, const hone_tensor* inputs, size_t input_count,
                        const hone_tensor* labels, size_t label_count,
                        hone_verification* verification) {
  return core::with_session(session, [&](core::Session& opened) {
    const core::Verification found =
        opened.verify(session->inputs.view(inputs, input_count, "inputs"),
                      session->labels.view(labels, label_count, "labels"));
    hone_verification result = {
        .agrees = found.agrees, .compared = found.nodes, .error = found.error};
    core::copy_text(found.layer, result.layer);
    core::copy_text(found.primitive, result.primitive);
    core::fill(verification, "verification", result);
  });
}
