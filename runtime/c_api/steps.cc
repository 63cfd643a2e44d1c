// hone.h: training, evaluation and inference.
#include "runtime/c_api/session_handle.h"

namespace core = hone::core;

struct hone_outputs {
  struct Storage {
    std::string name;
    std::vector<std::byte> bytes;
  };

  // Copies a session's results, and gives them the types that the model declares.
  void assign(const core::PortArrays& given) {
    const auto [results, ports] = given;
    tensors.clear();
    tensors.reserve(results.size());
    storage.resize(results.size());
    for (size_t i = 0; i < results.size(); ++i) {
      const std::span<const float> floats = {
          reinterpret_cast<const float*>(results[i].bytes.data()),
          results[i].bytes.size() / sizeof(float)};
      auto& [name, bytes] = storage[i];
      name = ports[i].name;
      bytes.resize(floats.size() * size_of(ports[i].type));
      encode_floats(floats, ports[i].type, bytes.data());
      const hone_tensor tensor = {.name = name.c_str(),
                                  .type = static_cast<hone_type>(ports[i].type),
                                  .data = bytes.data(),
                                  .byte_size = bytes.size()};
      tensors.push_back(core::with_shape(tensor, results[i].shape));
    }
  }

  std::vector<Storage> storage;
  std::vector<hone_tensor> tensors;
};

namespace {

hone_status compute_into(hone_outputs* outputs, core::Mode mode, hone_session* session,
                         const hone_tensor* inputs, size_t input_count) {
  return core::with_session(session, [&](core::Session& opened) {
    core::not_null(outputs, "outputs")
        ->assign(opened.compute(mode, session->inputs.view(inputs, input_count, "inputs")));
  });
}

}  // namespace

hone_status hone_train_step(hone_session* session, const hone_tensor* inputs, size_t input_count,
                            const hone_tensor* labels, size_t label_count, float* loss) {
  return core::with_session(session, [&](core::Session& opened) {
    const float result =
        opened.train_step(core::Mode::kTrain, session->inputs.view(inputs, input_count, "inputs"),
                          session->labels.view(labels, label_count, "labels"));
    if (loss != nullptr) *loss = result;
  });
}

hone_status hone_evaluate(hone_session* session, const hone_tensor* inputs, size_t input_count,
                          const hone_tensor* labels, size_t label_count, hone_metrics* metrics) {
  return core::with_session(session, [&](core::Session& opened) {
    const auto [loss, accuracy, count] =
        opened.evaluate(session->inputs.view(inputs, input_count, "inputs"),
                        session->labels.view(labels, label_count, "labels"));
    core::fill(metrics, "metrics", {.loss = loss, .accuracy = accuracy, .count = count});
  });
}

hone_status hone_infer(hone_session* session, const hone_tensor* inputs, size_t input_count,
                       hone_outputs* outputs) {
  bool is_cold = false;
  const hone_status status = core::guarded([&] {
    core::Session& opened = core::not_null(session, "session")->session;
    core::not_null(outputs, "outputs");
    const std::lock_guard state(opened.turns().state);
    core::surviving_device_loss(*session, [&] {
      const auto results =
          opened.infer_if_warm(session->warm_inputs.view(inputs, input_count, "inputs"));
      if (results) outputs->assign(*results);
      is_cold = !results;
    });
  });
  return is_cold ? compute_into(outputs, core::Mode::kInfer, session, inputs, input_count) : status;
}

hone_status hone_forward(hone_session* session, const hone_tensor* inputs, size_t input_count,
                         hone_outputs* outputs) {
  return compute_into(outputs, core::Mode::kForward, session, inputs, input_count);
}

hone_status hone_backward(hone_session* session, const hone_tensor* inputs, size_t input_count,
                          const hone_tensor* gradients, size_t gradient_count) {
  return core::with_session(session, [&](core::Session& opened) {
    opened.train_step(core::Mode::kBackward, session->inputs.view(inputs, input_count, "inputs"),
                      session->labels.view(gradients, gradient_count, "gradients"));
  });
}

hone_status hone_extract_features(hone_session* session, const hone_tensor* inputs,
                                  size_t input_count, hone_outputs* features) {
  return compute_into(features, core::Mode::kFeatures, session, inputs, input_count);
}

hone_status hone_set_cancelled(hone_session* session, bool cancelled) {
  return core::guarded(
      [&] { core::not_null(session, "session")->session.turns().is_cancelled = cancelled; });
}

hone_status hone_outputs_create(hone_outputs** outputs) {
  return core::guarded([&] {
    *core::not_null(outputs, "outputs") = nullptr;
    *outputs = new hone_outputs;
  });
}

void hone_outputs_destroy(hone_outputs* outputs) { delete outputs; }

hone_status hone_outputs_view(const hone_outputs* outputs, const hone_tensor** tensors,
                              size_t* count) {
  return core::guarded([&] {
    *core::not_null(tensors, "tensors") = core::not_null(outputs, "outputs")->tensors.data();
    *core::not_null(count, "count") = outputs->tensors.size();
  });
}
