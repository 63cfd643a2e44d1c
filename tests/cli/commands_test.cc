// Usage, and every command but `train`.
#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "formats/onnx_reader.h"
#include "tests/cli/npy_files.h"
#include "tests/cli/tool.h"
#include "tests/support/model_builder.h"

namespace hone::cli {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Pair;

TEST_F(Tool, AnswersWrongUsageWithStatusTwo) {
  const std::string train = "train model.onnx --data x.npy --labels y.npy ";
  const std::pair<std::string, std::string> cases[] = {
      {"", "inspect"},
      {"trian", "trian"},
      {"inspect", "MODEL is required"},
      {"infer model.onnx --data x.npy", "--out is required"},
      {"bench model.onnx --mode both", "--mode"},
      {"bench model.onnx --batch 0", "--batch"},
      {"bench model.onnx --seconds nan", "--seconds"},
      {train + "--seed 18446744073709551616", "--seed"},
      {train + "--lr -1", "--lr"},
      {train + "--lr fast", "--lr"},
      {train + "--epochs 1 --steps 1", "excludes"},
      {train + "--resume", "requires --checkpoint"},
      {train + "--test-data x.npy", "requires --test-labels"},
      {train + "--optimizer adam --momentum 0.9", "only --optimizer sgd"},
      {train + "--export ''", "the path is empty"},
  };
  for (const auto& [arguments, cause] : cases) expect_failure(2, arguments, cause);
}

TEST_F(Tool, GivesHelpAndItsVersion) {
  const Outcome help = hone("train --help");
  EXPECT_EQ(help.status, 0);
  EXPECT_THAT(help.out, HasSubstr("--checkpoint-every"));
  EXPECT_THAT(hone("--version").out, testing::MatchesRegex("hone [0-9]+\\.[0-9]+\\.[0-9]+\n"));
}

TEST_F(Tool, ListsItsBackends) {
  auto backends = json("devices").fields("device", "backend");
  std::erase(backends, "vulkan");
  EXPECT_THAT(backends, ElementsAre("cpu", "reference"));
}

TEST_F(Tool, InspectTellsPortsParametersAndMemory) {
  const Outcome outcome = json("inspect --freeze 'conv.*' model.onnx --batch 2");
  EXPECT_THAT(outcome.fields("input", "shape"), ElementsAre("[1,1,6,6]"));
  EXPECT_THAT(outcome.fields("output", "name"), ElementsAre("fc"));
  for (const auto& [name, trains] :
       Event{{"conv.weight", "false"}, {"bn.running_var", "false"}, {"fc.weight", "true"}}) {
    EXPECT_THAT(outcome.events(),
                Contains(IsSupersetOf({Pair("name", name), Pair("trains", trains)})));
  }
  EXPECT_THAT(outcome.fields("memory", "mode"), ElementsAre("train", "infer"));
  EXPECT_LT(outcome.numbers("memory", "total_bytes").at(0),
            json("inspect model.onnx --batch 200").numbers("memory", "total_bytes").at(0));
}

TEST_F(Tool, ListsAllUnsupportedOperatorsAtOnce) {
  core::ModelBuilder builder;
  const auto x = builder.dense("fc", builder.input("input", {1, 3}), 3, 3);
  save_model("odd.onnx", builder.finish({builder.add("Twirl", {builder.add("Whirl", {x})})}));
  const auto names_both = AllOf(HasSubstr("Twirl"), HasSubstr("Whirl"));

  EXPECT_THAT(json("inspect odd.onnx").fields("model", "trainable"), ElementsAre("false"));
  EXPECT_THAT(hone("inspect odd.onnx").out, names_both);
  const Outcome refused = hone("train odd.onnx --data x.npy --labels y.npy");
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, names_both);
}

