#include "runtime/read_array.h"

#include <algorithm>
#include <array>

namespace hone::core {
namespace {

constexpr size_t kPixelsAtOnce = 256;  // 4 KiB of floats, which stay in L1 until they are picked

// Returns the end of what it wrote.
float* read_dense(const ArrayView& array, std::span<const std::byte> bytes,
                  const ChannelPicks& picks, float* floats) {
  if (picks.empty()) {
    decode_floats(array.type, bytes, floats);
    return floats + bytes.size() / size_of(array.type);
  }
  const auto channels = static_cast<size_t>(array.shape.back());
  const size_t pixel_size = channels * size_of(array.type);
  std::array<float, kPixelsAtOnce * kMostPixelChannels> whole;
  while (!bytes.empty()) {
    const size_t pixels = std::min(bytes.size() / pixel_size, kPixelsAtOnce);
    decode_floats(array.type, bytes.first(pixels * pixel_size), whole.data());
    for (size_t channel = 0; channel < picks.size(); ++channel) {
      const float* from = whole.data() + picks[channel];
      for (size_t i = 0; i < pixels; ++i) floats[i * picks.size() + channel] = from[i * channels];
    }
    bytes = bytes.subspan(pixels * pixel_size);
    floats += pixels * picks.size();
  }
  return floats;
}

}  // namespace

void read_array(const ArrayView& array, const ChannelPicks& picks, float* floats) {
  if (array.row_stride == 0) {
    read_dense(array, array.bytes, picks, floats);
    return;
  }
  const size_t row_size = element_count(array.shape.last(2)) * size_of(array.type);
  for (size_t start = 0; start < array.bytes.size(); start += array.row_stride) {
    floats = read_dense(array, array.bytes.subspan(start, row_size), picks, floats);
  }
}

}  // namespace hone::core
