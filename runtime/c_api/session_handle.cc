#include "runtime/c_api/session_handle.h"

#include "runtime/cpu/cpu_backend.h"

namespace hone::core {
namespace {

// Gives the view its bytes, up to the end of the last row. The gap after that may be missing.
void set_rows(ArrayView& view, const hone_tensor& tensor) {
  if (tensor.rank < 3) {
    fail(ErrorKind::kInvalidArgument,
         "a row_stride is for pixels, of [N, H, W, C], and the shape is ", to_string(view.shape));
  }
  const uint64_t rows = element_count(view.shape.first(tensor.rank - 2));
  const uint64_t row_size = element_count(view.shape.last(2)) * size_of(view.type);
  if (tensor.row_stride < row_size) {
    fail(ErrorKind::kInvalidArgument, "row_stride is ", tensor.row_stride, ", but a row of ",
         to_string(view.shape.last(2)), " takes ", row_size, " bytes");
  }
  if (tensor.byte_size < row_size ||
      (tensor.byte_size - row_size) / tensor.row_stride != rows - 1) {
    fail(ErrorKind::kInvalidArgument, "byte_size is ", tensor.byte_size, ", which is not ", rows,
         " rows of ", row_size, " bytes, ", tensor.row_stride, " apart");
  }
  view.bytes = list_of(static_cast<const std::byte*>(tensor.data),
                       (rows - 1) * tensor.row_stride + row_size, "data");
  if (tensor.row_stride > row_size && rows > 1) view.row_stride = tensor.row_stride;
}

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
  if (tensor.row_stride != 0 && count > 0) {
    set_rows(view, tensor);
    return view;
  }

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

void fall_back_to_cpu(hone_session& handle, const DeviceLost& loss) {
  handle.session.fall_back(make_cpu_backend(0));
  handle.threads = describe_cpu().performance_cores;
  throw DeviceLost(text(loss.what(), ". The session is back at step ",
                        handle.session.progress().steps, ", and goes on on the CPU."));
}

}  // namespace hone::core
