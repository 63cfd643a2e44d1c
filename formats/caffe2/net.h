// A NetDef of caffe2.proto, as it stands in its file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/model.h"

namespace hone::core::caffe2 {

// Operators have Caffe2's types and arguments here. They read and write blobs, and may overwrite
// any.
struct Net {
  std::string name;
  std::vector<Operator> operators;
  std::vector<std::string> inputs;  // weights too; either list may be left out
  std::vector<std::string> outputs;
};

Net parse_net(std::span<const std::byte> bytes);

bool has_type(const Operator& op, std::initializer_list<std::string_view> types);

// Whether the operator's `order` is NHWC.
bool is_channels_last(const Operator& op);

}  // namespace hone::core::caffe2
