#include "fashion_mnist.h"

#include <fmt/core.h>
#include <zlib.h>

#include <memory>
#include <stdexcept>

namespace {

// The first `size` values of a gzipped IDX file of bytes. Its header is 0, 0, 8 and the rank, and
// then four bytes for each extent.
std::vector<uint8_t> read_idx(const std::filesystem::path& path, uint8_t rank, size_t size) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) throw std::runtime_error(fmt::format("cannot open {}", path.string()));
  const auto fill = [&file](std::vector<uint8_t>& bytes) {
    return gzfread(bytes.data(), 1, bytes.size(), file.get()) == bytes.size();
  };
  std::vector<uint8_t> header(4 + 4 * rank);
  std::vector<uint8_t> values(size);
  if (!fill(header) || header[2] != 8 || header[3] != rank || !fill(values)) {
    throw std::runtime_error(fmt::format("{} is cut short, or not Fashion-MNIST", path.string()));
  }
  return values;
}

}  // namespace

Photos read_fashion_mnist(const std::filesystem::path& folder, const std::string& split,
                          int64_t count) {
  const std::vector<uint8_t> levels = read_idx(folder / (split + "-images-idx3-ubyte.gz"), 3,
                                               count * Photos::kSide * Photos::kSide);
  Photos photos = {.pixels = std::vector<float>(levels.begin(), levels.end()),
                   .labels = read_idx(folder / (split + "-labels-idx1-ubyte.gz"), 1, count)};
  for (float& pixel : photos.pixels) pixel /= 255;
  return photos;
}
