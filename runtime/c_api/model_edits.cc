#include "runtime/c_api/model_edits.h"

#include <array>

#include "runtime/c_api/boundary.h"

namespace hone::core {
namespace {

Preprocessing preprocessing_of(const hone_preprocessing& given) {
  using enum PixelFormat;
  constexpr std::array kFormats = {kNone, kGrey, kRgb, kBgr, kRgba, kBgra};
  const auto mean = list_of(given.mean, given.mean_count, "mean");
  const auto scale = list_of(given.scale, given.scale_count, "scale");
  return {
      .input = given.input != nullptr ? given.input : "",
      .mean = {mean.begin(), mean.end()},
      .scale = {scale.begin(), scale.end()},
      .channels_last = given.channels_last,
      .pixels = look_up(kFormats, given.pixels, "hone_pixels"),
      .model_pixels = look_up(kFormats, given.model_pixels, "hone_pixels"),
      .channel_axis = given.channel_axis != 0 ? std::optional(given.channel_axis) : std::nullopt};
}

}  // namespace

ModelEdits model_edits(const hone_options& options) {
  ModelEdits edits = {
      .outputs = strings_of(options.outputs, options.output_count, "outputs"),
      .input_shapes = strings_of(options.input_shapes, options.input_shape_count, "input_shapes")};
  if (options.input_batch != 0) edits.batch = options.input_batch;
  for (const hone_preprocessing& each :
       list_of(options.preprocessing, options.preprocessing_count, "preprocessing")) {
    edits.preprocessing.push_back(preprocessing_of(each));
  }
  return edits;
}

}  // namespace hone::core
