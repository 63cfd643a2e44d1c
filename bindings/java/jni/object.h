// A local reference to a Java object, whose operations throw where JNI leaves an exception pending.
#pragma once

#include <jni.h>

#include <utility>

namespace hone::java {

// Unwinds to Java, which then throws the exception that is pending.
struct PendingException {};

inline void check(JNIEnv* env) {
  if (env->ExceptionCheck() == JNI_TRUE) throw PendingException();
}

class Object {
 public:
  // Takes over what a JNI function has just returned.
  Object(JNIEnv* env, jobject reference) : env_(env), reference_(reference) { check(env); }
  Object(Object&& other) noexcept : env_(other.env_), reference_(other.release()) {}
  Object& operator=(Object&&) = delete;
  ~Object() {
    if (reference_ != nullptr) env_->DeleteLocalRef(reference_);
  }

  static Object find_class(JNIEnv* env, const char* name) { return {env, env->FindClass(name)}; }

  template <typename... Arguments>
  static Object make(JNIEnv* env, const char* type, const char* signature, Arguments... arguments) {
    const Object found = find_class(env, type);
    jmethodID constructor = env->GetMethodID(found.get<jclass>(), "<init>", signature);
    check(env);
    return {env, env->NewObject(found.get<jclass>(), constructor, arguments...)};
  }

  template <typename... Arguments>
  static Object call_static(JNIEnv* env, const char* type, const char* name, const char* signature,
                            Arguments... arguments) {
    const Object found = find_class(env, type);
    jmethodID method = env->GetStaticMethodID(found.get<jclass>(), name, signature);
    check(env);
    return {env, env->CallStaticObjectMethod(found.get<jclass>(), method, arguments...)};
  }

  // `getter` is JNIEnv's for the field's type, such as GetLongField.
  template <typename T>
  T read(T (JNIEnv::*getter)(jobject, jfieldID), const char* name, const char* signature) const {
    jfieldID field = env_->GetFieldID(type().get<jclass>(), name, signature);
    check(env_);
    return (env_->*getter)(reference_, field);
  }

  [[nodiscard]] Object read(const char* name, const char* signature) const {
    return {env_, read(&JNIEnv::GetObjectField, name, signature)};
  }

  // Calls a method without arguments. `caller` is JNIEnv's for its result, such as CallLongMethod.
  template <typename T>
  T call(T (JNIEnv::*caller)(jobject, jmethodID, ...), const char* name,
         const char* signature) const {
    jmethodID method = env_->GetMethodID(type().get<jclass>(), name, signature);
    check(env_);
    const T result = (env_->*caller)(reference_, method);
    check(env_);
    return result;
  }

  template <typename T = jobject>
  [[nodiscard]] T get() const {
    return static_cast<T>(reference_);
  }
  [[nodiscard]] JNIEnv* env() const { return env_; }
  [[nodiscard]] bool is_null() const { return reference_ == nullptr; }
  jobject release() { return std::exchange(reference_, nullptr); }

  // Throws NullPointerException if it is null.
  [[nodiscard]] const Object& required() const {
    if (!is_null()) return *this;
    env_->ThrowNew(find_class(env_, "java/lang/NullPointerException").get<jclass>(), nullptr);
    throw PendingException();
  }

 private:
  [[nodiscard]] Object type() const { return {env_, env_->GetObjectClass(required().get())}; }

  JNIEnv* env_;
  jobject reference_;
};

}  // namespace hone::java
