// A batch that is made up from what a model declares, for commands that are given no data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "cli/data/dataset.h"
#include "hone/hone.hpp"

namespace hone::cli {

class SyntheticBatch {
 public:
  // Shapes and types alone, with no labels yet. With no `batch`, each input keeps the first axis
  // that the model declares, or 1. Refuses a model that leaves another axis free.
  SyntheticBatch(const Session& session, std::optional<int64_t> batch);
  SyntheticBatch(const SyntheticBatch&) = delete;
  SyntheticBatch& operator=(const SyntheticBatch&) = delete;

  // Adds what the loss on the first output takes.
  void add_labels(Session& session);

  // Gives every tensor data: reals from 0 to 1, integers 0 or 1, and labels of any class.
  void fill_randomly();

  [[nodiscard]] Tensors inputs() const { return batch_.inputs; }
  [[nodiscard]] Tensors labels() const { return batch_.labels; }
  // The first input's first axis.
  [[nodiscard]] int64_t size() const;

 private:
  Batch batch_;
  int64_t classes_ = 0;
  std::vector<std::vector<std::byte>> storage_;
};

}  // namespace hone::cli
