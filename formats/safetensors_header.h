// The JSON that a safetensors file begins with: named entries, whose fields are texts or counts.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>
#include "graph/shape.h"

namespace hone::core {

struct HeaderEntry {
  std::map<std::string, std::string> texts;
  std::map<std::string, Integers> counts;
};

using SafetensorsHeader = std::map<std::string, HeaderEntry>;

std::string serialize_header(const SafetensorsHeader& header);

// An entry that is null comes back empty. JSON of any other form is ErrorKind::kBadFile.
SafetensorsHeader parse_header(std::string_view json);

}  // namespace hone::core
