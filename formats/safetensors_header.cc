// No Json object or array is ever built here. Their destructor allocates, so running out of memory
// while one lives would end the process.
#include "formats/safetensors_header.h"

#include <limits>
#include <nlohmann/json.hpp>

#include "graph/error.h"

namespace hone::core {
namespace {

using Json = nlohmann::json;

std::string to_json(const std::string& string) try {
  return Json(string).dump();
} catch (const Json::type_error& error) {
  fail(ErrorKind::kInvalidArgument, "names in safetensors must be UTF-8: ", error.what());
}

std::string to_json(const Integers& counts) {
  std::string list;
  for (const int64_t count : counts) list += (list.empty() ? "" : ",") + std::to_string(count);
  return '[' + list + ']';
}

// The members' values are JSON already.
std::string object_of(const std::map<std::string, std::string>& members) {
  std::string list;
  for (const auto& [key, value] : members) {
    list += text(list.empty() ? "" : ",", to_json(key), ':', value);
  }
  return '{' + list + '}';
}

std::string to_json(const HeaderEntry& entry) {
  std::map<std::string, std::string> members;
  for (const auto& [key, string] : entry.texts) members[key] = to_json(string);
  for (const auto& [key, counts] : entry.counts) members[key] = to_json(counts);
  return object_of(members);
}

class HeaderReader final : public nlohmann::json_sax<Json> {
 public:
  explicit HeaderReader(SafetensorsHeader& header) : header_(header) {}

  bool start_object(size_t /*size*/) override { return descend(depth_ < kInEntry); }
  bool end_object() override { return ascend(); }
  bool start_array(size_t /*size*/) override {
    if (depth_ == kInEntry) entry_->counts[field_].clear();
    return descend(depth_ == kInEntry);
  }
  bool end_array() override { return ascend(); }

  bool key(std::string& name) override {
    if (depth_ == kInHeader) {
      entry_ = &header_[name];
    } else {
      field_ = name;
    }
    return true;
  }
  bool string(std::string& value) override {
    require(depth_ == kInEntry);
    entry_->texts[field_] = value;
    return true;
  }
  bool number_unsigned(uint64_t value) override {
    require(depth_ == kInCounts && value <= std::numeric_limits<int64_t>::max());
    entry_->counts[field_].push_back(static_cast<int64_t>(value));
    return true;
  }
  bool null() override { return require(depth_ == kInHeader); }

  bool boolean(bool /*value*/) override { return require(false); }
  bool number_integer(int64_t /*negative*/) override { return require(false); }
  bool number_float(double /*value*/, const std::string& /*text*/) override {
    return require(false);
  }
  bool binary(binary_t& /*value*/) override { return require(false); }
  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    fail(ErrorKind::kBadFile, "the file's header is damaged: ", error.what());
  }

 private:
  static constexpr int kInHeader = 1;
  static constexpr int kInEntry = 2;
  static constexpr int kInCounts = 3;

  static bool require(bool is_in_place) {
    if (is_in_place) return true;
    fail(ErrorKind::kBadFile, "the file's header is damaged: its entries may hold only texts, ",
         "and lists of whole numbers, none negative");
  }
  bool descend(bool is_in_place) {
    ++depth_;
    return require(is_in_place);
  }
  bool ascend() {
    --depth_;
    return true;
  }

  SafetensorsHeader& header_;
  HeaderEntry* entry_ = nullptr;
  std::string field_;
  int depth_ = 0;
};

}  // namespace

std::string serialize_header(const SafetensorsHeader& header) {
  std::map<std::string, std::string> members;
  for (const auto& [name, entry] : header) members[name] = to_json(entry);
  return object_of(members);
}

SafetensorsHeader parse_header(std::string_view json) {
  SafetensorsHeader header;
  HeaderReader reader(header);
  Json::sax_parse(json, &reader);
  return header;
}

}  // namespace hone::core
