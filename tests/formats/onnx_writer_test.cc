#include "formats/onnx_writer.h"

#include <gtest/gtest.h>

#include "formats/fingerprint.h"
#include "formats/onnx_reader.h"
#include "tests/support/fails_with.h"
#include "tests/support/temporary_folder.h"

namespace hone::core {
namespace {

// Every kind of attribute, port and axis.
Model varied_model() {
  const Tensor table = Tensor::of_floats({2, 1}, std::vector{1.5F, -2.0F});
  Model branch = {.outputs = {{.name = "inner"}}, .operators = {{"Relu", {"x"}, {"inner"}}}};
  const Operator op = {.type = "Custom",
                       .inputs = {"x", "", "table"},
                       .outputs = {"y"},
                       .attributes = {{"int", int64_t{-3}},
                                      {"float", 0.25F},
                                      {"string", std::string()},
                                      {"tensor", table},
                                      {"ints", Shape{1, -1}},
                                      {"no_ints", Shape{}},
                                      {"floats", std::vector{0.5F}},
                                      {"strings", std::vector<std::string>{"a", ""}},
                                      {"graph", std::make_shared<const Model>(std::move(branch))}},
                       .name = "custom",
                       .domain = "com.example"};
  using Axes = std::vector<Dimension>;
  return {.inputs = {{"x", DataType::kUint8, Axes{{.name = "batch"}, {}, {.extent = 0}}},
                     {"scalar", DataType::kInt64, Axes{}}},
          .outputs = {{.name = "y", .type = DataType::kBool}},
          .operators = {op},
          .constants = {{"table", table}, {"empty", Tensor()}},
          .opsets = {{"", 13}, {"com.example", 1}},
          .ir_version = 7,
          .model_version = 2,
          .name = "varied",
          .description = "for tests",
          .metadata = {{"labels", "cat,dog"}, {"author", ""}}};
}

TEST(OnnxWriter, KeepsEverythingThroughAFile) {
  const TemporaryFolder folder;
  const Model model = varied_model();
  write_onnx(model, folder / "model.onnx");
  const Model read = read_onnx(folder / "model.onnx");
  EXPECT_EQ(to_string(read), to_string(model));
  EXPECT_EQ(fingerprint(read), fingerprint(model));
  EXPECT_EQ(read.operators.at(0).name, "custom");
  EXPECT_EQ(read.opsets, model.opsets);
  EXPECT_EQ(read.metadata, model.metadata);
  EXPECT_EQ(read.ir_version, 7);
  EXPECT_EQ(read.model_version, 2);
  EXPECT_EQ(read.name, "varied");
  EXPECT_EQ(read.description, "for tests");
  EXPECT_EQ(serialize_onnx(read), serialize_onnx(model));
}

// The sizes put the fields' starts at all places in what the reader reads ahead.
TEST(OnnxRoundTrip, KeepsTensorsOfAllSizesThroughAFile) {
  const TemporaryFolder folder;
  Model model = varied_model();
  for (int64_t size = 1; size < 9000; size += 37) {
    std::vector<std::byte> bytes(size);
    for (int64_t i = 0; i < size; ++i) bytes[i] = static_cast<std::byte>(i % 251 + size);
    model.constants[text("of", size)] = Tensor(DataType::kUint8, {size}, std::move(bytes));
  }
  write_onnx(model, folder / "model.onnx");
  EXPECT_EQ(fingerprint(read_onnx(folder / "model.onnx")), fingerprint(model));
}

TEST(OnnxWriter, SuppliesWhatValidFilesNeed) {
  Model model = varied_model();
  model.ir_version = 3;  // would need the initializers listed as inputs
  model.name.clear();
  const Model read = parse_onnx(serialize_onnx(model));
  EXPECT_EQ(read.ir_version, 4);
  EXPECT_NE(read.name, "");
}

TEST(OnnxWriter, RefusesAModelBeyondProtobufsLimit) {
  Model model = varied_model();
  const Tensor mebibyte(DataType::kUint8, {1 << 20}, std::vector<std::byte>(1 << 20));
  for (int i = 0; i < 2048; ++i) model.constants[text("copy", i)] = mebibyte;
  EXPECT_TRUE(fails_with(ErrorKind::kUnsupported, "2 GiB", [&] { serialize_onnx(model); }));
}

TEST(OnnxRoundTrip, EveryCutIsRefused) {
  Model model = varied_model();
  model.opsets.erase("com.example");  // a file may end after any opset or metadata entry
  model.metadata.clear();
  const std::vector<std::byte> file = serialize_onnx(model);
  for (auto end = file.begin(); end != file.end(); ++end) {
    EXPECT_TRUE(
        fails_with(ErrorKind::kBadFile, "", [&] { parse_onnx(std::vector(file.begin(), end)); }));
  }
}

TEST(OnnxRoundTrip, AFlippedBitGivesAnErrorOrAModelThatCanBeWritten) {
  std::vector<std::byte> file = serialize_onnx(varied_model());
  for (size_t bit = 0; bit < file.size() * 8; ++bit) {
    file[bit / 8] ^= std::byte{1} << bit % 8;
    try {
      EXPECT_FALSE(serialize_onnx(parse_onnx(file)).empty());
    } catch (const Error& error) {
      EXPECT_TRUE(error.kind() == ErrorKind::kBadFile || error.kind() == ErrorKind::kUnsupported)
          << error.what();
    }
    file[bit / 8] ^= std::byte{1} << bit % 8;
  }
}

}  // namespace
}  // namespace hone::core
