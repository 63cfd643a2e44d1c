#include "kernels/tiled/matmul.h"

#include <algorithm>
#include <utility>

#include "kernels/simd/gemm.h"

namespace hone::kernels {
namespace {

constexpr int64_t kPackedRows = 96;

// The part of an unblocked matrix that one block of a tile holds, and its place there.
Plane block_of(float* to, const float* from, Loop rows, Loop columns, int64_t first) {
  columns.extent = std::min(kBlock, columns.extent - first);
  return {.out = to, .a = from, .outer = rows, .inner = columns};
}

ConstMatrix pack(const float* from, int64_t row_stride, int64_t column_stride, int64_t rows,
                 int64_t columns, Matrix to) {
  for (int64_t column = 0; column < columns; column += kBlock) {
    copy(block_of(to.at(column / kBlock, 0), from + column * column_stride,
                  {rows, {kBlock, row_stride}}, {columns, {1, column_stride}}, column));
  }
  return to;
}

void unpack(ConstMatrix from, int64_t row_stride, int64_t column_stride, int64_t rows,
            int64_t columns, float* to) {
  for (int64_t column = 0; column < columns; column += kBlock) {
    copy(block_of(to + column * column_stride, from.at(column / kBlock, 0),
                  {rows, {row_stride, kBlock}}, {columns, {column_stride, 1}}, column));
  }
}

}  // namespace

BatchedMatMul::BatchedMatMul(MatMulLoops loops, const Machine& machine) : loops_(std::move(loops)) {
  int64_t rows = row_units();
  for (const Loop& loop : loops_.batch) rows *= loop.extent;
  const int64_t depth = loops_.depth.extent;
  const auto unit = static_cast<double>(std::min(kBlock, loops_.rows.extent));
  grid_ = Grid({.rows = rows,
                .blocks = blocks_of(loops_.columns.extent),
                .cell_cost = unit * (static_cast<double>(depth) + kFetchCost),
                .row_cost = unit * static_cast<double>(blocks_of(depth)) * kFetchCost,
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
  const auto matrices_at = [&](int64_t index) {
    Plane matrices = {out, a, b};
    for (auto loop = loops_.batch.rbegin(); loop != loops_.batch.rend(); ++loop) {
      matrices.advance(*loop, index % loop->extent);
      index /= loop->extent;
    }
    return matrices;
  };
  pool.run(grid_.tasks(), [&](int64_t index, int thread) {
    const Task task = grid_.task(index);
    const int64_t height = row_units();
    for (int64_t matrix = task.rows.first / height; matrix * height < task.rows.end(); ++matrix) {
      Range units = task.rows.within({matrix * height, height});
      units.first -= matrix * height;
      Lookahead lookahead;
      if ((matrix + 1) * height < task.rows.end()) plan_ahead(matrices_at(matrix + 1), lookahead);
      multiply_part(matrices_at(matrix), channels_in(units, loops_.rows.extent), task.blocks,
                    scratch.own(thread), lookahead);
    }
  });
}

void BatchedMatMul::plan_ahead(const Plane& next, Lookahead& lookahead) const {
  const auto& [batch, down, across, depth, a_blocks, b_blocks, out_blocks] = loops_;
  if (a_blocks == MatMulLoops::Blocks::kOfDepth)
    lookahead.add({next.a, depth.strides[kA]}, blocks_of(depth.extent), down.extent);
  if (a_blocks == MatMulLoops::Blocks::kOfRows)
    lookahead.add({next.a, down.strides[kA]}, blocks_of(down.extent), depth.extent);
  if (b_blocks) lookahead.add({next.b, across.strides[kB]}, blocks_of(across.extent), depth.extent);
  if (out_blocks)
    lookahead.add({next.out, across.strides[kOut]}, blocks_of(across.extent), down.extent);
}

void BatchedMatMul::multiply_part(const Plane& matrices, Range rows, Range blocks, float* scratch,
                                  Lookahead& lookahead) const {
  using enum MatMulLoops::Blocks;
  const auto& [batch, down, across, depth, a_blocks, b_blocks, out_blocks] = loops_;
  const Range columns = channels_in(blocks, across.extent);
  Product product = {{}, {}, c_.in(scratch), 0, columns.count, depth.extent};
  product.b = b_blocks ? ConstMatrix{matrices.b, across.strides[kB]}.from(blocks.first, 0)
                       : pack(matrices.b + columns.first * across.strides[kB], depth.strides[kB],
                              across.strides[kB], depth.extent, columns.count, b_.in(scratch));
  const int64_t step = even_size(rows.count, kPackedRows, kBlock);
  for (int64_t row = rows.first; row < rows.end(); row += step) {
    product.rows = rows.from(row, step).count;
    if (out_blocks) product.c = Matrix{matrices.out, across.strides[kOut]}.from(blocks.first, row);
    if (a_blocks == kOfRows) {
      product.a = ConstMatrix{matrices.a, down.strides[kA]}.from(row / kBlock, 0);
      multiply_transposed(product, lookahead);
    } else {
      product.a = a_blocks == kOfDepth
                      ? ConstMatrix{matrices.a, depth.strides[kA]}.from(0, row)
                      : pack(matrices.a + row * down.strides[kA], down.strides[kA],
                             depth.strides[kA], product.rows, depth.extent, a_.in(scratch));
      multiply(product, lookahead);
    }
    if (out_blocks) continue;
    unpack(product.c, down.strides[kOut], across.strides[kOut], product.rows, columns.count,
           matrices.out + row * down.strides[kOut] + columns.first * across.strides[kOut]);
  }
}

}  // namespace hone::kernels
