#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "cli/arguments.h"
#include "cli/data/feature_cache.h"
#include "cli/data/label_reader.h"
#include "cli/data/named_array.h"
#include "hone/hone.hpp"

namespace hone::cli {

struct Batch {
  std::vector<TensorView> inputs;
  std::vector<TensorView> labels;
};

// Samples and their labels, in mapped files. Only one batch at a time is held in memory.
class Dataset {
 public:
  // Refuses all that can be found without reading the samples: counts that differ, shapes that
  // the model does not take at this batch size, and class labels out of range.
  Dataset(const DatasetArguments& arguments, Session& session, int64_t batch);

  [[nodiscard]] int64_t size() const { return size_; }
  [[nodiscard]] std::vector<std::filesystem::path> files() const;

  // Lasts until the next call.
  const Batch& gather(std::span<const int64_t> samples);

  // From now on, gives the features of the session's frozen layers in place of the inputs, if there
  // are some and they take no more than `room` bytes. Returns what they take, or 0.
  uint64_t cache_features(Session& session, int64_t batch, uint64_t room);

  // Refuses, naming the file and the sample, if one of these holds a NaN or an infinity.
  void check_finite(std::span<const int64_t> samples);

 private:
  void count_samples();
  void fit_labels(Session& session, int64_t batch);

  std::vector<NamedArray> inputs_;
  std::vector<NamedArray> labels_;
  std::vector<LabelReader> label_readers_;
  int64_t size_ = 0;
  std::optional<FeatureCache> features_;
  Batch batch_;
};

}  // namespace hone::cli
