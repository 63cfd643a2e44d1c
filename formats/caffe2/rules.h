// The Caffe2 operators that hone translates. Defaults are Caffe2's, which often differ from ONNX's.
#pragma once

#include <span>
#include <string_view>

#include "formats/caffe2/translation.h"

namespace hone::core::caffe2 {

struct Rule {
  std::string_view type;
  void (*translate)(Translation&);
};

std::span<const Rule> image_rules();  // of the operators that have an `order`
std::span<const Rule> tensor_rules();

// Emits `type`(a, b), with b's axes set against a's from `axis` on.
std::string emit_aligned(Translation& net, const std::string& type, const Blob& a, const Blob& b,
                         int64_t axis);

}  // namespace hone::core::caffe2
