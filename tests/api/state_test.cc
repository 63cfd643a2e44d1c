// Checkpoints, export and starting afresh.
#include <algorithm>

#include "formats/onnx_reader.h"
#include "tests/api/session_fixture.h"
#include "tests/support/residual_tower.h"

namespace hone {
namespace {

using State = SessionFixture;
INSTANTIATE_TEST_SUITE_P(, State, every_backend(), backend_name);

float largest_magnitude(const core::Tensor& tensor) {
  float largest = 0;
  for (const float value : tensor.floats()) largest = std::max(largest, std::abs(value));
  return largest;
}

TEST_P(State, ResumesToTheSameBitsInANewSessionOrAnOldOne) {
  const Samples samples(5);
  for (const Optimizer& optimizer : {Optimizer(Sgd{0.1F, 0.9F}), Optimizer(AdamW{0.1F})}) {
    for (const int steps_before : {0, 3}) {
      Session session = open({.optimizer = optimizer});
      train(session, samples, steps_before);
      session.save_checkpoint(folder / "early");
      train(session, samples, 2);
      const std::vector<std::byte> expected = state_bytes(session);

      Session fresh = open({.optimizer = optimizer});
      for (Session* resumed : {&fresh, &session}) {
        resumed->load_checkpoint(folder / "early");
        EXPECT_EQ(resumed->step_count(), steps_before);
        train(*resumed, samples, 2);
        EXPECT_EQ(state_bytes(*resumed), expected);
      }
    }
  }
}

TEST_P(State, ReachesAnInferenceThatIsAlreadyCompiled) {
  const Samples samples(3);
  Session session = open({.optimizer = Sgd{0.1F}});
  train(session, samples);
  const std::vector<float> early = first_output(session, samples.inputs());
  session.save_checkpoint(folder / "early");
  train(session, samples);
  EXPECT_NE(first_output(session, samples.inputs()), early);
  session.load_checkpoint(folder / "early");
  EXPECT_EQ(first_output(session, samples.inputs()), early);
}

TEST_P(State, IsSavedUnderTheModelsNamesWithoutFrozenWeights) {
  Session session = open({.freeze = {"conv.*", "bn.*"}});
  train(session, Samples(3));
  const auto tensors = state_tensors(session);
  EXPECT_EQ(tensors.at("fc.weight").shape(), core::Shape({3, 36}));
  EXPECT_EQ(tensors.at("hone/exp_avg_sq/fc.weight").shape(), core::Shape({3, 36}));
  EXPECT_FALSE(tensors.contains("conv.weight"));

  session.reinitialize(Initializer::kXavier, 1, "conv.weight");
  EXPECT_TRUE(state_tensors(session).contains("conv.weight"));
}

TEST_P(State, StartsAnotherOptimizerFromItsFirstStep) {
  const Samples samples(3);
  Session sgd = open({.optimizer = Sgd{0.01F, 0.9F}});
  train(sgd, samples, 3);
  sgd.save_checkpoint(folder / "sgd");
  Session adam = open({.optimizer = Adam{0.25F}});
  adam.load_checkpoint(folder / "sgd");
  train(adam, samples);
  // Adam's first step moves each weight by the learning rate.
  const float moved =
      state_tensors(adam).at("fc.bias").floats()[0] - state_tensors(sgd).at("fc.bias").floats()[0];
  EXPECT_NEAR(std::abs(moved), 0.25, 1e-4);
  EXPECT_EQ(adam.step_count(), 4);
}

TEST_P(State, SurvivesACheckpointThatIsRefused) {
  Session session = open();
  train(session, Samples(3));
  const std::vector<std::byte> good = state_bytes(session);
  const auto refuses = [&](hone_status status, const char* cause, const auto& bytes) {
    core::write_file(folder / "bad", bytes);
    EXPECT_TRUE(is_refused(status, cause, [&] { session.load_checkpoint(folder / "bad"); }));
    EXPECT_EQ(state_bytes(session), good) << cause;
  };

  std::vector<std::byte> flipped = good;
  flipped.back() ^= std::byte{1};
  refuses(HONE_BAD_FILE, "checksum", flipped);
  refuses(HONE_BAD_FILE, "", std::span(good).first(good.size() / 2));
  Session other = open({}, core::residual_tower());
  refuses(HONE_BAD_FILE, "another model", state_bytes(other));
  Session head_only = open({.train = {"fc.*"}});
  refuses(HONE_INVALID_ARGUMENT, "\"conv.weight\"", state_bytes(head_only));

  core::Checkpoint misshapen = core::parse_checkpoint(good);
  misshapen.tensors["fc.weight"] = misshapen.tensors["fc.weight"].reshaped({36, 3});
  refuses(HONE_BAD_FILE, "[36, 3]", core::serialize_checkpoint(misshapen));
}

TEST_P(State, IsExportedAsAModelThatInfersTheSame) {
  const Samples samples(4);
  Session session = open({.optimizer = Sgd{0.05F}});
  train(session, samples, 3);
  for (const bool keep : {false, true}) {
    session.export_onnx(folder / "out.onnx", {.keep_batch_norm = keep});
    const core::Model model = core::read_onnx(folder / "out.onnx");
    EXPECT_EQ(std::any_of(model.operators.begin(), model.operators.end(),
                          [](const auto& op) { return op.type == "BatchNormalization"; }),
              keep);
    Session exported = open({}, model);
    expect_close(first_output(exported, samples.inputs().named("input")),
                 first_output(session, samples.inputs()));
  }
}

TEST_P(State, IsNeverWrittenOverTheModelFile) {
  core::write_onnx(core::small_classifier(), folder / "model.onnx");
  std::filesystem::create_symlink("model.onnx", folder / "link");
  Session session = Session::open(folder / "model.onnx", {.backend = GetParam()});
  for (const char* name : {"model.onnx", "./model.onnx", "link"}) {
    const auto export_it = [&] { session.export_onnx(folder / name); };
    const auto save_it = [&] { session.save_checkpoint(folder / name); };
    EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "never overwritten", export_it));
    EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "never overwritten", save_it));
  }
  EXPECT_EQ(core::read_file(folder / "model.onnx"), core::serialize_onnx(core::small_classifier()));
}

