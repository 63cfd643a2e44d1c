// A scale, a shift and a clip, which is all that follows most layers that do not train. Kernels
// apply them to sums that are still in registers, and so can write a result straight to its place.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/elementwise.h"

namespace hone::kernels {

struct Finish {
  const float* scale = nullptr;  // by column
  const float* shift = nullptr;
  std::optional<Unary> clip = {};

  // Of activation(x * scale + shift), if that is no more.
  static std::optional<Finish> of(const float* scale, const float* shift,
                                  const std::optional<Unary>& activation) {
    if (activation && activation->function != UnaryFunction::kClip) return std::nullopt;
    return Finish{scale, shift, activation};
  }

  // For the part of the result that starts there.
  [[nodiscard]] Finish from(int64_t column) const {
    const auto moved = [&](const float* values) {
      return values != nullptr ? values + column : nullptr;
    };
    return {moved(scale), moved(shift), clip};
  }
};

}  // namespace hone::kernels
