#include "tests/fuzz/exercise.h"

#include <array>
#include <stdexcept>
#include <tuple>

#include "tests/support/temporary_folder.h"

namespace hone::fuzz {
namespace {

constexpr std::string_view kSeparator = "\n--next file--\n";
constexpr double kMostElements = 1 << 14;

// Tensors with their data. Those that would be large get none, and can only be planned for.
class MadeUp {
 public:
  void add(const Shape& shape, bool is_whole) {
    double count = 1;
    for (const int64_t extent : shape) count *= static_cast<double>(extent);
    auto& values = storage_.emplace_back(count <= kMostElements ? static_cast<size_t>(count) : 0);
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = is_whole ? static_cast<float>(i % 2) : static_cast<float>(i * 7 % 11) / 11;
    }
    views_.emplace_back(values, shape);
  }
  [[nodiscard]] Tensors tensors() const { return views_; }

 private:
  std::vector<std::vector<float>> storage_;
  std::vector<TensorView> views_;
};

MadeUp inputs_for(const Session& session, bool changes_batch) {
  MadeUp inputs;
  for (const Port& port : session.inputs()) {
    Shape shape = port.shape.value_or(Shape{2, 2, 4, 4});
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == HONE_UNKNOWN) shape[axis] = axis == 0 ? 1 : 6;
    }
    if (changes_batch && shape.size() > 1) shape[0] = 3;
    inputs.add(shape, port.type != HONE_FLOAT32);
  }
  return inputs;
}

void adapt(Session& session, Tensors inputs, size_t variant) {
  if (variant == 0) session.add_lora({.rank = 2});
  if (variant == 1) session.replace_head({.classes = 5, .keep_rows = true});
  if (variant == 2) session.restore_batch_norm(inputs);
  if (variant == 3) session.reestimate_batch_norm(inputs);
}

// What hone has written, it has to read.
void save_and_load(Session& session, size_t variant) {
  const auto must = [](const std::function<void()>& call) {
    if (!succeeds(call)) throw std::logic_error(hone_last_error());
  };
  if (variant == 4) {
    const std::vector<std::byte> checkpoint = session.checkpoint_bytes();
    must([&] { session.load_checkpoint(checkpoint); });
  } else if (variant == 5) {
    session.export_onnx(scratch_file("exported.onnx"));
    must([&] { Session::open(scratch_file("exported.onnx"), {.threads = 1}); });
  }
}

bool train(Session& session, Tensors inputs, bool evaluates) {
  MadeUp labels;
  if (!succeeds([&] { labels.add(session.label_info(inputs).shape, /*is_whole=*/true); })) {
    return false;
  }
  if (evaluates) succeeds([&] { session.evaluate(inputs, labels.tensors()); });
  if (succeeds([&] { session.train_step(inputs, labels.tensors()); })) return true;
  succeeds([&] { session.estimate_memory(inputs, labels.tensors()); });
  return false;
}

}  // namespace

std::string bundled(const std::vector<std::string>& files) {
  std::string input;
  for (const std::string& file : files) input.append(file).append(kSeparator);
  return input;
}

std::vector<std::string> unbundled(std::string_view input, size_t count) {
  std::vector<std::string> files(count);
  for (std::string& file : files) {
    file = input.substr(0, input.find(kSeparator));
    input.remove_prefix(std::min(file.size() + kSeparator.size(), input.size()));
  }
  return files;
}

std::filesystem::path scratch_file(std::string_view name) {
  static const core::TemporaryFolder folder;
  return folder / name;
}

bool succeeds(const std::function<void()>& call) try {
  call();
  return true;
} catch (const Error& error) {
  const bool is_bare = std::string_view(error.what()).starts_with("out of memory");
  if (error.status() == HONE_INTERNAL_ERROR || is_bare) throw std::logic_error(error.what());
  return false;
} catch (const std::runtime_error&) {  // the command line's refusal
  return false;
}

Options small_options(size_t variant) {
  constexpr std::array kLosses = {Loss::kMse, Loss::kCrossEntropy, Loss::kMse,
                                  Loss::kBinaryCrossEntropy};
  return {.loss = kLosses[variant % kLosses.size()],
          .backend = variant % 7 == 0 ? Backend::kReference : Backend::kCpu,
          .threads = 1,
          .memory_budget = 4 << 20};
}

Reach exercise(Session& session, size_t variant) {
  MadeUp made_up;
  if (!succeeds([&] {
        std::ignore = std::tuple(session.outputs(), session.parameters(), session.blockers());
        made_up = inputs_for(session, variant % 5 < 2);
      })) {
    return Reach::kOpened;
  }
  const Tensors inputs = made_up.tensors();
  const size_t extra = variant % 11;
  succeeds([&] { adapt(session, inputs, extra); });
  Outputs features;
  if (extra == 6) succeeds([&] { session.extract_features(inputs, features); });

  const bool infers = succeeds([&] { session.infer(inputs); });
  if (!infers) succeeds([&] { session.estimate_memory(inputs); });
  const bool trains = train(session, inputs, extra == 7);
  succeeds([&] { save_and_load(session, extra); });
  return trains ? Reach::kTrained : (infers ? Reach::kInferred : Reach::kOpened);
}

}  // namespace hone::fuzz