TEST_P(State, StartsAfreshAsIfNeverTrained) {
  const Samples samples(3);
  Session trained = open();
  Session untrained = open();
  train(trained, samples, 2);
  for (Session* session : {&trained, &untrained}) session->reinitialize(Initializer::kXavier, 7);
  const auto tensors = state_tensors(trained);
  for (const char* name : {"bn.weight", "bn.running_var"}) {
    EXPECT_EQ(tensors.at(name).to_floats(), std::vector<float>(4, 1)) << name;
  }
  for (const char* name : {"bn.bias", "bn.running_mean", "fc.bias", "hone/exp_avg/fc.weight"}) {
    EXPECT_EQ(largest_magnitude(tensors.at(name)), 0) << name;
  }
  EXPECT_EQ(train(trained, samples, 3), train(untrained, samples, 3));
}

TEST_P(State, StartsAfreshOnlyWhereTheGlobMatches) {
  Session session = open();
  const auto weights = [&](const char* name) {
    return state_tensors(session).at(name).to_floats();
  };
  const std::vector<float> filter = weights("conv.weight");
  session.reinitialize(Initializer::kKaiming, 1, "fc.*");
  const std::vector<float> first_draw = weights("fc.weight");
  session.reinitialize(Initializer::kKaiming, 2, "fc.*");
  EXPECT_NE(weights("fc.weight"), first_draw);
  EXPECT_EQ(weights("conv.weight"), filter);
  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "\"head.*\"",
                         [&] { session.reinitialize(Initializer::kKaiming, 1, "head.*"); }));
}

TEST_P(State, AConstantThatTrainsByNameHasNoFreshStartAndKeepsItsValue) {
  core::ModelBuilder m;
  const std::string x = m.dense("fc", m.input("input", {1, 4}), 4, 3);
  Session session = open({.train = {"gain"}}, m.finish({m.add("Mul", {x, m.weight("gain", {})})}));
  const auto before = session.values("gain");
  session.reinitialize(Initializer::kXavier, 1, "gain");
  EXPECT_EQ(session.values("gain"), before);
}

TEST_P(State, IsDrawnWithinPyTorchsBoundsHoweverAMatrixIsStored) {
  core::ModelBuilder model;
  std::string x = model.conv("conv", model.input("input", {1, 8, 3, 3}), {24, 8, 3, 3});
  x = model.dense("gemm", model.add("Flatten", {x}), 24, 96);
  x = model.add("MatMul", {x, model.weight("matmul", {96, 6})});
  x = model.add("MatMul", {x, model.add("Transpose", {model.weight("transposed", {54, 6})})});
  Session session = open({}, model.finish({x}));

  struct Fans {
    const char* name;
    float in;
    float out;
  };
  for (const Initializer initializer : {Initializer::kXavier, Initializer::kKaiming}) {
    session.reinitialize(initializer, 3);
    const auto tensors = state_tensors(session);
    for (const auto& [name, in, out] : {Fans{"conv.weight", 72, 216}, Fans{"gemm.weight", 24, 96},
                                        Fans{"matmul", 96, 6}, Fans{"transposed", 6, 54}}) {
      const float bound = std::sqrt(6 / (initializer == Initializer::kXavier ? in + out : in));
      const std::span<const float> values = tensors.at(name).floats();
      EXPECT_NEAR(*std::max_element(values.begin(), values.end()) / bound, 0.98, 0.02) << name;
      EXPECT_NEAR(*std::min_element(values.begin(), values.end()) / bound, -0.98, 0.02) << name;
    }
  }
}

}  // namespace
}  // namespace hone
