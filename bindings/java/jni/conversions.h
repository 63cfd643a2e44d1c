// Java's objects as hone.hpp's arguments, and its results as Java's objects.
#pragma once

#include <hone/hone.hpp>
#include <list>

#include "bindings/java/jni/object.h"

namespace hone::java {

std::string to_text(const Object& text);
Options to_options(const Object& options);
std::vector<float> to_floats(const Object& array);
std::vector<std::byte> to_bytes(const Object& array);
// A direct ByteBuffer's whole memory.
std::span<const std::byte> view_of(const Object& buffer);

// Views of the buffers in a Tensor[], which has to outlive it.
class Arguments {
 public:
  explicit Arguments(const Object& array);

  [[nodiscard]] Tensors tensors() const { return views_; }

 private:
  std::list<std::string> names_;
  std::vector<TensorView> views_;
};

Object to_java(JNIEnv* env, std::string_view text);
Object to_java(JNIEnv* env, std::span<const float> values);
Object to_java(JNIEnv* env, std::span<const std::byte> bytes);
Object to_java(JNIEnv* env, const Metrics& metrics);
Object to_java(JNIEnv* env, const Outputs& outputs);
Object to_java(JNIEnv* env, const std::vector<std::string>& texts);
Object to_java(JNIEnv* env, const std::vector<Port>& ports);
Object to_java(JNIEnv* env, const std::vector<Parameter>& parameters);

// Leaves a HoneException pending, or else the exception that kept it from being made.
void throw_in_java(JNIEnv* env, hone_status status, const char* message) noexcept;

}  // namespace hone::java
