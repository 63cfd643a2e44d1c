#include "graph/primitives.h"

namespace hone::core {
namespace {

// In the order of the enums.
constexpr auto kUnaryNames = std::to_array<std::string_view>(
    {"Affine", "Clip", "HardSigmoid", "HardSwish", "Silu", "Sigmoid", "Exp", "Sqrt", "LeakyRelu",
     "Elu", "Tanh", "Gelu", "Erf", "Softplus", "Log", "Sin", "Cos", "Floor"});
constexpr auto kUnaryGradNames = std::to_array<std::string_view>(
    {"AffineGrad", "ClipGrad", "HardSigmoidGrad", "HardSwishGrad", "SiluGrad", "SigmoidGrad",
     "ExpGrad", "SqrtGrad", "LeakyReluGrad", "EluGrad", "TanhGrad", "GeluGrad", "ErfGrad",
     "SoftplusGrad", "LogGrad", "SinGrad", "CosGrad", "FloorGrad"});
constexpr auto kBinaryNames = std::to_array<std::string_view>(
    {"Add", "Subtract", "Multiply", "Divide", "Maximum", "Power", "Less", "Equal", "Mask"});

}  // namespace

int64_t Window::output_extent(int axis, int64_t input_extent) const {
  const int64_t reach = (size[axis] - 1) * dilation[axis] + 1;
  const int64_t padded = input_extent + pad_before[axis] + pad_after[axis];
  return padded < reach ? 0 : (padded - reach) / stride[axis] + 1;
}

bool slope_follows_from_output(UnaryFunction function) {
  return function == UnaryFunction::kClip || function == UnaryFunction::kSigmoid ||
         function == UnaryFunction::kExp || function == UnaryFunction::kSqrt ||
         function == UnaryFunction::kTanh;
}

std::string_view name_of(const Primitive& primitive) {
  using std::string_view_literals::operator""sv;
  return std::visit(
      Overloaded{
          [](const Conv&) { return "Conv"sv; },
          [](const ConvDataGrad&) { return "ConvDataGrad"sv; },
          [](const ConvFilterGrad&) { return "ConvFilterGrad"sv; },
          [](const MatMul&) { return "MatMul"sv; },
          [](const BatchNorm&) { return "BatchNorm"sv; },
          [](const BatchNormGrad&) { return "BatchNormGrad"sv; },
          [](const BatchStatistics&) { return "BatchStatistics"sv; },
          [](const BatchGradientSums&) { return "BatchGradientSums"sv; },
          [](const BatchCorrection&) { return "BatchCorrection"sv; },
          [](const MaxPool&) { return "MaxPool"sv; },
          [](const MaxPoolGrad&) { return "MaxPoolGrad"sv; },
          [](const SumPool&) { return "SumPool"sv; },
          [](const SumPoolGrad&) { return "SumPoolGrad"sv; },
          [](const Unary& p) { return kUnaryNames.at(static_cast<size_t>(p.function)); },
          [](const UnaryGrad& p) {
            return kUnaryGradNames.at(static_cast<size_t>(p.unary.function));
          },
          [](const Binary& p) { return kBinaryNames.at(static_cast<size_t>(p.function)); },
          [](const Sum&) { return "Sum"sv; },
          [](const Softmax& p) { return p.logarithm ? "LogSoftmax"sv : "Softmax"sv; },
          [](const SoftmaxGrad&) { return "SoftmaxGrad"sv; },
          [](const LayerNorm&) { return "LayerNorm"sv; },
          [](const LayerNormGrad&) { return "LayerNormGrad"sv; },
          [](const GroupNorm&) { return "GroupNorm"sv; },
          [](const GroupNormGrad&) { return "GroupNormGrad"sv; },
          [](const Dropout&) { return "Dropout"sv; },
          [](const Gather&) { return "Gather"sv; },
          [](const ScatterAdd&) { return "ScatterAdd"sv; },
          [](const Lstm&) { return "Lstm"sv; },
          [](const LstmGrad&) { return "LstmGrad"sv; },
          [](const Reshape&) { return "Reshape"sv; },
          [](const Transpose&) { return "Transpose"sv; },
          [](const Expand&) { return "Expand"sv; },
          [](const Slice&) { return "Slice"sv; },
          [](const SliceGrad&) { return "SliceGrad"sv; },
          [](const Concat&) { return "Concat"sv; },
          [](const Relayout&) { return "Relayout"sv; },
          [](const CrossEntropy&) { return "CrossEntropy"sv; },
          [](const SumOfSquares&) { return "SumOfSquares"sv; },
          [](const Update&) { return "Update"sv; },
          [](const Blend&) { return "Blend"sv; },
      },
      primitive);
}

bool changes_state(const Primitive& primitive) {
  return std::holds_alternative<Update>(primitive) || std::holds_alternative<Blend>(primitive);
}

}  // namespace hone::core
