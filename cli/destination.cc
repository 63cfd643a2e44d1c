#include "cli/destination.h"

#include <unistd.h>

#include <cstdlib>
#include <string>

#include "cli/refusal.h"

namespace hone::cli {
namespace {

namespace fs = std::filesystem;

bool same_file(const fs::path& a, const fs::path& b) {
  std::error_code missing;
  return fs::equivalent(a, b, missing) ||
         fs::weakly_canonical(fs::absolute(a)) == fs::weakly_canonical(fs::absolute(b));
}

// Only making a file shows that one can be made.
bool can_create_beside(const fs::path& path) {
  std::string probe = path.string() + ".XXXXXX";
  const int file = mkstemp(probe.data());
  if (file < 0) return false;
  close(file);
  return unlink(probe.c_str()) == 0;
}

}  // namespace

void check_destination(const fs::path& path, const std::vector<fs::path>& keep) {
  if (!can_create_beside(path)) refuse("cannot write {}: {}", path.string(), system_cause());
  if (fs::exists(path) && !fs::is_regular_file(path)) {
    refuse("cannot write {}: it is not a regular file", path.string());
  }
  for (const fs::path& kept : keep) {
    if (!kept.empty() && same_file(path, kept)) {
      refuse("writing {} would overwrite {}, which this command also uses; choose another path",
             path.string(), kept.string());
    }
  }
}

}  // namespace hone::cli
