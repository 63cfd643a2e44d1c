#include "kernels/tiled/matmul.h"

#include <algorithm>
#include <utility>

#include "kernels/simd/gemm.h"

namespace hone::kernels {
namespace {

constexpr int64_t kPackedRows = 96;

void pack(const float* from, int64_t row_stride, int64_t column_stride, int64_t rows,
          int64_t columns, Matrix to) {
  for (int64_t column = 0; column < columns; column += kBlock) {
    copy({.out = to.at(column / kBlock, 0),
          .a = from + column * column_stride,
          .outer = {rows, {kBlock, row_stride}},
          .inner = {std::min(kBlock, columns - column), {1, column_stride}}});
  }
}

}  // namespace

BatchedMatMul::BatchedMatMul(MatMulLoops loops, const Machine& machine) : loops_(std::move(loops)) {
  int64_t rows = loops_.rows.extent;
  for (const Loop& loop : loops_.batch) rows *= loop.extent;
  const int64_t depth = loops_.depth.extent;
  grid_ = Grid({.rows = rows,
                .blocks = blocks_of(loops_.columns.extent),
                .cell_cost = static_cast<double>(depth) + kFetchCost,
                .row_cost = static_cast<double>(blocks_of(depth)) * kFetchCost,
                .block_cost = static_cast<double>(depth) * kFetchCost,
                .most_blocks = std::max(machine.l2_floats / 2 / ((depth + kPackedRows) * kBlock),
                                        kMaxPanelBlocks)},
               machine);
  const int64_t tile = std::min(kPackedRows, loops_.rows.extent);
  a_ = own_.add(blocks_of(depth), tile);
  b_ = own_.add(grid_.most_blocks(), depth);
  c_ = own_.add(grid_.most_blocks(), tile);
}

void BatchedMatMul::run(float* out, const float* a, const float* b, const Scratch& scratch,
                        ThreadPool& pool) const {
  pool.run(grid_.tasks(), [&](int64_t index, int thread) {
    const Task task = grid_.task(index);
    const int64_t height = loops_.rows.extent;
    for (int64_t matrix = task.rows.first / height; matrix * height < task.rows.end(); ++matrix) {
      Plane matrices = {out, a, b};
      int64_t rest = matrix;
      for (auto loop = loops_.batch.rbegin(); loop != loops_.batch.rend(); ++loop) {
        matrices.advance(*loop, rest % loop->extent);
        rest /= loop->extent;
      }
      Range rows = task.rows.within({matrix * height, height});
      rows.first -= matrix * height;
      multiply_part(matrices, rows, task.blocks, scratch.own(thread));
    }
  });
}

void BatchedMatMul::multiply_part(Plane matrices, Range rows, Range blocks, float* scratch) const {
  const auto& [batch, down, across, depth] = loops_;
  const Range columns = channels_in(blocks, across.extent);
  pack(matrices.b + columns.first * across.strides[kB], depth.strides[kB], across.strides[kB],
       depth.extent, columns.count, b_.in(scratch));
  Lookahead none;
  const int64_t step = even_size(rows.count, kPackedRows);
  for (int64_t row = rows.first; row < rows.end(); row += step) {
    const int64_t count = rows.from(row, step).count;
    pack(matrices.a + row * down.strides[kA], down.strides[kA], depth.strides[kA], count,
         depth.extent, a_.in(scratch));
    multiply({a_.in(scratch), b_.in(scratch), c_.in(scratch), count, columns.count, depth.extent},
             none);
    for (int64_t column = 0; column < columns.count; column += kBlock) {
      copy({.out = matrices.out + row * down.strides[kOut] +
                   (columns.first + column) * across.strides[kOut],
            .a = c_.in(scratch).at(column / kBlock, 0),
            .outer = {count, {down.strides[kOut], kBlock}},
            .inner = {std::min(kBlock, columns.count - column), {across.strides[kOut], 1}}});
    }
  }
}

}  // namespace hone::kernels
