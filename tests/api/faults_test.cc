// A system that fails at each call for memory and for files in turn, and a long run.
#include "tests/support/faults.h"

#include <cstdlib>
#include <fstream>
#include <functional>
#include <set>

#include "tests/api/session_fixture.h"

namespace hone {
namespace {

#if defined(__SANITIZE_ADDRESS__)
constexpr bool kIsSlowBuild = true;
#else
constexpr bool kIsSlowBuild = false;
#endif

// How many allocations of one call are made to fail, at most, spread evenly over all of them.
int64_t most_faults() {
  const char* asked = std::getenv("HONE_TEST_FAULTS");  // NOLINT(concurrency-mt-unsafe)
  if (asked != nullptr) return std::stoll(asked);
  return kIsSlowBuild ? 15 : 300;
}

core::Model tiny_classifier() {
  core::ModelBuilder model;
  const std::string convolved = model.conv("conv", model.input("x", {1, 1, 3, 3}), {2, 1, 3, 3});
  const std::string active = model.add("Relu", {model.batch_norm("bn", convolved, 2)});
  return model.finish({model.dense("fc", model.add("Flatten", {active}), 2, 3)});
}

class Faults : public testing::Test {
 protected:
  using Call = std::function<hone_status(hone_session*)>;

  struct Scene {
    Call call;
    Call before = [](hone_session* /*session*/) { return HONE_OK; };
    Backend backend = Backend::kCpu;
  };

  // All that a call could change.
  struct World {
    std::vector<std::byte> state;
    std::vector<std::byte> file;
    int64_t files_in_folder;

    bool operator==(const World&) const = default;
  };

  Faults() {
    core::write_file(model_path, model);
    Session session = Session::open(model);
    session.set_learning_rate(0.01F);
    train(session, samples);
    session.save_checkpoint(checkpoint);
    session.add_lora({.rank = 1});
    session.save_checkpoint(adapted_checkpoint);
    hone_outputs_create(&outputs);
  }

  void TearDown() override { hone_outputs_destroy(outputs); }

  [[nodiscard]] World world_of(Session& session) const {
    return {session.checkpoint_bytes(), core::read_file(written),
            std::distance(std::filesystem::directory_iterator(folder.path()), {})};
  }

  [[nodiscard]] Session set_up(const Scene& scene) const {
    std::filesystem::remove(written);
    std::ofstream(written) << "earlier";
    Session session = Session::open(model, {.backend = scene.backend, .threads = 1});
    EXPECT_EQ(scene.before(session.handle()), HONE_OK);
    return session;
  }

  // Plays the scene with the fault. If the call fails, it has to give `status`, change nothing, and
  // succeed when it is made again. Either way it has to end as `clean` did, and leak nothing.
  // Returns the function that failed, and whether the call did.
  std::pair<std::string_view, bool> play(const Scene& scene, const Fault& fault, hone_status status,
                                         const World& clean) const {
    const Holdings held = holdings();
    hone_status given = HONE_OK;
    std::string_view failed;
    {
      Session session = set_up(scene);
      const World before = world_of(session);
      failed = with_fault(fault, [&] { given = scene.call(session.handle()); });
      if (given != HONE_OK) {
        EXPECT_EQ(given, status) << hone_last_error();
        EXPECT_TRUE(world_of(session) == before);
        EXPECT_EQ(scene.call(session.handle()), HONE_OK) << hone_last_error();
      }
      EXPECT_TRUE(world_of(session) == clean);
    }
    EXPECT_TRUE(holdings() == held);
    if (HasFailure()) ADD_FAILURE() << "at " << failed << ", after " << fault.allowed << " calls";
    return {failed, given != HONE_OK};
  }

