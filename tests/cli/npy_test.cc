#include "cli/data/npy.h"

#include <gmock/gmock.h>

#include <cmath>

#include "cli/data/element_type.h"
#include "tests/cli/npy_files.h"
#include "tests/support/faults.h"
#include "tests/support/temporary_folder.h"

namespace hone::cli {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<double> values_of(const TensorView& tensor) {
  const ElementType& element = element_type(tensor.type());
  std::vector<double> values;
  for (size_t offset = 0; offset < tensor.bytes().size(); offset += element.size) {
    values.push_back(element.read(&tensor.bytes()[offset]));
  }
  return values;
}

class Npy : public testing::Test {
 protected:
  NpyArray open(const std::string& file) { return NpyArray::open(save(path, file)); }

  std::string refusal(const std::filesystem::path& file) {
    try {
      NpyArray::open(file);
    } catch (const std::runtime_error& error) {
      return error.what();
    }
    return "no refusal";
  }

  core::TemporaryFolder folder;
  const std::filesystem::path path = folder / "données 1.npy";
};

TEST_F(Npy, ReadsEveryTypeOrderAndVersionAsTheSameValues) {
  const std::vector<double> rows = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  const std::vector<double> columns = {0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11};
  const std::vector<double> halves = {0,      0x3C00, 0x4000, 0x4200, 0x4400, 0x4500,
                                      0x4600, 0x4700, 0x4800, 0x4880, 0x4900, 0x4980};
  const auto of = [](const std::string& type, bool fortran_order = false) {
    return npy_dictionary(type, "(2, 3, 2)", fortran_order);
  };
  const std::string files[] = {
      npy_file(of("<f4"), bytes_of<float>(rows)),
      npy_file(of("<f4"), bytes_of<float>(rows), 2),
      npy_file(of("<f4"), bytes_of<float>(rows), 3),
      npy_file(of("<f8"), bytes_of<double>(rows), 1, /*alignment=*/101),
      npy_file(of("<f2"), bytes_of<uint16_t>(halves)),
      npy_file(of("|u1"), bytes_of<uint8_t>(rows)),
      npy_file(of("|i1"), bytes_of<int8_t>(rows)),
      npy_file(of("<u2"), bytes_of<uint16_t>(rows)),
      npy_file(of("=i2"), bytes_of<int16_t>(rows)),
      npy_file(of("<u4"), bytes_of<uint32_t>(rows)),
      npy_file(of("<i4"), bytes_of<int32_t>(rows)),
      npy_file(of("<u8"), bytes_of<uint64_t>(rows)),
      npy_file(of(">i8"), bytes_of<int64_t>(rows, true)),
      npy_file(of(">f4"), bytes_of<float>(rows, true)),
      npy_file(of("<f4", true), bytes_of<float>(columns)),
      npy_file(of(">f8", true), bytes_of<double>(columns, true)),
      npy_file(R"({"shape":(2L,3L,2L),"fortran_order":False,"descr":"<f4"})",
               bytes_of<float>(rows)),
  };
  for (const std::string& file : files) {
    SCOPED_TRACE(file.substr(12, 60));
    NpyArray array = open(file);
    EXPECT_EQ(array.shape(), Shape({2, 3, 2}));
    EXPECT_EQ(values_of(array.whole()), rows);
    const auto address = reinterpret_cast<uintptr_t>(array.whole().bytes().data());
    EXPECT_EQ(address % element_type(array.type()).size, 0);

    const TensorView picked = array.gather(std::vector<int64_t>{1, 1, 0});
    EXPECT_EQ(picked.shape(), Shape({3, 3, 2}));
    EXPECT_THAT(values_of(picked),
                ElementsAre(6, 7, 8, 9, 10, 11, 6, 7, 8, 9, 10, 11, 0, 1, 2, 3, 4, 5));
  }
}

TEST_F(Npy, ReadsTheEdgesOfFloat16) {
  const std::string bits = bytes_of<uint16_t>({0x0001, 0xC000, 0x7BFF, 0xFC00, 0x7E00});
  NpyArray array = open(npy_file(npy_dictionary("<f2", "(5,)"), bits));
  EXPECT_THAT(values_of(array.whole()),
              ElementsAre(0x1p-24, -2, 65504, -INFINITY, testing::IsNan()));
}

TEST_F(Npy, ReadsScalarsAndEmptyArrays) {
  NpyArray scalar = open(npy_file(npy_dictionary(">i4", "()"), bytes_of<int32_t>({-7}, true)));
  EXPECT_TRUE(scalar.whole().shape().empty());
  EXPECT_THAT(values_of(scalar.whole()), ElementsAre(-7));

  NpyArray empty = open(npy_file(npy_dictionary(">f4", "(1000000000000, 0)"), ""));
  EXPECT_TRUE(empty.whole().bytes().empty());
}

TEST_F(Npy, AddsAndDropsUnitAxesOnly) {
  NpyArray array =
      open(npy_file(npy_dictionary("|u1", "(2, 3)", true), bytes_of<uint8_t>({0, 3, 1, 4, 2, 5})));
  EXPECT_FALSE(array.adopt_shape({3, 2}));
  EXPECT_FALSE(array.adopt_shape({6}));
  ASSERT_TRUE(array.adopt_shape({2, 1, 3, 1}));
  EXPECT_EQ(array.whole().shape(), Shape({2, 1, 3, 1}));
  EXPECT_THAT(values_of(array.whole()), ElementsAre(0, 1, 2, 3, 4, 5));
}

TEST_F(Npy, TakesSamplesFromAFileLargerThanMemory) {
  constexpr int64_t kSamples = int64_t{1} << 36;
  const std::string header = npy_file(npy_dictionary("|u1", "(68719476736, 4)"), "");
  save(path, header + "abcd");
  std::filesystem::resize_file(path,
                               header.size() + 4 * kSamples);  // a hole, with no disk behind it
  NpyArray array = NpyArray::open(path);
  EXPECT_THAT(values_of(array.gather(std::vector<int64_t>{kSamples - 1, 0})),
              ElementsAre(0, 0, 0, 0, 'a', 'b', 'c', 'd'));
}

TEST_F(Npy, RefusesWithTheFileAndTheCause) {
  const std::string data(64, '\0');
  const std::pair<std::string, std::string> cases[] = {
      {"", "it is empty"},
      {"1,2,3\n", "not a .npy file"},
      {"PK\3\4", ".npz"},
      {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
      {npy_file(npy_dictionary("<f4", "(2,)"), data, 4), "version 4"},
      {npy_file(npy_dictionary("<f4", "(17,)"), data), "takes 68 bytes, and it holds 64"},
      {npy_file(npy_dictionary("|O", "(2,)"), data), "pickled Python objects"},
      {npy_file(npy_dictionary("<U3", "(2,)"), data), "'<U3', not plain numbers"},
      {npy_file(npy_dictionary("<c8", "(2,)"), data), "'<c8', not plain numbers"},
      {npy_file(npy_dictionary("", "(2,)"), data), "not plain numbers"},
      {npy_file("{'descr': [('x', '<f4')], 'fortran_order': False, 'shape': (2,)}", data),
       "records"},
      {npy_file(npy_dictionary("<f4", "(1,1,1,1,1,1,1,1,1)"), data), "more than 8 axes"},
      {npy_file(npy_dictionary("<f4", "(4294967296, 4294967296)"), data), "too large"},
      {npy_file(npy_dictionary("<f4", "(99999999999999999999,)"), data), "malformed"},
      {npy_file(npy_dictionary("<f4", "(-2,)"), data), "malformed"},
      {npy_file("{'descr': '<f4', 'shape': (2,)}", data), "malformed"},
      {npy_file("{'descr': '<f4", data), "malformed"},
  };
  for (const auto& [file, cause] : cases) {
    EXPECT_THAT(refusal(save(path, file)), AllOf(HasSubstr(path.string()), HasSubstr(cause)));
  }
  EXPECT_THAT(refusal(folder / "absent.npy"), HasSubstr("No such file"));
  EXPECT_THAT(refusal(folder.path()), HasSubstr("directory"));
}

TEST_F(Npy, RefusesAFileCutAtAnyByte) {
  const std::string file = npy_file(npy_dictionary("<f4", "(2,)"), bytes_of<float>({1, 2}), 2);
  for (size_t size = 0; size < file.size(); ++size) {
    EXPECT_THAT(refusal(save(path, file.substr(0, size))), HasSubstr("cannot read")) << size;
  }
}

TEST_F(Npy, WritesTheFormatsOwnSpelling) {
  const std::vector<float> floats = {1, 2, 3, 4, 5, 6};
  const std::vector<uint8_t> bytes = {7};
  const std::pair<TensorView, std::string> cases[] = {
      {TensorView(floats, {2, 3}),
       npy_file(npy_dictionary("<f4", "(2, 3)"), bytes_of<float>(floats))},
      {TensorView(floats), npy_file(npy_dictionary("<f4", "(6,)"), bytes_of<float>(floats))},
      {TensorView(bytes, {}), npy_file(npy_dictionary("|u1", "()"), "\7")},
  };
  for (const auto& [tensor, file] : cases) {
    write_npy(path, tensor).commit();
    EXPECT_EQ(contents_of(path), file);
  }
  EXPECT_THROW(write_npy(folder / "absent" / "0.npy", TensorView(floats)).commit(),
               std::runtime_error);
}

TEST_F(Npy, LeavesTheEarlierFileAndNoOtherWhicheverCallFails) {
  const std::vector<float> floats = {1, 2, 3};
  save(path, "earlier");
  save(folder / ".données 1.npy.partial", "of a run that was killed");
  std::vector<std::string_view> failed;
  for (bool is_written = false; !is_written;) {
    EXPECT_EQ(contents_of(path), "earlier");
    failed.push_back(with_fault({Calls::kFiles, std::ssize(failed)}, [&] {
      try {
        write_npy(path, TensorView(floats)).commit();
        is_written = true;
      } catch (const std::runtime_error& error) {
        EXPECT_THAT(error.what(), HasSubstr("1.npy: No space left"));
      }
    }));
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
  }
  EXPECT_THAT(failed, ElementsAre("fopen", "fsync", "fclose", "rename", ""));
}

TEST_F(Npy, ReadsManySamplesInFortranOrder) {
  std::vector<double> rows(37 * 2 * 3);
  std::vector<double> columns(rows.size());
  for (int i = 0; i < std::ssize(rows); ++i)
    rows[i] = columns[i / 6 + 37 * (i / 3 % 2 + 2 * (i % 3))] = i;
  for (const auto& [type, data] :
       {std::pair("|u1", bytes_of<uint8_t>(columns)), {">i2", bytes_of<int16_t>(columns, true)}}) {
    EXPECT_EQ(values_of(open(npy_file(npy_dictionary(type, "(37, 2, 3)", true), data)).whole()),
              rows);
  }
}

}  // namespace
}  // namespace hone::cli
