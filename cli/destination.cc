#include "cli/destination.h"

#include "cli/pending_file.h"
#include "cli/refusal.h"

namespace hone::cli {
namespace {

namespace fs = std::filesystem;

bool same_file(const fs::path& a, const fs::path& b) {
  std::error_code missing;
  return fs::equivalent(a, b, missing) ||
         fs::weakly_canonical(fs::absolute(a)) == fs::weakly_canonical(fs::absolute(b));
}

}  // namespace

void check_destination(const fs::path& path, const std::vector<fs::path>& keep) {
  std::error_code unreachable;
  if (fs::exists(path, unreachable) && !fs::is_regular_file(path)) {
    refuse("cannot write {}: it is not a regular file", path.string());
  }
  // Only writing a file shows that one can be written, and that the disk is not full already.
  const PendingFile probe(path, {" "});
  for (const fs::path& kept : keep) {
    if (!kept.empty() && same_file(path, kept)) {
      refuse("writing {} would overwrite {}, which this command also uses; choose another path",
             path.string(), kept.string());
    }
  }
}

}  // namespace hone::cli
