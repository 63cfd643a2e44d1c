#include "runtime/vulkan/device_state.h"

#include <vector>

#include "runtime/vulkan/transfer.h"

namespace hone::core::vulkan {
namespace {

Transfer transfer_of(const DeviceState::Tensor& tensor) {
  return {
      {tensor.cell->data, static_cast<size_t>(tensor.floats)}, tensor.buffer.get(), tensor.offset};
}

}  // namespace

std::vector<DeviceState::Tensor*> DeviceState::place(std::span<const Tensor> wanted) {
  int64_t floats = 0;
  for (const Tensor& tensor : wanted) floats += tensors_.contains(tensor.cell) ? 0 : tensor.floats;
  const auto buffer =
      std::make_shared<DeviceBuffer>(pipelines_.device(), floats, DeviceBuffer::Memory::kUnified);
  std::vector<Tensor*> placed;
  int64_t next = 0;
  for (const Tensor& tensor : wanted) {
    const auto [position, is_new] =
        tensors_.try_emplace(tensor.cell, Tensor{tensor.cell, tensor.floats, buffer, next});
    if (is_new) next += tensor.floats;
    placed.push_back(&position->second);
  }
  return placed;
}

void DeviceState::refresh(std::span<Tensor* const> tensors) {
  if (ahead_since_ && Clock::now() - *ahead_since_ >= pipelines_.device().limits().longest_lead)
    write_back();
  std::vector<Transfer> transfers;
  for (const Tensor* tensor : tensors) {
    if (tensor->version != tensor->cell->version) transfers.push_back(transfer_of(*tensor));
  }
  if (transfers.empty()) return;
  upload(pipelines_, transfers);
  for (Tensor* tensor : tensors) tensor->version = tensor->cell->version;
}

void DeviceState::note_commit(std::span<Tensor* const> changed) {
  for (Tensor* tensor : changed) {
    tensor->version = ++tensor->cell->version;
    tensor->is_ahead = true;
  }
  if (!ahead_since_) ahead_since_ = Clock::now();
}

void DeviceState::write_back() {
  std::vector<Transfer> transfers;
  for (const auto& [cell, tensor] : tensors_) {
    if (tensor.is_ahead) transfers.push_back(transfer_of(tensor));
  }
  download(pipelines_, transfers);
  for (auto& [cell, tensor] : tensors_) tensor.is_ahead = false;
  ahead_since_.reset();
}

}  // namespace hone::core::vulkan