TEST_F(Tool, KeepsNamesFromAFileAsText) {
  const std::string name = "\"{}\\\x1b[2J\né";
  core::ModelBuilder builder;
  const auto x = builder.input(name + "\xff", {1, 3});
  save_model("names.onnx", builder.finish({builder.dense(name, x, 3, 3)}));

  EXPECT_THAT(json("inspect names.onnx").fields("input", "name"), ElementsAre(name + R"(\xff)"));
  for (const std::string command : {"inspect names.onnx", "bench names.onnx --seconds 0 --profile",
                                    "infer names.onnx --data wrong=x.npy --out out"}) {
    const Outcome outcome = hone(command);
    EXPECT_THAT(outcome.out + outcome.err, AllOf(HasSubstr(R"(\x1b[2J)"), Not(HasSubstr("\x1b"))));
  }
}

TEST_F(Tool, InferWritesEachOutputInOrder) {
  core::ModelBuilder builder;
  const auto x = builder.input("x", {core::kFreeExtent, 2});
  save_model("two.onnx", builder.finish({builder.add("Relu", {x}), builder.add("Add", {x, x})}));
  save_npy("pairs.npy", "<f8", "(2, 2)", bytes_of<double>({-1, 2, 3, -4}));

  EXPECT_EQ(hone("infer two.onnx --data pairs.npy --out new/folder").status, 0);
  const std::string header = npy_dictionary("<f4", "(2, 2)");
  EXPECT_EQ(contents_of(folder / "new/folder/0.npy"),
            npy_file(header, bytes_of<float>({0, 2, 3, 0})));
  EXPECT_EQ(contents_of(folder / "new/folder/1.npy"),
            npy_file(header, bytes_of<float>({-2, 4, 6, -8})));
  expect_failure(1, "infer two.onnx --data new/folder/1.npy --out new/folder", "would overwrite");
  expect_failure(1, "infer two.onnx --data pairs.npy --out pairs.npy", "cannot make the folder");
}

TEST_F(Tool, VerifiesABackendAgainstTheReference) {
  const Outcome outcome = json("verify model.onnx");
  EXPECT_THAT(outcome.fields("verify", "agrees"), ElementsAre("true"));
  EXPECT_GT(outcome.numbers("verify", "compared").at(0), 10);
}

TEST_F(Tool, TimesKernelsInPlaceOfAModel) {
  EXPECT_THAT(json("bench --kernels --only mlp").fields("layer", "kernel"),
              ElementsAre("fc forward", "fc backward"));
  expect_failure(1, "bench --kernels --only pooling", "pooling");
  expect_failure(2, "bench --kernels model.onnx", "excludes");
  expect_failure(2, "bench", "MODEL is required");
}

TEST_F(Tool, InferAgreesAcrossBackends) {
  EXPECT_THAT(infer("model.onnx --data x.npy --threads 2"),
              testing::Pointwise(testing::FloatNear(1e-4F),
                                 infer("model.onnx --data x.npy --backend reference")));
}

TEST_F(Tool, ExportFoldsBatchNormUnlessAskedToKeepIt) {
  const auto batch_norms = [this](const std::string& flags) {
    EXPECT_EQ(hone("export model.onnx --out out.onnx " + flags).status, 0);
    const auto operators = core::read_onnx(folder / "out.onnx").operators;
    return std::count_if(operators.begin(), operators.end(),
                         [](const core::Operator& op) { return op.type == "BatchNormalization"; });
  };
  EXPECT_EQ(batch_norms(""), 0);
  EXPECT_EQ(batch_norms("--keep-batch-norm"), 1);
  expect_failure(1, "export model.onnx --out model.onnx", "would overwrite");
  expect_failure(1, "export model.onnx --checkpoint absent --out out.onnx", "absent");
}

