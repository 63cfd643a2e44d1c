// The output of --json: one object a line, each with an "event".
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <variant>

#include "hone/hone.hpp"

namespace hone::cli {

struct Field {
  const char* key;
  // A number that is not finite, an absent shape and a free axis all come out as null.
  std::variant<bool, int64_t, uint64_t, double, std::string_view, std::optional<Shape>> value;
};

// Flushes, so that a reader follows training as it goes. Bytes that are not UTF-8 become U+FFFD.
void print_event(std::string_view event, std::initializer_list<Field> fields);

}  // namespace hone::cli
