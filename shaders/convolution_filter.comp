// The gradient of a filter, as an implicit product: rows are taps and x's channels, columns dy's
// channels, and the depth runs over dy's pixels. It is split into runs, each with its own copy of
// the gradient.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "include/memory.glsl"
const bool kAIsAlongDepth = false, kBIsAlongDepth = false;
#include "include/functions.glsl"
#include "include/gemm.glsl"
#include "include/source.glsl"
#include "include/filter.glsl"
#include "include/window.glsl"

layout(binding = 0, std140) uniform Parameters {
  Divisor column_tiles, row_tiles;
  Source x, dy;
  Window window;
  Filter gradient;
  uint gradient_quads, run_length;
  bool is_pointwise;
};

uint first_row, first_column, first_quad, end_depth;

// The tap, and x's channel.
uvec2 meaning_of(uint row) {
  uint tap = (first_row + row) / 4;
  const uint quad = first_quad + take_digit(tap, gradient.span);
  return uvec2(tap, 4 * quad + row % 4);
}

vec4 fetch_a(uint row, uint depth) {
  const uint tap = meaning_of(row).x, channel = meaning_of(row).y;
  if (depth >= end_depth || tap >= gradient.taps || channel >= x.channels) return vec4(0);
  uint pixel = depth;
  if (!is_pointwise) {
    const uint down = tap / window.width.size;
    pixel = source_row(window, slides_of(window, 0), place_of(window, depth),
                       ivec2(tap - down * window.width.size, down));
  }
  if (pixel == kAbsent) return vec4(0);
  return read_source(x, pixel, channel / 4);
}

vec4 fetch_b(uint column, uint depth) {
  column += first_column;
  if (depth >= end_depth || column >= dy.channels) return vec4(0);
  return read_row(dy, channels_of(dy, column / 4), depth);
}

void main() {
  uint run = group_index();
  first_column = take_digit(run, column_tiles) * kTileColumns;
  first_row = take_digit(run, row_tiles) * kTileRows;
  first_quad = first_quad_for(first_column, gradient.group_outputs, gradient.group_inputs);
  end_depth = min((run + 1) * run_length, dy.rows);
  multiply_tile(run * run_length, end_depth);

  [[dont_unroll]] for (uint block = 0; block < kBlocksDown * kBlocksAcross; ++block) {
    const mat4 results = take_block();
    const uint quad = (first_column + first_column_of_block(block / kBlocksDown)) / 4;
    const uvec2 first = meaning_of(first_row_of_block(block % kBlocksDown));
    if (first.x >= gradient.taps) continue;
    [[unroll]] for (uint i = 0; i < 4; ++i) {
      const uint at = run * gradient_quads + filter_quad(gradient, quad, first.x, first.y + i);
      write_lanes(gradient.operand, 4 * at + kLanes, connected_lanes(gradient, quad, first.y + i),
                  results[i]);
    }
  }
}
