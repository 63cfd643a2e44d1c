// Small files that ask for too much, or are of a form that no exporter writes. Each has to be
// refused for its cause, by a process that has little memory and time.
#include <sys/resource.h>

#include <functional>
#include <iostream>

#include "formats/checkpoint.h"
#include "formats/file.h"
#include "formats/onnx_writer.h"
#include "hone/hone.hpp"
#include "tests/support/caffe2_nets.h"
#include "tests/support/temporary_folder.h"

namespace hone::fuzz {
namespace {

using core::Attributes;
using core::Integers;
using core::ModelBuilder;

constexpr int64_t kMega = 1 << 20;
constexpr int64_t kGiga = 1 << 30;

[[noreturn]] void run_capped(const std::function<void()>& work) {
  const rlimit seconds = {30, 30};
  setrlimit(RLIMIT_CPU, &seconds);
#if !defined(HONE_SANITIZED)  // a sanitizer maps terabytes
  const rlimit bytes = {kGiga / 2, kGiga / 2};
  setrlimit(RLIMIT_DATA, &bytes);
#endif
  try {
    work();
    std::cerr << "it succeeded";
  } catch (const Error& error) {
    std::cerr << error.what();
  }
  std::_Exit(0);
}

void expect_outcome(const std::string& cause, const std::function<void()>& work) {
  EXPECT_EXIT(run_capped(work), testing::ExitedWithCode(0), cause);
}

Session opened(const core::Model& model) {
  return Session::open(serialize_onnx(model), {.threads = 1});
}

// What `hone inspect` does.
void inspect(const core::Model& model) {
  Session session = opened(model);
  std::vector<TensorView> inputs;
  for (const Port& port : session.inputs()) inputs.emplace_back(port.type, port.shape.value());
  session.estimate_memory(inputs);
}

// `build` gives the output, from an input of that shape.
void expect_inspecting(const std::string& cause, const Integers& shape,
                       const std::function<std::string(ModelBuilder&, std::string)>& build) {
  ModelBuilder m;
  const core::Model model = m.finish({build(m, m.input("x", shape))});
  expect_outcome(cause, [&] { inspect(model); });
}

std::string zeros(ModelBuilder& m, const Integers& shape) {
  return m.add("ConstantOfShape", {m.integers(shape)});
}

TEST(Limits, RefuseAFileBeforeReadingIt) {
  const core::TemporaryFolder folder;
  const std::filesystem::path sparse = folder / "sparse";
  core::write_file(sparse, {});
  resize_file(sparse, 17 * kGiga);
  expect_outcome("bytes in a model file", [&] { Session::open(sparse); });
  expect_outcome("bytes in a model file", [&] { Session::open_caffe2(sparse, sparse); });
  expect_outcome("bytes in a checkpoint",
                 [&] { opened(core::small_classifier()).load_checkpoint(sparse); });
}

TEST(Limits, HoldRankAndSize) {
  expect_inspecting("elements in a tensor", {kMega, 1}, [](auto& m, auto x) {
    return m.add("Tile", {x, m.integers({1, kMega})});
  });
  expect_inspecting("elements in a tensor", {0, 1}, [](auto& m, auto x) {
    return m.add("Reshape", {x, m.integers({0, kGiga, kMega})});
  });
  expect_inspecting("elements in all tensors", {kGiga, 256}, [](auto& m, auto x) {
    for (int i = 0; i < 1024; ++i) x = m.add("Sin", {x});
    return x;
  });
  expect_inspecting("more than 8 axes", {1, 1}, [](auto& m, auto x) {
    for (int i = 0; i < 40; ++i) x = m.add("Gather", {x, x});
    return x;
  });
  expect_inspecting("numbers in a computed shape", {1}, [](auto& m, auto x) {
    return m.add("Expand", {x, zeros(m, {1 << 17})});
  });
}

TEST(Limits, HoldUnrolledSteps) {
  expect_inspecting("tensors in a step", {kGiga, 1, 1}, [](auto& m, auto x) {
    return m.add("RNN", {x, m.weight("w", {1, 1, 1}), m.weight("r", {1, 1, 1})});
  });
}

TEST(Limits, HoldWindows) {
  const auto pool = [](const Attributes& window) {
    return [=](auto& m, auto x) { return m.add("MaxPool", {x}, window); };
  };
  const Integers wide = {1 << 15, 1 << 15};
  expect_inspecting("taps in the windows", {1, 1, 1 << 15, 1 << 15}, [&](auto& m, auto x) {
    return m.add("AveragePool", {x}, {{"kernel_shape", Integers{1 << 14, 1 << 14}}});
  });
  expect_inspecting("taps in the windows", {1, 1, 1, 1 << 24},
                    pool({{"kernel_shape", Integers{1, 1 << 24}}}));
  expect_inspecting("taps in the windows", {1, 1, 1 << 15, 1 << 15},
                    pool({{"kernel_shape", Integers{1, 1}}, {"strides", wide}}));
  expect_inspecting("out of range", {1, 1, 4},
                    pool({{"kernel_shape", Integers{1}}, {"strides", Integers{kGiga}}}));
  expect_inspecting("elements in a tensor", {1, 1, 4, 4}, [](auto& m, auto x) {
    return m.conv("c", x, {1, 1, 3, 3},
                  {{"dilations", Integers(2, kMega)}, {"pads", Integers(4, kMega)}});
  });
}

TEST(Limits, HoldTables) {
  const std::string cause = "values in tables";
  expect_inspecting(cause, {1, kGiga}, [](auto& m, auto x) { return m.add("Trilu", {x}); });
  expect_inspecting(cause, {1, kGiga}, [](auto& m, auto x) {
    return m.add("Pad", {x, m.integers({0, 1, 0, 1})}, {{"mode", "edge"}});
  });
  expect_inspecting(cause, {1, 1, kGiga}, [](auto& m, auto x) {
    return m.add("AveragePool", {x}, {{"kernel_shape", Integers{3}}, {"pads", Integers{1, 1}}});
  });
  expect_inspecting(cause, {1, kGiga}, [](auto& m, auto x) {
    return m.add("Resize", {x, "", "", m.integers({1, 1 << 16})},
                 {{"mode", "linear"}, {"antialias", int64_t{1}}});
  });
  expect_inspecting(cause, {1 << 15, 0}, [](auto& m, auto x) {
    return m.add("MatMul", {x, m.add("Transpose", {x})});  // a sum of no terms
  });
}

TEST(Limits, HoldConstantFoldingInAll) {
  const auto reshaped_by = [](ModelBuilder& m, const std::string& x, const std::string& constant) {
    const std::string sum = m.add("ReduceSum", {constant}, {{"keepdims", int64_t{0}}});
    return m.add("Reshape", {x, m.add("Add", {sum, m.integers({1})})});
  };
  expect_inspecting("values computed from constants", {1},
                    [&](auto& m, auto x) { return reshaped_by(m, x, zeros(m, {kGiga})); });
  expect_inspecting("operations on constants", {1}, [&](auto& m, auto x) {
    const std::string matrices = zeros(m, {1, 1024, 1024});
    return reshaped_by(m, x, m.add("MatMul", {matrices, matrices}));
  });
  // Each is within the limit.
  expect_inspecting("values computed from constants", {1}, [&](auto& m, auto x) {
    x = reshaped_by(m, x, zeros(m, {1024}));
    return reshaped_by(m, x, zeros(m, {32 * kMega - 512}));
  });

  ModelBuilder m;
  const std::string filter = m.add("Tile", {m.weight("w", {1, 1, 1}), m.integers({1, kGiga, 1})});
  const std::string y = m.add("Conv", {m.input("x", {1, kGiga, 1}), filter});
  const core::Model model = m.finish({m.batch_norm("bn", y, 1)});
  const core::TemporaryFolder folder;
  expect_outcome("values computed from constants",
                 [&] { opened(model).export_onnx(folder / "folded.onnx"); });
}

TEST(Limits, LeaveToTheStepWhatNeedNotBeFolded) {
  expect_inspecting("it succeeded", {1}, [](auto& m, auto x) {
    return m.add("Mul", {x, m.add("ReduceSum", {zeros(m, {kGiga})})});
  });
  expect_inspecting("it succeeded", {1, 3, 1 << 14, 1 << 14},
                    [](auto& m, auto x) { return m.add("ReduceMax", {x}); });
}

TEST(Limits, HoldWhatFillsAndCheckpointsGenerate) {
  using caffe2_nets::filled;
  using caffe2_nets::net;
  expect_outcome("generated and not stored", [] {
    Session::open_caffe2(net({{"Sum", {"x", "a", "b"}, {"y"}}}),
                         net({filled("a", {32 * kMega - 512}, 0), filled("b", {1024}, 0)}));
  });

  Session session = opened(core::small_classifier());
  core::Checkpoint checkpoint = core::parse_checkpoint(session.checkpoint_bytes());
  checkpoint.metadata["head/fc.weight"] = core::text(16 * kMega);
  expect_outcome("generated and not stored",
                 [&] { session.load_by_name(serialize_checkpoint(checkpoint)); });
}

TEST(MalformedModels, AreRefusedForTheirCause) {
  expect_inspecting("input 0 is missing", {1}, [](auto& m, auto x) {
    return m.add("Add", {x, m.add("Div", {})});
  });
  expect_inspecting("takes no subgraph", {1}, [](auto& m, auto x) {
    return m.add("Relu", {x}, {{"body", std::make_shared<const core::Model>()}});
  });
  expect_inspecting("is reserved", {1}, [](auto& m, auto x) {
    return m.add("Relu", {x}, {{"hone.adapter_parts", int64_t{1}}});
  });
  expect_inspecting("is no element type", {1}, [](auto& m, auto x) {
    return m.add("Cast", {x}, {{"to", (int64_t{1} << 32) + 1}});
  });
}

TEST(MalformedModels, CannotTraceTheBatchThroughAnEmptyTensor) {
  ModelBuilder m;
  const std::string none =
      m.add("Slice", {m.input("x", {1, 2}), m.integers({0}), m.integers({0}), m.integers({1})});
  const core::Model model =
      m.finish({m.add("Flatten", {m.add("Transpose", {none})}, {{"axis", int64_t{0}}})});
  expect_outcome("cannot be kept apart", [&] {
    opened(model).estimate_memory(TensorView(HONE_FLOAT32, {3, 2}));
  });
}

TEST(MalformedModels, HaveAVastNameCutShortInEachNode) {
  expect_inspecting("RNN \"n+\\.\\.\\.\"", {kGiga, 1, 1}, [](auto& m, auto x) {
    return m.add("RNN", {x, m.weight("w", {1, 1, 1}), m.weight("r", {1, 1, 1})}, {},
                 std::string(1000, 'n'));
  });
}

TEST(MalformedCheckpoints, CannotHideASignBehindASpace) {
  Session session = opened(core::small_classifier());
  core::Checkpoint checkpoint = core::parse_checkpoint(session.checkpoint_bytes());
  checkpoint.metadata["learning_rate"] = " -1";
  expect_outcome("no valid \"learning_rate\"",
                 [&] { session.load_checkpoint(serialize_checkpoint(checkpoint)); });
}

TEST(MalformedCheckpoints, LeaveASessionWhoseOwnCheckpointLoads) {
  Session session = opened(core::small_classifier());
  core::Checkpoint checkpoint = core::parse_checkpoint(session.checkpoint_bytes());
  checkpoint.step = int64_t{1} << 62;
  checkpoint.metadata["updates"] = core::text(checkpoint.step);
  session.load_checkpoint(serialize_checkpoint(checkpoint));
  session.train_step(TensorView(std::vector<float>(36), {1, 1, 6, 6}),
                     TensorView(std::vector<int64_t>{0}));
  session.load_checkpoint(session.checkpoint_bytes());
  EXPECT_EQ(session.step_count(), checkpoint.step);
}

TEST(MalformedModels, KeepABiasThatOnlyHasAsManyValuesAsTheHeadHasClasses) {
  ModelBuilder m;
  const std::string y =
      m.add("Gemm", {m.input("x", {2, 2}), m.weight("weight", {2, 6}), m.weight("bias", {2, 3})});
  Session session = opened(m.finish({y}));
  session.replace_head({.classes = 4});
  EXPECT_EQ(session.parameters().back().shape, Shape({2, 3}));
}

}  // namespace
}  // namespace hone::fuzz
