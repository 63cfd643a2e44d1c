// A model, its weights and the state of its training: what stands behind hone.h, whose comments
// give each call's contract. A call that fails changes no state.
//
// The caller holds turns().state for a const call and for infer_if_warm, and both of its mutexes
// for any other (turns.h).
#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/profile.h"
#include "runtime/session/initializers.h"
#include "runtime/session/options.h"
#include "runtime/session/program_cache.h"
#include "runtime/session/progress.h"
#include "runtime/session/structure.h"
#include "runtime/session/turns.h"
#include "runtime/verify_backend.h"

namespace hone::core {

using Arrays = std::span<const ArrayView>;

struct Metrics {
  float loss;
  float accuracy;  // NaN unless some labels are classes
  int64_t count;   // of those labels that are not ignored, or else of the samples
};

// In bytes.
struct MemoryEstimate {
  uint64_t parameters;
  uint64_t optimizer;
  uint64_t activations;
};

// Float32 arrays, valid until the next call, and the ports that they belong to.
struct PortArrays {
  Arrays arrays;
  std::span<const Port> ports;
};

// Some of the weights and running statistics, in the order of Session::parameters().
struct ValueFilter {
  std::string glob;
  bool trained;
  bool frozen;
  bool statistics;
};

struct Snapshot {
  Checkpoint checkpoint;
  // The model file's values of the tensors that the session has replaced since.
  std::shared_ptr<NamedTensors> originals;
};

class Session {
 public:
  // `sources` are the files that the model came from. They are never overwritten.
  Session(Model model, SessionOptions options, std::unique_ptr<Backend> backend,
          std::vector<std::filesystem::path> sources = {});
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  // ---- Steps: session_steps.cc, on the graphs of session_graphs.cc ----

  // `mode` is kTrain or kBackward.
  float train_step(Mode mode, Arrays inputs, Arrays labels);
  Metrics evaluate(Arrays inputs, Arrays labels);
  // `mode` is kInfer, kForward or kFeatures.
  PortArrays compute(Mode mode, Arrays inputs);
  // Absent where it would have to make a program or an arena.
  std::optional<PortArrays> infer_if_warm(Arrays inputs);
  // These three are of a training step, or of an inference where there are no labels.
  Profile profile(Arrays inputs, Arrays labels, int runs);
  Verification verify(Arrays inputs, Arrays labels);
  MemoryEstimate estimate_memory(Arrays inputs, Arrays labels);
  Labels expected_labels(Arrays inputs, std::string_view output);

  // ---- Values: session.cc ----

  using Draw = std::function<Tensor(const Parameter&)>;
  void reinitialize(const std::string& glob, const Draw& draw);
  [[nodiscard]] int64_t count_values(const ValueFilter& filter) const;
  void get_values(const ValueFilter& filter, std::span<float> values) const;
  void set_values(const ValueFilter& filter, std::span<const float> values);
  void get_gradients(const std::string& glob, std::span<float> values) const;
  void set_learning_rate(float rate);
  void set_note(const std::string& key, const std::string& note);
  void release_memory();
  // After the loss of a device: goes back to the host's copy of the state, and on with `backend`.
  void fall_back(std::unique_ptr<Backend> backend);

  // ---- Adaptations: session_adaptations.cc ----

  void replace_head(std::string_view output, int64_t classes, bool keeps_rows,
                    Initializer initializer, uint64_t seed);
  void add_lora(const std::string& glob, const Adapter& adapter, uint64_t seed);
  // `inputs` has all of the model's inputs for one batch after another.
  void restore_batch_norm(Arrays inputs, size_t batches);
  void reestimate_batch_norm(Arrays inputs, size_t batches);

  // ---- Saving: session_saving.cc ----

  void save_checkpoint(const std::filesystem::path& path);
  std::vector<std::byte> checkpoint_bytes();
  // `read` is called once there is room for what it returns.
  void load_checkpoint(const std::function<Checkpoint()>& read);
  // Returns, for each of the checkpoint's parameters, whether it was carried over.
  std::map<std::string, bool> load_by_name(const std::function<Checkpoint()>& read);
  Snapshot take_snapshot();
  void roll_back(const Snapshot& snapshot);
  void export_onnx(const std::filesystem::path& path, ExportedBatchNorm batch_norm);

