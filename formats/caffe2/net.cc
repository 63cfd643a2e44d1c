#include "formats/caffe2/net.h"

#include <algorithm>
#include <utility>

#include "formats/bytes.h"
#include "formats/near_misses.h"
#include "formats/protobuf.h"
#include "graph/limits.h"

namespace hone::core::caffe2 {
namespace {

// The numbers of caffe2.proto's fields, a namespace to a message.
namespace net_def {
enum : uint32_t { kName = 1, kOp = 2, kExternalInput = 7, kExternalOutput = 8 };
}
namespace operator_def {
enum : uint32_t { kInput = 1, kOutput = 2, kType = 4, kArg = 5 };
}
namespace argument {
enum : uint32_t {
  kName = 1,
  kFloat = 2,
  kInt = 3,
  kString = 4,
  kFloats = 5,
  kInts = 6,
  kStrings = 7,
};
}

template <typename List>
List& as_list(Attribute& value) {
  if (!std::holds_alternative<List>(value)) value = List();
  return std::get<List>(value);
}

// An argument states no type, so one that holds nothing counts as an empty list of integers.
std::pair<std::string, Attribute> read_argument(std::string_view message) {
  std::string name;
  Attribute value = Integers();
  for (Fields field(message); field.next();) {
    const uint32_t number = field.number();
    if (number == argument::kName) name = field.bytes();
    if (number == argument::kFloat) value = field.real();
    if (number == argument::kInt) value = field.integer();
    if (number == argument::kString) value = std::string(field.bytes());
    if (number == argument::kFloats) field.append_reals(as_list<std::vector<float>>(value));
    if (number == argument::kInts) field.append_integers(as_list<Integers>(value));
    if (number == argument::kStrings)
      as_list<std::vector<std::string>>(value).emplace_back(field.bytes());
  }
  return {std::move(name), std::move(value)};
}

// Its name is left out: Caffe2 lets names repeat, and ONNX does not.
Operator read_operator(std::string_view message) {
  Operator op;
  for (Fields field(message); field.next();) {
    if (field.number() == operator_def::kInput) op.inputs.emplace_back(field.bytes());
    if (field.number() == operator_def::kOutput) op.outputs.emplace_back(field.bytes());
    if (field.number() == operator_def::kType) op.type = field.bytes();
    if (field.number() == operator_def::kArg) op.attributes.insert(read_argument(field.bytes()));
  }
  if (op.type.empty()) fail(ErrorKind::kBadFile, "an operator has no type");
  for (const std::vector<std::string>* blobs : {&op.inputs, &op.outputs}) {
    if (std::count(blobs->begin(), blobs->end(), "") > 0) {
      fail(ErrorKind::kBadFile, op.describe(), " has a blob with no name");
    }
  }
  return op;
}

}  // namespace

Net parse_net(std::span<const std::byte> bytes) {
  refuse_near_miss(bytes, FileFormat::kCaffe2);
  Net net;
  for (Fields field(as_characters(bytes)); field.next();) {
    if (field.number() == net_def::kName) net.name = field.bytes();
    if (field.number() == net_def::kOp) net.operators.push_back(read_operator(field.bytes()));
    limits::kOperators.check(std::ssize(net.operators));
    if (field.number() == net_def::kExternalInput) net.inputs.emplace_back(field.bytes());
    if (field.number() == net_def::kExternalOutput) net.outputs.emplace_back(field.bytes());
  }
  return net;
}

bool has_type(const Operator& op, std::initializer_list<std::string_view> types) {
  return std::count(types.begin(), types.end(), op.type) > 0;
}

bool is_channels_last(const Operator& op) {
  const std::string order = op.find<std::string>("order").value_or("NCHW");
  if (order == "NHWC" || order == "nhwc") return true;
  if (order == "NCHW" || order == "nchw") return false;
  fail(ErrorKind::kBadFile, "the order \"", order, "\" is neither NCHW nor NHWC");
}

}  // namespace hone::core::caffe2
