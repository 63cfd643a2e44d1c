#include "formats/file.h"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <csignal>

#include "formats/bytes.h"
#include "tests/support/fails_with.h"
#include "tests/support/temporary_folder.h"

namespace hone::core {
namespace {

namespace fs = std::filesystem;

class FileTest : public testing::Test {
 protected:
  FileTest() { write_file(path, to_bytes("before")); }

  [[nodiscard]] auto files_in_folder() const {
    return std::distance(fs::directory_iterator(folder.path()), {});
  }

  TemporaryFolder folder;
  fs::path path = folder / "file";
};

TEST_F(FileTest, ReadsAllOrARange) {
  EXPECT_EQ(read_file(path), to_bytes("before"));
  EXPECT_EQ(read_file(path, 2), to_bytes("fore"));
  EXPECT_EQ(read_file(path, 2, 3), to_bytes("for"));
  EXPECT_EQ(read_file(path, 6), to_bytes(""));
}

TEST_F(FileTest, RefusesWhatIsNotThere) {
  constexpr auto kIo = ErrorKind::kIo;
  EXPECT_TRUE(fails_with(kIo, "absent\": No such file", [&] { read_file(folder / "absent"); }));
  EXPECT_TRUE(fails_with(kIo, "not a regular file", [&] { read_file(folder.path()); }));
  EXPECT_TRUE(fails_with(kIo, "it holds 6", [&] { read_file(path, 7); }));
  EXPECT_TRUE(fails_with(kIo, "it holds 6", [&] { read_file(path, 2, UINT64_MAX); }));
  EXPECT_TRUE(fails_with(kIo, "No such file", [&] { write_file(folder / "absent/file", {}); }));
  EXPECT_TRUE(fails_with(kIo, "not a regular file", [&] { write_file(folder.path(), {}); }));
}

TEST_F(FileTest, ReplacingKeepsLinksAndPermissions) {
  fs::permissions(path, fs::perms::owner_all);
  fs::create_symlink(path, folder / "link");
  write_file(folder / "link", to_bytes("new"));
  EXPECT_EQ(read_file(path), to_bytes("new"));
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_all);
  EXPECT_EQ(files_in_folder(), 2);
}

TEST_F(FileTest, AWriteThatFailsHalfwayChangesNothing) {
  rlimit usual = {};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit small = {.rlim_cur = 100, .rlim_max = usual.rlim_max};
  const auto usual_handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
  const auto failed = fails_with(ErrorKind::kIo, "too large",
                                 [&] { write_file(path, std::vector<std::byte>(200)); });
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, usual_handler);

  EXPECT_TRUE(failed);
  EXPECT_EQ(read_file(path), to_bytes("before"));
  EXPECT_EQ(files_in_folder(), 1);
}

}  // namespace
}  // namespace hone::core