  // Returns the functions whose failure made the call fail.
  std::set<std::string_view> fail_each_allocation(const Scene& scene) const {
    Session session = set_up(scene);
    const int64_t count =
        count_allocations([&] { EXPECT_EQ(scene.call(session.handle()), HONE_OK); });
    const World clean = world_of(session);
    std::set<std::string_view> fatal;
    const auto strikes = [&](const Fault& fault) {
      if (HasFailure()) return false;
      const auto [function, has_failed] = play(scene, fault, HONE_OUT_OF_MEMORY, clean);
      if (has_failed) fatal.insert(function);
      return !function.empty();
    };
    const int64_t stride = core::divide_up(count, most_faults());
    for (const bool lasts : {false, true}) {
      for (int64_t allowed = (count - 1) % stride; strikes({Calls::kHeap, allowed, lasts});)
        allowed += stride;
      for (int64_t allowed = 0; strikes({Calls::kPagesAndThreads, allowed, lasts});) ++allowed;
    }
    EXPECT_TRUE(fatal.contains("operator new"));
    return fatal;
  }

  void fail_each_write(const Scene& scene) const {
    Session session = set_up(scene);
    EXPECT_EQ(scene.call(session.handle()), HONE_OK);
    const World clean = world_of(session);
    for (const auto& [error, lasts] : {std::pair(ENOSPC, true), {EIO, false}, {EINTR, false}}) {
      std::set<std::string_view> seen;
      for (int64_t allowed = 0; !HasFailure(); ++allowed) {
        const auto [function, has_failed] =
            play(scene, {Calls::kFiles, allowed, lasts, error}, HONE_IO_ERROR, clean);
        if (function.empty()) break;
        // Once the file has its name, the write has happened. No system interrupts a rename.
        const bool is_harmless =
            seen.contains("rename") || (error == EINTR && function != "rename");
        EXPECT_EQ(has_failed, !is_harmless) << function << " " << error;
        seen.insert(function);
      }
      EXPECT_EQ(seen, (std::set<std::string_view>{"open", "write", "fsync", "close", "rename"}));
    }
  }

  core::TemporaryFolder folder;
  const std::vector<std::byte> model = core::serialize_onnx(tiny_classifier());
  const std::string model_path = folder / "model.onnx";
  const std::string checkpoint = folder / "checkpoint";
  const std::string adapted_checkpoint = folder / "adapted";
  const std::string written = folder / "written";
  const Samples samples = Samples(Shape{2, 1, 3, 3});
  const hone_tensor inputs = *Tensors(samples.inputs()).data();
  const hone_tensor labels = *Tensors(samples.labels()).data();
  hone_outputs* outputs = nullptr;

