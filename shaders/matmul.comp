// A batch of matrix products, on unblocked operands of any strides.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "include/memory.glsl"
const bool kAIsAlongDepth = true, kBIsAlongDepth = false;
#include "include/gemm.glsl"
#include "include/loops.glsl"

struct Matrix {
  uint operand, row_stride, column_stride;
};

layout(binding = 0, std140) uniform Parameters {
  Divisor column_tiles, row_tiles;
  Matrix y, a, b;
  uint rows, columns, inner;
  uint loop_count;
  Loop loops[kMostLoops];  // over the batch, for y, a and b
};

uint first_row, first_column;
Place batch;

uvec4 along_row(Matrix matrix, int start, uint row, uint column) {
  return start + row * matrix.row_stride + (column + kLanes) * matrix.column_stride;
}

vec4 fetch_a(uint row, uint depth) {
  row += first_row;
  return read_lanes(a.operand, along_row(a, batch.offset.y, row, depth),
                    lanes_below(depth, row < rows ? inner : 0));
}

vec4 fetch_b(uint column, uint depth) {
  column += first_column;
  return read_lanes(b.operand, along_row(b, batch.offset.z, depth, column),
                    lanes_below(column, depth < inner ? columns : 0));
}

void main() {
  uint index = group_index();
  first_column = take_digit(index, column_tiles) * kTileColumns;
  first_row = take_digit(index, row_tiles) * kTileRows;
  batch = Place(ivec4(0), ivec4(0));
  for (uint i = 0; i < loop_count; ++i) enter(loops[i], index, batch);
  multiply_tile(0, inner);

  [[dont_unroll]] for (uint block = 0; block < kBlocksDown * kBlocksAcross; ++block) {
    const mat4 results = take_block();
    const uint row = first_row + first_row_of_block(block % kBlocksDown);
    const uint column = first_column + first_column_of_block(block / kBlocksDown);
    [[unroll]] for (uint i = 0; i < 4; ++i) {
      write_lanes(y.operand, along_row(y, batch.offset.x, row + i, column),
                  lanes_below(column, row + i < rows ? columns : 0), results[i]);
    }
  }
}
