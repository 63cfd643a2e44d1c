// A model that is being grown at random.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/property/dice.h"
#include "tests/support/model_builder.h"

namespace hone::property {

using core::Attributes;
using core::Integers;

// A tensor that depends on the inputs, with its shape at batch 1.
struct Flow {
  std::string name;
  Integers shape;

  [[nodiscard]] int64_t rank() const { return std::ssize(shape); }
  [[nodiscard]] int64_t size() const { return core::element_count(shape); }
  [[nodiscard]] Integers shape_with(int64_t axis, int64_t extent) const;
};

struct Network {
  explicit Network(uint64_t seed);

  Flow add(const std::string& type, std::vector<std::string> inputs, Integers shape,
           Attributes attributes = {});
  // Of an operator that keeps the shape of x, its first input.
  Flow map(const std::string& type, const Flow& x, std::vector<std::string> more_inputs = {},
           Attributes attributes = {});
  Flow reshape(const Flow& x, Integers shape);
  Flow transpose(const Flow& x, const Integers& order);
  // A further output of the operator that gives `first`.
  Flow next_output(const Flow& first, Integers shape);

  // Scaled so that a sum of `terms` products keeps its inputs' size. Now and then it is an earlier
  // weight of that shape.
  std::string weight(const Integers& shape, int64_t terms);
  std::string bias(const Integers& shape) { return fresh_weight(shape, -0.5F, 0.5F); }
  std::string scale(const Integers& shape) { return fresh_weight(shape, 0.5F, 1.5F); }

  // For that axis of x: around the edges of blocks of 16, and such that the tensor stays in `room`.
  int64_t extent_for(const Flow& x, int64_t axis);
  // Any tensor so far that has x's extents, but along `free_axis`. It may be x.
  Flow relative_of(const Flow& x, int64_t free_axis = 0);

  [[nodiscard]] bool has_weights() const { return !shareable_.empty(); }
  [[nodiscard]] core::Model finish(const std::vector<std::string>& outputs) const;

  Dice dice;
  core::ModelBuilder builder;
  int64_t room;      // the elements that a sample's tensors should stay below
  bool fixes_batch;  // at 1, in its inputs and its Reshapes
  int64_t sharing_odds = 3;
  std::vector<Flow> flows;

 private:
  std::string fresh_weight(const Integers& shape, float low, float high);

  int64_t weight_count_ = 0;
  std::map<Integers, std::string> shareable_;
  std::multimap<std::string, std::string> further_outputs_;
};

}  // namespace hone::property
