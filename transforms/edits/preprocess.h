// Puts an app's preprocessing into the model, as operators at one input:
//
//   Gather (the model's channels) -> Transpose (channels to their axis) -> Mul -> Add
//
// The Gather is part of taking the array in (transforms/pick_channels.h), a Transpose is a view,
// and the arithmetic rides on the backend's copy into its own layout.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "transforms/promote_parameters.h"

namespace hone::core {

enum class PixelFormat { kNone, kGrey, kRgb, kBgr, kRgba, kBgra };

struct Preprocessing {
  std::string input = {};  // empty for the only one
  // Of (x - mean) * scale. Each has one value, or one for each of the model's channels, or none.
  std::vector<float> mean = {};
  std::vector<float> scale = {};
  bool channels_last = false;  // in the app's array
  // The channels of the app's array, which then come last.
  PixelFormat pixels = PixelFormat::kNone;
  PixelFormat model_pixels = PixelFormat::kNone;  // by default grey, RGB or RGBA
  std::optional<int> channel_axis = {};           // the model's, where its graph does not tell
};

void preprocess(PromotedModel& promoted, size_t input, const Preprocessing& preprocessing);

}  // namespace hone::core
