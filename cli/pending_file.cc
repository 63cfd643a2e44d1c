#include "cli/pending_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <memory>
#include <utility>

#include "cli/refusal.h"

namespace hone::cli {

PendingFile::PendingFile(const std::filesystem::path& target) : name_(target) {
  std::error_code error;
  target_ = weakly_canonical(absolute(target), error);
  if (error) refuse("cannot write {}: {}", name_.string(), error.message());
  temporary_ = target_.parent_path() / ("." + target_.filename().string() + ".partial");
  unlink(temporary_.c_str());
}

// It delegates, so that the destructor runs if it fails.
PendingFile::PendingFile(const std::filesystem::path& target,
                         std::initializer_list<std::string_view> parts)
    : PendingFile(target) {
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(temporary_.c_str(), "wbx"),
                                                       std::fclose);
  check(file != nullptr);
  if (struct stat before = {}; stat(target_.c_str(), &before) == 0) {
    fchmod(fileno(file.get()), before.st_mode);
  }
  for (const std::string_view part : parts) {
    check(part.empty() || std::fwrite(part.data(), part.size(), 1, file.get()) == 1);
  }
  check(std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0);
  check(std::fclose(file.release()) == 0);
}

PendingFile::PendingFile(PendingFile&& other) noexcept
    : name_(std::move(other.name_)),
      target_(std::move(other.target_)),
      temporary_(std::exchange(other.temporary_, {})) {}

PendingFile::~PendingFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void PendingFile::commit() {
  check(std::rename(temporary_.c_str(), target_.c_str()) == 0);
  temporary_.clear();
}

void PendingFile::check(bool succeeded) const {
  if (!succeeded) refuse("cannot write {}: {}", name_.string(), system_cause());
}

}  // namespace hone::cli
