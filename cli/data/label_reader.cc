#include "cli/data/label_reader.h"

#include <cmath>

#include "cli/data/check_sample.h"
#include "cli/data/extents.h"
#include "cli/output/text.h"

namespace hone::cli {
namespace {

void check_samples(NpyArray& labels, const auto& is_valid, std::string_view rule) {
  for (int64_t sample = 0; sample < labels.shape()[0]; ++sample) {
    check_sample(labels, sample, is_valid, rule);
  }
}

void check_classes(NpyArray& labels, const LabelInfo& expected) {
  const int64_t classes = expected.classes;
  const auto is_class = [&](double label) {
    if (expected.ignored_label && label == static_cast<double>(*expected.ignored_label))
      return true;
    return label >= 0 && label < static_cast<double>(classes) && label == std::floor(label);
  };
  check_samples(
      labels, is_class,
      fmt::format("the model has {} classes, so labels range from 0 to {}", classes, classes - 1));
}

// The library judges where their axis of classes lies.
void check_probabilities(NpyArray& labels) {
  if (!element_type(labels.type()).floating) {
    refuse(
        "{} has an integer for each class, but is not one-hot; for several classes a sample, use "
        "--loss bce",
        labels.path().string());
  }
  check_samples(
      labels, [](double label) { return label >= 0 && label <= 1; },
      "cross-entropy takes probabilities from 0 to 1; for real-valued targets, use --loss mse");
}

}  // namespace

LabelReader::LabelReader(NamedArray& labels, const LabelInfo& expected)
    : classes_(expected.classes), shape_(with_batch(expected.shape, labels.array.shape()[0])) {
  NpyArray& array = labels.array;
  if (classes_ > 0 && volume(array.shape()) == volume(shape_, classes_)) {
    if (!find_one_hot_axis(array)) check_probabilities(array);
    return;
  }
  if (!array.adopt_shape(shape_)) {
    refuse("{} has the shape {}, but {} \"{}\" takes {} of the shape {}{}", array.path().string(),
           shape_text(array.shape()), classes_ > 0 ? "cross-entropy on" : "the loss on",
           labels.name, classes_ > 0 ? "class numbers" : "targets", shape_text(shape_),
           classes_ > 0
               ? fmt::format(", or one-hot rows of {}; for real-valued targets, use --loss mse",
                             classes_)
               : "");
  }
  if (classes_ == 0) return;
  check_classes(array, expected);
  holds_float_classes_ = element_type(array.type()).floating;
}

bool LabelReader::find_one_hot_axis(NpyArray& labels) {
  const int64_t samples = labels.shape()[0];
  for (size_t axis = 1; axis < labels.shape().size(); ++axis) {
    Shape rest = labels.shape();
    rest[axis] = 1;
    if (without_unit_axes(rest) != without_unit_axes(shape_)) continue;
    int64_t sample = 0;
    while (sample < samples && decode_one_hot(labels.gather({&sample, 1}), axis)) ++sample;
    if (sample < samples) continue;
    one_hot_axis_ = axis;
    return true;
  }
  return false;
}

bool LabelReader::decode_one_hot(const TensorView& batch, size_t axis) {
  const ElementType& element = element_type(batch.type());
  const Shape shape = batch.shape();
  const int64_t stride = volume(std::span(shape.begin() + axis + 1, shape.end()));
  numbers_.resize(volume(shape) / classes_);
  for (int64_t row = 0; row < std::ssize(numbers_); ++row) {
    const int64_t first = row / stride * stride * classes_ + row % stride;
    int64_t ones = 0;
    for (int64_t number = 0; number < classes_; ++number) {
      const double value = element.read(&batch.bytes()[(first + number * stride) * element.size]);
      if (value == 0) continue;
      if (value != 1) return false;
      numbers_[row] = number;
      ++ones;
    }
    if (ones != 1) return false;
  }
  return true;
}

TensorView LabelReader::read(const TensorView& batch) {
  if (one_hot_axis_) {
    decode_one_hot(batch, *one_hot_axis_);
  } else if (holds_float_classes_) {
    const ElementType& element = element_type(batch.type());
    numbers_.resize(volume(batch.shape()));
    for (size_t i = 0; i < numbers_.size(); ++i) {
      numbers_[i] = std::llround(element.read(&batch.bytes()[i * element.size]));
    }
  } else {
    return batch;
  }
  return {numbers_, with_batch(shape_, batch.shape()[0])};
}

}  // namespace hone::cli
