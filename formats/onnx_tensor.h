// Reads ONNX's TensorProto, wherever it keeps its elements: as raw bytes, in the repeated field of
// their type, or in a side file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "formats/file.h"
#include "formats/onnx_side_files.h"
#include "graph/tensor.h"

namespace hone::core::onnx {

// Fails on a type that DataType lacks.
DataType read_data_type(int64_t number);

// A StringStringEntryProto's key and value.
std::pair<std::string, std::string> read_entry(std::string_view message);

// The tensor and its name.
std::pair<std::string, Tensor> read_tensor(std::string_view message, SideFiles& side_files);
std::pair<std::string, Tensor> read_tensor(InputFile& file, ByteRange message,
                                           SideFiles& side_files);

}  // namespace hone::core::onnx
