// Resize and Upsample, an axis at a time: each output position is a weighted sum of a few input
// positions, which are worked out here and gathered in the step.

#include <algorithm>
#include <cmath>
#include <string>

#include "transforms/lowering/compose.h"
#include "transforms/lowering/operator_table.h"

namespace hone::core {
namespace {

struct ResizedAxis {
  int axis;
  int64_t from;
  int64_t to;
  double scale;
  double crop_start = 0;  // as fractions of the input
  double crop_end = 1;
};

class Resampler {
 public:
  explicit Resampler(Context& context)
      : context_(context),
        is_early_(context.op().type == "Upsample" || context.opset() < 11),
        mode_(context.attribute<std::string>("mode", "nearest")),
        transform_(context.attribute<std::string>("coordinate_transformation_mode",
                                                  is_early_ ? "asymmetric" : "half_pixel")) {
    if (mode_ != "nearest" && mode_ != "linear" && mode_ != "cubic") refuse("mode", mode_);
  }

  Operand run() {
    Operand y = context_.input(0);
    std::vector<ResizedAxis> axes = read_axes(y);
    // Inner axes are the slowest to gather along, so they go while the tensor is smallest.
    std::sort(axes.begin(), axes.end(), [](const ResizedAxis& a, const ResizedAxis& b) {
      return std::pair(a.to > a.from, a.to > a.from ? -a.axis : a.axis) <
             std::pair(b.to > b.from, b.to > b.from ? -b.axis : b.axis);
    });
    for (const ResizedAxis& axis : axes) y = resize(y, axis);
    return y;
  }

 private:
  [[noreturn]] static void refuse(const char* attribute, const std::string& value) {
    fail(ErrorKind::kUnsupported, attribute, " \"", value, "\" is not supported");
  }

  [[nodiscard]] bool crops() const { return transform_ == "tf_crop_and_resize"; }

  std::vector<float> floats_at(size_t index) {
    return context_.has_input(index) ? context_.known_input(index).to_floats()
                                     : std::vector<float>{};
  }

  std::vector<ResizedAxis> read_axes(const Operand& x) {
    const std::optional<Shape> listed = context_.op().find<Shape>("axes");
    const std::vector<int> numbers =
        listed ? resolve_axes(*listed, x.rank()) : axes_between(0, x.rank());
    const std::vector<float> scales = context_.attribute("scales", floats_at(is_early_ ? 1 : 2));
    const std::vector<float> sizes = floats_at(3);
    const std::vector<float> crop = crops() ? floats_at(1) : std::vector<float>{};
    const size_t count = numbers.size();
    if ((sizes.empty() ? scales : sizes).size() != count || (crops() && crop.size() != 2 * count)) {
      fail(ErrorKind::kBadFile, "it takes a scale or a size for each of ", count, " axes",
           crops() ? ", and two bounds" : "");
    }

    std::vector<ResizedAxis> axes;
    for (size_t i = 0; i < count; ++i) {
      const int axis = numbers[i];
      ResizedAxis& resized = axes.emplace_back(ResizedAxis{axis, x.shape[axis], 0, 1});
      const bool names_batch =
          !sizes.empty() && sizes[i] == static_cast<float>(context_.shape_in_file(x)[axis]);
      if (!names_batch)
        resized.scale = sizes.empty() ? scales[i] : sizes[i] / static_cast<double>(resized.from);
      if (crops())
        std::tie(resized.crop_start, resized.crop_end) = std::pair(crop[i], crop[count + i]);
    }
    const auto policy = context_.attribute<std::string>("keep_aspect_ratio_policy", "stretch");
    const auto [least, most] = std::ranges::minmax_element(axes, {}, &ResizedAxis::scale);
    const double common = axes.empty() ? 1 : (policy == "not_larger" ? least : most)->scale;
    for (ResizedAxis& axis : axes) {
      if (!sizes.empty() && policy != "stretch") axis.scale = common;
      const double exact = axis.scale * static_cast<double>(axis.from);
      if (!(exact >= 0.5 && exact <= kLargestExactInteger)) {
        fail(ErrorKind::kInvalidArgument, "an axis of ", axis.from, " cannot be resized to ",
             exact);
      }
      axis.to =
          sizes.empty() ? static_cast<int64_t>(static_cast<float>(exact)) : std::llround(exact);
    }
    return axes;
  }

  // Where an output position lies in the input.
  [[nodiscard]] double source_of(const ResizedAxis& axis, int64_t position) const {
    const auto at = static_cast<double>(position);
    const auto from = static_cast<double>(axis.from);
    const double length = axis.scale * from;  // of the output, before it is rounded
    const double centred = (at + 0.5) / axis.scale - 0.5;
    if (transform_ == "half_pixel") return centred;
    if (transform_ == "half_pixel_symmetric")
      return centred + from / 2 * (1 - static_cast<double>(axis.to) / length);
    if (transform_ == "pytorch_half_pixel") return axis.to > 1 ? centred : 0;
    if (transform_ == "tf_half_pixel_for_nn") return centred + 0.5;
    if (transform_ == "asymmetric") return at / axis.scale;
    if (transform_ == "align_corners") return axis.to > 1 ? at * (from - 1) / (length - 1) : 0;
    if (!crops()) refuse("coordinate_transformation_mode", transform_);
    const double part = axis.to > 1 ? at / (length - 1) : 0.5;
    return (axis.crop_start + part * (axis.crop_end - axis.crop_start)) * (from - 1);
  }

