#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>

namespace hone::cli {

// A file's bytes, read only as they are touched, so that it may be larger than memory.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);

  [[nodiscard]] std::span<const std::byte> bytes() const {
    return {static_cast<const std::byte*>(address_.get()), address_.get_deleter().size};
  }

 private:
  struct Unmap {
    size_t size;
    void operator()(void* address) const;
  };

  std::unique_ptr<void, Unmap> address_{nullptr, Unmap{0}};
};

}  // namespace hone::cli
