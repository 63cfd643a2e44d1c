#include "runtime/c_api/session_handle.h"

namespace hone::core {
namespace {

ArrayView view_of(const hone_tensor& tensor, TensorList::Data data) {
  if (tensor.rank > HONE_MAX_RANK) {
    fail(ErrorKind::kInvalidArgument, "the rank is ", tensor.rank, ", and can be at most ",
         kMaxRank);
  }
  ArrayView view = {.type = static_cast<DataType>(number_of(tensor.type)),
                    .shape = {tensor.shape, tensor.rank},
                    .name = tensor.name != nullptr ? tensor.name : ""};
  const size_t width = size_of(view.type);
  const auto count = static_cast<uint64_t>(element_count(view.shape));
  if (data == TensorList::Data::kIgnored) return view;

  if (tensor.byte_size % width != 0 || tensor.byte_size / width != count) {
    fail(ErrorKind::kInvalidArgument, to_string(view.type), " ", to_string(view.shape), " takes ",
         count * width, " bytes, but byte_size is ", tensor.byte_size);
  }
  view.bytes = list_of(static_cast<const std::byte*>(tensor.data), tensor.byte_size, "data");
  return view;
}

}  // namespace

Arrays TensorList::view(const hone_tensor* tensors, size_t count, std::string_view name,
                        Data data) {
  views_.clear();
  for (const hone_tensor& tensor : list_of(tensors, count, name)) {
    try {
      views_.push_back(view_of(tensor, data));
    } catch (const Error& error) {
      fail(ErrorKind::kInvalidArgument, name, "[", views_.size(), "]: ", error.what());
    }
  }
  return views_;
}

}  // namespace hone::core