  const Call step = [this](hone_session* session) {
    return hone_train_step(session, &inputs, 1, &labels, 1, nullptr);
  };
  // It keeps the scores in the state, where they are compared.
  const Call infer = [this](hone_session* session) {
    const hone_tensor* results = nullptr;
    size_t count = 0;
    if (const hone_status status = hone_infer(session, &inputs, 1, outputs)) return status;
    hone_outputs_view(outputs, &results, &count);
    return hone_set_learning_rate(session, std::abs(*static_cast<const float*>(results->data)));
  };
  const Call save_checkpoint = [this](hone_session* session) {
    return hone_save_checkpoint(session, written.c_str());
  };
  const Call export_model = [this](hone_session* session) {
    return hone_export(session, written.c_str(), 0);
  };
  [[nodiscard]] static Call load(const std::string& path) {
    return [&path](hone_session* session) { return hone_load_checkpoint(session, path.c_str()); };
  }
};

TEST_F(Faults, InMemoryOrThreadsKeepAModelFromOpening) {
  const Options options = {.threads = 3};
  const detail::COptions converted(options);
  const auto open_another = [&](hone_session* /*session*/) {
    hone_session* opened = nullptr;
    const hone_status status = hone_open(model_path.c_str(), converted.get(), &opened);
    if (status != HONE_OK && opened != nullptr) return HONE_INTERNAL_ERROR;
    hone_close(opened);
    return status;
  };
  EXPECT_TRUE(fail_each_allocation({open_another}).contains("pthread_create"));
}

TEST_F(Faults, InMemoryKeepACaffe2PairFromOpening) {
  // NetDefs: y = Mul(x, w), and w = ConstantFill(value = -1).
  const std::string_view predict = "\n\1p\22\16\n\1x\n\1w\22\1y\"\3Mul";
  const std::string_view init("\22\37\22\1w\"\14ConstantFill*\14\n\5value\25\0\0\200\277", 33);
  const Options options = {.threads = 1};
  const detail::COptions converted(options);
  fail_each_allocation({[&](hone_session* /*session*/) {
    hone_session* opened = nullptr;
    const hone_status status = hone_open_caffe2_memory(predict.data(), predict.size(), init.data(),
                                                       init.size(), converted.get(), &opened);
    hone_close(opened);
    return status;
  }});
}

TEST_F(Faults, InMemoryChangeNothingInAFirstStep) {
  EXPECT_TRUE(fail_each_allocation({step}).contains("mmap"));
  fail_each_allocation({.call = step, .backend = Backend::kReference});
}

TEST_F(Faults, InMemoryChangeNothingInAStepThatMovesTheWeights) {
  fail_each_allocation({.call = step, .before = infer});
}

TEST_F(Faults, InMemoryChangeNothingInAnInference) {
  fail_each_allocation({.call = infer, .before = load(checkpoint)});
}

TEST_F(Faults, InMemoryLeaveTheEarlierFile) {
  fail_each_allocation({.call = save_checkpoint, .before = load(checkpoint)});
  fail_each_allocation({.call = export_model, .before = load(checkpoint)});
}

TEST_F(Faults, InMemoryChangeNothingInALoad) {
  fail_each_allocation({load(checkpoint)});
  fail_each_allocation({load(adapted_checkpoint)});
}

TEST_F(Faults, InMemoryChangeNothingInAnAdaptation) {
  fail_each_allocation({[](hone_session* session) {
    return hone_replace_head(session, nullptr, 4, true, HONE_INITIALIZER_XAVIER, 0);
  }});
  fail_each_allocation({[this](hone_session* session) {
    return hone_reestimate_batch_norm(session, &inputs, 1, 1);
  }});
}

TEST_F(Faults, InWritingLeaveTheEarlierFileAndNoOther) {
  fail_each_write({.call = save_checkpoint, .before = load(checkpoint)});
  fail_each_write({export_model});
}

TEST_F(Faults, InMemoryLeaveRoomToReportThem) {
  hone_status status = HONE_OK;
  with_fault({Calls::kHeap, 0, true}, [&] { status = hone_release_memory(nullptr); });
  EXPECT_EQ(status, HONE_OUT_OF_MEMORY);
  EXPECT_STREQ(hone_last_error(), "out of memory");
}

using LongRun = Faults;

// Each round has more batch sizes than a session keeps programs for.
TEST_F(LongRun, KeepsMemoryFlat) {
  constexpr int kRounds = kIsSlowBuild ? 3 : 100;
  constexpr int kSizes = 10;
  constexpr int kStepsOfASize = kIsSlowBuild ? 2 : 100;
  const Samples many(Shape{kSizes, 1, 3, 3});
  Session session = Session::open(model, {.threads = 1});
  const auto run_round = [&] {
    for (int done = 0; done < kSizes * kStepsOfASize; ++done) {
      const int64_t size = done % 3 == 0 ? kSizes : 1 + done / kStepsOfASize;
      session.train_step(many.inputs().batch(0, size), many.labels().batch(0, size));
      if (done % 4 == 0) session.infer(many.inputs().batch(0, size));
    }
    session.roll_back(session.snapshot());
    EXPECT_FALSE(session.checkpoint_bytes().empty());
  };
  run_round();
  run_round();
  const Holdings held = holdings();
  const int64_t bytes = heap_bytes();
  for (int round = 2; round < kRounds; ++round) {
    run_round();
    ASSERT_TRUE(holdings() == held) << round;
    ASSERT_LE(heap_bytes(), bytes + bytes / 100) << round;
  }
  EXPECT_EQ(session.step_count(), kRounds * kSizes * kStepsOfASize);
}

}  // namespace
}  // namespace hone
