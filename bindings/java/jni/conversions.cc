#include "bindings/java/jni/conversions.h"

#include <limits>

#include "bindings/read_options.h"

namespace hone::java {
namespace {

constexpr const char* kNative = "dev/hone/Native";

jsize length_of(const Object& array) {
  return array.env()->GetArrayLength(array.required().get<jarray>());
}

template <typename Visit>
void for_each_element(const Object& array, const Visit& visit) {
  JNIEnv* env = array.env();
  for (jsize i = 0, count = length_of(array); i < count; ++i) {
    visit(Object(env, env->GetObjectArrayElement(array.get<jobjectArray>(), i)));
  }
}

// `getter` is JNIEnv's for the array's type, such as GetFloatArrayRegion.
template <typename T, typename Array, typename Element>
std::vector<T> read_array(const Object& array,
                          void (JNIEnv::*getter)(Array, jsize, jsize, Element*)) {
  static_assert(sizeof(T) == sizeof(Element));
  const jsize count = length_of(array);
  std::vector<T> values(count);
  auto* first = reinterpret_cast<Element*>(values.data());
  if (count > 0) (array.env()->*getter)(array.get<Array>(), 0, count, first);
  check(array.env());
  return values;
}

template <typename T, typename Array, typename Element>
Object make_array(JNIEnv* env, std::span<const T> values, Array (JNIEnv::*make)(jsize),
                  void (JNIEnv::*setter)(Array, jsize, jsize, const Element*)) {
  static_assert(sizeof(T) == sizeof(Element));
  if (values.size() > size_t{std::numeric_limits<jsize>::max()}) throw std::bad_alloc();
  const auto count = static_cast<jsize>(values.size());
  Object array(env, (env->*make)(count));
  const auto* first = reinterpret_cast<const Element*>(values.data());
  if (count > 0) (env->*setter)(array.get<Array>(), 0, count, first);
  check(env);
  return array;
}

Object make_shape(JNIEnv* env, const Shape& shape) {
  return make_array(env, std::span(shape.begin(), shape.end()), &JNIEnv::NewLongArray,
                    &JNIEnv::SetLongArrayRegion);
}

template <typename T, typename Convert>
Object make_objects(JNIEnv* env, const char* type, const std::vector<T>& items,
                    const Convert& convert) {
  const auto count = static_cast<jsize>(items.size());
  const Object element_type = Object::find_class(env, type);
  Object array(env, env->NewObjectArray(count, element_type.get<jclass>(), nullptr));
  for (jsize i = 0; i < count; ++i) {
    env->SetObjectArrayElement(array.get<jobjectArray>(), i, convert(items[i]).get());
    check(env);
  }
  return array;
}

const std::byte* address_of(const Object& buffer) {
  return static_cast<std::byte*>(buffer.env()->GetDirectBufferAddress(buffer.required().get()));
}

// What read_options() reads from.
struct Value {
  Object object;

  [[nodiscard]] bool is_null() const { return object.is_null(); }

  [[nodiscard]] Value field(const char* name) const {
    return {Object::call_static(object.env(), kNative, "field",
                                "(Ljava/lang/Object;Ljava/lang/String;)Ljava/lang/Object;",
                                object.get(), to_java(object.env(), name).get())};
  }

  template <typename Visit>
  void for_each(const Visit& visit) const {
    const Object array(object.env(),
                       object.call(&JNIEnv::CallObjectMethod, "toArray", "()[Ljava/lang/Object;"));
    for_each_element(array, [&](Object item) { visit(Value{std::move(item)}); });
  }

