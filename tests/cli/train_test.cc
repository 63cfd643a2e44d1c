#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <random>
#include <set>

#include "tests/cli/npy_files.h"
#include "tests/cli/tool.h"
#include "tests/support/folded_network.h"
#include "tests/support/model_builder.h"

namespace hone::cli {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Not;
using testing::Pointwise;

const std::string kTrain = "train model.onnx --data x.npy --labels y.npy --batch 4 ";

class Train : public Tool {
 protected:
  [[nodiscard]] std::vector<double> losses(const std::string& arguments) const {
    return json(arguments).numbers("step", "loss");
  }

  [[nodiscard]] int count_temporaries_while_stopped(pid_t process) const {
    siginfo_t change = {};
    kill(process, SIGSTOP);
    waitid(P_PID, process, &change, WSTOPPED | WEXITED | WNOWAIT);
    return count_temporaries();
  }

  [[nodiscard]] std::vector<double> one_hot() const {
    std::vector<double> rows(classes.size() * kClasses);
    for (size_t i = 0; i < classes.size(); ++i) rows[i * kClasses + std::lround(classes[i])] = 1;
    return rows;
  }
};

TEST_F(Train, ReportsEveryStepAndEpoch) {
  const Outcome outcome = json(kTrain + "--epochs 2 --no-shuffle");
  EXPECT_THAT(outcome.numbers("step", "step"), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(outcome.numbers("epoch", "step"), ElementsAre(3, 6));
  const auto loss = outcome.numbers("step", "loss");
  EXPECT_NEAR(outcome.numbers("epoch", "loss").at(0),
              (4 * loss[0] + 4 * loss[1] + 2 * loss[2]) / 10, 1e-6);
}

TEST_F(Train, LearnsAndScoresTheTestSetEachEpoch) {
  const Outcome outcome =
      json(kTrain + "--test-data x.npy --test-labels y.npy --epochs 20 --lr 0.02");
  const auto test_loss = outcome.numbers("epoch", "test_loss");
  ASSERT_EQ(test_loss.size(), 20);
  EXPECT_LT(test_loss.back(), outcome.numbers("start", "test_loss").at(0) / 10);
  EXPECT_NEAR(outcome.numbers("epoch", "test_accuracy").back(), 1, 1e-6);
}

TEST_F(Train, ExportsWhatItsCheckpointHolds) {
  EXPECT_EQ(
      json(kTrain + "--lr 0.05 --checkpoint state --export tuned.onnx").events().back().at("path"),
      "tuned.onnx");
  const auto tuned = infer("model.onnx --data x.npy --checkpoint state");
  EXPECT_THAT(infer("tuned.onnx --data x.npy"), Pointwise(FloatNear(1e-4F), tuned));
  EXPECT_THAT(infer("model.onnx --data x.npy"), Not(Pointwise(FloatNear(1e-2F), tuned)));
}

TEST_F(Train, ResumesInMidEpochToTheSameBits) {
  const std::string train = kTrain + "--seed 5 --reinit kaiming --resume --checkpoint ";
  const auto unbroken = losses(train + "unbroken --steps 8");
  auto resumed = losses(train + "broken --steps 4");
  const Outcome rest = json(train + "broken --steps 8");
  EXPECT_THAT(rest.numbers("step", "step"), ElementsAre(5, 6, 7, 8));
  for (const double loss : rest.numbers("step", "loss")) resumed.push_back(loss);
  EXPECT_EQ(resumed, unbroken);
  EXPECT_TRUE(contents_of(folder / "broken") == contents_of(folder / "unbroken"));

  EXPECT_THAT(losses(train + "broken --epochs 2 --export done.onnx"), testing::IsEmpty());
  EXPECT_TRUE(exists(folder / "done.onnx"));
}

TEST_F(Train, EndsWithTheSameBitsHoweverOftenItIsKilledOrStopped) {
  save_model("dropping.onnx", core::folded_network());
  const std::string train =
      "train dropping.onnx --data x.npy --labels y.npy --batch 4 --classes 4 --lora 2 --accumulate "
      "2 "
      "--schedule cosine --decay-updates 500 --threads 1 --resume --checkpoint ";
  const std::string endless = train + "broken --checkpoint-every 1 --steps 1000000 --json";
  // Before it has printed anything, or in a step or a save. Any moment has to do, so no clock can
  // make this fail.
  std::minstd_rand random;
  for (int run = 0; run < 10; ++run) {
    const int lines = static_cast<int>(random() % 4);
    const auto pause = [&](pid_t /*process*/) { usleep(random() % 10'000); };
    EXPECT_EQ(interrupt(endless, lines, SIGKILL, pause).status, SIGKILL);
  }
  // And where a checkpoint is begun but has not got its name yet.
  const auto until_saving = [&](pid_t process) {
    for (int look = 0; look < 100 && count_temporaries_while_stopped(process) == 0; ++look) {
      kill(process, SIGCONT);
      usleep(random() % 200);
    }
  };
  for (int caught = 0, run = 0; caught < 3; caught += count_temporaries(), ++run) {
    ASSERT_LT(run, 1000);
    ASSERT_EQ(interrupt(endless, 4, SIGKILL, until_saving).status, SIGKILL);
    EXPECT_LE(count_temporaries(), 1);
  }
  double step = 0;
  for (const int signal : {SIGTERM, SIGINT}) {
    const auto before = std::signal(signal, SIG_DFL);  // or a test in the background ignores it
    const Outcome stopped = interrupt(train + "broken --steps 1000000 --json", 5, signal);
    std::signal(signal, before);
    EXPECT_EQ(stopped.status, signal);
    step = stopped.numbers("step", "step").back();
    EXPECT_THAT(stopped.numbers("interrupted", "step"), ElementsAre(step));
  }
  const std::string end = " --steps " + std::to_string(std::lround(step) + 3);
  EXPECT_EQ(losses(train + "broken" + end).size(), 3);
  EXPECT_FALSE(losses(train + "unbroken" + end).empty());
  EXPECT_TRUE(contents_of(folder / "broken") == contents_of(folder / "unbroken"));
  EXPECT_EQ(count_temporaries(), 0);
}

TEST_F(Train, KeepsEarlierFilesAndSaysWhyWhenThereIsNoRoom) {
  const std::string train = kTrain + "--resume --checkpoint state ";
  save_npy("many.npy", "|u1", "(100, 6, 6)", std::string(3600, '\1'));
  EXPECT_EQ(losses(train + "--export tuned.onnx").size(), 3);
  EXPECT_EQ(infer("model.onnx --data x.npy").size(), 30);
  const std::pair<std::string, std::string> cases[] = {
      {train + "--epochs 2", "state"},
      {"export model.onnx --out tuned.onnx", "tuned.onnx"},
      {"infer model.onnx --data many.npy --out inferred", "inferred/0.npy"}};
  for (const auto& [arguments, file] : cases) {
    const std::string earlier = contents_of(folder / file);
    const Outcome outcome = hone(arguments, "ulimit -f 1");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, AllOf(HasSubstr(file), HasSubstr("File too large")));
    EXPECT_TRUE(contents_of(folder / file) == earlier) << file;
    EXPECT_EQ(count_temporaries(), 0);
  }
}

TEST_F(Train, SavesItsWorkAndThenFailsWhenStandardOutputIsFull) {
  expect_failure(1, kTrain + "--steps 300 --checkpoint state --json >/dev/full", "standard output");
  EXPECT_THAT(json(kTrain + "--resume --checkpoint state").numbers("start", "steps_done"),
              ElementsAre(300));
  expect_failure(1, "--help >/dev/full", "standard output");
  EXPECT_EQ(hone("inspect absent.onnx 2>/dev/full").status, 1);
}

TEST_F(Train, ResumesOnlyInTheSameOrderAndStartsAnewFromAnyCheckpoint) {
  EXPECT_EQ(losses(kTrain + "--classes 4 --checkpoint state").size(), 3);
  expect_failure(1, kTrain + "--seed 1 --resume --checkpoint state", "--batch 4 and --seed 0");
  const Outcome anew = json(kTrain +
                            "--seed 1 --init-from state --classes 5 --keep-classes --lr 0 "
                            "--batch-norm-frozen --checkpoint grown");
  EXPECT_THAT(anew.fields("carried", "name"), testing::Contains("fc.weight"));
  EXPECT_THAT(anew.numbers("step", "step"), ElementsAre(1, 2, 3));
  EXPECT_NEAR(infer("model.onnx --data x.npy --checkpoint grown").at(5 + 3),
              infer("model.onnx --data x.npy --checkpoint state").at(4 + 3), 1e-5);
}

TEST_F(Train, RunsFrozenLayersOnceWhereThatPaysAndFits) {
  const std::string train = kTrain + "--train-head --test-data x.npy --test-labels y.npy ";
  const Outcome cached = json(train + "--epochs 3");
  const Outcome plain = json(train + "--epochs 3 --no-feature-cache");
  EXPECT_THAT(cached.numbers("features", "bytes"), ElementsAre(2 * kSamples * 36 * sizeof(float)));
  EXPECT_THAT(cached.numbers("epoch", "test_loss"),
              Pointwise(testing::DoubleNear(1e-5), plain.numbers("epoch", "test_loss")));

  const double need =
      json("inspect model.onnx --batch 4 --train-head").numbers("memory", "total_bytes").at(0);
  const std::string tight =
      "--train-head --epochs 3 --memory-budget " + std::to_string((need + 100) / 1024 / 1024);
  for (const Outcome& outcome :
       {plain, json(train), json(kTrain + tight), json(kTrain + "--epochs 3")}) {
    EXPECT_THAT(outcome.numbers("features", "bytes"), testing::IsEmpty());
  }
}

TEST_F(Train, RestoresBatchNormWhereInspectSaysThatItIsFolded) {
  save_model("folded.onnx", core::folded_network());
  EXPECT_THAT(hone("inspect folded.onnx").out, HasSubstr("--restore-batch-norm"));
  EXPECT_THAT(hone("inspect model.onnx").out, Not(HasSubstr("--restore-batch-norm")));
  EXPECT_EQ(losses("train folded.onnx --data x.npy --labels y.npy --restore-batch-norm 2 "
                   "--export whole.onnx --keep-batch-norm")
                .size(),
            1);
  EXPECT_THAT(json("inspect whole.onnx").fields("parameter", "name"),
              testing::Contains("b.norm.running_var"));
}

TEST_F(Train, TakesSoftLabelsWithEachLossThatCan) {
  save_npy("soft.npy", "<f4", "(10, 3)", bytes_of<float>(one_hot()));
  const std::string train = "train model.onnx --data x.npy --labels soft.npy --batch 4 --loss ";
  const auto hard = losses(kTrain);
  EXPECT_THAT(losses(train + "cross-entropy"), Pointwise(testing::DoubleNear(1e-4), hard));
  EXPECT_THAT(losses(train + "fc=kl"), Pointwise(testing::DoubleNear(1e-4), hard));
  std::set<std::vector<double>> seen = {hard};
  for (const char* loss :
       {"bce", "mse", "l1", "huber", "huber --huber-delta 0.1", "kl --temperature 3"}) {
    EXPECT_TRUE(seen.insert(losses(train + loss)).second) << loss;
  }
  expect_failure(2, train + "hinge", "hinge");
  expect_failure(2, kTrain + "--class-weights 1,,2", "not a number");
}

TEST_F(Train, EndsWithALossCurve) {
  EXPECT_THAT(hone(kTrain + "--epochs 40 --lr 0.02").out,
              AllOf(HasSubstr("|*"), HasSubstr("loss +-----"), HasSubstr("step 1  "),
                    HasSubstr("  120\n")));
}

TEST_F(Train, NamesTheSampleWithANanAndKeepsTheLastPeriodicCheckpoint) {
  pixels[7 * kSide * kSide + 3] = NAN;
  save_npy("nan.npy", "<f4", "(10, 1, 6, 6)", bytes_of<float>(pixels));
  const std::string rest = " --labels y.npy --batch 2 --no-shuffle --checkpoint state --resume";
  const Outcome failed = hone("train model.onnx --data nan.npy --checkpoint-every 2" + rest);
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(failed.err, HasSubstr("step 4: nan.npy: sample 7 holds nan"));
  EXPECT_THAT(json("train model.onnx --data x.npy" + rest).numbers("step", "step"),
              ElementsAre(3, 4, 5));
}

TEST_F(Train, HeedsEachOptionOfTheRecipe) {
  const std::string train = kTrain + "--test-data x.npy --test-labels y.npy ";
  std::set<std::vector<double>> seen;
  for (const std::string option : {"",
                                   "--seed 1",
                                   "--no-shuffle",
                                   "--lr 0.01",
                                   "--optimizer sgd",
                                   "--momentum 0.9",
                                   "--optimizer adamw",
                                   "--weight-decay 0.1",
                                   "--train 'fc.*'",
                                   "--freeze 'fc.*'",
                                   "--reinit xavier",
                                   "--reinit kaiming",
                                   "--batch-norm-frozen",
                                   "--batch-norm-momentum 0.5",
                                   "--batch-norm-biased-variance",
                                   "--train-biases",
                                   "--train-norms",
                                   "--train-last 1 --lr 0.02",
                                   "--momentum 0.9 --nesterov",
                                   "--lr-factor 'fc.*=3'",
                                   "--weight-decay 0.1 --weight-decay-factor '*bias=0'",
                                   "--momentum 0.9 --clip-norm 0.1",
                                   "--accumulate 2",
                                   "--warmup 2",
                                   "--schedule cosine",
                                   "--schedule step --decay-factor 0.5 --decay-updates 2",
                                   "--schedule exponential --decay-factor 0.5",
                                   "--label-smoothing 0.1",
                                   "--class-weights fc=1,2,3",
                                   "--ignore-label 2",
                                   "--loss-weight 2",
                                   "--classes 4",
                                   "--classes 4 --keep-classes",
                                   "--lora 2",
                                   "--lora 2 --lora-alpha 8",
                                   "--reestimate-batch-norm 2"}) {
    const Outcome outcome = json(train + option);
    EXPECT_TRUE(seen.insert(outcome.numbers("epoch", "test_loss")).second) << option;
  }
}

TEST_F(Train, ReinitializesOnlyWhatTrains) {
  // With no learning rate, the biases become zero and stay so; the file's other weights remain.
  core::ModelBuilder builder;
  const auto x = builder.add("Flatten", {builder.input("input", {1, 1, kSide, kSide})});
  core::Model model = builder.finish({builder.dense("fc", x, kSide * kSide, kClasses)});
  save_model("biased.onnx", model);
  model.constants["fc.bias"] = core::Tensor::of_floats({kClasses}, std::vector<float>(kClasses));
  save_model("unbiased.onnx", model);

  const std::string data = ".onnx --data x.npy --labels y.npy --lr 0 --train '*bias'";
  EXPECT_EQ(losses("train biased" + data + " --reinit xavier"), losses("train unbiased" + data));
}

TEST_F(Train, GivesTheSameLossesHoweverNumPySavedTheArrays) {
  std::vector<double> columns(pixels.size());
  for (size_t i = 0; i < pixels.size(); ++i) {
    const size_t sample = i / kSide / kSide;
    columns[(i % kSide * kSide + i / kSide % kSide) * kSamples + sample] = pixels[i];
  }
  save_npy("grey bytes é.npy", "|u1", "(10, 6, 6)", bytes_of<uint8_t>(pixels));
  save_npy("a=b.npy", ">f8", "(10, 6, 6)", bytes_of<double>(columns, true), true);
  save_npy("column.npy", ">i2", "(10, 1)", bytes_of<int16_t>(classes, true));
  save_npy("real.npy", "<f8", "(10,)", bytes_of<double>(classes));
  save_npy("last.npy", "<f4", "(10, 6, 6, 1)", bytes_of<float>(pixels));
  save_npy("hot.npy", "<f8", "(10, 3)", bytes_of<double>(one_hot()));
  save_npy("flags.npy", "|b1", "(10, 3)", bytes_of<uint8_t>(one_hot()));

  const auto clean = losses(kTrain);
  for (const std::string arrays :
       {"--data 'grey bytes é.npy' --labels fc=column.npy", "--data a=b.npy --labels y.npy",
        "--data input=a=b.npy --labels real.npy", "--data last.npy --labels hot.npy",
        "--data x.npy --labels flags.npy"}) {
    EXPECT_EQ(losses("train model.onnx --batch 4 " + arrays), clean) << arrays;
  }
}

TEST_F(Train, TakesOneHotMasksWithTheirClassesFirstOrLast) {
  core::ModelBuilder builder;
  const auto x = builder.input("input", {1, 1, kSide, kSide});
  save_model("masks.onnx", builder.finish({builder.conv("conv", x, {kClasses, 1, 1, 1})}));
  constexpr size_t kPixels = kSide * kSide;
  std::vector<double> masks;
  std::vector<double> first(pixels.size() * kClasses);
  std::vector<double> last(first.size());
  for (size_t i = 0; i < pixels.size(); ++i) {
    const size_t label = i * i % 7 % kClasses;
    masks.push_back(static_cast<double>(label));
    first[(i / kPixels * kClasses + label) * kPixels + i % kPixels] = last[i * kClasses + label] =
        1;
  }
  save_npy("masks.npy", "|u1", "(10, 6, 6)", bytes_of<uint8_t>(masks));
  save_npy("first.npy", "<f4", "(10, 3, 6, 6)", bytes_of<float>(first));
  save_npy("last.npy", "|u1", "(10, 6, 6, 3)", bytes_of<uint8_t>(last));
  const std::string train = "train masks.onnx --data x.npy --batch 4 --labels ";
  EXPECT_EQ(losses(train + "first.npy"), losses(train + "masks.npy"));
  EXPECT_EQ(losses(train + "last.npy"), losses(train + "masks.npy"));
}

TEST_F(Train, FindsAModelThatComesRightAfterArrays) {
  const auto clean = losses(kTrain);
  EXPECT_EQ(losses("train --data x.npy model.onnx --labels y.npy --batch 4"), clean);
  EXPECT_EQ(losses("train --data x.npy --labels y.npy model.onnx --batch 4"), clean);
  expect_failure(2, "train --data x.npy x.npy --labels y.npy --batch 4", "MODEL is required");
}

TEST_F(Train, FitsFlatTargetsWithTwoInputs) {
  core::ModelBuilder builder;
  const auto sum = builder.add("Add", {builder.input("a:0", {1, 1}), builder.input("b/c", {1, 1})});
  save_model("sum.onnx", builder.finish({builder.dense("fc", sum, 1, 1)}));
  const std::string train = "train sum.onnx --labels y.npy --loss mse --lr 0.05 --epochs 60 ";

  const Outcome outcome = json(train + "--data b/c=y.npy a:0=y.npy");
  EXPECT_LT(outcome.numbers("step", "loss").back(), outcome.numbers("step", "loss").at(0) / 20);
  expect_failure(1, train + "--data y.npy y.npy", R"(inputs "a:0", "b/c"; say which)");
  expect_failure(1, train + "--data a:0=y.npy", "b/c");
}

TEST_F(Train, RefusesBeforeTheFirstStep) {
  save(folder / "taken", "precious");
  std::filesystem::create_hard_link(folder / "model.onnx", folder / "alias.onnx");
  save_npy("short.npy", "<i8", "(9,)", bytes_of<int64_t>(classes));
  save_npy("none.npy", "<f4", "(0, 1, 6, 6)", "");
  save_npy("one-hot.npy", "<f4", "(10, 3)", bytes_of<float>(pixels));
  save_npy("counts.npy", "<i4", "(10, 3)", bytes_of<int32_t>(pixels));
  save_npy("flat.npy", "<f4", "(10, 35)", bytes_of<float>(pixels));
  classes.back() = 3;
  save_npy("high.npy", "<i8", "(10,)", bytes_of<int64_t>(classes));
  classes.back() = -1;
  save_npy("low.npy", "|i1", "(10,)", bytes_of<int8_t>(classes));
  pixels.back() = INFINITY;
  save_npy("inf.npy", "<f4", "(10, 1, 6, 6)", bytes_of<float>(pixels));

  const std::pair<std::string, std::string> cases[] = {
      {kTrain + "--export ./model.onnx", "would overwrite model.onnx"},
      {kTrain + "--export alias.onnx", "would overwrite model.onnx"},
      {kTrain + "--export x.npy", "would overwrite x.npy"},
      {kTrain + "--export both --checkpoint ./both", "would overwrite ./both"},
      {kTrain + "--export absent/tuned.onnx", "cannot write absent/tuned.onnx: No such file"},
      {kTrain + "--export .", "not a regular file"},
      {kTrain + "--checkpoint absent/state", "cannot write absent/state"},
      {kTrain + "--checkpoint taken", "go on from it with --resume"},
      {kTrain + "--checkpoint taken --resume", "taken"},
      {kTrain + "--test-data x.npy --test-labels high.npy", "high.npy: sample 9 holds 3"},
      {kTrain + "--test-data inf.npy --test-labels y.npy", "inf.npy: sample 9 holds inf"},
      {kTrain + "--train 'nothing*'", "nothing*"},
      {"train model.onnx --data x.npy --labels high.npy", "labels range from 0 to 2"},
      {"train model.onnx --data x.npy --labels low.npy", "sample 9 holds -1"},
      {"train model.onnx --data x.npy --labels short.npy", "10 samples, but short.npy holds 9"},
      {"train model.onnx --data x.npy --labels one-hot.npy", "probabilities from 0 to 1"},
      {"train model.onnx --data x.npy --labels counts.npy", "is not one-hot"},
      {"train model.onnx --data x.npy --labels flat.npy", "class numbers of the shape [10]"},
      {"train model.onnx --data none.npy --labels y.npy", "holds no samples"},
      {"train model.onnx --data flat.npy --labels y.npy", "[10, 35]"},
      {"train model.onnx --data image=x.npy --labels y.npy", R"(no input "image"; it has "input")"},
      {"train x.npy --data x.npy --labels y.npy", "x.npy"},
  };
  const std::string model = contents_of(folder / "model.onnx");
  for (const auto& [arguments, cause] : cases) expect_failure(1, arguments + " --json", cause);
  EXPECT_EQ(contents_of(folder / "taken"), "precious");
  EXPECT_TRUE(contents_of(folder / "model.onnx") == model);
}

TEST_F(Train, SaysWhenItWillSaveNothing) {
  EXPECT_THAT(hone(kTrain).out, HasSubstr("will not be saved"));
  EXPECT_THAT(hone(kTrain + "--export tuned.onnx").out, Not(HasSubstr("will not be saved")));
}

TEST_F(Train, DrawsItsBarOnATerminalOnly) {
  const Outcome piped = hone(kTrain + "--test-data x.npy --test-labels y.npy");
  EXPECT_EQ(piped.err, "");
  EXPECT_THAT(piped.out, AllOf(HasSubstr("Epoch 1/1  loss"), HasSubstr("test accuracy")));

  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  ASSERT_TRUE(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
  EXPECT_EQ(hone(kTrain + "2>" + ptsname(terminal)).status, 0);
  std::string shown(4096, '\0');
  EXPECT_GT(read(terminal, shown.data(), shown.size()), 0);
  close(terminal);
  EXPECT_THAT(shown, HasSubstr("[######..............] 1/3  loss"));
}

}  // namespace
}  // namespace hone::cli
