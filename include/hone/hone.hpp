// hone for C++20: a header-only layer over hone.h, whose comments give each call's contract.
//
//   auto session = hone::Session::open("model.onnx", {.optimizer = hone::Sgd{.momentum = 0.9F}});
//   session.train_step(hone::TensorView(pixels, {32, 3, 224, 224}), hone::TensorView(labels));
//   const hone::Outputs scores = session.infer(hone::TensorView(photo, {1, 3, 224, 224}));
//
// A failure throws hone::Error. This layer adds no allocation to train_step, to evaluate, or to an
// infer that is given its Outputs.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "hone/hone.h"

namespace hone {
inline namespace v1 {

class Error : public std::runtime_error {
 public:
  Error(hone_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  [[nodiscard]] hone_status status() const { return status_; }

 private:
  hone_status status_;
};

namespace detail {

inline void check(hone_status status) {
  if (status != HONE_OK) throw Error(status, hone_last_error());
}

// The struct that `function` fills through its last argument.
template <typename Struct, typename Function, typename... Arguments>
Struct get(Function function, Arguments... arguments) {
  Struct result{};
  result.struct_size = sizeof(result);
  check(function(arguments..., &result));
  return result;
}

template <auto kDestroy>
struct Destroy {
  void operator()(auto* handle) const { kDestroy(handle); }
};

}  // namespace detail

// ---- Tensors ------------------------------------------------------------------------------------

template <typename T>
constexpr hone_type type_of() {
  static_assert(std::is_integral_v<T> || std::same_as<T, float> || std::same_as<T, double>);
  if (std::same_as<T, bool>) return HONE_BOOL;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? HONE_FLOAT32 : HONE_FLOAT64;
  if (sizeof(T) == 1) return std::is_signed_v<T> ? HONE_INT8 : HONE_UINT8;
  if (sizeof(T) == 2) return std::is_signed_v<T> ? HONE_INT16 : HONE_UINT16;
  if (sizeof(T) == 4) return std::is_signed_v<T> ? HONE_INT32 : HONE_UINT32;
  return std::is_signed_v<T> ? HONE_INT64 : HONE_UINT64;
}

// A tensor's extents, held in place.
class Shape {
 public:
  Shape() = default;
  // NOLINTBEGIN(google-explicit-constructor): each of these is a shape already.
  Shape(std::initializer_list<int64_t> extents) : Shape(std::span(extents)) {}
  Shape(const std::vector<int64_t>& extents) : Shape(std::span(extents)) {}
  Shape(std::span<const int64_t> extents) : rank_(extents.size()) {
    if (rank_ > extents_.size()) throw Error(HONE_INVALID_ARGUMENT, "a shape has at most 8 axes");
    std::copy(extents.begin(), extents.end(), extents_.begin());
  }
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] size_t size() const { return rank_; }
  [[nodiscard]] bool empty() const { return rank_ == 0; }
  [[nodiscard]] const int64_t* begin() const { return extents_.data(); }
  [[nodiscard]] const int64_t* end() const { return extents_.data() + rank_; }
  int64_t operator[](size_t axis) const { return extents_[axis]; }
  int64_t& operator[](size_t axis) { return extents_[axis]; }
  bool operator==(const Shape&) const = default;

 private:
  std::array<int64_t, HONE_MAX_RANK> extents_ = {};
  size_t rank_ = 0;
};

// A view of a row-major array. Like std::span, it owns neither the values nor the name.
class TensorView {
 public:
  // From a vector, array or span of numbers.
  template <typename Values, typename T = typename Values::value_type>
  TensorView(const Values& values, const Shape& shape)
      : TensorView(type_of<T>(), shape, std::as_bytes(std::span(values))) {}

  // With one axis, as class labels have.
  template <typename Values, typename = typename Values::value_type>
  explicit TensorView(const Values& values)
      : TensorView(values, {static_cast<int64_t>(values.size())}) {}

  // Calls that read no data, such as estimate_memory(), need no bytes.
  TensorView(hone_type type, const Shape& shape, std::span<const std::byte> bytes = {})
      : tensor_{nullptr,      type, static_cast<uint32_t>(shape.size()), {}, bytes.data(),
                bytes.size(), 0} {
    std::copy(shape.begin(), shape.end(), tensor_.shape);
  }

  explicit TensorView(const hone_tensor& tensor) : tensor_(tensor) {}

  [[nodiscard]] std::string_view name() const {
    return tensor_.name != nullptr ? tensor_.name : "";
  }
  [[nodiscard]] hone_type type() const { return tensor_.type; }
  [[nodiscard]] Shape shape() const { return std::span(tensor_.shape, tensor_.rank); }
  [[nodiscard]] std::span<const std::byte> bytes() const {
    return {static_cast<const std::byte*>(tensor_.data), tensor_.byte_size};
  }

  template <typename T = float>
  [[nodiscard]] std::span<const T> values() const {
    if (type() != type_of<T>()) {
      throw Error(HONE_INVALID_ARGUMENT, "the tensor's elements are of another type");
    }
    return {static_cast<const T*>(tensor_.data), tensor_.byte_size / sizeof(T)};
  }

  // For the input, or as the labels of the output, of that name.
  [[nodiscard]] TensorView named(const char* name) const {
    TensorView view = *this;
    view.tensor_.name = name;
    return view;
  }

  // For pixels of [N, H, W, C] whose rows start `stride` bytes apart.
  [[nodiscard]] TensorView with_row_stride(size_t stride) const {
    TensorView view = *this;
    view.tensor_.row_stride = stride;
    return view;
  }

  // Up to `count` samples from `first` on, so that the last batch may be short.
  [[nodiscard]] TensorView batch(int64_t first, int64_t count) const {
    Shape extents = shape();
    if (extents.empty() || first < 0 || first >= extents[0] || count < 1) {
      throw Error(HONE_INVALID_ARGUMENT, "the batch lies outside the tensor's first axis");
    }
    // The last row's padding may be missing.
    const size_t stride = std::max<size_t>(tensor_.row_stride, 1);
    const size_t padded_size = (tensor_.byte_size + stride - 1) / stride * stride;
    const size_t sample_bytes = padded_size / static_cast<size_t>(extents[0]);
    extents[0] = std::min(count, extents[0] - first);
    const auto rest =
        bytes().subspan(std::min(static_cast<size_t>(first) * sample_bytes, tensor_.byte_size));
    const auto part =
        rest.first(std::min(static_cast<size_t>(extents[0]) * sample_bytes, rest.size()));
    return TensorView(type(), extents, part)
        .named(tensor_.name)
        .with_row_stride(tensor_.row_stride);
  }

 private:
  hone_tensor tensor_;
};

// An argument that is one view, a braced list of views, or a vector or span of them.
class Tensors {
 public:
  Tensors() = default;
  // NOLINTBEGIN(google-explicit-constructor): converting is what this class is for.
  Tensors(const TensorView& view) : views_(&view, 1) {}
  Tensors(std::initializer_list<TensorView> views) : views_(views) {}
  Tensors(const std::vector<TensorView>& views) : views_(views) {}
  Tensors(std::span<const TensorView> views) : views_(views) {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] const hone_tensor* data() const {
    static_assert(std::is_standard_layout_v<TensorView> &&
                  sizeof(TensorView) == sizeof(hone_tensor));
    return reinterpret_cast<const hone_tensor*>(views_.data());
  }
  [[nodiscard]] size_t size() const { return views_.size(); }

 private:
  std::span<const TensorView> views_;
};

// The results of an inference, in the model's order. Views of them last until it is filled again.
class Outputs {
 public:
  Outputs() {
    hone_outputs* handle = nullptr;
    detail::check(hone_outputs_create(&handle));
    handle_.reset(handle);
  }

  [[nodiscard]] size_t size() const { return tensors().size(); }
  // As a call's argument, which is what features are for.
  [[nodiscard]] std::vector<TensorView> views() const {
    const std::span<const hone_tensor> all = tensors();
    return {all.begin(), all.end()};
  }
  TensorView operator[](size_t index) const {
    if (index >= size()) throw Error(HONE_INVALID_ARGUMENT, "there is no output at that index");
    return TensorView(tensors()[index]);
  }

 private:
  friend class Session;

  [[nodiscard]] std::span<const hone_tensor> tensors() const {
    const hone_tensor* first = nullptr;
    size_t count = 0;
    detail::check(hone_outputs_view(handle_.get(), &first, &count));
    return {first, count};
  }

  std::unique_ptr<hone_outputs, detail::Destroy<hone_outputs_destroy>> handle_;
};

// ---- Options ------------------------------------------------------------------------------------

enum class Backend {
  kCpu = HONE_BACKEND_CPU,
  kReference = HONE_BACKEND_REFERENCE,
  kVulkan = HONE_BACKEND_VULKAN
};

enum class Loss {
  kAuto = HONE_LOSS_AUTO,
  kCrossEntropy = HONE_LOSS_CROSS_ENTROPY,
  kMse = HONE_LOSS_MSE,
  kBinaryCrossEntropy = HONE_LOSS_BINARY_CROSS_ENTROPY,
  kL1 = HONE_LOSS_L1,
  kHuber = HONE_LOSS_HUBER,
  kKl = HONE_LOSS_KL
};

struct LossTerm {
  std::string output = {};  // empty for those that no other term names
  Loss kind = Loss::kAuto;
  float weight = 1;
  float label_smoothing = 0;
  std::vector<float> class_weights = {};
  std::optional<int64_t> ignored_label = {};
  float huber_delta = 1;
  float temperature = 1;
};

enum class Initializer { kXavier = HONE_INITIALIZER_XAVIER, kKaiming = HONE_INITIALIZER_KAIMING };

struct Sgd {
  float learning_rate = 1e-3F;
  float momentum = 0;
  float weight_decay = 0;
  bool nesterov = false;
};

struct Adam {
  float learning_rate = 1e-3F;
  float beta1 = 0.9F;
  float beta2 = 0.999F;
  float epsilon = 1e-8F;
  float weight_decay = 0;
};

struct AdamW {
  float learning_rate = 1e-3F;
  float beta1 = 0.9F;
  float beta2 = 0.999F;
  float epsilon = 1e-8F;
  float weight_decay = 0.01F;
};

using Optimizer = std::variant<Adam, AdamW, Sgd>;

struct Group {
  std::string glob;
  float rate_factor = 1;
  float decay_factor = 1;
};

struct Schedule {
  enum Kind {
    kConstant = HONE_SCHEDULE_CONSTANT,
    kStep = HONE_SCHEDULE_STEP,
    kExponential = HONE_SCHEDULE_EXPONENTIAL,
    kCosine = HONE_SCHEDULE_COSINE
  };
  Kind kind = kConstant;
  int64_t warmup_updates = 0;
  int64_t decay_updates = 0;
  float decay_factor = 0;
};

// These add to Options::train.
struct Presets {
  bool head = false;
  int64_t last_layers = 0;
  bool biases = false;
  bool norms = false;
};

struct BatchNormOptions {
  std::optional<float> momentum = {};  // the model file's by default
  bool frozen = false;
  bool biased_variance = false;
};

enum class Pixels {
  kNone = HONE_PIXELS_NONE,
  kGrey = HONE_PIXELS_GREY,
  kRgb = HONE_PIXELS_RGB,
  kBgr = HONE_PIXELS_BGR,
  kRgba = HONE_PIXELS_RGBA,
  kBgra = HONE_PIXELS_BGRA
};

struct Preprocessing {
  std::string input = {};        // empty where the model has one
  std::vector<float> mean = {};  // (x - mean) * scale
  std::vector<float> scale = {};
  bool channels_last = false;
  Pixels pixels = Pixels::kNone;
  Pixels model_pixels = Pixels::kNone;
  int channel_axis = 0;  // 0 takes it from the graph
};

struct Options {
  Optimizer optimizer = Adam{};
  Schedule schedule = {};
  std::vector<Group> groups = {};
  float clip_norm = 0;  // 0 for no bound
  int64_t steps_per_update = 1;
  bool keep_gradients = false;
  Loss loss = Loss::kAuto;
  std::vector<LossTerm> loss_terms = {};
  Presets presets = {};
  std::vector<std::string> train = {};  // globs; all that can train by default
  std::vector<std::string> freeze = {};
  BatchNormOptions batch_norm = {};
  Backend backend = Backend::kCpu;
  uint32_t device = 0;  // among the Vulkan ones in devices()
  std::filesystem::path pipeline_cache = {};
  int threads = 0;             // 0 lets hone choose
  uint64_t memory_budget = 0;  // in bytes; 0 for no bound
  uint64_t seed = 0;
  std::vector<std::string> outputs = {};       // tensors at which to end the model
  std::vector<std::string> input_shapes = {};  // "[NAME[:TYPE]:]1x3x224x224"
  int64_t input_batch = 0;                     // 0 for the file's, -1 for a free one
  std::vector<Preprocessing> preprocessing = {};
};

struct HeadOptions {
  int64_t classes;
  bool keep_rows = false;
  std::string output = {};  // the first by default
  Initializer initializer = Initializer::kXavier;
  uint64_t seed = 0;
};

struct LoraOptions {
  int64_t rank = 8;
  std::optional<float> alpha = {};  // the rank by default
  std::string glob = "*";
  uint64_t seed = 0;
};

struct ExportOptions {
  bool keep_batch_norm = false;
};

namespace detail {

// Options as hone.h takes them. It points into the Options that it was made from.
class COptions {
 public:
  explicit COptions(const Options& from)
      : train_(c_strings(from.train)),
        freeze_(c_strings(from.freeze)),
        outputs_(c_strings(from.outputs)),
        input_shapes_(c_strings(from.input_shapes)) {
    hone_options_init(&options_, sizeof(options_));
    options_.backend = static_cast<hone_backend>(from.backend);
    options_.device = from.device;
    options_.pipeline_cache = from.pipeline_cache.c_str();
    options_.threads = from.threads;
    options_.memory_budget = from.memory_budget;
    options_.seed = from.seed;
    options_.train = train_.data();
    options_.train_count = train_.size();
    options_.freeze = freeze_.data();
    options_.freeze_count = freeze_.size();
    options_.loss = static_cast<hone_loss>(from.loss);
    options_.batch_norm_momentum = from.batch_norm.momentum.value_or(options_.batch_norm_momentum);
    options_.batch_norm_frozen = from.batch_norm.frozen;
    options_.batch_norm_biased_variance = from.batch_norm.biased_variance;
    options_.outputs = outputs_.data();
    options_.output_count = outputs_.size();
    options_.input_shapes = input_shapes_.data();
    options_.input_shape_count = input_shapes_.size();
    options_.input_batch = from.input_batch;
    for (const Preprocessing& each : from.preprocessing) {
      preprocessing_.push_back({each.input.c_str(), each.mean.data(), each.mean.size(),
                                each.scale.data(), each.scale.size(), each.channels_last,
                                static_cast<hone_pixels>(each.pixels),
                                static_cast<hone_pixels>(each.model_pixels), each.channel_axis});
    }
    options_.preprocessing = preprocessing_.data();
    options_.preprocessing_count = preprocessing_.size();
    set_tuning(from);
    std::visit([this](const auto& optimizer) { set(optimizer); }, from.optimizer);
  }
  COptions(const COptions&) = delete;
  COptions& operator=(const COptions&) = delete;

  [[nodiscard]] const hone_options* get() const { return &options_; }

 private:
  static std::vector<const char*> c_strings(const std::vector<std::string>& strings) {
    std::vector<const char*> pointers;
    pointers.reserve(strings.size());
    for (const std::string& string : strings) pointers.push_back(string.c_str());
    return pointers;
  }

  void set_tuning(const Options& from) {
    options_.train_head = from.presets.head;
    options_.train_last_layers = from.presets.last_layers;
    options_.train_biases = from.presets.biases;
    options_.train_norms = from.presets.norms;
    for (const LossTerm& term : from.loss_terms) {
      loss_terms_.push_back({term.output.c_str(), static_cast<hone_loss>(term.kind), term.weight,
                             term.label_smoothing, term.class_weights.data(),
                             term.class_weights.size(), term.ignored_label.has_value(),
                             term.ignored_label.value_or(0), term.huber_delta, term.temperature});
    }
    options_.loss_terms = loss_terms_.data();
    options_.loss_term_count = loss_terms_.size();
    for (const Group& group : from.groups) {
      groups_.push_back({group.glob.c_str(), group.rate_factor, group.decay_factor});
    }
    options_.groups = groups_.data();
    options_.group_count = groups_.size();
    options_.clip_norm = from.clip_norm;
    options_.steps_per_update = from.steps_per_update;
    options_.keep_gradients = from.keep_gradients;
    options_.schedule = static_cast<hone_schedule>(from.schedule.kind);
    options_.warmup_updates = from.schedule.warmup_updates;
    options_.decay_updates = from.schedule.decay_updates;
    options_.decay_factor = from.schedule.decay_factor;
  }

  template <typename Kind>
  void set(const Kind& optimizer) {
    options_.learning_rate = optimizer.learning_rate;
    options_.weight_decay = optimizer.weight_decay;
    if constexpr (std::same_as<Kind, Sgd>) {
      options_.optimizer = HONE_OPTIMIZER_SGD;
      options_.momentum = optimizer.momentum;
      options_.nesterov = optimizer.nesterov;
    } else {
      options_.optimizer = std::same_as<Kind, Adam> ? HONE_OPTIMIZER_ADAM : HONE_OPTIMIZER_ADAMW;
      options_.beta1 = optimizer.beta1;
      options_.beta2 = optimizer.beta2;
      options_.epsilon = optimizer.epsilon;
    }
  }

  std::vector<const char*> train_;
  std::vector<const char*> freeze_;
  std::vector<const char*> outputs_;
  std::vector<const char*> input_shapes_;
  std::vector<hone_preprocessing> preprocessing_;
  std::vector<hone_loss_term> loss_terms_;
  std::vector<hone_group> groups_;
  hone_options options_ = {};
};

// Calls a function from C, and keeps what it throws until that has returned.
template <typename Function>
struct Callback {
  const Function& function;
  std::exception_ptr thrown = nullptr;

  template <typename... Arguments>
  static bool call(void* context, Arguments... arguments) noexcept {
    auto& self = *static_cast<Callback*>(context);
    try {
      self.function(arguments...);
      return true;
    } catch (...) {
      self.thrown = std::current_exception();
      return false;
    }
  }

  void finish(hone_status status) const {
    if (thrown) std::rethrow_exception(thrown);
    check(status);
  }
};

}  // namespace detail

// ---- What a session reports ---------------------------------------------------------------------

using Metrics = hone_metrics;
using MemoryEstimate = hone_memory;
using Progress = hone_progress;

struct Port {
  std::string name;
  hone_type type;
  std::optional<Shape> shape;  // absent where the rank is unknown; HONE_UNKNOWN on a free axis
};

struct Parameter {
  std::string name;
  Shape shape;
  bool trains;
  std::string reason;
};

struct LabelInfo {
  Shape shape;
  int64_t classes;  // 0 where the loss takes real numbers
  std::optional<int64_t> ignored_label;
};

// The names of a checkpoint's parameters.
struct LoadReport {
  std::vector<std::string> carried;
  std::vector<std::string> skipped;
};

class Snapshot {
  friend class Session;
  explicit Snapshot(hone_snapshot* handle) : handle_(handle) {}

  std::unique_ptr<hone_snapshot, detail::Destroy<hone_snapshot_destroy>> handle_;
};

struct Profile {
  struct Launch {
    std::string kernel;
    std::string layer;
    std::string shapes;
    double seconds;
    double flops;
    double bytes;
    double floor_seconds;
  };

  std::vector<Launch> launches;
  double peak_flops_per_second;
  double peak_bytes_per_second;
  // What one step asks of a GPU.
  int64_t submissions;
  int64_t dispatches;
  int64_t barriers;
  int64_t bytes_up;
  int64_t bytes_down;
};

struct Verification {
  bool agrees;
  int64_t compared;
  double error;
  std::string layer;
  std::string primitive;
};

namespace detail {

inline Profile take_profile(hone_profile* raw) {
  const std::unique_ptr<hone_profile, Destroy<hone_profile_destroy>> owner(raw);
  const auto whole = get<hone_profile_info>(hone_profile_get_info, raw);
  Profile result{{},
                 whole.peak_flops_per_second,
                 whole.peak_bytes_per_second,
                 whole.submissions,
                 whole.dispatches,
                 whole.barriers,
                 whole.bytes_up,
                 whole.bytes_down};
  for (size_t i = 0; i < whole.launch_count; ++i) {
    const auto one = get<hone_launch>(hone_profile_get_launch, raw, i);
    result.launches.push_back(
        {one.kernel, one.layer, one.shapes, one.seconds, one.flops, one.bytes, one.floor_seconds});
  }
  return result;
}

}  // namespace detail

struct Device {
  Backend backend;
  std::string name;
  std::string features;
  int threads;
};

// ---- The session --------------------------------------------------------------------------------

class Session {
 public:
  static Session open(const std::filesystem::path& path, const Options& options = {}) {
    hone_session* handle = nullptr;
    detail::check(hone_open(path.c_str(), detail::COptions(options).get(), &handle));
    return Session(handle);
  }

  static Session open(std::span<const std::byte> file, const Options& options = {}) {
    hone_session* handle = nullptr;
    detail::check(
        hone_open_memory(file.data(), file.size(), detail::COptions(options).get(), &handle));
    return Session(handle);
  }

  static Session open_caffe2(const std::filesystem::path& predict_net,
                             const std::filesystem::path& init_net, const Options& options = {}) {
    hone_session* handle = nullptr;
    detail::check(hone_open_caffe2(predict_net.c_str(), init_net.c_str(),
                                   detail::COptions(options).get(), &handle));
    return Session(handle);
  }

  static Session open_caffe2(std::span<const std::byte> predict_net,
                             std::span<const std::byte> init_net, const Options& options = {}) {
    hone_session* handle = nullptr;
    detail::check(hone_open_caffe2_memory(predict_net.data(), predict_net.size(), init_net.data(),
                                          init_net.size(), detail::COptions(options).get(),
                                          &handle));
    return Session(handle);
  }

  // Returns the batch's loss before the update.
  float train_step(Tensors inputs, Tensors labels) {
    float loss = 0;
    detail::check(hone_train_step(handle(), inputs.data(), inputs.size(), labels.data(),
                                  labels.size(), &loss));
    return loss;
  }

  Metrics evaluate(Tensors inputs, Tensors labels) {
    return detail::get<Metrics>(hone_evaluate, handle(), inputs.data(), inputs.size(),
                                labels.data(), labels.size());
  }

  Outputs infer(Tensors inputs) {
    Outputs outputs;
    infer(inputs, outputs);
    return outputs;
  }

  void infer(Tensors inputs, Outputs& outputs) {
    detail::check(hone_infer(handle(), inputs.data(), inputs.size(), outputs.handle_.get()));
  }

  void forward(Tensors inputs, Outputs& outputs) {
    detail::check(hone_forward(handle(), inputs.data(), inputs.size(), outputs.handle_.get()));
  }

  void backward(Tensors inputs, Tensors output_gradients) {
    detail::check(hone_backward(handle(), inputs.data(), inputs.size(), output_gradients.data(),
                                output_gradients.size()));
  }

  void extract_features(Tensors inputs, Outputs& features) {
    detail::check(
        hone_extract_features(handle(), inputs.data(), inputs.size(), features.handle_.get()));
  }

  void set_cancelled(bool cancelled) { detail::check(hone_set_cancelled(handle(), cancelled)); }

  void set_learning_rate(float rate) { detail::check(hone_set_learning_rate(handle(), rate)); }

  [[nodiscard]] float learning_rate() const {
    float rate = 0;
    detail::check(hone_get_learning_rate(handle(), &rate));
    return rate;
  }

  [[nodiscard]] int64_t step_count() const {
    int64_t steps = 0;
    detail::check(hone_get_step_count(handle(), &steps));
    return steps;
  }

  [[nodiscard]] Progress progress() const {
    return detail::get<Progress>(hone_get_progress, handle());
  }

  // `glob` may be one name. `kinds` is hone_value_kind values joined by |.
  [[nodiscard]] std::vector<float> values(const char* glob = nullptr,
                                          uint32_t kinds = HONE_VALUES_ALL) const {
    std::vector<float> floats(count_values(glob, kinds));
    detail::check(hone_get_values(handle(), glob, kinds, floats.data(), floats.size()));
    return floats;
  }

  void set_values(std::span<const float> floats, const char* glob = nullptr,
                  uint32_t kinds = HONE_VALUES_ALL) {
    detail::check(hone_set_values(handle(), glob, kinds, floats.data(), floats.size()));
  }

  [[nodiscard]] std::vector<float> gradients(const char* glob = nullptr) const {
    std::vector<float> floats(count_values(glob, HONE_VALUES_TRAINED));
    detail::check(hone_get_gradients(handle(), glob, floats.data(), floats.size()));
    return floats;
  }

  // With no glob, the whole model.
  void reinitialize(Initializer initializer, uint64_t seed, const char* glob = nullptr) {
    detail::check(
        hone_reinitialize(handle(), static_cast<hone_initializer>(initializer), glob, seed));
  }

  // Calls `fill(name, shape, values)` for each parameter.
  template <std::invocable<std::string_view, Shape, std::span<float>> Fill>
  void reinitialize(const Fill& fill, uint64_t seed, const char* glob = nullptr) {
    const auto forward_call = [&fill](const char* name, const int64_t* shape, uint32_t rank,
                                      float* floats, size_t count) {
      fill(std::string_view(name), Shape(std::span(shape, rank)), std::span(floats, count));
    };
    detail::Callback<decltype(forward_call)> callback{forward_call};
    callback.finish(
        hone_reinitialize_with(handle(), decltype(callback)::call, &callback, glob, seed));
  }

  void replace_head(const HeadOptions& head) {
    detail::check(hone_replace_head(handle(), head.output.c_str(), head.classes, head.keep_rows,
                                    static_cast<hone_initializer>(head.initializer), head.seed));
  }

  void add_lora(const LoraOptions& lora = {}) {
    const float alpha = lora.alpha.value_or(static_cast<float>(lora.rank));
    detail::check(hone_add_lora(handle(), lora.glob.c_str(), lora.rank, alpha, lora.seed));
  }

  // For these two, `batches` has all of the model's inputs for one batch after another.
  void restore_batch_norm(Tensors batches) { measure(hone_restore_batch_norm, batches); }
  void reestimate_batch_norm(Tensors batches) { measure(hone_reestimate_batch_norm, batches); }

  void save_checkpoint(const std::filesystem::path& path) {
    detail::check(hone_save_checkpoint(handle(), path.c_str()));
  }

  void load_checkpoint(const std::filesystem::path& path) {
    detail::check(hone_load_checkpoint(handle(), path.c_str()));
  }

  std::vector<std::byte> checkpoint_bytes() {
    hone_buffer* raw = nullptr;
    detail::check(hone_save_checkpoint_memory(handle(), &raw));
    const std::unique_ptr<hone_buffer, detail::Destroy<hone_buffer_destroy>> owner(raw);
    const void* bytes = nullptr;
    size_t size = 0;
    detail::check(hone_buffer_view(raw, &bytes, &size));
    return {static_cast<const std::byte*>(bytes), static_cast<const std::byte*>(bytes) + size};
  }

  void load_checkpoint(std::span<const std::byte> file) {
    detail::check(hone_load_checkpoint_memory(handle(), file.data(), file.size()));
  }

  LoadReport load_by_name(const std::filesystem::path& path) {
    return report_of(hone_load_by_name, path.c_str());
  }

  LoadReport load_by_name(std::span<const std::byte> file) {
    return report_of(hone_load_by_name_memory, file.data(), file.size());
  }

  void set_note(const std::string& key, const std::string& text) {
    detail::check(hone_set_note(handle(), key.c_str(), text.c_str()));
  }

  [[nodiscard]] std::optional<std::string> note(const std::string& key) const {
    const char* text = nullptr;
    detail::check(hone_get_note(handle(), key.c_str(), &text));
    return text != nullptr ? std::optional<std::string>(text) : std::nullopt;
  }

  Snapshot snapshot() {
    hone_snapshot* raw = nullptr;
    detail::check(hone_snapshot_create(handle(), &raw));
    return Snapshot(raw);
  }

  void roll_back(const Snapshot& earlier) {
    detail::check(hone_roll_back(handle(), earlier.handle_.get()));
  }

  void export_onnx(const std::filesystem::path& path, const ExportOptions& options = {}) {
    const uint32_t flags = options.keep_batch_norm ? uint32_t{HONE_EXPORT_KEEP_BATCH_NORM} : 0;
    detail::check(hone_export(handle(), path.c_str(), flags));
  }

  [[nodiscard]] int threads() const { return info().threads; }
  [[nodiscard]] bool looks_folded() const { return info().looks_folded; }

  [[nodiscard]] std::vector<Port> inputs() const {
    return ports(hone_get_input, info().input_count);
  }

  [[nodiscard]] std::vector<Port> outputs() const {
    return ports(hone_get_output, info().output_count);
  }

  [[nodiscard]] std::vector<Parameter> parameters() const {
    std::vector<Parameter> list(info().parameter_count);
    for (size_t i = 0; i < list.size(); ++i) {
      const auto one = detail::get<hone_parameter>(hone_get_parameter, handle(), i);
      list[i] = {one.name, std::span(one.shape, one.rank), one.trains, one.reason};
    }
    return list;
  }

  // What keeps the model from being trained.
  [[nodiscard]] std::vector<std::string> blockers() const {
    std::vector<std::string> list(info().blocker_count);
    for (size_t i = 0; i < list.size(); ++i) {
      const char* blocker = nullptr;
      detail::check(hone_get_blocker(handle(), i, &blocker));
      list[i] = blocker;
    }
    return list;
  }

  // The labels that the loss takes for inputs of these shapes; on the first output by default.
  LabelInfo label_info(Tensors inputs, const char* output = nullptr) {
    const auto labels = detail::get<hone_label_info>(hone_get_label_info, handle(), inputs.data(),
                                                     inputs.size(), output);
    return {std::span(labels.shape, labels.rank), labels.classes,
            labels.ignores_label ? std::optional(labels.ignored_label) : std::nullopt};
  }

  // For a training step, or an inference where there are no labels.
  MemoryEstimate estimate_memory(Tensors inputs, Tensors labels = {}) {
    return detail::get<MemoryEstimate>(hone_estimate_memory, handle(), inputs.data(), inputs.size(),
                                       labels.data(), labels.size());
  }

  void release_memory() { detail::check(hone_release_memory(handle())); }

  // Over `runs` training steps, which are then undone, or inferences where there are no labels.
  Profile profile(Tensors inputs, Tensors labels = {}, uint32_t runs = 10) {
    hone_profile* raw = nullptr;
    detail::check(hone_profile_create(handle(), inputs.data(), inputs.size(), labels.data(),
                                      labels.size(), runs, &raw));
    return detail::take_profile(raw);
  }

  Verification verify(Tensors inputs, Tensors labels = {}) {
    const auto found = detail::get<hone_verification>(hone_verify, handle(), inputs.data(),
                                                      inputs.size(), labels.data(), labels.size());
    return {found.agrees, found.compared, found.error, found.layer, found.primitive};
  }

  // For calls to hone.h.
  [[nodiscard]] hone_session* handle() { return handle_.get(); }
  [[nodiscard]] const hone_session* handle() const { return handle_.get(); }

 private:
  explicit Session(hone_session* handle) : handle_(handle) {}

  [[nodiscard]] hone_model_info info() const {
    return detail::get<hone_model_info>(hone_get_model_info, handle());
  }

  [[nodiscard]] size_t count_values(const char* glob, uint32_t kinds) const {
    size_t count = 0;
    detail::check(hone_count_values(handle(), glob, kinds, &count));
    return count;
  }

  void measure(decltype(&hone_restore_batch_norm) function, Tensors batches) {
    const size_t count = info().input_count;
    if (count == 0 || batches.size() % count != 0) {
      throw Error(HONE_INVALID_ARGUMENT, "each batch takes one tensor for each input");
    }
    detail::check(function(handle(), batches.data(), count, batches.size() / count));
  }

  template <typename Load, typename... Source>
  LoadReport report_of(Load load, Source... source) {
    LoadReport report;
    const auto add = [&report](const char* name, bool carried) {
      (carried ? report.carried : report.skipped).emplace_back(name);
    };
    using Callback = detail::Callback<decltype(add)>;
    Callback callback{add};
    const hone_report_function tell = [](void* context, const char* name, bool carried) {
      Callback::call(context, name, carried);
    };
    callback.finish(load(handle(), source..., tell, &callback));
    return report;
  }

  [[nodiscard]] std::vector<Port> ports(decltype(&hone_get_input) getter, size_t count) const {
    std::vector<Port> list(count);
    for (size_t i = 0; i < count; ++i) {
      const auto one = detail::get<hone_port>(getter, handle(), i);
      list[i] = {one.name, one.type, std::nullopt};
      if (one.rank != HONE_UNKNOWN) {
        list[i].shape = Shape(std::span(one.shape, static_cast<size_t>(one.rank)));
      }
    }
    return list;
  }

  std::unique_ptr<hone_session, detail::Destroy<hone_close>> handle_;
};

inline Profile profile_kernels(const Options& options = {}, const std::string& only = {},
                               uint32_t runs = 5) {
  hone_profile* raw = nullptr;
  detail::check(hone_profile_kernels(detail::COptions(options).get(), only.c_str(), runs, &raw));
  return detail::take_profile(raw);
}

inline std::vector<Device> devices() {
  size_t count = 0;
  detail::check(hone_get_device_count(&count));
  std::vector<Device> list(count);
  for (size_t i = 0; i < count; ++i) {
    const auto one = detail::get<hone_device>(hone_get_device, i);
    list[i] = {static_cast<Backend>(one.backend), one.name, one.features, one.threads};
  }
  return list;
}

inline std::string_view version() { return hone_version(); }

}  // namespace v1
}  // namespace hone
