// The fuzz targets. Each reads one kind of input, and then infers and trains with it.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tests/fuzz/chance.h"

namespace hone::fuzz {

// How far an input got.
enum class Reach { kRefused, kOpened, kInferred, kTrained };

class Target {
 public:
  virtual ~Target() = default;

  // A refusal is a result. An internal error is a finding, and throws std::logic_error.
  [[nodiscard]] virtual Reach run(std::string_view input) const = 0;
  [[nodiscard]] virtual std::vector<std::string> seeds() const = 0;
  // Changes the input within its format, since few changed bytes get past the reader. Throws
  // core::Error if the input is not in that format.
  virtual std::string mutate(std::string_view input, Chance& chance) const = 0;
};

// With the path of ONNX's backend tests, those are seeds too.
std::unique_ptr<Target> onnx_target(const std::filesystem::path& onnx_tests = {});
std::unique_ptr<Target> caffe2_target();
std::unique_ptr<Target> checkpoint_target();
std::unique_ptr<Target> npy_target();
std::unique_ptr<Target> shape_spec_target();

}  // namespace hone::fuzz