  // In float32, so that a position which is whole but for rounding counts as whole.
  [[nodiscard]] float nearest_to(const ResizedAxis& axis, float source) const {
    const char* fallback = is_early_ ? (axis.scale < 1 ? "ceil" : "floor") : "round_prefer_floor";
    const auto rounding = context_.attribute<std::string>("nearest_mode", fallback);
    if (rounding == "floor") return std::floor(source);
    if (rounding == "ceil") return std::ceil(source);
    if (rounding == "round_prefer_ceil") return std::floor(source + 0.5F);
    if (rounding != "round_prefer_floor") refuse("nearest_mode", rounding);
    return std::ceil(source - 0.5F);
  }

  // The tent, or Keys's cubic.
  [[nodiscard]] double weight_at(double distance) const {
    const double d = std::abs(distance);
    if (mode_ == "linear") return std::max(1 - d, 0.0);
    const double a = context_.attribute("cubic_coeff_a", -0.75F);
    if (d <= 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
    return d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
  }

  // One term of the sum, for each output position.
  struct Tap {
    Shape places;
    std::vector<float> weights;
  };

  [[nodiscard]] std::vector<Tap> taps_of(const ResizedAxis& axis,
                                         const std::vector<double>& sources) const {
    const bool nearest = mode_ == "nearest";
    const double squeeze = context_.flag("antialias") ? std::min(axis.scale, 1.0) : 1;
    const double radius = std::ceil((mode_ == "cubic" ? 2 : 1) / squeeze);
    const auto last = static_cast<double>(axis.from - 1);
    const bool excludes = context_.flag("exclude_outside");
    const int64_t count = nearest ? 1 : static_cast<int64_t>(2 * radius);
    limits::kTensors.check(count);
    context_.require_room_for_tables(2 * count * axis.to);
    std::vector<Tap> taps(count);
    for (const double source : sources) {
      double place =
          nearest ? nearest_to(axis, static_cast<float>(source)) : std::floor(source) + 1 - radius;
      float total = 0;
      for (Tap& tap : taps) {
        const double inside = std::clamp(place, 0.0, last);
        const double weight =
            nearest ? 1 : (excludes && inside != place ? 0 : weight_at((place - source) * squeeze));
        tap.places.push_back(static_cast<int64_t>(inside));
        total += tap.weights.emplace_back(static_cast<float>(weight));
        ++place;
      }
      for (Tap& tap : taps) tap.weights.back() /= total;
    }
    return taps;
  }

  Operand resize(const Operand& x, const ResizedAxis& axis) {
    if (axis.scale == 1 && axis.crop_start == 0 && axis.crop_end == 1) return x;
    context_.forbid_batch_on(x, {axis.axis});
    std::vector<double> sources;
    std::vector<float> inside;
    for (int64_t position = 0; position < axis.to; ++position) {
      const double source = source_of(axis, position);
      const bool is_inside =
          !crops() || (source >= 0 && source <= static_cast<double>(axis.from - 1));
      sources.push_back(is_inside ? source : 0);
      inside.push_back(is_inside ? 1 : 0);
    }
    const auto along = [&](const std::vector<float>& values) {
      return table_along(context_, x.rank(), axis.axis, values);
    };
    Operand y;
    for (const Tap& tap : taps_of(axis, sources)) {
      Operand term = taken(context_, x, axis.axis, tap.places);
      if (mode_ != "nearest")
        term = context_.binary(BinaryFunction::kMultiply, term, along(tap.weights));
      y = y.stored == kNoValue ? term : context_.binary(BinaryFunction::kAdd, y, term);
    }
    if (!crops()) return y;
    return selected(context_, along(inside), y,
                    context_.scalar(context_.attribute("extrapolation_value", 0.0F)));
  }

  Context& context_;
  bool is_early_;  // Upsample, or the Resize of opset 10
  std::string mode_;
  std::string transform_;
};

void lower_resize(Context& context) {
  const DataType type = context.input(0).type;
  if (!is_floating(type) && context.attribute<std::string>("mode", "nearest") != "nearest") {
    fail(ErrorKind::kUnsupported, "interpolating ", to_string(type), " is not supported");
  }
  context.set_output(Resampler(context).run());
}

}  // namespace

std::span<const OperatorRule> resizing_rules() {
  static constexpr OperatorRule kRules[] = {
      {"Resize", lower_resize, RankRule::kOfFirstInput},
      {"Upsample", lower_resize, RankRule::kOfFirstInput},
  };
  return kRules;
}

}  // namespace hone::core
