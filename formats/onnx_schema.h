// The numbers of the fields of onnx.proto that hone reads or writes, a namespace to a message.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace hone::core::onnx {

// ONNX's own domain has two spellings.
inline std::string read_domain(std::string_view domain) {
  return std::string(domain == "ai.onnx" ? "" : domain);
}

namespace model {
enum : uint32_t {
  kIrVersion = 1,
  kProducerName = 2,
  kModelVersion = 5,
  kDocString = 6,
  kGraph = 7,
  kOpsetImport = 8,
  kMetadataProps = 14,
  kFunctions = 25,
};
}

namespace opset {
enum : uint32_t { kDomain = 1, kVersion = 2 };
}

namespace entry {  // StringStringEntryProto
enum : uint32_t { kKey = 1, kValue = 2 };
}

namespace graph {
enum : uint32_t {
  kNode = 1,
  kName = 2,
  kInitializer = 5,
  kInput = 11,
  kOutput = 12,
  kSparseInitializer = 15,
};
}

namespace node {
enum : uint32_t {
  kInput = 1,
  kOutput = 2,
  kName = 3,
  kOpType = 4,
  kAttribute = 5,
  kDomain = 7,
  kOverload = 8,
};
}

namespace function {
enum : uint32_t {
  kName = 1,
  kInput = 4,
  kOutput = 5,
  kNode = 7,
  kOpsetImport = 9,
  kDomain = 10,
  kAttributeProto = 11,
  kOverload = 13,
};
}

namespace attribute {
enum : uint32_t {
  kName = 1,
  kFloat = 2,
  kInt = 3,
  kString = 4,
  kTensor = 5,
  kGraph = 6,
  kFloats = 7,
  kInts = 8,
  kStrings = 9,
  kType = 20,
  kRefAttrName = 21,
};
// AttributeType numbers FLOAT to STRINGS one below the fields that hold their values.
constexpr int64_t type_of(uint32_t field) { return int64_t{field} - 1; }
}  // namespace attribute

namespace tensor {
enum : uint32_t {
  kDims = 1,
  kDataType = 2,
  kFloatData = 4,
  kInt32Data = 5,
  kInt64Data = 7,
  kName = 8,
  kRawData = 9,
  kDoubleData = 10,
  kUint64Data = 11,
  kExternalData = 13,
  kDataLocation = 14,
};
inline constexpr int64_t kExternalLocation = 1;
}  // namespace tensor

namespace value_info {
enum : uint32_t { kName = 1, kType = 2 };
}

namespace type {
enum : uint32_t { kTensorType = 1, kDenotation = 6 };
}

namespace tensor_type {
enum : uint32_t { kElemType = 1, kShape = 2 };
}

namespace shape {
enum : uint32_t { kDim = 1 };
}

namespace dimension {
enum : uint32_t { kValue = 1, kParam = 2 };
}

}  // namespace hone::core::onnx
