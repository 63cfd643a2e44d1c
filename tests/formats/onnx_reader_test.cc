// The files here are put together by hand, with onnx.proto's field numbers written out, so that
// they share no mistake with the reader's schema or with the writer.
#include "formats/onnx_reader.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include <array>
#include <protozero/pbf_writer.hpp>

#include "formats/bytes.h"
#include "formats/file.h"
#include "tests/support/fails_with.h"
#include "tests/support/temporary_folder.h"

namespace hone::core {
namespace {

using std::string;
using Floats = std::vector<float>;

string bytes_field(uint32_t number, const string& value) {
  string encoded;
  protozero::pbf_writer(encoded).add_bytes(number, value);
  return encoded;
}

string int_field(uint32_t number, int64_t value) {
  string encoded;
  protozero::pbf_writer(encoded).add_int64(number, value);
  return encoded;
}

string float_field(uint32_t number, float value) {
  string encoded;
  protozero::pbf_writer(encoded).add_float(number, value);
  return encoded;
}

template <typename T>
string raw_pair(T first, T second) {
  const std::array<T, 2> values = {first, second};
  return string(as_characters(std::as_bytes(std::span(values))));
}

string node_field(const string& input, const string& output, const string& more = "") {
  return bytes_field(
      1, bytes_field(1, input) + bytes_field(2, output) + bytes_field(4, "Relu") + more);
}

string attribute_field(const string& name, const string& value) {
  return bytes_field(5, bytes_field(1, name) + value);
}

string input_field(const string& name, const string& type = "") {
  return bytes_field(11, bytes_field(1, name) + bytes_field(2, type));
}

string output_field(const string& name) { return bytes_field(12, bytes_field(1, name)); }

string file_of(const string& graph) {
  return int_field(1, 8) + bytes_field(7, graph) + bytes_field(8, int_field(2, 17));
}

// A file that returns the initializer "w", of two elements.
string file_of_tensor(int64_t type, const string& elements) {
  const string tensor = int_field(1, 2) + elements + int_field(2, type) + bytes_field(8, "w");
  return file_of(bytes_field(5, tensor) + output_field("w"));
}

string file_of_node(const string& more) {
  return file_of(input_field("x") + node_field("x", "y", more) + output_field("y"));
}

string external_fields(const std::map<string, string>& entries) {
  string fields = int_field(14, 1);
  for (const auto& [key, value] : entries) {
    fields += bytes_field(13, bytes_field(1, key) + bytes_field(2, value));
  }
  return fields;
}

Model parse_text(const string& file) { return parse_onnx(to_bytes(file)); }

TEST(OnnxReader, ReadsEveryEncodingOfElements) {
  struct Case {
    DataType type;
    string elements;
    Floats expected;
  };
  const std::vector<Case> cases = {
      {DataType::kFloat32, bytes_field(9, raw_pair(1.5F, -2.0F)), {1.5, -2}},
      {DataType::kFloat32, bytes_field(4, raw_pair(1.5F, -2.0F)), {1.5, -2}},
      {DataType::kFloat32, float_field(4, 1.5) + float_field(4, -2), {1.5, -2}},
      {DataType::kFloat64, bytes_field(10, raw_pair(1.5, -2.0)), {1.5, -2}},
      {DataType::kFloat16, int_field(5, 0x3E00) + int_field(5, 0xC000), {1.5, -2}},
      {DataType::kInt8, int_field(5, 7) + int_field(5, -3), {7, -3}},
      {DataType::kInt32, bytes_field(5, "\x07") + int_field(5, -3), {7, -3}},
      {DataType::kInt64, bytes_field(7, "\x07\xAC\x02"), {7, 300}},
      {DataType::kUint32, int_field(11, 7) + int_field(11, 0x80000000), {7, 0x1p31F}},
      {DataType::kBool, int_field(5, 1) + int_field(5, 0), {1, 0}},
  };
  for (const auto& [type, elements, expected] : cases) {
    const Tensor read =
        parse_text(file_of_tensor(static_cast<int>(type), elements)).constants.at("w");
    EXPECT_EQ(read.type(), type);
    EXPECT_EQ(read.to_floats(), expected) << to_string(type);
  }
}

TEST(OnnxReader, ReadsAttributesThatLeaveOutTheirTypeOrTheirDefault) {
  const Model model = parse_text(file_of_node(
      attribute_field("untyped", float_field(2, 0.5)) + attribute_field("zero", int_field(20, 2)) +
      attribute_field("none", int_field(20, 7)) +
      attribute_field("packed", bytes_field(8, "\1\2")) + bytes_field(7, "ai.onnx")));
  const Operator& op = model.operators.at(0);
  EXPECT_EQ(op.find<float>("untyped"), 0.5F);
  EXPECT_EQ(op.find<int64_t>("zero"), 0);
  EXPECT_EQ(op.find<Shape>("none"), Shape());
  EXPECT_EQ(op.find<Shape>("packed"), Shape({1, 2}));
  EXPECT_EQ(op.domain, "");
}

TEST(OnnxReader, ReadsFreeAxesInEverySpellingAndDropsInitializersFromTheInputs) {
  const string shape = bytes_field(1, bytes_field(2, "batch")) + bytes_field(1, int_field(1, 3)) +
                       bytes_field(1, int_field(1, -7)) + bytes_field(1, "");
  const string type = bytes_field(1, int_field(1, 2) + bytes_field(2, shape));
  const string scalar = int_field(2, 1) + bytes_field(8, "w") + float_field(4, 1);
  const Model model = parse_text(file_of(input_field("w") + input_field("x", type) +
                                         bytes_field(5, scalar) + output_field("x")));
  EXPECT_EQ(to_string(model),
            "input x: uint8 [batch, 3, ?, ?]\nconstant w: float32 []\noutput x: float32\n");
}

TEST(OnnxReader, SortsOperatorsByWhatTheyAndTheirSubgraphsRead) {
  // The branch reads the outer "b", and has a "y" of its own.
  const string branch = input_field("y") + node_field("b", "c") + node_field("y", "d");
  const Model model = parse_text(file_of(
      input_field("x") + node_field("x", "y", attribute_field("body", bytes_field(6, branch))) +
      node_field("a", "b") + node_field("x", "a") + node_field("x", "z") + output_field("y")));
  string order;
  for (const Operator& op : model.operators) order += op.outputs.at(0);
  EXPECT_EQ(order, "abyz");
}

TEST(OnnxReader, NamesWhatIsWrongWithAFile) {
  string nested;
  for (int depth = 0; depth < 40; ++depth) {
    nested = node_field("x", "y", attribute_field("body", bytes_field(6, nested)));
  }
  const string whole = file_of_node("");
  constexpr auto kBad = ErrorKind::kBadFile;
  constexpr auto kUnsupported = ErrorKind::kUnsupported;
  struct Case {
    ErrorKind kind;
    string cause;
    string file;
  };
  const std::vector<Case> cases = {
      {kBad, "is empty", ""},
      {kBad, "another format", "\x07\x01"},
      {kBad, "cut short", whole.substr(0, whole.size() / 2)},
      {kBad, "no graph", int_field(1, 8)},
      {kBad, "wrong wire type", int_field(7, 1)},
      {kBad, "no outputs", file_of("")},
      {kBad, "lacks its type", file_of(bytes_field(1, ""))},
      {kBad, "reads \"x\"", file_of(node_field("x", "y") + output_field("y"))},
      {kBad, "cycle", file_of(node_field("a", "b") + node_field("b", "a") + output_field("a"))},
      {kBad, "tensor \"w\": a tensor of float32 [2] takes 8", file_of_tensor(1, float_field(4, 1))},
      {kBad, "mid-value", file_of_tensor(1, bytes_field(4, "12345"))},
      {kBad, "negative", file_of_tensor(1, int_field(1, -1))},
      {kBad, "too many", file_of_tensor(1, int_field(1, INT64_MAX))},
      {kBad, "no element type", file_of_tensor(0, "")},
      {kUnsupported, "strings", file_of_tensor(8, "")},
      {kUnsupported, "element type 17", file_of_tensor(17, "")},
      {kUnsupported, "by its path", file_of_tensor(1, external_fields({{"location", "w.bin"}}))},
      {kUnsupported, "input \"x\": it is not a plain",
       file_of(input_field("x", bytes_field(4, "")))},
      {kUnsupported, "Relu \"y\": attribute \"a\"",
       file_of_node(attribute_field("a", int_field(20, 11)))},
      {kUnsupported, "sparse", file_of(bytes_field(15, ""))},
      {kUnsupported, "32 levels", file_of(nested)},
  };
  for (const Case& each : cases) {
    EXPECT_TRUE(fails_with(each.kind, each.cause, [&] { parse_text(each.file); }));
  }
}

// A NodeProto's fields.
string call_fields(const string& type, const std::vector<string>& inputs,
                   const std::vector<string>& outputs) {
  string fields = bytes_field(4, type) + (type.starts_with("My") ? bytes_field(7, "local") : "");
  for (const string& input : inputs) fields += bytes_field(1, input);
  for (const string& output : outputs) fields += bytes_field(2, output);
  return fields;
}

// From "a" and "b" to "c" and "a".
string function_field(const string& name, const std::vector<string>& nodes, string more = "") {
  for (const string& node : nodes) more += bytes_field(7, node);
  return bytes_field(25, bytes_field(1, name) + bytes_field(10, "local") + bytes_field(4, "a") +
                             bytes_field(4, "b") + bytes_field(5, "c") + bytes_field(5, "a") +
                             more);
}

TEST(OnnxReader, InlinesFunctionsWithEachCallsNamesAndAttributes) {
  const auto refers = [](const string& name, const string& to) {
    return attribute_field(name, int_field(20, 1) + bytes_field(21, to));
  };
  const string inner = function_field("MyInner",
                                      {call_fields("Elu", {"a"}, {"t"}) + refers("alpha", "slope"),
                                       call_fields("Clip", {"t", "b"}, {"c"})},
                                      bytes_field(11, bytes_field(1, "slope") + float_field(2, 3)));
  const string outer =
      function_field("MyOuter", {call_fields("MyInner", {"a", "b"}, {"c"}) + refers("slope", "k")});
  const string graph =
      input_field("x") +
      bytes_field(
          1, call_fields("MyOuter", {"x", "x"}, {"t"}) + attribute_field("k", float_field(2, 2))) +
      bytes_field(1, call_fields("MyOuter", {"t"}, {"y", "z"})) + output_field("y");
  EXPECT_EQ(to_string(parse_text(file_of(graph) + outer + inner)),
            "input x: float32\n"
            "t/MyInner/t = Elu(x) alpha=2\n"
            "t = Clip(t/MyInner/t, x)\n"
            "y/MyInner/t = Elu(t) alpha=3\n"
            "y = Clip(y/MyInner/t, )\n"
            "z = Identity(t)\n"
            "output y: float32\n");
}

TEST(OnnxReader, InlinesTheOverloadThatIsCalledAndRenamesInsideItsSubgraphs) {
  const string branch = node_field("a", "t") + output_field("t");
  const string choice =
      call_fields("If", {"b"}, {"c"}) + attribute_field("then_branch", bytes_field(6, branch));
  const string graph =
      input_field("x") +
      bytes_field(1, call_fields("My", {"x", "x"}, {"y"}) + bytes_field(8, "two")) +
      output_field("y");
  const Model model = parse_text(file_of(graph) + function_field("My", {}) +
                                 function_field("My", {choice}, bytes_field(13, "two")));
  const Attribute& inlined = model.operators.at(0).attributes.at("then_branch");
  EXPECT_EQ(to_string(*std::get<std::shared_ptr<const Model>>(inlined)),
            "y/My/t = Relu(x)\noutput y/My/t: float32\n");
}

TEST(OnnxReader, RefusesFunctionsThatNeverEndOrDoNotFit) {
  const auto calling = [](const std::vector<string>& inputs) {
    return file_of(input_field("x") + bytes_field(1, call_fields("My0", inputs, {"y"})) +
                   output_field("y"));
  };
  const string endless = function_field("My0", {call_fields("My0", {"a"}, {"c"})});
  string doubling;
  for (int level = 0; level < 30; ++level) {
    const string next = text("My", level + 1);
    doubling += function_field(text("My", level),
                               {call_fields(next, {"a"}, {"t"}), call_fields(next, {"t"}, {"c"})},
                               bytes_field(8, string(1 << 16, ' ')));
  }
  EXPECT_TRUE(fails_with(ErrorKind::kUnsupported, "32 levels",
                         [&] { parse_text(calling({"x"}) + endless); }));
  EXPECT_TRUE(fails_with(ErrorKind::kUnsupported, "generated and not stored",
                         [&] { parse_text(calling({"x"}) + doubling); }));
  EXPECT_TRUE(fails_with(ErrorKind::kBadFile, "does not fit its function", [&] {
    parse_text(calling({"x", "x", "x"}) + endless);
  }));
}

// Thirty functions, each of which calls the next twice, and adds `more` to the calls.
string file_of_doubling_calls(const string& input, const string& first, const string& more) {
  string file = file_of(input_field(input) + output_field("y") +
                        bytes_field(1, call_fields("My0", {input}, {"y"}) + first));
  for (int level = 0; level < 30; ++level) {
    const string call = call_fields(text("My", level + 1), {"a"}, {"c"}) + more;
    file += function_field(text("My", level), {call, call});
  }
  return file;
}

TEST(OnnxReader, CountsTheNamesAndAttributesThatCallsCopy) {
  const string long_text(1 << 20, 'x');
  const string given = attribute_field("k", bytes_field(4, long_text));
  const string passed_on = attribute_field("k", bytes_field(21, "k"));
  for (const string& file :
       {file_of_doubling_calls(long_text, "", ""), file_of_doubling_calls("x", given, passed_on)}) {
    EXPECT_TRUE(
        fails_with(ErrorKind::kUnsupported, "generated and not stored", [&] { parse_text(file); }));
  }
}

TEST(OnnxReader, RefusesTooManyOperators) {
  const string node = bytes_field(1, bytes_field(2, "") + bytes_field(4, "A"));
  string graph;
  for (int64_t i = 0; i <= limits::kOperators.most; ++i) graph += node;
  EXPECT_TRUE(fails_with(ErrorKind::kUnsupported, "limit of 131072 operators",
                         [&] { parse_text(file_of(graph)); }));
}

class ExternalData : public testing::Test {
 protected:
  ExternalData() {
    std::filesystem::create_directories(folder / "model/data");
    write_file(folder / "model/data/w.bin", to_bytes(raw_pair(1.0F, 2.0F) + raw_pair(3.0F, 4.0F)));
    write_file(folder / "model_other.bin", to_bytes(raw_pair(5.0F, 6.0F)));
  }

