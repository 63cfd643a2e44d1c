// Puts batch norm back after the convolutions that an exporter folded it into.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "transforms/promote_parameters.h"

namespace hone::core {

// A convolution that could take a batch norm: one that is not normalised already, feeds another
// layer, and works on more than a pooled pixel.
struct BareConvolution {
  std::string weight;
  std::string output;
};

std::vector<BareConvolution> find_bare_convolutions(const PromotedModel& promoted);

// Whether it has several of those, most with a bias, and no normalisation.
bool looks_folded(const PromotedModel& promoted);

// The parameters of the layer after that weight's convolution: "conv.norm.weight" and so on.
struct RestoredNames {
  explicit RestoredNames(const std::string& weight);

  std::string scale;
  std::string shift;
  std::string mean;
  std::string variance;
};

// The convolutions' own biases are frozen, as the new layers' shifts take their place.
void insert_batch_norm(PromotedModel& promoted, const std::set<std::string>& weights);

// For `statistics` that hold the mean and the variance of that weight's layer, adds the scale and
// the shift with which it changes nothing.
void add_neutral_scale_and_shift(Weights& statistics, const std::string& weight);

}  // namespace hone::core
