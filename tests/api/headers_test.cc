// The public headers themselves: hone.h as C, and what hone.hpp adds to it.
#include <gmock/gmock.h>

#include <array>

#include "formats/onnx_writer.h"
#include "hone/hone.hpp"
#include "tests/support/model_builder.h"
#include "tests/support/temporary_folder.h"

extern "C" hone_status teach_from_c(const char* model, float scores[3]);

namespace hone {
namespace {

TEST(CHeader, TrainsAndInfersFromC) {
  const core::TemporaryFolder folder;
  core::write_onnx(core::small_classifier(), folder / "model.onnx");
  std::array<float, 3> scores = {};
  ASSERT_EQ(teach_from_c((folder / "model.onnx").c_str(), scores.data()), HONE_OK)
      << hone_last_error();
  EXPECT_GT(scores[2], std::max(scores[0], scores[1]) + 2);

  EXPECT_EQ(teach_from_c((folder / "absent.onnx").c_str(), scores.data()), HONE_IO_ERROR);
  EXPECT_THAT(hone_last_error(), testing::HasSubstr("absent.onnx"));
}

TEST(CppHeader, HasTheDefaultsOfTheCHeader) {
  hone_options c;
  hone_options_init(&c, sizeof(c));
  const Options options;
  const detail::COptions converted(options);
  const auto fields = [](const hone_options& of) {
    return std::tuple(of.backend, of.threads, of.memory_budget, of.seed, of.loss, of.optimizer,
                      of.learning_rate, of.momentum, of.beta1, of.beta2, of.epsilon,
                      of.batch_norm_momentum, of.batch_norm_frozen, of.batch_norm_biased_variance);
  };
  EXPECT_EQ(fields(*converted.get()), fields(c));
}

TEST(CppHeader, ViewsBatchesOfATensorInPlace) {
  const std::vector<int16_t> values = {0, 1, 2, 3, 4, 5};
  const TensorView last = TensorView(values, {3, 2}).named("x").batch(2, 2);
  EXPECT_EQ(last.name(), "x");
  EXPECT_EQ(last.type(), HONE_INT16);
  EXPECT_EQ(last.shape(), Shape({1, 2}));
  EXPECT_EQ(last.values<int16_t>().data(), &values[4]);
  EXPECT_EQ(last.values<int16_t>().size(), 2);
}

TEST(CppHeader, ThrowsRatherThanReadOutOfBounds) {
  const std::array<double, 2> values = {};
  EXPECT_THROW(std::ignore = TensorView(values).batch(2, 1), Error);
  EXPECT_THROW(std::ignore = TensorView(values).values<float>(), Error);
  EXPECT_THROW(Shape({1, 1, 1, 1, 1, 1, 1, 1, 1}), Error);
  EXPECT_THROW(Outputs()[0], Error);
}

}  // namespace
}  // namespace hone
