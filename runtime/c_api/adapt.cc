// hone.h: starting parameters afresh, and adapting the model.
#include <array>
#include <limits>

#include "runtime/c_api/session_handle.h"

namespace core = hone::core;

namespace {

core::Initializer initializer_of(const hone_initializer& initializer) {
  constexpr std::array kInitializers = {core::Initializer::kXavier, core::Initializer::kKaiming};
  return core::look_up(kInitializers, initializer, "hone_initializer");
}

core::Arrays view_batches(hone_session* session, const hone_tensor* inputs, size_t input_count,
                          size_t batch_count) {
  if (input_count > 0 && batch_count > std::numeric_limits<size_t>::max() / input_count) {
    core::fail(core::ErrorKind::kInvalidArgument, "no list holds ", batch_count, " batches");
  }
  return session->inputs.view(inputs, input_count * batch_count, "inputs");
}

}  // namespace

hone_status hone_reinitialize(hone_session* session, hone_initializer initializer, const char* glob,
                              uint64_t seed) {
  return core::with_session(session, [&](core::Session& opened) {
    opened.reinitialize(core::glob_of(glob), [&](const core::Parameter& parameter) {
      return core::initial_value(parameter, initializer_of(initializer), seed);
    });
  });
}

hone_status hone_reinitialize_with(hone_session* session, hone_fill_function fill, void* context,
                                   const char* glob, uint64_t seed) {
  const auto draw = [&](const core::Parameter& parameter) {
    const core::Shape& shape = parameter.shape;
    std::vector<float> values =
        core::initial_value(parameter, core::Initializer::kXavier, seed).to_floats();
    if (!core::not_null(fill, "fill")(context, parameter.name.c_str(), shape.data(),
                                      static_cast<uint32_t>(shape.size()), values.data(),
                                      values.size())) {
      core::fail(core::ErrorKind::kCancelled, "the function gave up on \"", parameter.name, '"');
    }
    return core::Tensor::of_floats(shape, values);
  };
  return core::with_session(
      session, [&](core::Session& opened) { opened.reinitialize(core::glob_of(glob), draw); });
}

hone_status hone_replace_head(hone_session* session, const char* output, int64_t classes,
                              bool keep_rows, hone_initializer initializer, uint64_t seed) {
  return core::with_session(session, [&](core::Session& opened) {
    opened.replace_head(output != nullptr ? output : "", classes, keep_rows,
                        initializer_of(initializer), seed);
  });
}

hone_status hone_add_lora(hone_session* session, const char* glob, int64_t rank, float alpha,
                          uint64_t seed) {
  return core::with_session(session, [&](core::Session& opened) {
    opened.add_lora(core::glob_of(glob), {rank, alpha}, seed);
  });
}

hone_status hone_restore_batch_norm(hone_session* session, const hone_tensor* inputs,
                                    size_t input_count, size_t batch_count) {
  return core::with_session(session, [&](core::Session& opened) {
    opened.restore_batch_norm(view_batches(session, inputs, input_count, batch_count), batch_count);
  });
}

hone_status hone_reestimate_batch_norm(hone_session* session, const hone_tensor* inputs,
                                       size_t input_count, size_t batch_count) {
  return core::with_session(session, [&](core::Session& opened) {
    opened.reestimate_batch_norm(view_batches(session, inputs, input_count, batch_count),
                                 batch_count);
  });
}