  template <typename T>
  [[nodiscard]] T as() const {
    if constexpr (std::same_as<T, std::string>) {
      return to_text(object);
    } else if constexpr (std::same_as<T, bool>) {
      return object.call(&JNIEnv::CallBooleanMethod, "booleanValue", "()Z") == JNI_TRUE;
    } else if constexpr (std::same_as<T, double>) {
      return object.call(&JNIEnv::CallDoubleMethod, "doubleValue", "()D");
    } else {
      return static_cast<T>(object.call(&JNIEnv::CallLongMethod, "longValue", "()J"));
    }
  }
};

}  // namespace

std::string to_text(const Object& text) {
  const Object bytes = Object::call_static(text.env(), kNative, "encode", "(Ljava/lang/Object;)[B",
                                           text.required().get());
  const std::vector<char> letters = read_array<char>(bytes, &JNIEnv::GetByteArrayRegion);
  return bindings::without_nul({letters.begin(), letters.end()});
}

Options to_options(const Object& options) {
  return bindings::read_options(Value{{options.env(), options.env()->NewLocalRef(options.get())}});
}

std::vector<float> to_floats(const Object& array) {
  return read_array<float>(array, &JNIEnv::GetFloatArrayRegion);
}

std::vector<std::byte> to_bytes(const Object& array) {
  return read_array<std::byte>(array, &JNIEnv::GetByteArrayRegion);
}

std::span<const std::byte> view_of(const Object& buffer) {
  const jlong size = buffer.env()->GetDirectBufferCapacity(buffer.required().get());
  if (size < 0) bindings::refuse("a model's buffer must be direct: mapped, or from allocateDirect");
  return {address_of(buffer), static_cast<size_t>(size)};
}

Arguments::Arguments(const Object& array) {
  for_each_element(array, [this](const Object& tensor) {
    const auto type = static_cast<hone_type>(tensor.read(&JNIEnv::GetIntField, "typeCode", "I"));
    const auto shape = read_array<int64_t>(tensor.read("shape", "[J"), &JNIEnv::GetLongArrayRegion);
    const auto size = static_cast<size_t>(tensor.read(&JNIEnv::GetLongField, "byteSize", "J"));
    const auto stride = static_cast<size_t>(tensor.read(&JNIEnv::GetLongField, "rowStride", "J"));
    const std::span bytes(address_of(tensor.read("data", "Ljava/nio/Buffer;")), size);
    const Object name = tensor.read("name", "Ljava/lang/String;");
    views_.push_back(
        TensorView(type, shape, bytes)
            .with_row_stride(stride)
            .named(name.is_null() ? nullptr : names_.emplace_back(to_text(name)).c_str()));
  });
}

Object to_java(JNIEnv* env, std::string_view text) {
  return Object::call_static(env, kNative, "decode", "([B)Ljava/lang/String;",
                             to_java(env, std::as_bytes(std::span(text))).get());
}

Object to_java(JNIEnv* env, std::span<const float> values) {
  return make_array(env, values, &JNIEnv::NewFloatArray, &JNIEnv::SetFloatArrayRegion);
}

Object to_java(JNIEnv* env, std::span<const std::byte> bytes) {
  return make_array(env, bytes, &JNIEnv::NewByteArray, &JNIEnv::SetByteArrayRegion);
}

Object to_java(JNIEnv* env, const Metrics& metrics) {
  return Object::make(env, "dev/hone/Metrics", "(FFJ)V", metrics.loss, metrics.accuracy,
                      jlong{metrics.count});
}

Object to_java(JNIEnv* env, const Outputs& outputs) {
  return make_objects(env, "dev/hone/Tensor", outputs.views(), [env](const TensorView& view) {
    const std::span<const std::byte> bytes = view.bytes();
    const Object buffer(env, env->NewDirectByteBuffer(const_cast<std::byte*>(bytes.data()),
                                                      static_cast<jlong>(bytes.size())));
    return Object::call_static(env, "dev/hone/Tensor", "copyOf",
                               "(Ljava/nio/ByteBuffer;I[JLjava/lang/String;)Ldev/hone/Tensor;",
                               buffer.get(), static_cast<jint>(view.type()),
                               make_shape(env, view.shape()).get(),
                               to_java(env, view.name()).get());
  });
}

Object to_java(JNIEnv* env, const std::vector<std::string>& texts) {
  return make_objects(env, "java/lang/String", texts,
                      [env](const std::string& text) { return to_java(env, text); });
}

Object to_java(JNIEnv* env, const std::vector<Port>& ports) {
  return make_objects(env, "dev/hone/Port", ports, [env](const Port& port) {
    const Object shape = port.shape ? make_shape(env, *port.shape) : Object(env, nullptr);
    return Object::make(env, "dev/hone/Port", "(Ljava/lang/String;I[J)V",
                        to_java(env, port.name).get(), static_cast<jint>(port.type), shape.get());
  });
}

Object to_java(JNIEnv* env, const std::vector<Parameter>& parameters) {
  return make_objects(env, "dev/hone/Parameter", parameters, [env](const Parameter& each) {
    return Object::make(env, "dev/hone/Parameter", "(Ljava/lang/String;[JZLjava/lang/String;)V",
                        to_java(env, each.name).get(), make_shape(env, each.shape).get(),
                        static_cast<jboolean>(each.trains), to_java(env, each.reason).get());
  });
}

void throw_in_java(JNIEnv* env, hone_status status, const char* message) noexcept try {
  const Object exception = Object::make(env, "dev/hone/HoneException", "(ILjava/lang/String;)V",
                                        static_cast<jint>(status), to_java(env, message).get());
  env->Throw(exception.get<jthrowable>());
} catch (const PendingException&) {
}

}  // namespace hone::java
