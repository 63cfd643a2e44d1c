// A model, its weights and the state of its training: what stands behind hone.h, whose comments
// give each call's contract. A call that fails changes no state. For one thread at a time.
#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/profile.h"
#include "runtime/session/initializers.h"
#include "runtime/session/options.h"
#include "runtime/session/program_cache.h"
#include "runtime/session/training_state.h"

namespace hone::core {

using Arrays = std::span<const ArrayView>;

struct Metrics {
  float loss;
  float accuracy;  // NaN unless the labels are classes
};

// In bytes.
struct MemoryEstimate {
  uint64_t parameters;
  uint64_t optimizer;
  uint64_t activations;
};

class Session {
 public:
  // `sources` are the files that the model came from. They are never overwritten.
  Session(Model model, SessionOptions options, std::unique_ptr<Backend> backend,
          std::vector<std::filesystem::path> sources = {});
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  // ---- Steps: session_steps.cc ----

  float train_step(Arrays inputs, Arrays labels);
  Metrics evaluate(Arrays inputs, Arrays labels);
  // Float32, under the outputs' names, and valid until the next call.
  Arrays infer(Arrays inputs);
  // These two are of a training step, or of an inference where there are no labels.
  Profile profile(Arrays inputs, Arrays labels, int runs);
  MemoryEstimate estimate_memory(Arrays inputs, Arrays labels);
  Labels expected_labels(Arrays inputs, std::string_view output);

  // ---- State: session.cc ----

  void set_learning_rate(float rate);
  void reinitialize(Initializer initializer, const std::string& glob, uint64_t seed);
  void save_checkpoint(const std::filesystem::path& path);
  void load_checkpoint(const std::filesystem::path& path);
  void export_onnx(const std::filesystem::path& path, ExportedBatchNorm batch_norm);
  void release_memory();

  [[nodiscard]] float learning_rate() const { return options_.learning_rate; }
  [[nodiscard]] int64_t step_count() const { return state_.steps; }
  [[nodiscard]] const Model& model() const { return promoted_.model; }
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return promoted_.parameters; }
  // What keeps the model from being trained.
  [[nodiscard]] const std::vector<std::string>& blockers() const { return blockers_; }

 private:
  void match_call(Mode mode, Arrays inputs, Arrays labels);
  CompileTime compile_time();
  LossGraph build_graph();
  CachedProgram& start_call(Mode mode, Arrays inputs, Arrays labels);
  [[noreturn]] void explain_not_finite(std::string_view what) const;
  void refuse_source(const std::filesystem::path& path) const;

  SessionOptions options_;
  std::vector<std::filesystem::path> sources_;
  std::unique_ptr<Backend> backend_;
  PromotedModel promoted_;
  std::vector<std::string> blockers_;
  TrainingState state_;
  ProgramCache programs_;

  // Of the call in progress. They are members so that a warm one allocates nothing.
  Call call_;
  std::array<float, 3> schedule_ = {};
  std::array<float, 2> random_key_ = {};
  std::vector<ArrayView> outputs_;
};

}  // namespace hone::core
