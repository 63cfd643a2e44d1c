// What the shape rules ask of a primitive's inputs. Shapes and attributes stem from a model file,
// so a rule checks everything that a kernel will take for granted.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/error.h"
#include "graph/shape.h"

namespace hone::core {

// A check that fails names the primitive and the shapes of all its inputs.
class ShapeChecks {
 public:
  using Shapes = std::vector<Shape>;

  ShapeChecks(std::string_view name, std::span<const Shape> inputs) : in_(inputs), name_(name) {}

 protected:
  template <typename... Parts>
  void require(bool condition, const Parts&... problem) const {
    if (condition) return;
    std::string shapes;
    for (const Shape& shape : in_) shapes += text(shapes.empty() ? " of " : ", ", to_string(shape));
    fail(ErrorKind::kInvalidArgument, name_, shapes, ": ", problem...);
  }

  void require_count(size_t count) const {
    require(in_.size() == count, "it takes ", count, count == 1 ? " input" : " inputs");
  }

  void require_equal_ranks(size_t count) const {
    require_count(count);
    for (const Shape& shape : in_) require(shape.size() == in_[0].size(), "the ranks differ");
  }

  void require_images(size_t count) const {
    require_count(count);
    for (const Shape& shape : in_) require(shape.size() == 4, "the rank has to be 4");
  }

  void require_shape(size_t input, const Shape& shape) const {
    require(in_[input] == shape, "input ", input, " has to be ", to_string(shape));
  }

  void require_axis(int axis) const {
    require(axis >= 0 && axis < std::ssize(in_[0]), "there is no axis ", axis);
  }

  std::span<const Shape> in_;

 private:
  std::string_view name_;
};

}  // namespace hone::core
