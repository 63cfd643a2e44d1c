// Fills hone::Options from another language's object that has the same fields.
//
// `Value` is that language's reference to any object. It has field(name) for a name as it is
// spelled here, is_null(), for_each(visit) for a list, and as<T>() for bool, int64_t, uint64_t,
// double and std::string. A choice is text, such as "cross_entropy". A null field keeps its
// default.
#pragma once

#include <algorithm>
#include <array>
#include <cctype>
#include <hone/hone.hpp>
#include <utility>

namespace hone::bindings {

// Each in the order of its enum in hone.h.
constexpr auto names_of(Backend /*tag*/) { return std::array{"cpu", "reference", "vulkan"}; }
constexpr auto names_of(Initializer /*tag*/) { return std::array{"xavier", "kaiming"}; }
constexpr auto names_of(Loss /*tag*/) {
  return std::array{"auto", "cross_entropy", "mse", "binary_cross_entropy", "l1", "huber", "kl"};
}
constexpr auto names_of(Pixels /*tag*/) {
  return std::array{"none", "grey", "rgb", "bgr", "rgba", "bgra"};
}
constexpr auto names_of(Schedule::Kind /*tag*/) {
  return std::array{"constant", "step", "exponential", "cosine"};
}

[[noreturn]] inline void refuse(const std::string& cause) {
  throw Error(HONE_INVALID_ARGUMENT, cause);
}

// C would take a NUL for the end, and a path or a name for another.
inline std::string without_nul(std::string text) {
  if (text.find('\0') != std::string::npos) refuse("a name or a path holds a NUL character");
  return text;
}

template <typename Enum>
Enum choice_named(std::string name) {
  for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  constexpr auto kNames = names_of(Enum{});
  const auto found = std::find(kNames.begin(), kNames.end(), name);
  if (found != kNames.end()) return static_cast<Enum>(found - kNames.begin());
  std::string cause = '"' + name + "\" is not one of:";
  for (const char* known : kNames) (cause += ' ') += known;
  refuse(cause);
}

template <typename Value>
class OptionsReader {
 public:
  explicit OptionsReader(const Value& object) : object_(object) {}

  template <typename T>
  [[nodiscard]] T read(T result = {}) const {
    if (!object_.is_null()) fill(result);
    return result;
  }

 private:
  template <typename T>
  void get(const char* name, T& result) const try {
    const Value field = object_.field(name);
    result = OptionsReader(field).read(std::move(result));
  } catch (const Error& error) {
    refuse(std::string(name) + ": " + error.what());
  }

  void fill(bool& to) const { to = object_.template as<bool>(); }
  void fill(int64_t& to) const { to = object_.template as<int64_t>(); }
  void fill(uint64_t& to) const { to = object_.template as<uint64_t>(); }
  void fill(float& to) const { to = static_cast<float>(object_.template as<double>()); }
  void fill(std::string& to) const { to = without_nul(object_.template as<std::string>()); }

  void fill(std::filesystem::path& to) const { to = read<std::string>(); }

  template <std::integral Narrow>
  void fill(Narrow& to) const {
    const auto wide = read<int64_t>();
    if (!std::in_range<Narrow>(wide)) refuse(std::to_string(wide) + " is out of range");
    to = static_cast<Narrow>(wide);
  }

  template <typename Enum, typename = decltype(names_of(Enum{}))>
  void fill(Enum& to) const {
    to = choice_named<Enum>(read<std::string>());
  }

  template <typename T>
  void fill(std::optional<T>& to) const {
    to = read<T>();
  }

  template <typename T>
  void fill(std::vector<T>& to) const {
    object_.for_each([&](const Value& item) { to.push_back(OptionsReader(item).read<T>()); });
  }

  void fill(Sgd& to) const {
    get("learning_rate", to.learning_rate);
    get("momentum", to.momentum);
    get("weight_decay", to.weight_decay);
    get("nesterov", to.nesterov);
  }

  template <typename AnyAdam>
  [[nodiscard]] AnyAdam read_adam() const {
    AnyAdam adam;
    get("learning_rate", adam.learning_rate);
    get("beta1", adam.beta1);
    get("beta2", adam.beta2);
    get("epsilon", adam.epsilon);
    get("weight_decay", adam.weight_decay);
    return adam;
  }

  void fill(Optimizer& to) const {
    std::string kind;
    get("kind", kind);
    if (kind == "sgd") {
      to = read<Sgd>();
    } else if (kind == "adam") {
      to = read_adam<Adam>();
    } else if (kind == "adamw") {
      to = read_adam<AdamW>();
    } else {
      refuse("it is none of Sgd, Adam and AdamW");
    }
  }

  void fill(Schedule& to) const {
    get("kind", to.kind);
    get("warmup_updates", to.warmup_updates);
    get("decay_updates", to.decay_updates);
    get("decay_factor", to.decay_factor);
  }

  void fill(Group& to) const {
    get("glob", to.glob);
    get("rate_factor", to.rate_factor);
    get("decay_factor", to.decay_factor);
  }

  void fill(LossTerm& to) const {
    get("output", to.output);
    get("kind", to.kind);
    get("weight", to.weight);
    get("label_smoothing", to.label_smoothing);
    get("class_weights", to.class_weights);
    get("ignored_label", to.ignored_label);
    get("huber_delta", to.huber_delta);
    get("temperature", to.temperature);
  }

  void fill(Presets& to) const {
    get("head", to.head);
    get("last_layers", to.last_layers);
    get("biases", to.biases);
    get("norms", to.norms);
  }

  void fill(BatchNormOptions& to) const {
    get("momentum", to.momentum);
    get("frozen", to.frozen);
    get("biased_variance", to.biased_variance);
  }

  void fill(Preprocessing& to) const {
    get("input", to.input);
    get("mean", to.mean);
    get("scale", to.scale);
    get("channels_last", to.channels_last);
    get("pixels", to.pixels);
    get("model_pixels", to.model_pixels);
    get("channel_axis", to.channel_axis);
  }

  void fill(Options& to) const {
    get("optimizer", to.optimizer);
    get("schedule", to.schedule);
    get("groups", to.groups);
    get("clip_norm", to.clip_norm);
    get("steps_per_update", to.steps_per_update);
    get("keep_gradients", to.keep_gradients);
    get("loss", to.loss);
    get("loss_terms", to.loss_terms);
    get("presets", to.presets);
    get("train", to.train);
    get("freeze", to.freeze);
    get("batch_norm", to.batch_norm);
    get("backend", to.backend);
    get("device", to.device);
    get("pipeline_cache", to.pipeline_cache);
    get("threads", to.threads);
    get("memory_budget", to.memory_budget);
    get("seed", to.seed);
    get("outputs", to.outputs);
    get("input_shapes", to.input_shapes);
    get("input_batch", to.input_batch);
    get("preprocessing", to.preprocessing);
  }

  const Value& object_;
};

template <typename Value>
Options read_options(const Value& object) {
  return OptionsReader(object).template read<Options>();
}

}  // namespace hone::bindings
