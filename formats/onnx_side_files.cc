#include "formats/onnx_side_files.h"

#include <algorithm>
#include <optional>

#include "formats/bytes.h"
#include "formats/file.h"

namespace hone::core::onnx {
namespace {

std::optional<uint64_t> find_byte_count(const SideFiles::Entries& entries, const std::string& key) {
  const auto found = entries.find(key);
  if (found == entries.end()) return std::nullopt;
  const std::optional<uint64_t> count = parse_integer<uint64_t>(found->second);
  if (!count) {
    fail(ErrorKind::kBadFile, "its external data's ", key, " \"", found->second,
         "\" is not a count of bytes");
  }
  return count;
}

bool lies_within(const std::filesystem::path& file, const std::filesystem::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first ==
         folder.end();
}

// Links are followed before the check. Download caches link both a model and its side file into one
// store, so the folder where the model really lies counts as its own too.
std::filesystem::path find_side_file(const std::string& location,
                                     const std::filesystem::path& model_path) try {
  const auto folder = std::filesystem::canonical(absolute(model_path).parent_path());
  const auto check = [&](std::filesystem::path file) {
    if (lies_within(file, folder) || lies_within(file, canonical(model_path).parent_path())) {
      return file;
    }
    fail(ErrorKind::kBadFile, "its external data \"", location,
         "\" lies outside the model's folder");
  };
  // First by its text, so that no error tells a model which files exist outside.
  check((folder / location).lexically_normal());
  return check(std::filesystem::canonical(folder / location));
} catch (const std::filesystem::filesystem_error& error) {
  fail(ErrorKind::kIo, "cannot read its side file \"", location, "\": ", error.code().message(),
       ". The model keeps its weights there, so copy the two together.");
}

}  // namespace

std::vector<std::byte> SideFiles::read(const Entries& entries, uint64_t size) {
  const auto location = entries.find("location");
  if (location == entries.end() || location->second.find('\0') != std::string::npos) {
    fail(ErrorKind::kBadFile, "its external data has no valid location");
  }
  if (model_path_.empty()) {
    fail(ErrorKind::kUnsupported, "its elements are in the side file \"", location->second,
         "\", which a model in memory can't reach. Open the model by its path, or save it as one "
         "file.");
  }
  const std::filesystem::path file = find_side_file(location->second, model_path_);
  if (const uint64_t length = find_byte_count(entries, "length").value_or(size); length != size) {
    fail(ErrorKind::kBadFile, "its external data's length is ", length, ", and it takes ", size);
  }
  std::vector<std::byte> bytes =
      read_file(file, find_byte_count(entries, "offset").value_or(0), size);
  // Twice, as tied weights may name the same bytes.
  if (files_.insert(file).second) room_.extend(2 * static_cast<int64_t>(file_size(file)));
  room_.spend(std::ssize(bytes));
  return bytes;
}

}  // namespace hone::core::onnx
