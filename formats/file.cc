#include "formats/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <string_view>
#include <system_error>
#include <utility>

#include "formats/bytes.h"
#include "formats/reading.h"
#include "graph/error.h"

namespace hone::core {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTemporaryPrefix = ".hone-";
constexpr std::string_view kTemporarySuffix = ".partial";

void check_call(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

template <typename... Parts>
[[noreturn]] void fail_to(std::string_view verb, const fs::path& path, const Parts&... reason) {
  fail(ErrorKind::kIo, "cannot ", verb, " \"", path.string(), "\": ", reason...);
}

void refuse_unless_regular(std::string_view verb, const fs::path& path, fs::file_status status) {
  if (!fs::exists(status) || fs::is_regular_file(status)) return;
  fail_to(verb, path, fs::is_directory(status) ? "it is a folder, and" : "it is",
          " not a regular file");
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  [[nodiscard]] bool is_open() const { return number_ >= 0; }
  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

// The app's signal handlers may interrupt any call.
auto uninterrupted(const auto& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

// A write beyond the process's limit would raise SIGXFSZ, which ends it.
void check_size_limit(uint64_t size) {
  rlimit limit = {};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur) {
    throw std::system_error(EFBIG, std::generic_category());
  }
}

void write_all(int file, std::span<const std::byte> bytes) {
  constexpr size_t kMostAtOnce = size_t{1} << 30;  // Apple's systems refuse 2 GiB
  while (!bytes.empty()) {
    const size_t size = std::min(bytes.size(), kMostAtOnce);
    const ssize_t written = uninterrupted([&] { return write(file, bytes.data(), size); });
    check_call(written >= 0);
    bytes = bytes.subspan(written);
  }
}

void write_durably(int file, const FileParts& parts) {
  parts.for_each_part([file](std::span<const std::byte> part) { write_all(file, part); });
  check_call(uninterrupted([&] { return fsync(file); }) == 0);
  // Some file systems report a failed write only at a close. Closing a copy keeps the lock.
  const int copy = fcntl(file, F_DUPFD_CLOEXEC, 0);
  check_call(copy >= 0 && (close(copy) == 0 || errno == EINTR));
}

// Makes a rename durable. It has happened by now, so a failure here is not the write's.
void sync_folder(const fs::path& folder) {
  const Descriptor opened(open(folder.c_str(), O_RDONLY | O_CLOEXEC));
  if (opened.is_open()) uninterrupted([&] { return fsync(opened.get()); });
}

// A writer locks its temporary file, so one that is not locked was left by a process that died.
void remove_abandoned_temporaries(const fs::path& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> entries(opendir(folder.c_str()), closedir);
  if (!entries) return;
  while (const dirent* entry = readdir(entries.get())) {  // NOLINT(concurrency-mt-unsafe)
    const std::string_view name = entry->d_name;
    if (!name.starts_with(kTemporaryPrefix) || !name.ends_with(kTemporarySuffix)) continue;
    const int listed = dirfd(entries.get());
    const Descriptor file(openat(listed, entry->d_name, O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (file.is_open() && flock(file.get(), LOCK_EX | LOCK_NB) == 0) {
      unlinkat(listed, entry->d_name, 0);
    }
  }
}

// False if another writer removed the temporary file as abandoned, just before it was locked.
bool replace_through_temporary(const fs::path& target, const fs::file_status& before,
                               const FileParts& parts) {
  const fs::path temporary =
      target.parent_path() / text(kTemporaryPrefix, std::random_device()(), kTemporarySuffix);
  const Descriptor file(uninterrupted(
      [&] { return open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666); }));
  check_call(file.is_open());
  try {
    // Some file systems, such as a memory card's, have no locks, or no permissions to set.
    uninterrupted([&] { return flock(file.get(), LOCK_EX); });
    if (!fs::exists(temporary)) return false;
    if (fs::exists(before)) fchmod(file.get(), static_cast<mode_t>(before.permissions()));
    write_durably(file.get(), parts);
    fs::rename(temporary, target);
  } catch (...) {
    unlink(temporary.c_str());
    throw;
  }
  return true;
}

}  // namespace

InputFile::InputFile(fs::path path) : path_(std::move(path)) {
  try {
    refuse_unless_regular("read", path_, fs::status(path_));
    file_.reset(std::fopen(path_.c_str(), "rbe"));
    struct stat status = {};
    check_call(file_ != nullptr && fstat(fileno(file_.get()), &status) == 0);
    size_ = status.st_size;
  } catch (const std::system_error& error) {
    fail_to("read", path_, error.code().message());
  }
}

InputFile::InputFile(const fs::path& path, const Limit& limit) : InputFile(path) {
  reading("file", path.string(), [&] { limit.check(static_cast<int64_t>(size_)); });
}

void InputFile::check_range(ByteRange range) const {
  if (range.offset > size_ || range.size > size_ - range.offset) {
    fail_to("read", path_, range.size, " bytes at offset ", range.offset,
            " are asked for, and it holds ", size_);
  }
}

bool InputFile::is_in_window(ByteRange range) const {
  return range.offset >= window_offset_ &&
         range.offset + range.size <= window_offset_ + window_.size();
}

void InputFile::read(ByteRange range, std::vector<std::byte>& bytes) try {
  check_range(range);
  if (range.size == 0) return;
  if (is_in_window(range)) {
    const std::span<const std::byte> part = view(range);
    bytes.insert(bytes.end(), part.begin(), part.end());
    return;
  }
  if (range.size > bytes.max_size() - bytes.size()) throw std::bad_alloc();  // with 32 bits
  const size_t before = bytes.size();
  bytes.resize(before + range.size);
  check_call(fseeko(file_.get(), static_cast<off_t>(range.offset), SEEK_SET) == 0);
  if (std::fread(&bytes[before], range.size, 1, file_.get()) != 1) {
    check_call(std::ferror(file_.get()) == 0);
    fail_to("read", path_, "it shrank while it was being read");
  }
} catch (const std::system_error& error) {
  fail_to("read", path_, error.code().message());
}

std::vector<std::byte> InputFile::read(ByteRange range) {
  std::vector<std::byte> bytes;
  read(range, bytes);
  return bytes;
}

std::span<const std::byte> InputFile::view(ByteRange range) {
  constexpr uint64_t kReadAhead = 4096;
  check_range(range);
  if (!is_in_window(range)) {
    buffer_ = read({range.offset, std::min(range.size + kReadAhead, size_ - range.offset)});
    window_ = buffer_;
    window_offset_ = range.offset;
  }
  return window_.subspan(range.offset - window_offset_, range.size);
}

std::vector<std::byte> read_file(const fs::path& path, uint64_t offset,
                                 std::optional<uint64_t> length) {
  InputFile file(path);
  return file.read({offset, length.value_or(file.size() - std::min(offset, file.size()))});
}

std::vector<std::byte> read_file(const fs::path& path, const Limit& limit) {
  InputFile file(path, limit);
  return file.read({0, file.size()});
}

void write_parts(const fs::path& path, const FileParts& parts) try {
  const fs::path target = fs::weakly_canonical(fs::absolute(path));  // a link stays a link
  const fs::file_status before = fs::status(target);
  refuse_unless_regular("write", path, before);
  const fs::path folder = target.parent_path();
  check_size_limit(parts.size());
  remove_abandoned_temporaries(folder);
  while (!replace_through_temporary(target, before, parts)) {
  }
  sync_folder(folder);
} catch (const std::system_error& error) {
  fail_to("write", path, error.code().message());
}

void write_file(const fs::path& path, std::span<const std::byte> bytes) {
  FileParts parts;
  parts.text() = as_characters(bytes);
  write_parts(path, parts);
}

}  // namespace hone::core
