// What hone refuses to take on, so that a small file can't cost gigabytes or minutes before the
// memory budget has a say. Each limit is far above real models. One more is kMaxRank (shape.h).
//
// The limits on sizes also keep the arithmetic of the planner and the kernels from overflowing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "graph/error.h"
#include "graph/shape.h"

namespace hone::core {

struct Limit {
  int64_t most;
  const char* what;

  void check(int64_t count) const {
    if (count > most) refuse();
  }
  [[noreturn]] void refuse() const {
    fail(ErrorKind::kUnsupported, "it exceeds hone's limit of ", most, " ", what);
  }
};

namespace limits {

// Files. The first is protobuf's own limit.
inline constexpr Limit kModelBytes = {int64_t{1} << 31, "bytes in a model file"};
inline constexpr Limit kCheckpointBytes = {int64_t{1} << 34, "bytes in a checkpoint"};
inline constexpr Limit kOperators = {1 << 17, "operators, with functions inlined"};
// They are read by recursion, and a phone's threads have small stacks.
inline constexpr Limit kNesting = {32, "levels of subgraphs and functions"};
// By calls of functions, fills, side files that are read again, and a checkpoint's new layers.
inline constexpr Limit kGeneratedBytes = {1 << 27, "bytes that are generated and not stored"};

// Step graphs.
inline constexpr Limit kTensorElements = {int64_t{1} << 38, "elements in a tensor"};
inline constexpr Limit kStepElements = {int64_t{1} << 48, "elements in all tensors of a step"};
inline constexpr Limit kTensors = {1 << 19, "tensors in a step, with recurrent layers unrolled"};
inline constexpr Limit kWindowNumber = {1 << 24,
                                        "for a window's size, stride, dilation or padding"};
inline constexpr Limit kWindowTaps = {1 << 23, "taps in the windows of a step"};

// What is computed while a step graph is made, in all.
inline constexpr Limit kTableValues = {1 << 25, "values in tables of indices and factors"};
inline constexpr Limit kFoldedValues = {1 << 25, "values computed from constants"};
inline constexpr Limit kFoldingOperations = {1 << 28, "operations on constants"};
inline constexpr Limit kListLength = {1 << 16, "numbers in a computed shape or list of axes"};

}  // namespace limits

// Fails where a step graph could not hold a tensor of this shape.
inline void check_size(std::span<const int64_t> shape) {
  if (std::ssize(shape) > kMaxRank) {
    fail(ErrorKind::kUnsupported, "shape ", to_string(shape), " has more than ", kMaxRank, " axes");
  }
  element_count(shape);
  int64_t count = 1;  // an empty tensor still has strides
  for (const int64_t extent : shape) count *= std::max<int64_t>(extent, 1);
  if (count > limits::kTensorElements.most) {
    fail(ErrorKind::kUnsupported, "shape ", to_string(shape), " exceeds hone's limit of ",
         limits::kTensorElements.most, " ", limits::kTensorElements.what);
  }
}

// What is left of a limit on a sum.
class Allowance {
 public:
  explicit Allowance(const Limit& limit) : limit_(limit), left_(limit.most) {}

  // For what a file has paid for by its own size.
  void extend(int64_t count) { left_ += count; }
  [[nodiscard]] bool covers(int64_t count) const { return count <= left_; }
  void require(int64_t count) const {
    if (!covers(count)) limit_.refuse();
  }
  void spend(int64_t count) {
    require(count);
    left_ -= count;
  }

 private:
  Limit limit_;
  int64_t left_;
};

}  // namespace hone::core
