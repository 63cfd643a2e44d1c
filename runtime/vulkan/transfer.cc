#include "runtime/vulkan/transfer.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "runtime/vulkan/recording.h"

namespace hone::core::vulkan {
namespace {

// Mapped memory for each transfer: its own place, or else one in a buffer that this holds.
class Staging {
 public:
  Staging(Device& device, std::span<const Transfer> transfers) {
    int64_t floats = 0;
    for (const Transfer& transfer : transfers) {
      if (transfer.buffer->mapped() == nullptr) floats += std::ssize(transfer.host);
    }
    if (floats > 0) buffer_.emplace(device, floats, DeviceBuffer::Memory::kHost);
    int64_t next = 0;
    for (const auto& [host, buffer, offset] : transfers) {
      if (buffer->mapped() != nullptr || host.empty()) {
        places.push_back(host.empty() ? nullptr : buffer->mapped() + offset);
        continue;
      }
      const Range staged = {&*buffer_, next, std::ssize(host)};
      const Range home = {buffer, offset, std::ssize(host)};
      places.push_back(buffer_->mapped() + next);
      to_device.emplace_back(Copy{staged, home});
      to_host.emplace_back(Copy{home, staged});
      next += std::ssize(host);
    }
  }

  std::vector<float*> places;
  std::vector<Command> to_device;
  std::vector<Command> to_host;

 private:
  std::optional<DeviceBuffer> buffer_;
};

}  // namespace

void upload(Pipelines& pipelines, std::span<const Transfer> transfers) {
  pipelines.device().wait();
  const Staging staging(pipelines.device(), transfers);
  for (size_t i = 0; i < transfers.size(); ++i) {
    std::copy(transfers[i].host.begin(), transfers[i].host.end(), staging.places[i]);
  }
  Recording(pipelines, staging.to_device).submit_and_wait();
}

void download(Pipelines& pipelines, std::span<const Transfer> transfers) {
  const Staging staging(pipelines.device(), transfers);
  Recording(pipelines, staging.to_host).submit_and_wait();
  for (size_t i = 0; i < transfers.size(); ++i) {
    std::copy_n(staging.places[i], transfers[i].host.size(), transfers[i].host.begin());
  }
}

}  // namespace hone::core::vulkan
