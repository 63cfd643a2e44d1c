#include "formats/caffe2/inputs.h"

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include "formats/caffe2/geometry.h"
#include "graph/name_table.h"

namespace hone::core::caffe2 {
namespace {

struct Read {
  const Operator* op;
  size_t slot;

  [[nodiscard]] const std::string& blob() const { return op->inputs[slot]; }
};

bool is_convolution(const Operator& op) { return op.type.starts_with("Conv"); }

// The first read of each blob that the net has not written by then.
std::vector<Read> outside_reads(const Net& net) {
  std::vector<Read> reads;
  NameSet seen;
  for (const Operator& op : net.operators) {
    for (size_t slot = 0; slot < op.inputs.size(); ++slot) {
      if (seen.insert(op.inputs[slot])) reads.push_back({&op, slot});
    }
    seen.insert(op.outputs);
  }
  return reads;
}

bool is_weight(const Read& read) {
  return read.slot > 0 &&
         (is_convolution(*read.op) || has_type(*read.op, {"FC", "PRelu", "SpatialBN"}));
}

// A dummy is one value, or one value repeated, where data belongs.
bool is_dummy(const Read& read, const Tensor& filled) {
  if (is_weight(read) || (read.slot > 0 && read.op->type == "MatMul") ||
      has_type(*read.op, {"ExpandDims", "Reshape", "Squeeze", "Transpose"})) {
    return false;
  }
  if (read.slot == 0) {
    const std::vector<float> values = filled.to_floats();
    return std::adjacent_find(values.begin(), values.end(), std::not_equal_to()) == values.end();
  }
  const bool is_from_mobile_exporter = filled.shape() == Shape{1, 1} && filled.to_floats()[0] == 1;
  return is_from_mobile_exporter || (filled.size() == 1 && has_type(*read.op, {"Concat", "Sum"}));
}

bool keeps_rank(const Operator& op, size_t slot) {
  if (has_type(op, {"Add", "Div", "Mul", "Sub"})) {
    return slot == 0 || op.find<int64_t>("broadcast").value_or(0) == 0;
  }
  if (op.type == "Concat") return op.find<int64_t>("add_axis").value_or(0) == 0;
  return has_type(op, {"AffineChannel", "Alias", "Clip", "Copy", "Dropout", "Elu", "Exp",
                       "InstanceNorm", "LeakyRelu", "Log", "PRelu", "Relu", "Scale", "Sigmoid",
                       "SpatialBN", "Sqrt", "StopGradient", "Sum", "Tanh"});
}

// How many channels or features a layer takes, if its weights say.
int64_t input_width(const Operator& op, const Shape& weights) {
  if (weights.size() < 2) return kFreeExtent;
  if (op.type == "ConvTranspose") return weights.front();
  if (is_convolution(op)) {
    return element_count(Shape{is_channels_last(op) ? weights.back() : weights[1],
                               op.find<int64_t>("group").value_or(1)});
  }
  if (weights.size() > 2) return kFreeExtent;
  return op.type == "FC" || op.find<int64_t>("trans_b").value_or(0) != 0 ? weights[1] : weights[0];
}

// What `op` tells of a blob that it takes as its data.
std::optional<Input> described_by(const Operator& op, const Fills& fills, bool has_all_channels) {
  const bool is_product = has_type(op, {"FC", "MatMul"});
  int64_t width = kFreeExtent;
  if (has_all_channels && (is_product || is_convolution(op)) && op.inputs.size() > 1) {
    if (const auto weights = fills.find(op.inputs[1]); weights != fills.end()) {
      width = input_width(op, weights->second.shape());
    }
  }
  std::vector<Dimension> dimensions = {{.name = "batch"}, {width}};
  if (is_product) {
    const bool takes_rows = op.find<int64_t>("trans_a").value_or(0) == 0 &&
                            op.find<int64_t>(op.type == "FC" ? "axis" : "axis_a").value_or(1) == 1;
    return takes_rows ? Input{{.dimensions = dimensions}} : Input{};
  }
  if (!is_convolution(op) && op.type.find("Pool") == std::string::npos &&
      !has_type(op, {"ChannelShuffle", "LRN", "NCHW2NHWC", "NHWC2NCHW", "ResizeNearest"})) {
    return std::nullopt;
  }
  dimensions.insert(dimensions.begin() + (is_channels_last(op) ? 1 : 2), spatial_axes(op), {});
  return Input{{.dimensions = dimensions}, static_cast<int>(dimensions.size())};
}

// Follows the blob to the first operator that asks for a certain shape.
Input describe(const Net& net, const Fills& fills, const std::string& blob) {
  std::set<std::string> alike = {blob};
  bool has_all_channels = true;
  for (const Operator& op : net.operators) {
    if (!op.inputs.empty() && alike.contains(op.inputs[0])) {
      if (std::optional<Input> input = described_by(op, fills, has_all_channels)) return *input;
    }
    bool passes_on = false;
    for (size_t slot = 0; slot < op.inputs.size(); ++slot) {
      passes_on |= alike.contains(op.inputs[slot]) && keeps_rank(op, slot);
    }
    for (const std::string& output : op.outputs) alike.erase(output);
    if (passes_on && !op.outputs.empty()) alike.insert(op.outputs[0]);
    if (passes_on && op.type == "Concat") has_all_channels = false;
  }
  return {};
}

std::vector<std::string> input_blobs(const Net& net, const Fills& fills) {
  const std::vector<Read> reads = outside_reads(net);
  if (reads.empty()) {
    fail(ErrorKind::kBadFile,
         "the net reads no input. Is it the init_net? The two may be swapped: the predict_net "
         "comes first.");
  }
  std::vector<std::string> blobs;
  for (const Read& read : reads) {
    const auto filled = fills.find(read.blob());
    if (filled == fills.end() && is_weight(read)) {
      fail(ErrorKind::kBadFile, read.op->describe(), " reads the weight \"", read.blob(),
           "\", which the init_net does not fill. Is it another model's?");
    }
    if (filled == fills.end() || is_dummy(read, filled->second)) blobs.push_back(read.blob());
  }
  // The dummy may be a real sample. Caffe2's predictor feeds the first blob that is declared.
  if (blobs.empty()) {
    const auto declared = std::find_if(reads.begin(), reads.end(), [&](const Read& read) {
      return !net.inputs.empty() && read.blob() == net.inputs[0] && read.slot == 0;
    });
    blobs.push_back((declared != reads.end() ? *declared : reads.front()).blob());
  }
  const auto place = [&](const std::string& blob) {
    return std::find(net.inputs.begin(), net.inputs.end(), blob);
  };
  std::stable_sort(blobs.begin(), blobs.end(),
                   [&](const std::string& a, const std::string& b) { return place(a) < place(b); });
  return blobs;
}

}  // namespace

std::vector<Input> find_inputs(const Net& net, const Fills& fills) {
  std::vector<Input> inputs;
  for (const std::string& blob : input_blobs(net, fills)) {
    inputs.emplace_back(describe(net, fills, blob)).port.name = blob;
  }
  return inputs;
}

}  // namespace hone::core::caffe2
