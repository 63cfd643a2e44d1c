#include "runtime/session/progress.h"

#include <algorithm>
#include <iomanip>
#include <limits>
#include <sstream>
#include <string_view>
#include <utility>

#include "graph/error.h"

namespace hone::core {
namespace {

// The keys are the file format's (docs/checkpoints.md).
constexpr const char* kSeedKey = "seed";
constexpr const char* kRateKey = "learning_rate";
constexpr std::pair<const char*, int64_t Progress::*> kCounterKeys[] = {
    {"updates", &Progress::updates},
    {"optimizer_steps", &Progress::optimizer_steps},
    {"pending_steps", &Progress::pending_steps},
    {"pending_samples", &Progress::pending_samples}};
constexpr std::string_view kMissedKey = "missed_steps/";
constexpr std::string_view kNoteKey = "note/";
constexpr std::string_view kHeadKey = "head/";
constexpr std::string_view kAdapterKey = "lora/";
constexpr std::string_view kNormKey = "batch_norm/";

// The most that a file may count, and so the most that is written. Far beyond any training, and far
// from overflow.
constexpr int64_t kMostCounted = int64_t{1} << 62;

std::string exactly(float value) {
  return text(std::setprecision(std::numeric_limits<float>::max_digits10), value);
}

[[noreturn]] void refuse_entry(std::string_view key) {
  fail(ErrorKind::kBadFile, "the checkpoint's metadata has no valid \"", key, '"');
}

// The entry holds these numbers, none of them negative, with spaces between them.
template <typename... Numbers>
void read_entry(const Checkpoint& checkpoint, const std::string& key, Numbers&... numbers) {
  const auto found = checkpoint.metadata.find(key);
  if (found == checkpoint.metadata.end() || found->second.find_first_of("0123456789") != 0)
    refuse_entry(key);
  std::istringstream stream(found->second);
  stream.imbue(std::locale::classic());
  stream.exceptions(std::ios::badbit);  // running out of memory is no damage
  (stream >> ... >> numbers);
  if (stream.fail() || !stream.eof()) refuse_entry(key);
}

}  // namespace

void record(const Progress& progress, Checkpoint& checkpoint) {
  auto& metadata = checkpoint.metadata;
  checkpoint.step = std::min(progress.steps, kMostCounted);
  metadata[kSeedKey] = text(progress.seed);
  for (const auto& [key, counter] : kCounterKeys) {
    metadata[key] = text(std::min(progress.*counter, kMostCounted));
  }
  for (const auto& [weight, steps] : progress.missed_steps) {
    if (steps > 0) metadata[text(kMissedKey, weight)] = text(steps);
  }
  if (progress.learning_rate) metadata[kRateKey] = exactly(*progress.learning_rate);
  for (const auto& [key, note] : progress.notes) metadata[text(kNoteKey, key)] = note;
}

void record(const Adaptations& adaptations, Checkpoint& checkpoint) {
  auto& metadata = checkpoint.metadata;
  for (const auto& [weight, classes] : adaptations.heads) {
    metadata[text(kHeadKey, weight)] = text(classes);
  }
  for (const auto& [weight, adapter] : adaptations.adapters) {
    metadata[text(kAdapterKey, weight)] = text(adapter.rank, ' ', exactly(adapter.alpha));
  }
  for (const std::string& weight : adaptations.restored_norms) {
    metadata[text(kNormKey, weight)] = "restored";
  }
}

Progress recorded_progress(const Checkpoint& checkpoint) {
  Progress progress = {.steps = checkpoint.step};
  if (progress.steps < 0 || progress.steps > kMostCounted) refuse_entry("hone.step");
  read_entry(checkpoint, kSeedKey, progress.seed);
  for (const auto& [key, counter] : kCounterKeys) {
    read_entry(checkpoint, key, progress.*counter);
    if (progress.*counter < 0 || progress.*counter > kMostCounted) refuse_entry(key);
  }
  if (checkpoint.metadata.contains(kRateKey)) {
    read_entry(checkpoint, kRateKey, progress.learning_rate.emplace());
  }
  for (const auto& [key, value] : checkpoint.metadata) {
    if (key.starts_with(kNoteKey)) progress.notes[key.substr(kNoteKey.size())] = value;
    if (!key.starts_with(kMissedKey)) continue;
    int64_t& missed = progress.missed_steps[key.substr(kMissedKey.size())];
    read_entry(checkpoint, key, missed);
    if (missed < 0 || missed > progress.optimizer_steps) refuse_entry(key);
  }
  return progress;
}

Adaptations recorded_adaptations(const Checkpoint& checkpoint) {
  Adaptations adaptations;
  for (const auto& [key, value] : checkpoint.metadata) {
    const std::string weight = key.substr(key.find('/') + 1);
    if (key.starts_with(kHeadKey)) {
      read_entry(checkpoint, key, adaptations.heads[weight]);
    } else if (key.starts_with(kAdapterKey)) {
      Adapter& adapter = adaptations.adapters[weight];
      read_entry(checkpoint, key, adapter.rank, adapter.alpha);
    } else if (key.starts_with(kNormKey)) {
      adaptations.restored_norms.insert(weight);
    }
  }
  return adaptations;
}

}  // namespace hone::core
