// The methods of dev.hone.Native, each one call to hone::Session.
#include "bindings/java/jni/conversions.h"

namespace hone::java {
namespace {

// Runs `body`, and turns what it throws into a Java exception.
template <typename Body>
auto guarded(JNIEnv* env, const Body& body) noexcept -> decltype(body()) {
  try {
    return body();
  } catch (const PendingException&) {
  } catch (const Error& error) {
    throw_in_java(env, error.status(), error.what());
  } catch (const std::bad_alloc&) {
    throw_in_java(env, HONE_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    throw_in_java(env, HONE_INTERNAL_ERROR, error.what());
  }
  return decltype(body())();
}

// How an argument of type T arrives from Java: as Passed, which hold() makes into something that
// lasts for the call and converts to T.
template <typename T>
struct Argument {
  using Passed = std::conditional_t<std::same_as<T, bool>, jboolean, T>;
  static T hold(JNIEnv* /*env*/, Passed value) { return value; }
};

template <>
struct Argument<Session&> {
  using Passed = jlong;
  static Session& hold(JNIEnv* /*env*/, jlong handle) {
    return *reinterpret_cast<Session*>(handle);  // NOLINT(performance-no-int-to-ptr)
  }
};

template <auto kConvert>
struct ObjectArgument {
  using Passed = jobject;
  static auto hold(JNIEnv* env, jobject object) {
    return kConvert(Object(env, env->NewLocalRef(object)));
  }
};

Arguments to_arguments(const Object& array) { return Arguments(array); }

using Text = const std::string&;
using Batch = const Arguments&;
using Buffer = std::span<const std::byte>;
using Floats = const std::vector<float>&;
using Bytes = const std::vector<std::byte>&;

template <>
struct Argument<Text> : ObjectArgument<to_text> {};
template <>
struct Argument<Batch> : ObjectArgument<to_arguments> {};
template <>
struct Argument<Buffer> : ObjectArgument<view_of> {};
template <>
struct Argument<Floats> : ObjectArgument<to_floats> {};
template <>
struct Argument<Bytes> : ObjectArgument<to_bytes> {};
template <>
struct Argument<const Options&> : ObjectArgument<to_options> {};

template <typename T>
auto to_result(JNIEnv* env, const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else if constexpr (std::same_as<T, std::optional<std::string>>) {
    return value ? to_java(env, *value).release() : nullptr;
  } else {
    return to_java(env, value).release();
  }
}

// A JNI function that converts its arguments, calls a Body, and converts the result.
template <typename Body, typename Call = decltype(&Body::operator())>
struct Entry;

template <typename Body, typename Result, typename... Parameters>
struct Entry<Body, Result (Body::*)(Parameters...) const> {
  static auto JNICALL call(JNIEnv* env, jclass /*native*/,
                           typename Argument<Parameters>::Passed... passed) noexcept {
    return guarded(env, [&] {
      if constexpr (std::is_void_v<Result>) {
        Body()(Argument<Parameters>::hold(env, passed)...);
      } else {
        return to_result(env, Body()(Argument<Parameters>::hold(env, passed)...));
      }
    });
  }
};

template <typename Body>
JNINativeMethod method(const char* name, const char* signature, Body /*body*/) {
  return {const_cast<char*>(name), const_cast<char*>(signature),
          reinterpret_cast<void*>(&Entry<Body>::call)};
}

jlong to_handle(Session session) {
  return reinterpret_cast<jlong>(new Session(std::move(session)));
}

template <void (Session::*kMethod)(Tensors, Outputs&)>
constexpr auto kFillsOutputs = [](Session& session, Batch inputs) {
  Outputs outputs;
  (session.*kMethod)(inputs.tensors(), outputs);
  return outputs;
};

#define STRING "Ljava/lang/String;"
#define BUFFER "Ljava/nio/ByteBuffer;"
#define OPTIONS "Ldev/hone/Options;"
#define TENSORS "[Ldev/hone/Tensor;"

std::vector<JNINativeMethod> opening_and_steps() {
  return {
      method("open", "(" STRING OPTIONS ")J",
             [](Text path, const Options& options) {
               return to_handle(Session::open(path, options));
             }),
      method("openBytes", "(" BUFFER OPTIONS ")J",
             [](Buffer file, const Options& options) {
               return to_handle(Session::open(file, options));
             }),
      method("openCaffe2", "(" BUFFER BUFFER OPTIONS ")J",
             [](Buffer predict_net, Buffer init_net, const Options& options) {
               return to_handle(Session::open_caffe2(predict_net, init_net, options));
             }),
      method("close", "(J)V", [](Session& session) { delete &session; }),
      method("trainStep", "(J" TENSORS TENSORS ")F",
             [](Session& session, Batch inputs, Batch labels) {
               return session.train_step(inputs.tensors(), labels.tensors());
             }),
      method("evaluate", "(J" TENSORS TENSORS ")Ldev/hone/Metrics;",
             [](Session& session, Batch inputs, Batch labels) {
               return session.evaluate(inputs.tensors(), labels.tensors());
             }),
      method("infer", "(J" TENSORS ")" TENSORS, kFillsOutputs<&Session::infer>),
      method("forward", "(J" TENSORS ")" TENSORS, kFillsOutputs<&Session::forward>),
      method("extractFeatures", "(J" TENSORS ")" TENSORS,
             kFillsOutputs<&Session::extract_features>),
      method("backward", "(J" TENSORS TENSORS ")V",
             [](Session& session, Batch inputs, Batch gradients) {
               session.backward(inputs.tensors(), gradients.tensors());
             }),
      method("setCancelled", "(JZ)V",
             [](Session& session, bool cancelled) { session.set_cancelled(cancelled); }),
      method("learningRate", "(J)F", [](Session& session) { return session.learning_rate(); }),
      method("setLearningRate", "(JF)V",
             [](Session& session, jfloat rate) { session.set_learning_rate(rate); }),
      method("stepCount", "(J)J", [](Session& session) { return session.step_count(); }),
  };
}

std::vector<JNINativeMethod> values_and_adaptations() {
  return {
      method("values", "(J" STRING "I)[F",
             [](Session& session, Text glob, jint kinds) {
               return session.values(glob.c_str(), kinds);
             }),
      method("setValues", "(J[F" STRING "I)V",
             [](Session& session, Floats values, Text glob, jint kinds) {
               session.set_values(values, glob.c_str(), kinds);
             }),
      method("gradients", "(J" STRING ")[F",
             [](Session& session, Text glob) { return session.gradients(glob.c_str()); }),
      method("reinitialize", "(JIJ" STRING ")V",
             [](Session& session, jint initializer, jlong seed, Text glob) {
               session.reinitialize(static_cast<Initializer>(initializer), seed, glob.c_str());
             }),
      method("replaceHead", "(JJZJ)V",
             [](Session& session, jlong classes, bool keep_rows, jlong seed) {
               session.replace_head({.classes = classes,
                                     .keep_rows = keep_rows,
                                     .seed = static_cast<uint64_t>(seed)});
             }),
      method("addLora", "(J" STRING "JFJ)V",
             [](Session& session, Text glob, jlong rank, jfloat alpha, jlong seed) {
               session.add_lora({rank, alpha, glob, static_cast<uint64_t>(seed)});
             }),
      method(
          "restoreBatchNorm", "(J" TENSORS ")V",
          [](Session& session, Batch batches) { session.restore_batch_norm(batches.tensors()); }),
      method("reestimateBatchNorm", "(J" TENSORS ")V",
             [](Session& session, Batch batches) {
               session.reestimate_batch_norm(batches.tensors());
             }),
  };
}

std::vector<JNINativeMethod> saving_and_describing() {
  return {
      method("saveCheckpoint", "(J" STRING ")V",
             [](Session& session, Text path) { session.save_checkpoint(path); }),
      method("loadCheckpoint", "(J" STRING ")V",
             [](Session& session, Text path) { session.load_checkpoint(path); }),
      method("checkpointBytes", "(J)[B",
             [](Session& session) { return session.checkpoint_bytes(); }),
      method("loadCheckpointBytes", "(J[B)V",
             [](Session& session, Bytes file) { session.load_checkpoint(Buffer(file)); }),
      method("loadByName", "(J" STRING ")[" STRING,
             [](Session& session, Text path) { return session.load_by_name(path).skipped; }),
      method("note", "(J" STRING ")" STRING,
             [](Session& session, Text key) { return session.note(key); }),
      method("setNote", "(J" STRING STRING ")V",
             [](Session& session, Text key, Text text) { session.set_note(key, text); }),
      method("exportOnnx", "(J" STRING "Z)V",
             [](Session& session, Text path, bool keep_batch_norm) {
               session.export_onnx(path, {keep_batch_norm});
             }),
      method("inputs", "(J)[Ldev/hone/Port;", [](Session& session) { return session.inputs(); }),
      method("outputs", "(J)[Ldev/hone/Port;", [](Session& session) { return session.outputs(); }),
      method("parameters", "(J)[Ldev/hone/Parameter;",
             [](Session& session) { return session.parameters(); }),
      method("blockers", "(J)[" STRING, [](Session& session) { return session.blockers(); }),
      method("estimateMemory", "(J" TENSORS TENSORS ")J",
             [](Session& session, Batch inputs, Batch labels) {
               return static_cast<jlong>(
                   session.estimate_memory(inputs.tensors(), labels.tensors()).total);
             }),
      method("releaseMemory", "(J)V", [](Session& session) { session.release_memory(); }),
  };
}

void register_natives(JNIEnv* env) {
  const Object native = Object::find_class(env, "dev/hone/Native");
  for (const auto& methods :
       {opening_and_steps(), values_and_adaptations(), saving_and_describing()}) {
    env->RegisterNatives(native.get<jclass>(), methods.data(), static_cast<jint>(methods.size()));
    check(env);
  }
}

}  // namespace
}  // namespace hone::java

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM* machine, void* /*reserved*/) {
  JNIEnv* env = nullptr;
  if (machine->GetEnv(reinterpret_cast<void**>(&env), JNI_VERSION_1_6) != JNI_OK) return JNI_ERR;
  hone::java::guarded(env, [env] { hone::java::register_natives(env); });
  return JNI_VERSION_1_6;
}
