#pragma once

#include <filesystem>
#include <initializer_list>
#include <string_view>

namespace hone::cli {

// A file that is whole on disk under another name, and replaces its target only when it is
// committed. That name follows from the target's, so the next run removes what a killed one left.
class PendingFile {
 public:
  // A refusal names the target.
  PendingFile(const std::filesystem::path& target, std::initializer_list<std::string_view> parts);
  PendingFile(PendingFile&& other) noexcept;
  PendingFile& operator=(PendingFile&&) = delete;
  ~PendingFile();

  void commit();

 private:
  explicit PendingFile(const std::filesystem::path& target);
  void check(bool succeeded) const;

  std::filesystem::path name_;    // as the user gave it
  std::filesystem::path target_;  // with links followed, so that a link stays one
  std::filesystem::path temporary_;
};

}  // namespace hone::cli
