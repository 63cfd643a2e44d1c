#include "cli/data/feature_cache.h"

#include <algorithm>

#include "cli/data/extents.h"

namespace hone::cli {
namespace {

size_t bytes_per_sample(const TensorView& batch) { return batch.bytes().size() / batch.shape()[0]; }

}  // namespace

uint64_t FeatureCache::size_for(const Outputs& batch, int64_t samples) {
  uint64_t bytes = 0;
  for (const TensorView& feature : batch.views()) bytes += bytes_per_sample(feature) * samples;
  return bytes;
}

FeatureCache::FeatureCache(const Outputs& batch, int64_t samples) {
  for (const TensorView& view : batch.views()) {
    features_.push_back(
        {std::string(view.name()), view.type(), view.shape(), bytes_per_sample(view)});
    features_.back().all.reserve(features_.back().sample_bytes * samples);
  }
}

void FeatureCache::append(const Outputs& batch) {
  for (size_t i = 0; i < features_.size(); ++i) {
    const std::span<const std::byte> bytes = batch[i].bytes();
    features_[i].all.insert(features_[i].all.end(), bytes.begin(), bytes.end());
  }
}

void FeatureCache::gather(std::span<const int64_t> samples, std::vector<TensorView>& views) {
  views.clear();
  for (auto& [name, type, shape, sample_bytes, all, gathered] : features_) {
    gathered.resize(samples.size() * sample_bytes);
    std::byte* next = gathered.data();
    for (const int64_t sample : samples) {
      next = std::copy_n(all.data() + sample * sample_bytes, sample_bytes, next);
    }
    views.push_back(
        TensorView(type, with_batch(shape, std::ssize(samples)), gathered).named(name.c_str()));
  }
}

}  // namespace hone::cli