  [[nodiscard]] Turns& turns() const { return turns_; }
  [[nodiscard]] const Progress& progress() const { return progress_; }
  [[nodiscard]] const PromotedModel& promoted() const { return structure_.promoted; }
  [[nodiscard]] const Model& model() const { return promoted().model; }
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return promoted().parameters; }
  [[nodiscard]] const std::vector<std::string>& blockers() const { return structure_.blockers; }
  [[nodiscard]] bool looks_folded() const { return structure_.looks_folded; }
  [[nodiscard]] float learning_rate() const {
    return progress_.learning_rate.value_or(options_.learning_rate);
  }
  // Of the next update.
  [[nodiscard]] float scheduled_rate() const {
    return static_cast<float>(learning_rate() * options_.schedule.factor_after(progress_.updates));
  }

 private:
  // The inputs of a step that are not the caller's.
  struct Controls {
    std::array<float, 3> schedule;
    float keep;
    float take;
    std::array<float, 2> random_key;
  };

  [[nodiscard]] bool next_step_updates() const {
    return progress_.pending_steps + 1 >= options_.steps_per_update;
  }
  const std::vector<Port>& features();
  void match(Call& call, Mode mode, Arrays inputs, Arrays labels);
  void add_controls(Call& call);
  void add_delays(Call& call, const Roster& roster);
  [[nodiscard]] History history() const;
  [[nodiscard]] std::vector<Objective> objectives(const Call& call) const;
  [[nodiscard]] PromotedModel model_for(const Call& call) const;
  LossGraph build_graph(Call& call) const;
  void start(CachedProgram& cached, const Call& call);
  CachedProgram& start_call(Mode mode, Arrays inputs, Arrays labels);
  CachedProgram& run_call(Mode mode, Arrays inputs, Arrays labels);
  PortArrays results_of(const Program& program, std::span<const Port> ports);
  NamedTensors measure(Mode mode, Arrays inputs, size_t batches);

  [[nodiscard]] std::vector<const Parameter*> filtered(const ValueFilter& filter) const;
  // Compiling a step places its slots too, but only a commit or a load writes them.
  [[nodiscard]] bool has_written(const std::string& slot) const {
    return store_.contains(slot) && store_.differs_from_file(slot);
  }
  void clear_slots(const Parameter& parameter, NamedTensors& tensors) const;
  void keep_original(const std::string& name);
  // All that changes state, other than a step, ends in one of these two. The second also drops the
  // slots that `tensors` lacks, and needs a value there for each parameter that the store can't
  // give.
  void write(NamedTensors tensors);
  void write(Structure structure, NamedTensors tensors);
  [[nodiscard]] bool has_value_for(const Parameter& parameter, const Structure& structure) const;
  void take_on(Structure structure, NamedTensors tensors, Initializer initializer, uint64_t seed);

  // A checkpoint but for its tensors, and those.
  [[nodiscard]] Checkpoint bare_checkpoint() const;
  [[nodiscard]] LazyTensors changed_tensors() const;
  void restore(Checkpoint checkpoint, const NamedTensors& originals);
  void refuse_source(const std::filesystem::path& path) const;

  SessionOptions options_;
  std::vector<std::filesystem::path> sources_;
  uint64_t fingerprint_;
  PromotedModel original_;
  Structure structure_;
  std::optional<std::vector<Port>> features_;  // found when they are first asked for
  Progress progress_;
  Progress progress_on_host_;              // while the store is behind its device
  std::weak_ptr<NamedTensors> originals_;  // shared by the snapshots that there are
  mutable Turns turns_;
  std::unique_ptr<Backend> backend_;
  Store store_;
  ProgramCache programs_;

  // Of the calls in progress. They are members so that a warm one allocates nothing.
  Call call_;
  Call warm_inference_;
  Controls controls_ = {};
  std::vector<float> delays_;
  std::vector<ArrayView> results_;
};

}  // namespace hone::core
