#include "cli/data/synthetic_batch.h"

#include <algorithm>
#include <cstring>
#include <random>

#include "cli/data/element_type.h"
#include "cli/data/extents.h"
#include "cli/output/text.h"
#include "cli/refusal.h"

namespace hone::cli {
namespace {

TensorView placeholder(const Port& input, std::optional<int64_t> batch) {
  if (!input.shape) {
    refuse("the model declares no shape for its input \"{}\"; give one with --input-shape",
           input.name);
  }
  Shape shape = *input.shape;
  if (batch || (!shape.empty() && shape[0] == HONE_UNKNOWN)) {
    shape = with_batch(shape, batch.value_or(1));
  }
  if (std::find(shape.begin(), shape.end(), HONE_UNKNOWN) != shape.end()) {
    refuse(
        "the model's input \"{}\" has the shape {}, which leaves more than the batch free; fix it "
        "with --input-shape",
        input.name, shape_text(*input.shape));
  }
  return {element_type(input.type).floating ? HONE_FLOAT32 : HONE_UINT8, shape};
}

template <typename T>
std::vector<std::byte> generated(const Shape& shape, const auto& next_value) {
  std::vector<std::byte> bytes(volume(shape, sizeof(T)));
  for (size_t offset = 0; offset < bytes.size(); offset += sizeof(T)) {
    const auto value = static_cast<T>(next_value());
    std::memcpy(&bytes[offset], &value, sizeof(T));
  }
  return bytes;
}

}  // namespace

SyntheticBatch::SyntheticBatch(const Session& session, std::optional<int64_t> batch) {
  for (const Port& input : session.inputs()) batch_.inputs.push_back(placeholder(input, batch));
}

void SyntheticBatch::add_labels(Session& session) {
  const LabelInfo labels = session.label_info(batch_.inputs);
  classes_ = labels.classes;
  batch_.labels = {TensorView(classes_ > 0 ? HONE_INT64 : HONE_FLOAT32, labels.shape)};
}

void SyntheticBatch::fill_randomly() {
  std::minstd_rand random;  // 31 bits a draw
  const auto values_for = [&](const TensorView& tensor) {
    switch (tensor.type()) {
      case HONE_UINT8:
        return generated<uint8_t>(tensor.shape(), [&] { return random() % 2; });
      case HONE_INT64:
        return generated<int64_t>(tensor.shape(), [&] { return random() % classes_; });
      default:
        return generated<float>(tensor.shape(), [&] { return 0x1p-31F * random(); });
    }
  };
  for (auto* tensors : {&batch_.inputs, &batch_.labels}) {
    for (TensorView& tensor : *tensors) {
      tensor = {tensor.type(), tensor.shape(), storage_.emplace_back(values_for(tensor))};
    }
  }
}

int64_t SyntheticBatch::size() const {
  if (batch_.inputs.empty() || batch_.inputs[0].shape().empty()) return 1;
  return batch_.inputs[0].shape()[0];
}

}  // namespace hone::cli
