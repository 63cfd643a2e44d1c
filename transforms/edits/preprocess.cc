#include "transforms/edits/preprocess.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <string_view>

#include "transforms/edits/channel_axis.h"
#include "transforms/edits/override_inputs.h"
#include "transforms/edits/prepend_to_input.h"
#include "transforms/model_index.h"

namespace hone::core {
namespace {

// A letter for each channel.
std::string_view channel_letters(PixelFormat format) {
  constexpr std::array<std::string_view, 6> kLetters = {"", "Y", "RGB", "BGR", "RGBA", "BGRA"};
  return kLetters[static_cast<size_t>(format)];
}

// Works from the model outwards: each step goes ahead of those before it, and changes the port.
class Preprocessor {
 public:
  Preprocessor(PromotedModel& promoted, size_t input, const Preprocessing& wanted)
      : promoted_(promoted), model_(promoted.model), input_(input), wanted_(wanted) {}

  void run() {
    const bool has_pixels = wanted_.pixels != PixelFormat::kNone;
    if (!has_pixels && wanted_.model_pixels != PixelFormat::kNone) {
      fail(ErrorKind::kInvalidArgument, "the model's pixel format is given, but not the app's");
    }
    if (!wanted_.mean.empty() || !wanted_.scale.empty()) normalize();
    if (has_pixels || wanted_.channels_last) take_channels_last();
    if (has_pixels) take_pixels();
  }

 private:
  std::vector<Dimension>& dimensions() {
    std::optional<std::vector<Dimension>>& declared = model_.inputs[input_].dimensions;
    if (!declared)
      fail(ErrorKind::kInvalidArgument, "the model declares no shape for it. Give one.");
    return *declared;
  }
  int rank() { return static_cast<int>(dimensions().size()); }

  int channel_axis() {
    const int axes = rank();
    if (!axis_)
      axis_ = wanted_.channel_axis ? wanted_.channel_axis : find_channel_axis(model_, input_);
    if (!axis_) {
      fail(ErrorKind::kInvalidArgument, "the graph does not tell which of its axes holds the ",
           "channels. Name the channel axis.");
    }
    if (*axis_ < 0 || *axis_ >= axes) {
      fail(ErrorKind::kInvalidArgument, "the channel axis is ", *axis_, ", and it has ", axes,
           " axes");
    }
    return *axis_;
  }

  static void require_channels(Dimension& channels, int64_t count, std::string_view what) {
    if (channels.extent != kFreeExtent && channels.extent != count) {
      fail(ErrorKind::kInvalidArgument, "the model takes ", channels.extent, " channels, and ",
           what, " has ", count);
    }
    channels = {count};
  }

  // As x * scale - mean * scale, which is one fused multiply-add.
  void normalize() {
    const DataType type = model_.inputs[input_].type;
    if (!is_floating(type)) {
      fail(ErrorKind::kInvalidArgument, "the model takes ", to_string(type),
           ", which has no room for a mean or a scale");
    }
    std::vector<float> factors = by_channel(wanted_.scale, 1, "the scale");
    std::vector<float> offsets = by_channel(wanted_.mean, 0, "the mean");
    const size_t count = std::max({factors.size(), offsets.size(), known_channels()});
    factors.resize(count, factors.front());
    offsets.resize(count, offsets.front());
    for (size_t i = 0; i < count; ++i) offsets[i] *= -factors[i];
    if (!std::all_of(offsets.begin(), offsets.end(), [](float x) { return std::isfinite(x); })) {
      fail(ErrorKind::kInvalidArgument, "the mean and the scale have to be finite");
    }
    override_type(model_, input_, DataType::kFloat32);
    if (!wanted_.mean.empty()) prepend_arithmetic("Add", offsets);
    if (!wanted_.scale.empty()) prepend_arithmetic("Mul", factors);
  }

  // Or 1. Backends fuse arithmetic by channel, so one value for all is best repeated.
  size_t known_channels() {
    constexpr int64_t kMostRepeats = 4096;
    if (!wanted_.channel_axis && !find_channel_axis(model_, input_)) return 1;
    const int64_t extent = dimensions()[channel_axis()].extent;
    return extent > 1 && extent <= kMostRepeats && channel_axis() > 0 ? extent : 1;
  }

  std::vector<float> by_channel(const std::vector<float>& values, float neutral,
                                std::string_view what) {
    if (values.size() > 1) require_channels(dimensions()[channel_axis()], std::ssize(values), what);
    return values.empty() ? std::vector{neutral} : values;
  }

  void prepend_arithmetic(const char* type, const std::vector<float>& values) {
    constexpr int64_t kFirstBroadcastingOpset = 7;
    Operator op = {.type = type};
    Shape shape;
    if (values.size() > 1) shape = {std::ssize(values)};
    if (onnx_opset(model_) < kFirstBroadcastingOpset) {
      op.attributes["broadcast"] = int64_t{1};
      if (!shape.empty()) op.attributes["axis"] = int64_t{channel_axis()};
    } else if (!shape.empty()) {
      shape.resize(rank() - channel_axis(), 1);
    }
    const std::string name = prepend_to_input(model_, input_, op, Tensor::of_floats(shape, values));
    promoted_.parameters.insert(promoted_.parameters.begin(),
                                {name, shape, Parameter::Status::kConstant, "preprocessing"});
  }

  void take_channels_last() {
    const int axis = channel_axis();
    if (axis == rank() - 1) return;
    Shape order(rank());
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin() + axis, order.end() - 1, order.end());
    prepend_to_input(model_, input_, {.type = "Transpose", .attributes = {{"perm", order}}});
    std::rotate(dimensions().begin() + axis, dimensions().begin() + axis + 1, dimensions().end());
  }

  [[nodiscard]] std::string_view model_channels(int64_t count) const {
    if (wanted_.model_pixels != PixelFormat::kNone) return channel_letters(wanted_.model_pixels);
    if (count == 1 || (count == kFreeExtent && wanted_.pixels == PixelFormat::kGrey)) return "Y";
    return count == 4 ? "RGBA" : "RGB";
  }

  void take_pixels() {
    Dimension& channels = dimensions().back();
    const std::string_view given = channel_letters(wanted_.pixels);
    const std::string_view taken = model_channels(channels.extent);
    require_channels(channels, std::ssize(taken), "the pixel format");
    if (given == taken) return;
    Shape places;
    for (const char channel : taken) {
      const size_t place = given == "Y" && channel != 'A' ? 0 : given.find(channel);
      if (place == std::string_view::npos) {
        fail(ErrorKind::kInvalidArgument, "the model takes ", taken == "Y" ? "grey" : taken,
             ", and the pixels have no ", channel == 'A' ? "alpha" : "grey", " channel");
      }
      places.push_back(static_cast<int64_t>(place));
    }
    channels = {std::ssize(given)};
    prepend_to_input(model_, input_,
                     {.type = "Gather", .attributes = {{"axis", int64_t{rank() - 1}}}},
                     Tensor::of_integers({std::ssize(places)}, places));
  }

  PromotedModel& promoted_;
  Model& model_;
  size_t input_;
  const Preprocessing& wanted_;
  std::optional<int> axis_;  // as the model had it before any step
};

}  // namespace

void preprocess(PromotedModel& promoted, size_t input, const Preprocessing& preprocessing) try {
  Preprocessor(promoted, input, preprocessing).run();
} catch (const Error& error) {
  fail(error.kind(), "preprocessing input \"", promoted.model.inputs[input].name,
       "\": ", error.what());
}

}  // namespace hone::core
