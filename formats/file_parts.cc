#include "formats/file_parts.h"

namespace hone::core {

int64_t LazyTensor::byte_count() const {
  return element_count(shape) * static_cast<int64_t>(size_of(type));
}

LazyTensor lazy(const Tensor& tensor) {
  return {tensor.type(), tensor.shape(), [tensor] { return tensor; }};
}

LazyTensors lazy(const std::map<std::string, Tensor>& tensors) {
  LazyTensors result;
  for (const auto& [name, tensor] : tensors) result.emplace(name, lazy(tensor));
  return result;
}

void FileParts::append(LazyTensor tensor) {
  tensor_bytes_ += tensor.byte_count();
  tensors_.emplace_back(text_.size(), std::move(tensor));
}

void FileParts::append(const FileParts& more) {
  for (const auto& [place, tensor] : more.tensors_) {
    tensors_.emplace_back(text_.size() + place, tensor);
  }
  tensor_bytes_ += more.tensor_bytes_;
  text_ += more.text_;
}

void FileParts::for_each_part(const std::function<void(std::span<const std::byte>)>& take) const {
  const std::span<const std::byte> text = std::as_bytes(std::span(text_));
  size_t taken = 0;
  for (const auto& [place, tensor] : tensors_) {
    take(text.subspan(taken, place - taken));
    take(tensor.make().bytes());
    taken = place;
  }
  take(text.subspan(taken));
}

std::vector<std::byte> FileParts::joined() const {
  std::vector<std::byte> bytes;
  bytes.reserve(size());
  for_each_part([&](auto part) { bytes.insert(bytes.end(), part.begin(), part.end()); });
  return bytes;
}

}  // namespace hone::core
