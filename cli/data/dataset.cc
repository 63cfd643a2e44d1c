#include "cli/data/dataset.h"

#include <algorithm>
#include <cmath>

#include "cli/data/check_sample.h"
#include "cli/data/extents.h"
#include "cli/data/sample_order.h"
#include "cli/output/text.h"
#include "cli/refusal.h"

namespace hone::cli {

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
  for (NamedArray& labels : labels_) {
    label_readers_.emplace_back(labels, session.label_info(inputs, labels.name.c_str()));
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
    batch_.inputs.clear();
    for (auto& [name, array] : inputs_) {
      batch_.inputs.push_back(array.gather(samples).named(name.c_str()));
    }
  }
  batch_.labels.clear();
  for (size_t i = 0; i < labels_.size(); ++i) {
    auto& [name, array] = labels_[i];
    batch_.labels.push_back(label_readers_[i].read(array.gather(samples)).named(name.c_str()));
  }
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
