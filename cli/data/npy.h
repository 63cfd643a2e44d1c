// NumPy's .npy files. Whatever a file's byte order and axis order, its values come out row-major
// and in the host's byte order, in the file's element type.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "cli/data/mapped_file.h"
#include "cli/data/npy_header.h"
#include "cli/pending_file.h"
#include "hone/hone.hpp"

namespace hone::cli {

// A mapped array. A view that it gives lasts until it gives the next one.
class NpyArray {
 public:
  // A refusal names the file.
  static NpyArray open(const std::filesystem::path& path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] hone_type type() const { return header_.type; }
  [[nodiscard]] const Shape& shape() const { return header_.shape; }

  // Takes on `shape` if the two differ only in axes of extent 1, and says whether they did.
  bool adopt_shape(const Shape& shape);

  // The samples at these places along the first axis.
  TensorView gather(std::span<const int64_t> samples);
  // All of it, in place where the file's layout allows.
  TensorView whole();

 private:
  explicit NpyArray(const std::filesystem::path& path);

  [[nodiscard]] const std::byte* data() const { return file_.bytes().data() + header_.data_offset; }

  std::filesystem::path path_;
  MappedFile file_;
  NpyHeader header_;
  std::vector<std::byte> gathered_;
};

[[nodiscard]] PendingFile write_npy(const std::filesystem::path& path, const TensorView& tensor);

}  // namespace hone::cli
