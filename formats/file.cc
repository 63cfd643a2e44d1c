#include "formats/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <string_view>
#include <system_error>

#include "graph/error.h"

namespace hone::core {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTemporaryPrefix = ".hone-";
constexpr std::string_view kTemporarySuffix = ".partial";

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

void check_call(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

File open_file(const fs::path& path, const char* mode) {
  File file(std::fopen(path.c_str(), mode));
  check_call(file != nullptr);
  return file;
}

template <typename... Parts>
[[noreturn]] void fail_to(std::string_view verb, const fs::path& path, const Parts&... reason) {
  fail(ErrorKind::kIo, "cannot ", verb, " \"", path.string(), "\": ", reason...);
}

void write_durably(std::FILE* file, std::span<const std::byte> bytes) {
  check_call(bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, file) == 1);
  check_call(std::fflush(file) == 0);
  check_call(fsync(fileno(file)) == 0);
}

// Makes a rename durable. It has happened by now, so a failure here is not the write's.
void sync_folder(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

// A writer locks its temporary file, so one that is not locked was left by a process that died.
void remove_abandoned_temporaries(const fs::path& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> entries(opendir(folder.c_str()), closedir);
  if (!entries) return;
  while (const dirent* entry = readdir(entries.get())) {  // NOLINT(concurrency-mt-unsafe)
    const std::string_view name = entry->d_name;
    if (!name.starts_with(kTemporaryPrefix) || !name.ends_with(kTemporarySuffix)) continue;
    const int descriptor =
        openat(dirfd(entries.get()), entry->d_name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0) continue;
    // An empty one may be about to be locked.
    if (lseek(descriptor, 0, SEEK_END) > 0 && flock(descriptor, LOCK_EX | LOCK_NB) == 0) {
      unlinkat(dirfd(entries.get()), entry->d_name, 0);
    }
    close(descriptor);
  }
}

}  // namespace

std::vector<std::byte> read_file(const fs::path& path, uint64_t offset,
                                 std::optional<uint64_t> length) try {
  const fs::file_status status = fs::status(path);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    fail_to("read", path, "it is not a regular file");
  }
  const uint64_t size = fs::file_size(path);
  if (offset > size || length.value_or(0) > size - offset) {
    fail_to("read", path, length.value_or(0), " bytes at offset ", offset,
            " are asked for, and it holds ", size);
  }
  const File file = open_file(path, "rbe");
  check_call(fseeko(file.get(), static_cast<off_t>(offset), SEEK_SET) == 0);
  std::vector<std::byte> bytes(length.value_or(size - offset));
  if (!bytes.empty() && std::fread(bytes.data(), bytes.size(), 1, file.get()) != 1) {
    check_call(std::ferror(file.get()) == 0);
    fail_to("read", path, "it shrank while it was being read");
  }
  return bytes;
} catch (const std::system_error& error) {
  fail_to("read", path, error.code().message());
}

void write_file(const fs::path& path, std::span<const std::byte> bytes) try {
  const fs::path target = fs::weakly_canonical(fs::absolute(path));  // a link stays a link
  const fs::file_status before = fs::status(target);
  if (fs::exists(before) && !fs::is_regular_file(before)) {
    fail_to("write", path, "it is not a regular file");
  }
  const fs::path folder = target.parent_path();
  const fs::path temporary =
      folder / text(kTemporaryPrefix, std::random_device()(), kTemporarySuffix);
  remove_abandoned_temporaries(folder);
  const File file = open_file(temporary, "wbxe");
  try {
    flock(fileno(file.get()), LOCK_EX);
    // Some file systems, such as a memory card's, have no permissions to set.
    if (fs::exists(before)) fchmod(fileno(file.get()), static_cast<mode_t>(before.permissions()));
    write_durably(file.get(), bytes);
    fs::rename(temporary, target);
  } catch (...) {
    unlink(temporary.c_str());
    throw;
  }
  sync_folder(folder);
} catch (const std::system_error& error) {
  fail_to("write", path, error.code().message());
}

}  // namespace hone::core
