// Each function of hone.h, with each argument wrong in turn, in every way that its type allows.
#include <cstring>
#include <fstream>
#include <functional>
#include <set>
#include <tuple>

#include "formats/bytes.h"
#include "tests/api/session_fixture.h"
#include "tests/support/folded_network.h"

namespace hone {
namespace {

// An argument that may be null, or for which every number is right.
template <typename T>
struct Lenient {
  T value;
};

template <typename T>
Lenient<T> lenient(T value) {
  return {value};
}

template <typename T>
constexpr bool kIsLenient = false;
template <typename T>
constexpr bool kIsLenient<Lenient<T>> = true;

// As a C caller may.
void store_number(auto& field, int number) { std::memcpy(&field, &number, sizeof(number)); }

using TensorFault = void (*)(hone_tensor&);
constexpr TensorFault kFaultsOfShape[] = {
    [](hone_tensor& tensor) { store_number(tensor.type, 0); },
    [](hone_tensor& tensor) { store_number(tensor.type, 256 + HONE_FLOAT32); },
    [](hone_tensor& tensor) { tensor.rank = HONE_MAX_RANK + 1; },
    [](hone_tensor& tensor) { tensor.rank = UINT32_MAX; },
    [](hone_tensor& tensor) { tensor.shape[0] = -2; },
    [](hone_tensor& tensor) { tensor.shape[0] = INT64_MAX; },
    [](hone_tensor& tensor) { tensor.name = "absent"; },
};
constexpr TensorFault kFaultsOfData[] = {
    [](hone_tensor& tensor) { tensor.data = nullptr; },
    [](hone_tensor& tensor) { --tensor.byte_size; },
    [](hone_tensor& tensor) { tensor.byte_size = SIZE_MAX; },
    [](hone_tensor& tensor) { ++tensor.shape[0]; },
    [](hone_tensor& tensor) { tensor.row_stride = 1; },
    [](hone_tensor& tensor) { tensor.row_stride = SIZE_MAX; },
};

// Sets `argument` to each wrong value, calls `refused` on it, and puts it back.
template <typename T>
void spoil(T& argument, bool is_lenient, const std::function<void()>& refused) {
  const T right = argument;
  const auto try_value = [&](T wrong) {
    argument = wrong;
    refused();
  };
  if constexpr (std::is_enum_v<T>) {
    for (const int number : {-1, 99}) {
      store_number(argument, number);
      refused();
    }
  } else if constexpr (std::is_pointer_v<T>) {
    if (!is_lenient) try_value(nullptr);
  } else if (!is_lenient) {
    try_value(std::is_floating_point_v<T> ? static_cast<T>(NAN) : static_cast<T>(-1));
  }
  if constexpr (std::is_same_v<T, const hone_tensor*>) {
    const auto try_fault = [&](TensorFault fault) {
      hone_tensor wrong = *right;
      fault(wrong);
      try_value(&wrong);
    };
    std::ranges::for_each(kFaultsOfShape, try_fault);
    if (right->data != nullptr) std::ranges::for_each(kFaultsOfData, try_fault);
  } else if constexpr (requires { right->struct_size; }) {
    for (const size_t size : {size_t{0}, sizeof(size_t), sizeof(*right) - 1}) {
      auto wrong = *right;
      wrong.struct_size = size;
      try_value(&wrong);
    }
  }
  argument = right;
}

template <typename Struct>
Struct* sized(Struct&& fresh) {
  fresh.struct_size = sizeof(fresh);
  return &fresh;
}

std::set<std::string> functions_of_header() {
  std::set<std::string> names;
  std::ifstream header(HONE_SOURCE_DIR "/include/hone/hone.h");
  for (std::string line; std::getline(header, line);) {
    if (!line.starts_with("HONE_API")) continue;
    line.erase(line.find('('));
    names.insert(line.substr(line.rfind("hone_")));
  }
  return names;
}

#define CHECK_MISUSE(function, ...) check(#function, function, __VA_ARGS__)

class Misuse : public testing::Test {
 protected:
  void check_opening() {
    hone_options options;
    hone_options_init(&options, sizeof(options));
    // NetDefs: y = Relu(x), and one with only a name.
    const auto predict = core::to_bytes("\22\14\n\1x\22\1y\"\4Relu");
    const auto init = core::to_bytes("\n\4init");
    const std::string predict_path = folder / "predict";
    const std::string init_path = folder / "init";
    core::write_file(predict_path, predict);
    core::write_file(init_path, init);
    core::write_file(path, model);

    hone_session* others[4] = {};
    CHECK_MISUSE(hone_open, path.c_str(), lenient(&options), &others[0]);
    CHECK_MISUSE(hone_open_memory, model.data(), model.size(), lenient(&options), &others[1]);
    CHECK_MISUSE(hone_open_caffe2, predict_path.c_str(), init_path.c_str(), lenient(&options),
                 &others[2]);
    CHECK_MISUSE(hone_open_caffe2_memory, predict.data(), predict.size(), init.data(), init.size(),
                 lenient(&options), &others[3]);
    const char* blocker = nullptr;
    CHECK_MISUSE(hone_get_blocker, others[3], 0, &blocker);
    for (hone_session* other : others) hone_close(other);
  }

