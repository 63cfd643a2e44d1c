// Recognises prologues and epilogues, and keeps track of which launch has taken which node.
#pragma once

#include <optional>
#include <vector>

#include "transforms/fuse.h"

namespace hone::core {

class Matcher {
 public:
  static constexpr int kNoNode = -1;

  Matcher(const Graph& graph, const FusionTable& table);

  // Nodes go by their index.
  [[nodiscard]] int producer(ValueId value) const { return producers_[value]; }
  // The node whose launch has taken this one, if any has.
  [[nodiscard]] int owner(int node) const { return owners_[node]; }
  void take(int node, int by) { owners_[node] = by; }

  // Whether `value` can be had before `node` runs.
  [[nodiscard]] bool is_ready(ValueId value, int node) const;
  // Its producer, if no launch has taken that.
  [[nodiscard]] const Node* free_producer(ValueId value) const;
  [[nodiscard]] bool is_read(ValueId value) const { return !readers_[value].empty(); }
  [[nodiscard]] bool has_one_reader(ValueId value) const { return readers_[value].size() == 1; }

  // The longest prologue that yields an image.
  [[nodiscard]] Prologue prologue(ValueId image) const;
  // The one that reads past a Relayout, if the image comes from one.
  [[nodiscard]] std::optional<Prologue> strided_prologue(ValueId image) const;

  // Takes, for `anchor`, all that can follow its first output.
  Epilogue take_epilogue(int anchor);
  // If `node` joins two images or reduces one, a pass with that node in its epilogue.
  std::optional<Launch> take_pass(int node);

 private:
  enum class Stage { kStart, kScale, kShift, kAddend, kActivation };
  enum class Extent { kChannel, kSample, kWhole };

  [[nodiscard]] ValueId partner(const Node& node, BinaryFunction function, ValueId image,
                                Extent extent) const;
  ValueId peel(ValueId& image, BinaryFunction function, Extent extent) const;
  [[nodiscard]] Scaled scaled(ValueId image) const;
  [[nodiscard]] Prologue activated(ValueId image) const;
  [[nodiscard]] Scaled gate_of(const Node& gradient) const;

  bool absorb(const Node& node, int anchor, Epilogue& epilogue, Stage& stage) const;
  [[nodiscard]] bool can_reduce(const Node& node, int anchor, const Epilogue& epilogue) const;
  void extend(int anchor, Epilogue& epilogue, Stage stage);

  const Graph& graph_;
  const FusionTable& table_;
  std::vector<int> owners_;
  // By value.
  std::vector<int> producers_;
  std::vector<int> origins_;             // the producer, seen through views
  std::vector<ShortList<int>> readers_;  // kNoNode for being an output
  std::vector<bool> is_steady_;          // it depends on no input of the graph
};

}  // namespace hone::core
