#include "formats/safetensors.h"

#include <gtest/gtest.h>

#include "formats/bytes.h"
#include "tests/support/fails_with.h"

namespace hone::core {
namespace {

std::string framed(const std::string& header, const std::string& data) {
  const uint64_t size = header.size();
  return text(as_characters(std::as_bytes(std::span(&size, 1))), header, data);
}

std::string byte_tensor(const std::string& shape, const std::string& offsets) {
  return text(R"({"data_offsets":)", offsets, R"(,"dtype":"U8","shape":)", shape, "}");
}

std::string framed_tensor(const std::string& entry, const std::string& data) {
  return framed(text(R"({"a":)", entry, "}"), data);
}

TEST(Safetensors, WritesTheLayoutOfTheSpecification) {
  const Safetensors contents = {.tensors = {{"a", Tensor(DataType::kUint8, {2}, to_bytes("xy"))}},
                                .metadata = {{"k", "v"}}};
  const std::string expected =
      framed(text(R"({"__metadata__":{"k":"v"},"a":)", byte_tensor("[2]", "[0,2]"), "}  "), "xy");
  EXPECT_EQ(as_characters(serialize_safetensors(contents)), expected);
}

TEST(Safetensors, ReadsTensorsInAnyOrder) {
  const std::string header =
      text(R"({"a":)", byte_tensor("[]", "[2,3]"), R"(,"b":)", byte_tensor("[2]", "[0,2]"), "}");
  const Safetensors read = parse_safetensors(to_bytes(framed(header, "\1\2\3")));
  EXPECT_EQ(read.tensors.at("a").to_integers(), Shape({3}));
  EXPECT_EQ(read.tensors.at("b").to_integers(), Shape({1, 2}));
}

TEST(Safetensors, NamesWhatIsWrongWithAFile) {
  const std::string one = byte_tensor("[1]", "[0,1]");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"is empty", ""},
      {"not in safetensors format", "PK\3\4 an archive, as torch.save writes"},
      {"cut short in its header", framed_tensor(one, "x").substr(0, 20)},
      {"cut short by at least 1", framed_tensor(one, "")},
      {"belong to no tensor", framed_tensor(one, "xy")},
      {"overlap", framed(text(R"({"a":)", one, R"(,"b":)", one, "}"), "x")},
      {"not a range", framed_tensor(byte_tensor("[1]", "[1,0]"), "x")},
      {"whole numbers", framed_tensor(byte_tensor("[1e300]", "[0,1]"), "x")},
      {"whole numbers", framed_tensor(byte_tensor("[1]", "[-1,0]"), "x")},
      {"takes 3 bytes", framed_tensor(byte_tensor("[3]", "[0,1]"), "x")},
      {"no valid \"dtype\"", framed_tensor(R"({"data_offsets":[0,1],"shape":[1]})", "x")},
      {"header is damaged", framed("{", "")},
      {"header is damaged", framed_tensor(std::string(50000, '[') + std::string(50000, ']'), "")},
  };
  for (const auto& each : cases) {
    EXPECT_TRUE(fails_with(ErrorKind::kBadFile, each.first,
                           [&] { parse_safetensors(to_bytes(each.second)); }));
  }
}

}  // namespace
}  // namespace hone::core
