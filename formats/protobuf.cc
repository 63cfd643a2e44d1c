#include "formats/protobuf.h"

#include <cstring>

#include "graph/error.h"

namespace hone::core {
namespace {

using WireType = protozero::pbf_wire_type;

[[noreturn]] void fail_as_damaged(std::string_view detail) {
  fail(ErrorKind::kBadFile, "the file is damaged or of another format (protobuf: ", detail, ")");
}

// Consumes a varint from the front of `bytes`.
int64_t take_varint(std::string_view& bytes) try {
  const char* position = bytes.data();
  const uint64_t value = protozero::decode_varint(&position, position + bytes.size());
  bytes.remove_prefix(position - bytes.data());
  return static_cast<int64_t>(value);
} catch (const protozero::exception& error) {
  fail_as_damaged(error.what());
}

}  // namespace

bool Fields::next() try {
  if (!reader_.next()) return false;
  number_ = reader_.tag();
  type_ = reader_.wire_type();
  if (type_ == WireType::length_delimited) {
    const protozero::data_view view = reader_.get_view();
    payload_ = {view.data(), view.size()};
  } else {
    const protozero::data_view rest = reader_.data();
    reader_.skip();
    payload_ = {rest.data(), rest.size() - reader_.length()};
  }
  return true;
} catch (const protozero::end_of_buffer_exception&) {
  fail(ErrorKind::kBadFile, "the file is cut short or of another format (it ends inside a field)");
} catch (const protozero::exception& error) {
  fail_as_damaged(error.what());
}

void Fields::expect(WireType type) const {
  if (type_ != type) fail_as_damaged(text("field ", number_, " has the wrong wire type"));
}

int64_t Fields::integer() const {
  expect(WireType::varint);
  std::string_view rest = payload_;
  return take_varint(rest);
}

float Fields::real() const {
  expect(WireType::fixed32);
  float value = 0;
  std::memcpy(&value, payload_.data(), sizeof value);
  return value;
}

std::string_view Fields::bytes() const {
  expect(WireType::length_delimited);
  return payload_;
}

void Fields::append_integers(std::vector<int64_t>& values) const {
  if (type_ != WireType::length_delimited) expect(WireType::varint);
  for (std::string_view rest = payload_; !rest.empty();) values.push_back(take_varint(rest));
}

void Fields::append_reals(std::vector<float>& values) const {
  const std::string_view more = fixed_values(sizeof(float));
  if (more.empty()) return;
  const size_t before = values.size();
  values.resize(before + more.size() / sizeof(float));
  std::memcpy(&values[before], more.data(), more.size());
}

std::string_view Fields::fixed_values(size_t width) const {
  if (type_ != WireType::length_delimited) {
    expect(width == sizeof(float) ? WireType::fixed32 : WireType::fixed64);
  }
  if (payload_.size() % width != 0) fail_as_damaged(text("field ", number_, " ends mid-value"));
  return payload_;
}

}  // namespace hone::core