TEST_F(Tool, PreprocessesPixelsAndKeepsThatInTheExport) {
  core::ModelBuilder builder;
  const auto pooled =
      builder.add("GlobalAveragePool", {builder.input("x", {1, 3, 8, 8})}, {}, "pooled");
  save_model("colour.onnx", builder.finish({builder.add("Relu", {pooled})}));
  save_npy("pixel.npy", "|u1", "(1, 1, 1, 4)", bytes_of<uint8_t, int>({10, 20, 30, 255}));
  const std::string edits =
      "--mean -1,2,12 --scale 0.5 --pixels rgba --model-pixels bgr --preprocess x --input-shape "
      "1x3x1x1 --input-batch -1 --output pooled colour.onnx";
  EXPECT_THAT(infer(edits + " --data pixel.npy"), ElementsAre(15.5, 9, -1));
  EXPECT_EQ(json("export " + edits + " --out out.onnx").fields("export", "path").size(), 1);
  EXPECT_THAT(infer("out.onnx --data pixel.npy"), ElementsAre(15.5, 9, -1));
  EXPECT_THAT(json("inspect out.onnx").fields("input", "shape"), ElementsAre("[null,1,1,4]"));

  expect_failure(1, "inspect colour.onnx --input-shape y:1x3", "x: float32 [1, 3, 8, 8]");
  expect_failure(2, "inspect colour.onnx --mean 1,red", "--mean");
  expect_failure(2, "inspect colour.onnx --input-batch 0", "--input-batch");
}

TEST_F(Tool, OpensACaffe2PairByItsInitNet) {
  // NetDefs: y = Mul(x, w), and w = ConstantFill(value = -1).
  save(folder / "predict.pb", "\n\1p\22\16\n\1x\n\1w\22\1y\"\3Mul");
  save(folder / "init.pb",
       std::string("\22\37\22\1w\"\14ConstantFill*\14\n\5value\25\0\0\200\277", 33));
  EXPECT_EQ(infer("predict.pb --init-net init.pb --data x.npy").at(0), -pixels[0]);
  expect_failure(1, "inspect predict.pb", "give its init_net");
  expect_failure(1, "export predict.pb --init-net init.pb --out init.pb", "would overwrite");
}

TEST_F(Tool, BenchEndsWithItsFigures) {
  const std::pair<std::string, Event> cases[] = {
      {"", {{"mode", "train"}, {"batch", "32"}, {"backend", "cpu"}}},
      {"--loss mse --optimizer sgd --momentum 0.9 --batch 010", {{"batch", "10"}}},
      {"--mode infer --threads 1", {{"mode", "infer"}, {"batch", "1"}, {"threads", "1"}}},
  };
  for (const auto& [flags, fields] : cases) {
    const Event last = json("bench model.onnx --seconds 0 " + flags).events().at(0);
    EXPECT_THAT(last, IsSupersetOf(fields));
    EXPECT_LE(std::stod(last.at("min_ms")), std::stod(last.at("median_ms")));
  }
}

TEST_F(Tool, BenchProfilesLaunchesByTimeLost) {
  const Outcome outcome = json("bench model.onnx --seconds 0 --profile");
  EXPECT_EQ(outcome.events().back().at("event"), "bench");
  EXPECT_THAT(outcome.fields("launch", "layer"), Contains(HasSubstr("conv")));
  const auto lost = outcome.numbers("launch", "lost_ms");
  EXPECT_TRUE(std::is_sorted(lost.rbegin(), lost.rend()));
  const auto launches = outcome.numbers("kernel", "launches");
  EXPECT_EQ(std::accumulate(launches.begin(), launches.end(), 0.0), lost.size());
}

TEST_F(Tool, BenchRefusesWhatItCannotSizeOrFit) {
  core::ModelBuilder builder;
  const auto x = builder.input("x", {1, 3, core::kFreeExtent, core::kFreeExtent});
  save_model("free.onnx", builder.finish({builder.conv("conv", x, {4, 3, 1, 1})}));
  expect_failure(1, "bench free.onnx", "[1, 3, ?, ?]");
  EXPECT_THAT(json("inspect free.onnx").fields("input", "shape"), ElementsAre("[1,3,null,null]"));
  expect_failure(1, "bench model.onnx --batch 5000 --memory-budget 1", "budget");
}

}  // namespace
}  // namespace hone::cli
