// The shape rules of convolutions and pools.
#pragma once

#include <cstdint>

#include "graph/primitives.h"
#include "graph/shape_checks.h"

namespace hone::core {

class WindowRules : public ShapeChecks {
 public:
  using ShapeChecks::ShapeChecks;

  Shapes operator()(const Conv& conv) const;
  Shapes operator()(const ConvDataGrad& grad) const;
  Shapes operator()(const ConvFilterGrad& grad) const;
  Shapes operator()(const MaxPool& pool) const;
  Shapes operator()(const MaxPoolGrad& grad) const;
  Shapes operator()(const SumPool& pool) const;
  Shapes operator()(const SumPoolGrad& grad) const;

 protected:
  void require_groups(const Conv& conv, int64_t channels) const;

 private:
  // The image `x`, with one pixel for each position of the window.
  [[nodiscard]] Shape slid(const Window& window, Shape x) const;
  [[nodiscard]] Shape convolved(const Conv& conv, const Shape& x, const Shape& filter) const;
  [[nodiscard]] Shape pool_input(const Window& window, Window::Pair extent) const;
};

}  // namespace hone::core
