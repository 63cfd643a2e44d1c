#include "cli/data/npy_header.h"

#include <fmt/format.h>

#include <bit>
#include <charconv>
#include <set>
#include <string_view>
#include <vector>

#include "cli/data/element_type.h"
#include "cli/data/extents.h"
#include "cli/refusal.h"

namespace hone::cli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kLengthOffset = kMagic.size() + 2;  // past the major and minor version
constexpr char kHostOrder = std::endian::native == std::endian::little ? '<' : '>';
constexpr char kOtherOrder = kHostOrder == '<' ? '>' : '<';

// Reads the Python literals that a header's dictionary is made of.
class LiteralReader {
 public:
  explicit LiteralReader(std::string_view text) : rest_(text) {}

  // Skips `token` if it comes next.
  bool take(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) malformed();
  }

  // Calls `read_item` up to the closing bracket. A comma may follow the last item.
  void items(std::string_view open, std::string_view close, const auto& read_item) {
    expect(open);
    while (!take(close)) {
      read_item();
      if (!take(",")) return expect(close);
    }
  }

  std::string_view string() {
    const std::string_view quote = take("\"") ? "\"" : "'";
    if (quote == "'") expect(quote);
    const std::string_view contents = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(contents.size());
    expect(quote);
    return contents;
  }

  bool boolean() {
    if (take("True")) return true;
    expect("False");
    return false;
  }

  int64_t extent() {
    skip_spaces();
    int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc() || value < 0) malformed();
    rest_.remove_prefix(end - rest_.data());
    take("L");  // Python 2 wrote its long integers so
    return value;
  }

  [[noreturn]] static void malformed() { refuse("its .npy header is malformed"); }

 private:
  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size())); }

  std::string_view rest_;
};

void read_type(LiteralReader& reader, NpyHeader& header) {
  if (reader.take("[")) refuse("it holds records; save each field as an array of its own");
  const std::string_view description = reader.string();
  const bool has_order = description.find_first_of("<>|=") == 0;
  const auto type = type_of_npy_code(description.substr(has_order ? 1 : 0));
  if (description == "|O") {
    refuse(
        "it holds pickled Python objects, as np.save makes of a dict or of a ragged list; save one "
        "array of numbers");
  }
  if (!type) {
    refuse("its elements are of type '{}', not plain numbers; convert them with astype(np.float32)",
           description);
  }
  header.type = *type;
  header.swapped = description.starts_with(kOtherOrder);
}

Shape read_shape(LiteralReader& reader) {
  std::vector<int64_t> extents;
  reader.items("(", ")", [&] {
    if (extents.size() == HONE_MAX_RANK) refuse("it has more than {} axes", extents.size());
    extents.push_back(reader.extent());
  });
  return extents;
}

NpyHeader read_dictionary(std::string_view text) {
  LiteralReader reader(text);
  NpyHeader header;
  std::set<std::string_view> keys;
  reader.items("{", "}", [&] {
    const std::string_view key = *keys.insert(reader.string()).first;
    reader.expect(":");
    if (key == "descr") {
      read_type(reader, header);
    } else if (key == "fortran_order") {
      header.fortran_order = reader.boolean();
    } else if (key == "shape") {
      header.shape = read_shape(reader);
    } else {
      LiteralReader::malformed();
    }
  });
  if (keys.size() != 3) LiteralReader::malformed();
  return header;
}

std::string_view header_part(std::string_view file, size_t offset, size_t size) {
  if (offset > file.size() || size > file.size() - offset) refuse("it ends inside its header");
  return file.substr(offset, size);
}

size_t little_endian_number(std::string_view bytes) {
  size_t number = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    number |= size_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  }
  return number;
}

}  // namespace

NpyHeader parse_npy_header(std::span<const std::byte> file) {
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  if (text.empty()) refuse("it is empty");
  if (text.starts_with("PK"))
    refuse("it is an archive, as .npz and .pt are; save each array with np.save");
  if (text.starts_with("version https://git-lfs"))
    refuse("it is a Git LFS pointer; fetch the real file with `git lfs pull`");
  if (!text.starts_with(kMagic)) refuse("it is not a .npy file, as np.save writes");

  const size_t version = little_endian_number(header_part(text, kMagic.size(), 1));
  if (version < 1 || version > 3) refuse("its .npy format is version {}, not 1 to 3", version);
  const std::string_view length = header_part(text, kLengthOffset, version == 1 ? 2 : 4);
  const size_t start = kLengthOffset + length.size();
  const std::string_view dictionary = header_part(text, start, little_endian_number(length));

  NpyHeader header = read_dictionary(dictionary);
  header.data_offset = start + dictionary.size();
  const uint64_t needed = volume(header.shape, element_type(header.type).size);
  if (const size_t held = file.size() - header.data_offset; held < needed) {
    refuse("it is cut short: the shape {} takes {} bytes, and it holds {}",
           shape_text(header.shape), needed, held);
  }
  return header;
}

std::string format_npy_header(hone_type type, const Shape& shape) {
  const ElementType& element = element_type(type);
  if (element.npy_code.empty()) refuse("a .npy file can't hold {}", element.name);
  const std::string dictionary =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  element.size == 1 ? '|' : kHostOrder, element.npy_code,
                  fmt::join(shape.begin(), shape.end(), ", "), shape.size() == 1 ? "," : "");

  // Spaces and a line break bring the data to a multiple of 64 bytes.
  constexpr size_t kStart = kLengthOffset + 2;
  const size_t length = (kStart + dictionary.size()) / 64 * 64 + 64 - kStart;
  return fmt::format("{}{:c}{:c}{:c}{:c}{:<{}}\n", kMagic, '\1', '\0',
                     static_cast<char>(length % 256), static_cast<char>(length / 256), dictionary,
                     length - 1);
}

}  // namespace hone::cli
