// Operators that tell channels from pixels.

#include <utility>

#include "formats/caffe2/rules.h"

namespace hone::core::caffe2 {
namespace {

constexpr int kImageRank = 4;

void finish_in_order(Translation& net, std::optional<int> rank) {
  net.finish_image(rank, is_channels_last(net.op()));
}

// For operators that take any rank. To be transposed, a blob of unknown rank has to be an image.
Blob channels_first_input(Translation& net) {
  if (!is_channels_last(net.op())) return net.input(0);
  const int rank = net.input(0).rank.value_or(kImageRank);
  return {net.image(0, rank), rank};
}

// A filter is in the operator's order too. It stays so in the model, as checkpoints have it.
void translate_convolution(Translation& net, const std::string& type, Attributes window) {
  const int rank = spatial_axes(net.op()) + 2;
  std::vector<std::string> inputs = {net.image(0, rank), net.image(1, rank)};
  if (net.input_count() > 2) inputs.push_back(net.input(2).value);
  window["group"] = net.argument<int64_t>("group", 1);
  const std::string y = net.emit(type, std::move(inputs), std::move(window));

  // The mobile optimizer fuses a Relu in either way.
  const auto activation = net.argument<std::string>("activation", "identity");
  if (net.op().type == "ConvRelu" || activation == "Relu") {
    net.emit("Relu", {y});
  } else if (activation != "identity") {
    fail(ErrorKind::kUnsupported, "the activation \"", activation, "\" is not supported");
  }
  finish_in_order(net, rank);
}

void translate_conv(Translation& net) {
  translate_convolution(net, "Conv", convolution_window(net.op()));
}

void translate_conv_transpose(Translation& net) {
  translate_convolution(net, "ConvTranspose", transposed_convolution_window(net.op()));
}

void translate_pool(Translation& net, const std::string& type) {
  Attributes window = pooling_window(net.op());
  const bool is_global = window.empty();
  const int usual_rank = spatial_axes(net.op()) + 2;
  const int rank = is_global ? net.input(0).rank.value_or(usual_rank) : usual_rank;
  if (!is_global && type == "AveragePool" && net.flag("count_include_pad")) {
    window["count_include_pad"] = int64_t{1};
  }
  net.emit(is_global ? "Global" + type : type, {net.image(0, rank)}, std::move(window));
  finish_in_order(net, rank);
}

void translate_average_pool(Translation& net) { translate_pool(net, "AveragePool"); }
void translate_max_pool(Translation& net) { translate_pool(net, "MaxPool"); }

// Whatever `is_test` says: hone chooses the statistics by whether it trains.
void translate_spatial_bn(Translation& net) {
  const Blob x = channels_first_input(net);
  net.emit(
      "BatchNormalization",
      {x.value, net.input(1).value, net.input(2).value, net.input(3).value, net.input(4).value},
      {{"epsilon", net.argument("epsilon", 1e-5F)}, {"momentum", net.argument("momentum", 0.9F)}});
  finish_in_order(net, x.rank);
}

void translate_instance_norm(Translation& net) {
  const Blob x = channels_first_input(net);
  net.emit("InstanceNormalization", {x.value, net.input(1).value, net.input(2).value},
           {{"epsilon", net.argument("epsilon", 1e-5F)}});
  finish_in_order(net, x.rank);
}

void translate_affine_channel(Translation& net) {
  const Blob x = channels_first_input(net);
  const std::string scaled = emit_aligned(net, "Mul", x, net.input(1), 1);
  emit_aligned(net, "Add", {scaled, x.rank}, net.input(2), 1);
  finish_in_order(net, x.rank);
}

void translate_prelu(Translation& net) {
  const Blob x = channels_first_input(net);
  emit_aligned(net, "PRelu", x, net.input(1), 1);
  finish_in_order(net, x.rank);
}

void translate_lrn(Translation& net) {
  const std::string x = net.image(0, kImageRank);
  const float alpha = net.argument("alpha", 0.0F);
  const float beta = net.argument("beta", 0.0F);
  const float bias = net.argument("bias", 1.0F);
  // The defaults change nothing, and ONNX Runtime refuses them.
  if (beta == 0 || (alpha == 0 && bias == 1)) {
    net.emit("Identity", {x});
  } else {
    net.emit("LRN", {x},
             {{"size", net.argument<int64_t>("size", 0)},
              {"alpha", alpha},
              {"beta", beta},
              {"bias", bias}});
  }
  finish_in_order(net, kImageRank);
}

void translate_resize_nearest(Translation& net) {
  std::vector<float> scales = {net.argument("height_scale", 1.0F),
                               net.argument("width_scale", 1.0F)};
  if (net.input_count() > 1) {
    const Tensor* given = net.find_constant(net.input(1));
    if (given == nullptr || given->size() != 2) {
      fail(ErrorKind::kUnsupported, "its scales have to be two constants");
    }
    scales = given->to_floats();
  }
  scales.insert(scales.begin(), 2, 1);
  net.emit("Resize",
           {net.image(0, kImageRank), net.constant(Tensor()),
            net.constant(Tensor::of_floats({kImageRank}, scales))},
           {{"coordinate_transformation_mode", std::string("asymmetric")},
            {"nearest_mode", std::string("floor")}});
  finish_in_order(net, kImageRank);
}

// The added axis lets each Reshape copy the height and the width, which are not known.
void translate_channel_shuffle(Translation& net) {
  const Attributes added_axis = {{"axes", Integers{1}}};
  const int64_t groups = net.argument<int64_t>("group", 1);
  std::string x = net.emit("Unsqueeze", {net.image(0, kImageRank)}, added_axis);
  x = net.emit("Reshape", {x, net.integers({0, groups, -1, 0, 0})});
  x = net.emit("Transpose", {x}, {{"perm", Integers{0, 2, 1, 3, 4}}});
  x = net.emit("Reshape", {x, net.integers({0, 1, -1, 0, 0})});
  net.emit("Squeeze", {x}, added_axis);
  finish_in_order(net, kImageRank);
}

void translate_to_channels_last(Translation& net) {
  net.emit("Identity", {net.input(0).value});
  net.finish_image(net.input(0).rank.value_or(kImageRank), /*channels_last=*/true);
}

void translate_to_channels_first(Translation& net) {
  const int rank = net.input(0).rank.value_or(kImageRank);
  net.emit("Transpose", {net.input(0).value}, {{"perm", to_channels_first(rank)}});
  net.finish(rank);
}

}  // namespace

std::span<const Rule> image_rules() {
  static constexpr Rule kRules[] = {
      {"AffineChannel", translate_affine_channel},
      {"AveragePool", translate_average_pool},
      {"AveragePool1D", translate_average_pool},
      {"AveragePool2D", translate_average_pool},
      {"ChannelShuffle", translate_channel_shuffle},
      {"Conv", translate_conv},
      {"Conv1D", translate_conv},
      {"Conv2D", translate_conv},
      {"ConvRelu", translate_conv},
      {"ConvTranspose", translate_conv_transpose},
      {"InstanceNorm", translate_instance_norm},
      {"LRN", translate_lrn},
      {"MaxPool", translate_max_pool},
      {"MaxPool1D", translate_max_pool},
      {"MaxPool2D", translate_max_pool},
      {"NCHW2NHWC", translate_to_channels_last},
      {"NHWC2NCHW", translate_to_channels_first},
      {"PRelu", translate_prelu},
      {"ResizeNearest", translate_resize_nearest},
      {"SpatialBN", translate_spatial_bn},
  };
  return kRules;
}

}  // namespace hone::core::caffe2