  void check_steps() {
    float loss = 0;
    hone_outputs* outputs = nullptr;
    const hone_tensor* scores = nullptr;
    size_t count = 0;
    CHECK_MISUSE(hone_train_step, session, &inputs, 1, &labels, 1, lenient(&loss));
    CHECK_MISUSE(hone_evaluate, session, &inputs, 1, &labels, 1, sized(hone_metrics()));
    CHECK_MISUSE(hone_outputs_create, &outputs);
    CHECK_MISUSE(hone_extract_features, session, &inputs, 1, outputs);
    CHECK_MISUSE(hone_infer, session, &inputs, 1, outputs);
    CHECK_MISUSE(hone_forward, session, &inputs, 1, outputs);
    CHECK_MISUSE(hone_outputs_view, outputs, &scores, &count);
    CHECK_MISUSE(hone_backward, session, &inputs, 1, scores, 1);
    CHECK_MISUSE(hone_set_cancelled, session, lenient(false));
    CHECK_MISUSE(hone_release_memory, session);
    hone_outputs_destroy(outputs);
  }

  void check_values() {
    float values[3] = {};
    int64_t steps = 0;
    size_t count = 0;
    const char* note = nullptr;
    const auto bias = lenient("fc.bias");
    const hone_fill_function fill = [](auto... /*arguments*/) { return true; };
    CHECK_MISUSE(hone_set_learning_rate, session, 0.5F);
    CHECK_MISUSE(hone_get_learning_rate, session, values);
    CHECK_MISUSE(hone_get_step_count, session, &steps);
    CHECK_MISUSE(hone_get_progress, session, sized(hone_progress()));
    CHECK_MISUSE(hone_count_values, session, bias, HONE_VALUES_ALL, &count);
    CHECK_MISUSE(hone_get_values, session, bias, HONE_VALUES_ALL, values, 3);
    CHECK_MISUSE(hone_set_values, session, bias, HONE_VALUES_ALL, values, 3);
    CHECK_MISUSE(hone_get_gradients, session, bias, values, 3);
    for (const size_t wrong : {0, 2, 4}) {
      EXPECT_EQ(hone_get_values(session, bias.value, HONE_VALUES_ALL, values, wrong), kInvalid);
      EXPECT_EQ(hone_set_values(session, bias.value, HONE_VALUES_ALL, values, wrong), kInvalid);
      EXPECT_EQ(hone_get_gradients(session, bias.value, values, wrong), kInvalid);
    }
    CHECK_MISUSE(hone_reinitialize, session, HONE_INITIALIZER_XAVIER, bias, seed);
    CHECK_MISUSE(hone_reinitialize_with, session, fill, none, bias, seed);
    CHECK_MISUSE(hone_set_note, session, "key", "note");
    CHECK_MISUSE(hone_get_note, session, "key", &note);
  }

  void check_adapting() {
    CHECK_MISUSE(hone_restore_batch_norm, session, &inputs, 1, 1);
    CHECK_MISUSE(hone_reestimate_batch_norm, session, &inputs, 1, 1);
    CHECK_MISUSE(hone_add_lora, session, none, 1, 1.0F, seed);
    CHECK_MISUSE(hone_replace_head, session, none, 4, lenient(true), HONE_INITIALIZER_XAVIER, seed);
  }

