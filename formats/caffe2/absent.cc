// caffe2_reader.h in a build without Caffe2.
#include "formats/caffe2_reader.h"
#include "graph/error.h"

namespace hone::core {

Model parse_caffe2(std::span<const std::byte> /*predict_net*/,
                   std::span<const std::byte> /*init_net*/) {
  fail(ErrorKind::kUnsupported, "this build of hone reads no Caffe2: HONE_USE_CAFFE2 was off");
}

Model read_caffe2(const std::filesystem::path& /*predict_net*/,
                  const std::filesystem::path& /*init_net*/) {
  return parse_caffe2({}, {});
}

}  // namespace hone::core
