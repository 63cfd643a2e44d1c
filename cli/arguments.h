// What the user asked for, with nothing yet opened or checked against a file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "hone/hone.hpp"

namespace hone::cli {

inline constexpr int kExitRefused = 1;
inline constexpr int kExitWrongUsage = 2;

inline constexpr int64_t kDefaultBatch = 32;

struct AdaptationArguments {
  std::optional<int64_t> classes;
  bool keep_classes = false;
  std::optional<int64_t> lora_rank;
  std::optional<float> lora_alpha;
  std::vector<std::string> lora_globs;  // empty for all
};

struct ModelArguments {
  std::filesystem::path path;
  std::filesystem::path init_net;  // empty unless `path` is a Caffe2 predict_net
  Options options;
  AdaptationArguments adaptations;

  [[nodiscard]] Session open() const {
    return init_net.empty() ? Session::open(path, options)
                            : Session::open_caffe2(path, init_net, options);
  }
  void adapt(Session& session) const;
};

// Each is [NAME=]FILE.
struct DatasetArguments {
  std::vector<std::string> data;
  std::vector<std::string> labels;
};

struct InspectArguments {
  ModelArguments model;
  int64_t batch = kDefaultBatch;
};

struct InferArguments {
  ModelArguments model;
  std::vector<std::string> data;
  std::filesystem::path checkpoint;  // an empty path stands for none, here and below
  std::filesystem::path out;
};

struct TrainArguments {
  ModelArguments model;
  DatasetArguments training;
  DatasetArguments test;
  int64_t batch = kDefaultBatch;
  int64_t epochs = 1;
  std::optional<int64_t> steps;  // overrules `epochs`
  bool shuffle = true;
  std::optional<Initializer> reinitialize;
  std::filesystem::path init_from;
  std::optional<int64_t> restore_batches;
  std::optional<int64_t> reestimate_batches;
  bool caches_features = true;
  std::filesystem::path checkpoint;
  std::optional<int64_t> checkpoint_every;
  bool resume = false;
  std::filesystem::path export_path;
  ExportOptions export_options;
};

struct ExportArguments {
  ModelArguments model;
  std::filesystem::path checkpoint;
  std::filesystem::path out;
  ExportOptions options;
};

struct BenchArguments {
  ModelArguments model;
  bool training = true;
  std::optional<int64_t> batch;
  double seconds = 2;
  bool profile = false;
  bool kernels = false;  // in place of a model
  std::string only;
};

struct VerifyArguments {
  ModelArguments model;
  bool training = true;
  int64_t batch = 2;
};

struct DevicesArguments {};

enum class Format { kText, kJson };

struct Invocation {
  std::variant<InspectArguments, InferArguments, TrainArguments, ExportArguments, BenchArguments,
               VerifyArguments, DevicesArguments>
      command;
  Format format = Format::kText;
};

// Where there is nothing to run, prints the help or the mistake and gives the exit status.
std::variant<Invocation, int> parse_arguments(int argc, const char* const* argv);

}  // namespace hone::cli
