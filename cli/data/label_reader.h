#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "cli/data/named_array.h"
#include "hone/hone.hpp"

namespace hone::cli {

// Gives class labels as integers, also where a file has them as floats or one-hot. The library sees
// one batch at a time, and so cannot tell those from real-valued targets. A whole file shows it.
class LabelReader {
 public:
  // Reads all of the labels, refuses those that the loss does not take, and adds or drops axes of
  // extent 1 to fit it.
  LabelReader(NamedArray& labels, const LabelInfo& expected);

  // `batch` is of that array. The result lasts until the next call.
  TensorView read(const TensorView& batch);

 private:
  bool find_one_hot_axis(NpyArray& labels);
  // False unless each row along that axis has one 1 among zeros.
  bool decode_one_hot(const TensorView& batch, size_t axis);

  int64_t classes_;
  Shape shape_;  // of all the class numbers, or targets
  bool holds_float_classes_ = false;
  std::optional<size_t> one_hot_axis_;
  std::vector<int64_t> numbers_;
};

}  // namespace hone::cli
