#include "kernels/reference/indexing.h"

namespace hone::kernels::reference {
namespace {

// Calls `visit` with each element's offset in the table, in row-major order.
template <typename Visit>
void for_each_place(const Indexing& indexing, const Visit& visit) {
  const int64_t step = indexing.table_strides[indexing.axis];
  int64_t inner = 1;
  for (const int64_t extent : indexing.shape.subspan(indexing.axis + 1)) inner *= extent;
  int64_t element = 0;
  for_each_index<2>(
      indexing.shape, {indexing.indices.strides, indexing.table_strides}, [&](const auto& at) {
        const int64_t position = element++ / inner % indexing.shape[indexing.axis];
        const auto index = static_cast<int64_t>(indexing.indices.data[at[0]]);
        visit(at[1] + (index + (index < 0 ? indexing.table_extent : 0) - position) * step);
      });
}

}  // namespace

void gather(const Indexing& indexing, const float* table, float* y) {
  for_each_place(indexing, [&](int64_t place) { *y++ = table[place]; });
}

void scatter_add(const Indexing& indexing, const float* dy, float* table) {
  for_each_place(indexing, [&](int64_t place) { table[place] += *dy++; });
}

}  // namespace hone::kernels::reference
