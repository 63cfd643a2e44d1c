#include "cli/data/dataset.h"

#include <algorithm>
#include <cmath>

#include "cli/data/element_type.h"
#include "cli/data/extents.h"
#include "cli/data/sample_order.h"
#include "cli/output/text.h"
#include "cli/refusal.h"

namespace hone::cli {
namespace {

// Refuses the first value of the sample that `is_valid` rejects.
void check_sample(NpyArray& array, int64_t sample, const auto& is_valid, std::string_view rule) {
  const ElementType& element = element_type(array.type());
  const auto bytes = array.gather({&sample, 1}).bytes();
  for (size_t offset = 0; offset < bytes.size(); offset += element.size) {
    const double value = element.read(&bytes[offset]);
    if (!is_valid(value)) {
      refuse("{}: sample {} holds {}, but {}", array.path().string(), sample, value, rule);
    }
  }
}

void check_classes(NpyArray& labels, const LabelInfo& expected) {
  const int64_t classes = expected.classes;
  const auto is_class = [&](double label) {
    if (expected.ignored_label && label == static_cast<double>(*expected.ignored_label))
      return true;
    return label >= 0 && label < static_cast<double>(classes) && label == std::floor(label);
  };
  const std::string rule =
      fmt::format("the model has {} classes, so labels range from 0 to {}", classes, classes - 1);
  for (int64_t sample = 0; sample < labels.shape()[0]; ++sample) {
    check_sample(labels, sample, is_class, rule);
  }
}

// The library judges where their axis of classes lies.
bool are_soft_labels(const NpyArray& labels, const Shape& of_classes, int64_t classes) {
  const bool are_floats = labels.type() == HONE_FLOAT16 || labels.type() == HONE_FLOAT32 ||
                          labels.type() == HONE_FLOAT64;
  return are_floats && classes > 0 && volume(labels.shape()) == volume(of_classes, classes);
}

void check_probabilities(NpyArray& labels) {
  const auto is_probability = [](double label) { return label >= 0 && label <= 1; };
  for (int64_t sample = 0; sample < labels.shape()[0]; ++sample) {
    check_sample(
        labels, sample, is_probability,
        "cross-entropy takes probabilities from 0 to 1; for real-valued targets, use --loss mse");
  }
}

void gather_each(std::vector<NamedArray>& arrays, std::span<const int64_t> samples,
                 std::vector<TensorView>& views) {
  views.clear();
  for (auto& [name, array] : arrays) views.push_back(array.gather(samples).named(name.c_str()));
}

}  // namespace

Dataset::Dataset(const DatasetArguments& arguments, Session& session, int64_t batch)
    : inputs_(open_inputs(arguments.data, session.inputs())),
      labels_(open_labels(arguments.labels, session.outputs())) {
  count_samples();
  fit_labels(session, std::min(batch, size_));
}

void Dataset::count_samples() {
  const NpyArray& first = inputs_.front().array;
  for (const auto* arrays : {&inputs_, &labels_}) {
    for (const auto& [name, array] : *arrays) {
      if (array.shape().empty() || array.shape()[0] == 0) {
        refuse("{} holds no samples: its shape is {}", array.path().string(),
               shape_text(array.shape()));
      }
      if (array.shape()[0] != first.shape()[0]) {
        refuse("{} holds {}, but {} holds {}", first.path().string(),
               count_text(first.shape()[0], "sample"), array.path().string(),
               count_text(array.shape()[0], "sample"));
      }
    }
  }
  size_ = first.shape()[0];
}

void Dataset::fit_labels(Session& session, int64_t batch) {
  std::vector<TensorView> inputs;
  for (const auto& [name, array] : inputs_) {
    inputs.push_back(
        TensorView(array.type(), with_batch(array.shape(), batch)).named(name.c_str()));
  }
  for (auto& [name, array] : labels_) {
    const LabelInfo expected = session.label_info(inputs, name.c_str());
    const Shape shape = with_batch(expected.shape, size_);
    if (are_soft_labels(array, shape, expected.classes)) {
      check_probabilities(array);
      continue;
    }
    if (!array.adopt_shape(shape)) {
      refuse("{} has the shape {}, but {} \"{}\" takes {} of the shape {}{}", array.path().string(),
             shape_text(array.shape()), expected.classes > 0 ? "cross-entropy on" : "the loss on",
             name, expected.classes > 0 ? "class numbers" : "targets", shape_text(shape),
             expected.classes > 0 ? "; for real-valued targets, use --loss mse" : "");
    }
    if (expected.classes > 0) check_classes(array, expected);
  }
}

std::vector<std::filesystem::path> Dataset::files() const {
  std::vector<std::filesystem::path> paths;
  for (const auto* arrays : {&inputs_, &labels_}) {
    for (const auto& [name, array] : *arrays) paths.push_back(array.path());
  }
  return paths;
}

const Batch& Dataset::gather(std::span<const int64_t> samples) {
  if (features_) {
    features_->gather(samples, batch_.inputs);
  } else {
    gather_each(inputs_, samples, batch_.inputs);
  }
  gather_each(labels_, samples, batch_.labels);
  return batch_;
}

uint64_t Dataset::cache_features(Session& session, int64_t batch, uint64_t room) try {
  SampleOrder order(size_, batch, std::nullopt);
  Outputs features;
  session.extract_features(gather(order.batch_after(0)).inputs, features);
  session.label_info(
      features.views(),
      labels_.front().name.c_str());  // fails unless the rest of the model can take them
  const uint64_t bytes = FeatureCache::size_for(features, size_);
  if (bytes > room) return 0;

  FeatureCache cache(features, size_);
  cache.append(features);
  for (int64_t done = 1; done < order.steps_per_epoch(); ++done) {
    session.extract_features(gather(order.batch_after(done)).inputs, features);
    cache.append(features);
  }
  features_ = std::move(cache);
  return bytes;
} catch (const Error& error) {
  // Training then runs on the inputs, and says so itself if the fault is theirs.
  if (error.status() == HONE_CANCELLED) throw;
  return 0;
}

void Dataset::check_finite(std::span<const int64_t> samples) {
  const auto is_finite = [](double value) { return std::isfinite(value); };
  for (auto* arrays : {&inputs_, &labels_}) {
    for (auto& [name, array] : *arrays) {
      for (const int64_t sample : samples) {
        check_sample(array, sample, is_finite, "values must be finite");
      }
    }
  }
}

}  // namespace hone::cli
