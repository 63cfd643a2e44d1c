// Walks the fields of one protobuf message, without copying. protozero only asserts that a field is
// read as the wire type that it has; here a mismatch, like any other damage, is
// ErrorKind::kBadFile.
//
//   for (Fields field(message); field.next();) {
//     if (field.number() == kName) name = field.bytes();
//   }
#pragma once

#include <cstdint>
#include <functional>
#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <vector>

#include "formats/file.h"

#include "graph/shape.h"

namespace hone::core {

class Fields {
 public:
  explicit Fields(std::string_view message) : reader_(message.data(), message.size()) {}

  // Moves to the next field; false at the message's end.
  bool next();
  [[nodiscard]] uint32_t number() const { return number_; }

  [[nodiscard]] int64_t integer() const;
  [[nodiscard]] float real() const;
  // A string, bytes or a nested message.
  [[nodiscard]] std::string_view bytes() const;

  // One occurrence of a repeated field, which holds one value or, packed, any number.
  void append_integers(Integers& values) const;
  void append_reals(std::vector<float>& values) const;
  // The same for values of `width` bytes each, 4 or 8, as they lie in the message.
  [[nodiscard]] std::string_view fixed_values(size_t width) const;

 private:
  void expect(protozero::pbf_wire_type type) const;

  protozero::pbf_reader reader_;
  uint32_t number_ = 0;
  protozero::pbf_wire_type type_ = protozero::pbf_wire_type::unknown;
  std::string_view payload_;
};

// Reads a message from a file, but for the strings or nested messages in its field `number`: `take`
// gets the place of each. Damage elsewhere is left in the result, for Fields to report.
std::vector<std::byte> read_all_but(uint32_t number, InputFile& file, ByteRange message,
                                    const std::function<void(ByteRange)>& take);

// Appends a field that holds a string or a nested message.
void append_field(FileParts& message, uint32_t number, const FileParts& contents);

}  // namespace hone::core
