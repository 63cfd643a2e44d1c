#include "formats/checkpoint.h"

#include <gtest/gtest.h>

#include <utility>

#include "formats/safetensors.h"
#include "tests/support/fails_with.h"
#include "tests/support/temporary_folder.h"

namespace hone::core {
namespace {

Checkpoint small_checkpoint() {
  return {.tensors = {{"fc \"1\"\n", Tensor::of_floats({2, 1}, std::vector{1.5F, -2.0F})},
                      {"hone/momentum", Tensor::of_floats({}, std::vector{0.25F})}},
          .step = 42,
          .model_fingerprint = UINT64_MAX,
          .metadata = {{"optimizer", "sgd"}}};
}

TEST(Checkpoint, KeepsEverythingThroughAFile) {
  const TemporaryFolder folder;
  const Checkpoint written = small_checkpoint();
  write_checkpoint(written, folder / "state.safetensors");
  const Checkpoint read = read_checkpoint(folder / "state.safetensors");
  EXPECT_EQ(read.step, written.step);
  EXPECT_EQ(read.model_fingerprint, written.model_fingerprint);
  EXPECT_EQ(read.metadata, written.metadata);
  ASSERT_EQ(read.tensors.size(), written.tensors.size());
  for (const auto& [name, tensor] : written.tensors) {
    EXPECT_EQ(read.tensors.at(name).shape(), tensor.shape());
    EXPECT_EQ(read.tensors.at(name).to_floats(), tensor.to_floats());
  }
}

TEST(Checkpoint, IsTheSameFileWhenItsTensorsAreLazy) {
  const TemporaryFolder folder;
  Checkpoint bare = small_checkpoint();
  const LazyTensors tensors = lazy(std::exchange(bare.tensors, {}));
  write_checkpoint(bare, folder / "state", tensors);
  EXPECT_EQ(read_file(folder / "state"), serialize_checkpoint(small_checkpoint()));
}

// Another value would make every checkpoint on users' devices look damaged.
TEST(Checkpoint, HasTheChecksumOfFormatVersionOne) {
  const Safetensors file = parse_safetensors(serialize_checkpoint(small_checkpoint()));
  EXPECT_EQ(file.metadata.at("hone.checksum"), "5356307930603739446");
}

TEST(Checkpoint, RefusesEveryCutAndEveryChangedByte) {
  std::vector<std::byte> file = serialize_checkpoint(small_checkpoint());
  for (auto byte = file.begin(); byte != file.end(); ++byte) {
    EXPECT_TRUE(fails_with(ErrorKind::kBadFile, "",
                           [&] { parse_checkpoint(std::vector(file.begin(), byte)); }));
    *byte ^= std::byte{1};
    EXPECT_TRUE(fails_with(ErrorKind::kBadFile, "", [&] { parse_checkpoint(file); }))
        << "byte " << byte - file.begin();
    *byte ^= std::byte{1};
  }
}

TEST(Checkpoint, TellsEditedNewerAndForeignFilesApart) {
  Safetensors file = parse_safetensors(serialize_checkpoint(small_checkpoint()));
  const auto parse = [&] { parse_checkpoint(serialize_safetensors(file)); };
  file.metadata["hone.step"] = "43";
  EXPECT_TRUE(fails_with(ErrorKind::kBadFile, "checksum", parse));
  file.metadata["hone.format_version"] = "2";
  EXPECT_TRUE(fails_with(ErrorKind::kUnsupported, "format version 2", parse));
  file.metadata.clear();
  EXPECT_TRUE(fails_with(ErrorKind::kBadFile, "not a checkpoint that hone wrote", parse));
}

TEST(Checkpoint, RefusesToWriteWhatItCouldNotReadBack) {
  const std::vector<std::pair<std::string, Checkpoint>> cases = {
      {"\"hone.step\" is reserved", {.metadata = {{"hone.step", "1"}}}},
      {"reserves the name", {.tensors = {{"__metadata__", Tensor()}}}},
      {"UTF-8", {.tensors = {{"\xFF", Tensor()}}}},
      {"\"count\" is int64", {.tensors = {{"count", Tensor::of_integers({0}, {})}}}},
  };
  for (const auto& each : cases) {
    EXPECT_TRUE(fails_with(ErrorKind::kInvalidArgument, each.first,
                           [&] { serialize_checkpoint(each.second); }));
  }
}

}  // namespace
}  // namespace hone::core