  Floats read_with(const std::map<string, string>& entries) {
    write_file(folder / "model/m.onnx", to_bytes(file_of_tensor(1, external_fields(entries))));
    return read_onnx(folder / "model/m.onnx").constants.at("w").to_floats();
  }

  TemporaryFolder folder;
};

TEST_F(ExternalData, IsReadFromItsRange) {
  EXPECT_EQ(read_with({{"location", "data/w.bin"}, {"offset", "4"}, {"length", "8"}}),
            Floats({2, 3}));
  EXPECT_EQ(read_with({{"location", "data/w.bin"}, {"offset", "8"}}), Floats({3, 4}));
}

TEST_F(ExternalData, MayLieBesideTheFileThatALinkedModelNames) {
  write_file(folder / "stored.onnx", {});
  std::filesystem::create_symlink(folder / "stored.onnx", folder / "model/m.onnx");
  std::filesystem::create_symlink(folder / "model_other.bin", folder / "model/link");
  EXPECT_EQ(read_with({{"location", "link"}}), Floats({5, 6}));
}

TEST_F(ExternalData, MayNotLeaveTheModelsFolder) {
  std::filesystem::create_symlink(folder / "model_other.bin", folder / "model/link");
  std::filesystem::create_directory_symlink(folder.path(), folder / "model/up");
  const std::vector<string> locations = {
      "../model_other.bin", folder / "model_other.bin", "link",
      "data/../link",       "up/model_other.bin",       "../missing.bin"};
  for (const string& location : locations) {
    EXPECT_TRUE(fails_with(ErrorKind::kBadFile, "outside", [&] {
      read_with({{"location", location}});
    })) << location;
  }
}

TEST_F(ExternalData, HasToBeARegularFile) {
  ASSERT_EQ(mkfifo((folder / "model/pipe").c_str(), 0600), 0);
  for (const char* location : {"pipe", "data"}) {
    EXPECT_TRUE(fails_with(ErrorKind::kIo, "regular file", [&] {
      read_with({{"location", location}});
    })) << location;
  }
}

TEST_F(ExternalData, IsReadNoFurtherThanItsTensorGoes) {
  std::filesystem::resize_file(folder / "model/data/w.bin", int64_t{1} << 36);
  EXPECT_EQ(read_with({{"location", "data/w.bin"}}), Floats({1, 2}));
  EXPECT_TRUE(fails_with(ErrorKind::kBadFile, "it takes 8", [&] {
    read_with({{"location", "data/w.bin"}, {"length", "68719476736"}});
  }));
  EXPECT_TRUE(fails_with(ErrorKind::kIo, "it holds", [&] {
    read_with({{"location", "data/w.bin"}, {"offset", "18446744073709551612"}});
  }));
}

TEST_F(ExternalData, IsNotReadOverAndOver) {
  constexpr int64_t kFloats = 1 << 20;
  std::filesystem::resize_file(folder / "model/data/w.bin", 4 * kFloats);
  string graph;
  for (int i = 0; i < 1000; ++i) {
    graph += bytes_field(5, int_field(1, kFloats) + int_field(2, 1) + bytes_field(8, text(i)) +
                                external_fields({{"location", "data/w.bin"}}));
  }
  write_file(folder / "model/m.onnx", to_bytes(file_of(graph)));
  EXPECT_TRUE(fails_with(ErrorKind::kUnsupported, "generated and not stored",
                         [&] { read_onnx(folder / "model/m.onnx"); }));
}

TEST_F(ExternalData, NamesAMissingFileOrABadRange) {
  EXPECT_TRUE(fails_with(ErrorKind::kIo, "side file \"gone.bin\": No such file", [&] {
    read_with({{"location", "gone.bin"}});
  }));
  EXPECT_TRUE(fails_with(ErrorKind::kIo, "it holds 16", [&] {
    read_with({{"location", "data/w.bin"}, {"offset", "12"}, {"length", "8"}});
  }));
  EXPECT_TRUE(fails_with(ErrorKind::kBadFile, "offset \"-1\"", [&] {
    read_with({{"location", "data/w.bin"}, {"offset", "-1"}});
  }));
}

}  // namespace
}  // namespace hone::core
