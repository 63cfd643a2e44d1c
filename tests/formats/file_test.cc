#include "formats/file.h"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <thread>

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

TEST_F(FileTest, AFileThatShrinksWhileItIsOpenGivesAnError) {
  InputFile file(path);
  fs::resize_file(path, 3);
  EXPECT_TRUE(fails_with(ErrorKind::kIo, "it shrank", [&] { file.read({2, 4}); }));
}

TEST_F(FileTest, AFileThatIsReplacedWhileItIsOpenReadsAsItWas) {
  InputFile file(path);
  write_file(path, to_bytes("new"));
  EXPECT_EQ(as_characters(file.view({2, 2})), "fo");
  EXPECT_EQ(file.read({0, file.size()}), to_bytes("before"));
}

TEST_F(FileTest, RefusesWhatIsNotThere) {
  constexpr auto kIo = ErrorKind::kIo;
  EXPECT_TRUE(fails_with(kIo, "absent\": No such file", [&] { read_file(folder / "absent"); }));
  EXPECT_TRUE(fails_with(kIo, "it is a folder", [&] { read_file(folder.path()); }));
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

TEST_F(FileTest, AWriteBeyondTheSizeLimitChangesNothingAndRaisesNoSignal) {
  rlimit usual = {};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit small = {.rlim_cur = 100, .rlim_max = usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
  const auto failed = fails_with(ErrorKind::kIo, "too large",
                                 [&] { write_file(path, std::vector<std::byte>(200)); });
  setrlimit(RLIMIT_FSIZE, &usual);

  EXPECT_TRUE(failed);
  EXPECT_EQ(read_file(path), to_bytes("before"));
  EXPECT_EQ(files_in_folder(), 1);
}

TEST_F(FileTest, RemovesWhatDeadWritersLeftButNotWhatLiveOnesAreWriting) {
  write_file(folder / ".hone-1.partial", to_bytes("half"));
  write_file(folder / ".hone-2.partial", {});
  const auto write_often = [&](const char* name) {
    for (int i = 0; i < 50; ++i) EXPECT_NO_THROW(write_file(folder / name, to_bytes(name)));
  };
  std::thread other(write_often, "other");
  write_often("file");
  other.join();
  EXPECT_EQ(read_file(folder / "other"), to_bytes("other"));
  EXPECT_EQ(files_in_folder(), 2);
}

}  // namespace
}  // namespace hone::core