  void check_saving() {
    hone_buffer* buffer = nullptr;
    hone_snapshot* snapshot = nullptr;
    const void* bytes = nullptr;
    size_t size = 0;
    CHECK_MISUSE(hone_export, session, path.c_str(), 0);
    CHECK_MISUSE(hone_save_checkpoint, session, path.c_str());
    CHECK_MISUSE(hone_load_checkpoint, session, path.c_str());
    CHECK_MISUSE(hone_load_by_name, session, path.c_str(), none, none);
    CHECK_MISUSE(hone_save_checkpoint_memory, session, &buffer);
    CHECK_MISUSE(hone_buffer_view, buffer, &bytes, &size);
    CHECK_MISUSE(hone_load_checkpoint_memory, session, bytes, size);
    CHECK_MISUSE(hone_load_by_name_memory, session, bytes, size, none, none);
    CHECK_MISUSE(hone_snapshot_create, session, &snapshot);
    CHECK_MISUSE(hone_roll_back, session, snapshot);
    hone_buffer_destroy(buffer);
    hone_snapshot_destroy(snapshot);
  }

  void check_describing() {
    const hone_tensor input_shape = *Tensors(TensorView(HONE_FLOAT32, samples.shape)).data();
    const hone_tensor label_shape = *Tensors(TensorView(HONE_INT64, {2})).data();
    size_t count = 0;
    CHECK_MISUSE(hone_get_model_info, session, sized(hone_model_info()));
    CHECK_MISUSE(hone_get_input, session, 0, sized(hone_port()));
    CHECK_MISUSE(hone_get_output, session, 0, sized(hone_port()));
    CHECK_MISUSE(hone_get_parameter, session, 0, sized(hone_parameter()));
    CHECK_MISUSE(hone_get_label_info, session, &input_shape, 1, none, sized(hone_label_info()));
    CHECK_MISUSE(hone_estimate_memory, session, &input_shape, 1, &label_shape, 1,
                 sized(hone_memory()));
    CHECK_MISUSE(hone_verify, session, &inputs, 1, &labels, 1, sized(hone_verification()));
    CHECK_MISUSE(hone_get_device_count, &count);
    CHECK_MISUSE(hone_get_device, 0, sized(hone_device()));
  }

  void check_profiling() {
    hone_options options;
    hone_options_init(&options, sizeof(options));
    hone_profile* profiles[2] = {};
    CHECK_MISUSE(hone_profile_create, session, &inputs, 1, &labels, 1, 1, &profiles[0]);
    CHECK_MISUSE(hone_profile_kernels, lenient(&options), lenient("mlp"), 1, &profiles[1]);
    CHECK_MISUSE(hone_profile_get_info, profiles[0], sized(hone_profile_info()));
    CHECK_MISUSE(hone_profile_get_launch, profiles[0], 0, sized(hone_launch()));
    for (hone_profile* profile : profiles) hone_profile_destroy(profile);
  }

  void check_those_with_no_status() {
    hone_options_init(nullptr, sizeof(hone_options));
    hone_close(nullptr);
    hone_outputs_destroy(nullptr);
    hone_buffer_destroy(nullptr);
    hone_snapshot_destroy(nullptr);
    hone_profile_destroy(nullptr);
    EXPECT_NE(hone_version(), nullptr);
    EXPECT_NE(hone_last_error(), nullptr);
    checked.insert({"hone_options_init", "hone_close", "hone_outputs_destroy",
                    "hone_buffer_destroy", "hone_snapshot_destroy", "hone_profile_destroy",
                    "hone_version", "hone_last_error"});
  }

  static constexpr hone_status kInvalid = HONE_INVALID_ARGUMENT;

  core::TemporaryFolder folder;
  const std::string path = folder / "file";
  const std::vector<std::byte> model = core::serialize_onnx(core::folded_network());
  Session opened = Session::open(model, {.keep_gradients = true, .freeze = {"a.*"}, .threads = 1});
  hone_session* const session = opened.handle();
  const Samples samples = Samples(2);
  const hone_tensor inputs = *Tensors(samples.inputs()).data();
  const hone_tensor labels = *Tensors(samples.labels()).data();
  const Lenient<std::nullptr_t> none = {};
  const Lenient<uint64_t> seed = {};
  std::set<std::string> checked;

