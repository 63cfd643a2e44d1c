#include "formats/protobuf.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <protozero/buffer_string.hpp>
#include <utility>

#include "formats/bytes.h"
#include "graph/error.h"

namespace hone::core {
namespace {

using WireType = protozero::pbf_wire_type;

[[noreturn]] void fail_as_damaged(std::string_view detail) {
  fail(ErrorKind::kBadFile, "the file is damaged or of another format (protobuf: ", detail, ")");
}

[[noreturn]] void refuse_wire_type(uint32_t number) {
  fail_as_damaged(text("field ", number, " has the wrong wire type"));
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

struct FieldPlace {
  uint32_t number;
  bool is_delimited;
  ByteRange contents;  // empty, and at the field's end, unless it is delimited
};

// Absent unless a whole field starts at `offset`.
std::optional<FieldPlace> find_field(InputFile& file, uint64_t offset, uint64_t end) try {
  constexpr uint64_t kTagAndNumber = uint64_t{2} * protozero::max_varint_length;
  const auto head = as_characters(file.view({offset, std::min(end - offset, kTagAndNumber)}));
  protozero::pbf_reader reader(head.data(), head.size());
  if (!reader.next()) return std::nullopt;
  FieldPlace field = {reader.tag(), reader.wire_type() == WireType::length_delimited, {}};
  if (!field.is_delimited) reader.skip();
  const char* next = reader.data().data();
  if (field.is_delimited) {
    field.contents.size = protozero::decode_varint(&next, next + reader.length());
  }
  field.contents.offset = offset + (next - head.data());
  if (field.contents.size > end - field.contents.offset) return std::nullopt;
  return field;
} catch (const protozero::exception&) {
  return std::nullopt;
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
  if (type_ != type) refuse_wire_type(number_);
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

void Fields::append_integers(Integers& values) const {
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

std::vector<std::byte> read_all_but(uint32_t number, InputFile& file, ByteRange message,
                                    const std::function<void(ByteRange)>& take) {
  const uint64_t end = message.offset + message.size;
  std::vector<std::byte> rest;
  uint64_t unread = message.offset;
  uint64_t next = message.offset;
  while (const std::optional<FieldPlace> field = find_field(file, next, end)) {
    const uint64_t start = std::exchange(next, field->contents.offset + field->contents.size);
    if (field->number != number) continue;
    if (!field->is_delimited) refuse_wire_type(number);
    file.read({unread, start - unread}, rest);
    take(field->contents);
    unread = next;
  }
  file.read({unread, end - unread}, rest);
  return rest;
}

void append_field(FileParts& message, uint32_t number, const FileParts& contents) {
  const uint32_t tag = number << 3U | static_cast<uint32_t>(WireType::length_delimited);
  protozero::add_varint_to_buffer(&message.text(), tag);
  protozero::add_varint_to_buffer(&message.text(), contents.size());
  message.append(contents);
}

}  // namespace hone::core
