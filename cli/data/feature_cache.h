#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "hone/hone.hpp"

namespace hone::cli {

// What a model's frozen layers make of each sample of a dataset.
class FeatureCache {
 public:
  // In bytes, for that many samples like these.
  static uint64_t size_for(const Outputs& batch, int64_t samples);

  // Makes room for them.
  FeatureCache(const Outputs& batch, int64_t samples);

  // Batches come in the samples' own order.
  void append(const Outputs& batch);
  // The views last until the next call.
  void gather(std::span<const int64_t> samples, std::vector<TensorView>& views);

 private:
  struct Feature {
    std::string name;
    hone_type type;
    Shape shape;
    size_t sample_bytes;
    std::vector<std::byte> all = {};
    std::vector<std::byte> gathered = {};
  };

  std::vector<Feature> features_;
};

}  // namespace hone::cli
