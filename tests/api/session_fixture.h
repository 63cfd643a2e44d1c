// What the tests of the public interface share. Each runs on every backend.
#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "formats/checkpoint.h"
#include "formats/file.h"
#include "formats/onnx_writer.h"
#include "hone/hone.hpp"
#include "tests/support/model_builder.h"
#include "tests/support/temporary_folder.h"

namespace hone {

// Samples for core::small_classifier(), or of another shape. The class shows in the brightness.
struct Samples {
  explicit Samples(int64_t count) : Samples(Shape{count, 1, 6, 6}) {}
  explicit Samples(const Shape& extents) : shape(extents), pixels(core::element_count(extents)) {
    for (int64_t i = 0; i < shape[0]; ++i) classes.push_back(i % 3);
    for (size_t i = 0; i < pixels.size(); ++i) {
      const int64_t brightness = classes[i / (pixels.size() / classes.size())] - 1;
      pixels[i] = static_cast<float>(brightness) + std::sin(static_cast<float>(i * i)) / 2;
    }
  }

  [[nodiscard]] TensorView inputs() const { return {pixels, shape}; }
  [[nodiscard]] TensorView labels() const { return TensorView(classes); }

  Shape shape;
  std::vector<float> pixels;
  std::vector<int64_t> classes;
};

// Returns the last step's loss.
inline float train(Session& session, const Samples& samples, int steps = 1) {
  float loss = 0;
  for (int i = 0; i < steps; ++i) loss = session.train_step(samples.inputs(), samples.labels());
  return loss;
}

inline std::vector<float> first_output(Session& session, Tensors inputs) {
  const Outputs outputs = session.infer(inputs);
  return {outputs[0].values().begin(), outputs[0].values().end()};
}

inline void expect_close(std::span<const float> actual, std::span<const float> expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) EXPECT_NEAR(actual[i], expected[i], 1e-4) << i;
}

// For EXPECT_TRUE: whether `call` fails with this status, and a message that holds `part`.
template <typename Call>
testing::AssertionResult is_refused(hone_status status, std::string_view part, const Call& call) {
  try {
    call();
  } catch (const Error& error) {
    const bool says_why = std::string_view(error.what()).find(part) != std::string_view::npos;
    return testing::AssertionResult(error.status() == status && says_why)
           << "status " << error.status() << ": " << error.what();
  }
  return testing::AssertionFailure() << "it succeeded";
}

class SessionFixture : public testing::TestWithParam<Backend> {
 protected:
  static Session open(Options options = {}, const core::Model& model = core::small_classifier()) {
    options.backend = GetParam();
    options.threads = 2;
    return Session::open(core::serialize_onnx(model), options);
  }

  // Equal for two sessions only if their weights, statistics, slots and steps are, bit for bit.
  std::vector<std::byte> state_bytes(Session& session) const {
    session.save_checkpoint(folder / "state");
    return core::read_file(folder / "state");
  }

  std::map<std::string, core::Tensor> state_tensors(Session& session) const {
    return core::parse_checkpoint(state_bytes(session)).tensors;
  }

  core::TemporaryFolder folder;
};

inline auto every_backend() { return testing::Values(Backend::kCpu, Backend::kReference); }

inline std::string backend_name(const testing::TestParamInfo<Backend>& backend) {
  return backend.param == Backend::kCpu ? "Cpu" : "Reference";
}

}  // namespace hone