 private:
  // The arguments are right ones. The last call is with those, so that no refusal was for nothing.
  template <typename... Parameters, typename... Arguments>
  void check(const char* name, hone_status (*function)(Parameters...), Arguments... given) {
    std::tuple<Parameters...> arguments(value_of(given)...);
    const auto places = std::index_sequence_for<Parameters...>();
    const std::function<hone_status()> make_call = [&] {
      return call(function, arguments, places);
    };
    const std::vector<std::byte> before = opened.checkpoint_bytes();
    [&]<size_t... kPlace>(std::index_sequence<kPlace...>) {
      (spoil(std::get<kPlace>(arguments), kIsLenient<Arguments>, refusal(name, kPlace, make_call)),
       ...);
    }
    (places);
    finish(name, before, make_call);
  }

  static std::function<void()> refusal(const char* name, size_t place,
                                       const std::function<hone_status()>& make_call) {
    return [name, place, &make_call] {
      EXPECT_EQ(make_call(), kInvalid)
          << name << ", argument " << place << ": " << hone_last_error();
    };
  }

  void finish(const char* name, const std::vector<std::byte>& state_before,
              const std::function<hone_status()>& make_call) {
    EXPECT_TRUE(opened.checkpoint_bytes() == state_before) << name;
    EXPECT_EQ(make_call(), HONE_OK) << name << ": " << hone_last_error();
    checked.insert(name);
  }

  template <typename T>
  static auto value_of(T argument) {
    if constexpr (kIsLenient<T>) {
      return argument.value;
    } else {
      return argument;
    }
  }

  template <size_t... kPlace>
  __attribute__((no_sanitize("enum"))) static hone_status call(
      auto function, const auto& arguments, std::index_sequence<kPlace...> /*places*/) {
    return function(std::get<kPlace>(arguments)...);
  }
};

TEST_F(Misuse, IsRefusedByEveryFunctionAndChangesNothing) {
  check_opening();
  check_steps();
  check_values();
  check_describing();
  check_profiling();
  check_saving();
  check_adapting();
  check_those_with_no_status();
  EXPECT_EQ(checked, functions_of_header());
}

TEST_F(Misuse, OfEveryListAndEnumInTheOptionsIsRefused) {
  const float one = 1;
  const char* glob = "*";
  const char* output = "fc";
  const char* shape = "1x1x6x6";
  hone_group group = {glob, 1, 1};
  hone_loss_term term = {.weight = 1, .class_weights = &one, .class_weight_count = 1};
  hone_preprocessing steps = {.mean = &one, .mean_count = 1, .scale = &one, .scale_count = 1};
  hone_options o;
  hone_options_init(&o, sizeof(o));
  o.train = o.freeze = &glob;
  o.outputs = &output;
  o.input_shapes = &shape;
  o.groups = &group;
  o.loss_terms = &term;
  o.preprocessing = &steps;
  o.train_count = o.freeze_count = o.output_count = o.input_shape_count = o.group_count =
      o.loss_term_count = o.preprocessing_count = 1;

  hone_session* other = nullptr;
  const auto open = [&] { return hone_open_memory(model.data(), model.size(), &o, &other); };
  const auto spoil_each = [&](auto&... fields) {
    (spoil(fields, false, [&] { EXPECT_EQ(open(), kInvalid) << hone_last_error(); }), ...);
  };
  spoil_each(o.backend, o.loss, o.optimizer, o.schedule, o.train, o.train_count, o.freeze,
             o.freeze_count, o.outputs, o.output_count, o.input_shapes, o.input_shape_count,
             o.groups, o.group_count, o.loss_terms, o.loss_term_count, o.preprocessing,
             o.preprocessing_count, o.threads, o.train_last_layers, o.steps_per_update,
             o.warmup_updates);
  spoil_each(glob, output, shape, group.glob, term.kind, term.class_weights,
             term.class_weight_count, steps.mean, steps.mean_count, steps.scale, steps.scale_count,
             steps.pixels, steps.model_pixels);
  EXPECT_EQ(open(), HONE_OK) << hone_last_error();
  hone_close(other);
}

}  // namespace
}  // namespace hone
