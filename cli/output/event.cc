#include "cli/output/event.h"

#include <fmt/core.h>

#include <cstdio>
#include <nlohmann/json.hpp>

namespace hone::cli {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const auto& value) { return value; }

Json json_of(const std::optional<Shape>& shape) {
  if (!shape) return nullptr;
  Json extents = Json::array();
  for (const int64_t extent : *shape) {
    extents.push_back(extent == HONE_UNKNOWN ? Json() : Json(extent));
  }
  return extents;
}

}  // namespace

void print_event(std::string_view event, std::initializer_list<Field> fields) {
  Json object;
  object["event"] = event;
  for (const Field& field : fields) {
    object[field.key] = std::visit([](const auto& value) { return json_of(value); }, field.value);
  }
  fmt::print("{}\n", object.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace));
  std::fflush(stdout);
}

}  // namespace hone::cli
