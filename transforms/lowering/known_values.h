// Computes values of a step graph while it is being built: the shapes, axes and conditions that
// decide the rest of it. Operators on constants are lowered like any others, and the nodes behind a
// value are run only when a lowering asks for it, so no operator is written a second time to fold.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "transforms/folding_room.h"
#include "transforms/lower.h"
#include "transforms/lowering/builder.h"

namespace hone::core {

// A program is compiled for the values of each input that decides it, so those have to be few.
inline constexpr int64_t kLargestDecidingInput = 64;

// With kInFile, Shape operators report the file's own batch. A result that is the same either way
// was written for that batch, and one that differs was worked out for the actual one.
enum class AtBatch { kActual, kInFile };

class KnownValues {
 public:
  KnownValues(const Builder& builder, const CompileTime& compile_time)
      : builder_(builder), compile_time_(compile_time) {}

  // Float32. Absent where the operand depends on state or on a large input. Fails beyond the
  // limits on folding.
  std::optional<Tensor> compute(const Operand& x, AtBatch batch);
  // For a lowering that can leave the work to the step. Absent beyond those limits too.
  std::optional<Tensor> compute_if_cheap(const Operand& x);

  void assume(ValueId value, AtBatch batch, Tensor floats) {
    known_[{value, batch}] = std::move(floats);
  }

 private:
  [[nodiscard]] std::optional<Tensor> look_up(ValueId id, AtBatch batch) const;
  [[nodiscard]] std::optional<Graph> cut_out(ValueId result, AtBatch batch) const;

  const Builder& builder_;
  const CompileTime& compile_time_;
  std::map<std::pair<ValueId, AtBatch>, Tensor> known_;
  FoldingRoom room_;
  std::optional<FoldingRoom> spare_room_ = FoldingRoom();  // until it has fallen short
};

}  // namespace hone::core
