#include "formats/near_misses.h"

#include <algorithm>
#include <string_view>

#include "formats/bytes.h"
#include "graph/error.h"

namespace hone::core {
namespace {

using std::string_view_literals::operator""sv;

constexpr const char* kFromPyTorch = "hone takes models as ONNX, which torch.onnx.export writes.";
constexpr const char* kFromTensorFlow = "hone takes models as ONNX, which tf2onnx converts to.";
constexpr const char* kFromSource = "hone takes models as ONNX. Export one from its source.";
constexpr const char* kUnpack = "Unpack it first.";
constexpr const char* kArraysAreData = "That is data, and not a model or a checkpoint.";

struct Signature {
  size_t offset;
  std::string_view magic;
  const char* what;
  const char* way_out;
  const char* member = "";  // the end of a name that the archive lists
};

// The first that matches counts.
constexpr Signature kSignatures[] = {
    {0, "version https://git-lfs", "a Git LFS pointer", "Fetch the real one with `git lfs pull`."},
    {2, "\0\0TFL3"sv, "a TensorFlow Lite model", kFromTensorFlow},
    {2, "\0\0ORTM"sv, "in ONNX Runtime's own format", "Use the ONNX file that it was made from."},
    {0, "PK\3\4", "a PyTorch archive", kFromPyTorch, "/data.pkl"},
    {0, "PK\3\4", "a Keras archive", kFromTensorFlow, "model.weights.h5"},
    {0, "PK\3\4", "NumPy's archive of arrays", kArraysAreData, ".npy"},
    {0, "PK\3\4", "a zip archive", kUnpack},
    {0, "\x1f\x8b\x08", "compressed with gzip", kUnpack},
    {0, "\x80\x02\x8a\x0a", "a PyTorch pickle", kFromPyTorch},
    {0, "\x80\x04\x95", "a Python pickle", kFromSource},
    {0, "\x80\x05\x95", "a Python pickle", kFromSource},
    {0, "\x89HDF\r\n", "HDF5, as Keras saves it", kFromTensorFlow},
    {0, "GGUF", "a GGUF model", kFromSource},
    {0, "\x93NUMPY", "a NumPy array", kArraysAreData},
};

bool holds_at(std::string_view file, size_t offset, std::string_view magic) {
  return file.size() >= offset && file.substr(offset).starts_with(magic);
}

bool holds(std::string_view file, std::string_view part) {
  return file.find(part) != std::string_view::npos;
}

// The upper half of its header's length, and the header's first character.
bool is_safetensors(std::string_view file) { return holds_at(file, 4, "\0\0\0\0{"sv); }

// Its IR version, which is small, and another field's tag.
bool is_onnx(std::string_view file) {
  return file.size() > 2 && file[0] == '\x08' && (file[1] & 0xE0) == 0 && file[2] != '\0';
}

// It starts with its name, in field 1, where ONNX has a number. Or it starts with an operator, in
// field 2, whose first field is an input or an output, where ONNX has its producer's name.
bool may_be_caffe2(std::string_view file) {
  if (file[0] != '\x12') return file[0] == '\x0A';
  size_t end_of_length = 1;
  while (end_of_length < file.size() && (file[end_of_length] & 0x80) != 0) ++end_of_length;
  return holds_at(file, end_of_length + 1, "\x0A") || holds_at(file, end_of_length + 1, "\x12");
}

// A binary net has control characters among its tags, unless it is only a name, whose tag is '\n'.
bool is_text(std::string_view file) {
  const auto is_control = [](unsigned char byte) {
    return byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r';
  };
  const bool is_only_name = file.size() > 1 && file[0] == '\n' && file.size() == file[1] + 2U;
  return !is_only_name && std::ranges::none_of(file, is_control);
}

[[noreturn]] void refuse_text(std::string_view file) {
  const std::string_view start = file.substr(0, 1024);
  if (holds(start, "<html") || holds(start, "<!DOCTYPE") || holds(start, "<!doctype")) {
    fail(ErrorKind::kBadFile, "the file is a web page. Download the raw file in its place.");
  }
  for (const char* field : {"ir_version", "irVersion", "name:", "op {", "node {"}) {
    if (!holds(start, field)) continue;
    fail(ErrorKind::kUnsupported, "the file is a net in a text format. Save it as binary.");
  }
  fail(ErrorKind::kBadFile, "the file is plain text, which starts with \"",
       start.substr(0, std::min<size_t>(start.find_first_of("\r\n"), 40)), '"');
}

}  // namespace

void refuse_near_miss(std::span<const std::byte> file, FileFormat wanted) {
  const std::string_view bytes = as_characters(file);
  if (bytes.empty()) fail(ErrorKind::kBadFile, "the file is empty");
  if (is_safetensors(bytes)) {
    if (wanted == FileFormat::kSafetensors) return;
    fail(ErrorKind::kBadFile, "the file is safetensors, which holds weights and no graph. Open ",
         "the model, and then load a checkpoint into it.");
  }
  for (const auto& [offset, magic, what, way_out, member] : kSignatures) {
    if (holds_at(bytes, offset, magic) && holds(bytes, member)) {
      fail(ErrorKind::kBadFile, "the file is ", what, ". ", way_out);
    }
  }
  if (is_onnx(bytes) && wanted != FileFormat::kOnnx) {
    fail(ErrorKind::kBadFile, "the file is an ONNX model. Open it as one, by itself.");
  }
  if (is_text(bytes)) refuse_text(bytes);
  if (wanted == FileFormat::kOnnx && may_be_caffe2(bytes)) {
    fail(ErrorKind::kBadFile, "the file is of another format. If it is a Caffe2 predict_net, ",
         "give its init_net too.");
  }
}

void refuse_near_miss(InputFile& file, FileFormat wanted) {
  constexpr uint64_t kTellingBytes = 9;
  const auto start = as_characters(file.view({0, std::min(file.size(), kTellingBytes)}));
  const bool starts_right = is_safetensors(start) ? wanted == FileFormat::kSafetensors
                                                  : is_onnx(start) && wanted == FileFormat::kOnnx;
  if (!starts_right) refuse_near_miss(file.view({0, file.size()}), wanted);
}

}  // namespace hone::core
