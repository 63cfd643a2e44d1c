#include "cli/data/mapped_file.h"

#include <sys/mman.h>

#include <cstdio>

#include "cli/refusal.h"

namespace hone::cli {

MappedFile::MappedFile(const std::filesystem::path& path) {
  // Asked first, as opening a pipe would wait for its writer.
  std::error_code error;
  const size_t size = std::filesystem::file_size(path, error);
  if (error == std::errc::not_supported) refuse("it is not a regular file");
  if (error) refuse("{}", error.message());
  if (size == 0) return;

  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"),
                                                             std::fclose);
  if (!file) refuse("{}", system_cause());
  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0);
  if (address == MAP_FAILED) refuse("{}", system_cause());
  address_ = {address, Unmap{size}};
}

void MappedFile::Unmap::operator()(void* address) const { munmap(address, size); }

}  // namespace hone::cli
