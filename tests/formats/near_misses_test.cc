#include "formats/near_misses.h"

#include <gtest/gtest.h>

#include "formats/bytes.h"
#include "formats/caffe2_reader.h"
#include "formats/checkpoint.h"
#include "formats/onnx_reader.h"
#include "tests/support/fails_with.h"

namespace hone::core {
namespace {

using std::string_view_literals::operator""sv;

TEST(NearMisses, AreNamedByEveryReader) {
  struct Miss {
    std::string_view file;
    const char* name;
    ErrorKind kind = ErrorKind::kBadFile;
  };
  constexpr auto kUnsupported = ErrorKind::kUnsupported;
  const Miss misses[] = {
      {"", "is empty"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n", "git lfs pull"},
      {"\x1c\0\0\0TFL3\x14\0"sv, "TensorFlow Lite"},
      {"\x18\0\0\0ORTM\0\0"sv, "ONNX Runtime's own format"},
      {"PK\3\4\0\0model/data.pkl"sv, "torch.onnx.export"},
      {"PK\3\4\0\0metadata.json model.weights.h5"sv, "Keras"},
      {"PK\3\4\0\0images.npy"sv, "NumPy"},
      {"PK\3\4\0\0model.onnx"sv, "zip archive. Unpack"},
      {"\x1f\x8b\x08\0"sv, "gzip"},
      {"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46", "torch.onnx.export"},
      {"\x80\x04\x95\x0a", "pickle"},
      {"\x89HDF\r\n\x1a\n", "Keras"},
      {"GGUF\3\0\0\0"sv, "GGUF"},
      {"\x93NUMPY\1\0"sv, "NumPy array"},
      {"\n\n<!DOCTYPE html>\n<html><title>modèle</title>", "web page"},
      {"ir_version: 8\ngraph {\n", "text format", kUnsupported},
      {"<\n   ir_version: 8,\n>\n", "text format", kUnsupported},
      {"# A comment\nop {\n  type: \"FC\"\n}\n", "text format", kUnsupported},
      {"404: Not Found\r\n", "starts with \"404: Not Found\""},
  };
  for (const Miss& miss : misses) {
    const std::vector<std::byte> file = to_bytes(miss.file);
    EXPECT_TRUE(fails_with(miss.kind, miss.name, [&] { parse_onnx(file); }));
    EXPECT_TRUE(fails_with(miss.kind, miss.name, [&] { parse_caffe2(file, file); }));
    EXPECT_TRUE(fails_with(miss.kind, miss.name, [&] { parse_checkpoint(file); }));
  }
}

TEST(NearMisses, IncludeOneOfHonesFormatsInThePlaceOfAnother) {
  constexpr auto kBad = ErrorKind::kBadFile;
  const std::vector<std::byte> checkpoint = serialize_checkpoint({});
  const std::vector<std::byte> model = to_bytes("\x08\x08\x12\x07pytorch");
  EXPECT_TRUE(fails_with(kBad, "weights and no graph", [&] { parse_onnx(checkpoint); }));
  EXPECT_TRUE(fails_with(kBad, "is an ONNX model", [&] { parse_checkpoint(model); }));
  EXPECT_TRUE(fails_with(kBad, "is an ONNX model", [&] { parse_caffe2(model, model); }));
  const std::vector<std::byte> nameless_net = to_bytes("\22\14\n\1x\22\1y\"\4Relu");
  EXPECT_TRUE(fails_with(kBad, "give its init_net", [&] { parse_onnx(nameless_net); }));
}

TEST(NearMisses, AreNotSeenInARightFileThatStartsLikeOne) {
  // Headers of these lengths start as ONNX and as gzip do.
  for (const std::string_view start : {"\x08\x01\x01\0\0\0\0\0{"sv, "\x1f\x8b\x08\0\0\0\0\0{"sv}) {
    EXPECT_NO_THROW(refuse_near_miss(to_bytes(start), FileFormat::kSafetensors));
  }
  EXPECT_NO_THROW(refuse_near_miss(to_bytes("\n\nno_weights"), FileFormat::kCaffe2));
}

}  // namespace
}  // namespace hone::core
