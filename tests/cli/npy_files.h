// Builds .npy files byte by byte, apart from the code under test.
#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

namespace hone::cli {

// The values as T, on a little-endian host.
template <typename T, typename From = double>
std::string bytes_of(const std::vector<From>& values, bool big_endian = false) {
  std::string bytes;
  for (const From value : values) {
    const auto converted = static_cast<T>(value);
    bytes.append(reinterpret_cast<const char*>(&converted), sizeof(T));
    if (big_endian) std::reverse(bytes.end() - sizeof(T), bytes.end());
  }
  return bytes;
}

inline std::string npy_dictionary(const std::string& type, const std::string& shape,
                                  bool fortran_order = false) {
  return "{'descr': '" + type + "', 'fortran_order': " + (fortran_order ? "True" : "False") +
         ", 'shape': " + shape + ", }";
}

inline std::string npy_file(std::string dictionary, const std::string& data, char version = 1,
                            size_t alignment = 64) {
  const size_t start = version == 1 ? 10 : 12;
  while ((start + dictionary.size() + 1) % alignment != 0) dictionary += ' ';
  dictionary += '\n';
  const std::string length = bytes_of<uint32_t, size_t>({dictionary.size()}).substr(0, start - 8);
  return std::string("\x93NUMPY") + version + '\0' + length + dictionary + data;
}

// Returns the path.
inline std::string save(const std::filesystem::path& path, std::string_view contents) {
  std::ofstream(path, std::ios::binary) << contents;
  return path.string();
}

inline std::string contents_of(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace hone::cli
