#include "formats/caffe2/geometry.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "formats/caffe2/net.h"

namespace hone::core::caffe2 {
namespace {

// caffe2_legacy.proto's LegacyPadding.
enum LegacyPad : int64_t { kExplicit, kValid, kSame, kCaffePooling };

// `name` followed by each of `suffixes`: "hw", or "tlbr" for the pads.
std::optional<Integers> read_parts(const Operator& op, const std::string& name,
                                   std::string_view suffixes) {
  Integers parts;
  std::string missing;
  for (const char suffix : suffixes) {
    const std::string part = name + '_' + suffix;
    if (const std::optional<int64_t> value = op.find<int64_t>(part)) {
      parts.push_back(*value);
    } else {
      missing = part;
    }
  }
  if (parts.empty()) return std::nullopt;
  if (!missing.empty()) {
    fail(ErrorKind::kBadFile, "it gives `", name, "` axis by axis, but lacks `", missing, '`');
  }
  return parts;
}

std::optional<Integers> read_list(const Operator& op, const std::string& name, int64_t least) {
  const bool is_pad = name == "pad";
  const size_t count = spatial_axes(op) * (is_pad ? 2 : 1);
  std::optional<Integers> list;
  const auto take = [&](const std::optional<Integers>& spelled) {
    if (!spelled || spelled->empty()) return;
    if (list && *list != *spelled) {
      fail(ErrorKind::kBadFile, "its spellings of `", name, "` conflict: ", to_string(*list),
           " and ", to_string(*spelled));
    }
    list = spelled;
  };
  if (const auto all = op.find<int64_t>(name)) take(Integers(count, *all));
  take(op.find<Integers>(name + 's'));
  take(read_parts(op, name, is_pad ? "tlbr" : "hw"));

  const auto is_in_range = [&](int64_t value) {
    return value >= least && value <= std::numeric_limits<int32_t>::max();
  };
  if (list && (list->size() != count || !std::all_of(list->begin(), list->end(), is_in_range))) {
    fail(ErrorKind::kBadFile, '`', name, "` is ", to_string(*list), ", and has to be ", count,
         " numbers of ", least, " or more");
  }
  return list;
}

bool all_are(const Integers& values, int64_t value) {
  return std::count(values.begin(), values.end(), value) == std::ssize(values);
}

struct Geometry {
  explicit Geometry(const Operator& op)
      : axes(spatial_axes(op)),
        kernel(read_list(op, "kernel", 0).value_or(Integers(axes, 0))),
        strides(read_list(op, "stride", 1).value_or(Integers(axes, 1))),
        dilations(read_list(op, "dilation", 1).value_or(Integers(axes, 1))),
        pads(read_list(op, "pad", 0).value_or(Integers(2 * axes, 0))),
        legacy_pad(op.find<int64_t>("legacy_pad").value_or(kExplicit)) {
    if (legacy_pad < kExplicit || legacy_pad > kCaffePooling) {
      fail(ErrorKind::kBadFile, "legacy_pad ", legacy_pad, " is not one of Caffe2's");
    }
    if ((legacy_pad == kValid || legacy_pad == kSame) && !all_are(pads, 0)) {
      fail(ErrorKind::kBadFile, "legacy_pad ", legacy_pad, " conflicts with the pads ",
           to_string(pads));
    }
  }

  void refuse_dilation(std::string_view with) const {
    if (!all_are(dilations, 1)) fail(ErrorKind::kBadFile, "Caffe2 has no dilation with ", with);
  }

  [[nodiscard]] Attributes attributes() const {
    if (std::count(kernel.begin(), kernel.end(), 0) > 0) {
      fail(ErrorKind::kBadFile, "it gives no kernel size");
    }
    return {{"kernel_shape", kernel}, {"strides", strides}, {"pads", pads}};
  }

  int axes;
  Integers kernel;
  Integers strides;
  Integers dilations;
  Integers pads;  // all that go before, then all that go after, as in ONNX
  int64_t legacy_pad;
};

// Caffe rounds the number of windows up, and drops a last one that starts beyond the image. More
// padding after the image, and less than a window of it, does the same at any size.
void pad_as_caffe(Geometry& geometry, bool keeps_unpadded_window) {
  geometry.refuse_dilation("legacy_pad 3");
  for (int axis = 0; axis < geometry.axes; ++axis) {
    const int64_t before = geometry.pads[axis];
    const int64_t rounding_up = before + geometry.strides[axis] - 1;
    geometry.pads[geometry.axes + axis] = before == 0 && keeps_unpadded_window
                                              ? rounding_up
                                              : std::min(rounding_up, geometry.kernel[axis] - 1);
  }
}

Attributes sliding_window(Geometry geometry, bool is_convolution) {
  if (geometry.legacy_pad == kCaffePooling) pad_as_caffe(geometry, is_convolution);
  Attributes attributes = geometry.attributes();
  if (geometry.legacy_pad != kSame) return attributes;

  geometry.refuse_dilation("legacy_pad 2");
  for (int axis = 0; axis < geometry.axes; ++axis) {
    if (geometry.strides[axis] > geometry.kernel[axis] + 1) {
      fail(ErrorKind::kUnsupported, "legacy_pad 2 crops the image at a stride of ",
           geometry.strides[axis], " with a kernel of ", geometry.kernel[axis]);
    }
  }
  attributes.erase("pads");
  attributes["auto_pad"] = std::string("SAME_UPPER");
  return attributes;
}

}  // namespace

int spatial_axes(const Operator& op) {
  const std::optional<Integers> kernels = op.find<Integers>("kernels");
  if (kernels && !kernels->empty()) return static_cast<int>(kernels->size());
  return op.type.ends_with("1D") ? 1 : 2;
}

Attributes convolution_window(const Operator& op) {
  const Geometry geometry(op);
  Attributes attributes = sliding_window(geometry, /*is_convolution=*/true);
  attributes["dilations"] = geometry.dilations;
  return attributes;
}

// Here legacy_pad 2 adds no padding, just as 1 does not.
Attributes transposed_convolution_window(const Operator& op) {
  const Geometry geometry(op);
  geometry.refuse_dilation("ConvTranspose");
  if (geometry.legacy_pad == kCaffePooling) {
    fail(ErrorKind::kBadFile, "Caffe2 has no legacy_pad 3 with ConvTranspose");
  }
  Attributes attributes = geometry.attributes();
  if (const auto extra = read_list(op, "adj", 0)) attributes["output_padding"] = *extra;
  return attributes;
}

Attributes pooling_window(const Operator& op) {
  const Geometry geometry(op);
  geometry.refuse_dilation("pooling");
  if (op.find<int64_t>("global_pooling").value_or(0) == 0) {
    return sliding_window(geometry, /*is_convolution=*/false);
  }
  if (!all_are(geometry.pads, 0) || !all_are(geometry.strides, 1)) {
    fail(ErrorKind::kBadFile, "global_pooling conflicts with a pad or a stride");
  }
  return {};
}

}  // namespace hone::core::caffe2
