// Convolution and its data gradient, as an implicit product: rows are the pixels of one phase,
// columns the target's channels, and the depth runs over taps and the source's channels.
// Where the depth is split into runs, each writes its own copy of y.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "include/memory.glsl"
layout(constant_id = 7) const bool kIsBackward = false;
const bool kAIsAlongDepth = true, kBIsAlongDepth = kIsBackward;
#include "include/functions.glsl"
#include "include/gemm.glsl"
#include "include/source.glsl"
#include "include/sums.glsl"
#include "include/filter.glsl"
#include "include/sink.glsl"
#include "include/window.glsl"

layout(binding = 0, std140) uniform Parameters {
  Divisor column_tiles, runs, phases;
  Source x;
  Sink y;
  Window window;
  Filter weights;
  uint rows, run_length, copy_rows;
  bool is_pointwise;
};

uint first_row, first_column, first_quad, taps;
Slides slides;

ivec2 tap_of(uint index) {
  const uint down = taps == 1 ? 0 : index / slides.across.taps;
  return ivec2(index - down * slides.across.taps, down);
}

vec4 fetch_a(uint row, uint depth) {
  uint tap = depth / 4;
  const uint quad = first_quad + take_digit(tap, weights.span);
  row += first_row;
  if (row >= rows || tap >= taps || 4 * quad >= x.channels) return vec4(0);
  if (!is_pointwise) row = source_row(window, slides, place_of(window, row), tap_of(tap));
  if (row == kAbsent) return vec4(0);
  return keep_lanes(read_source(x, row, quad), lanes_below(4 * quad, x.channels));
}

vec4 fetch_b(uint column, uint depth) {
  uint tap = depth / 4;
  const uint quad = first_quad + take_digit(tap, weights.span);
  column += first_column;
  const uint output_quad = kIsBackward ? quad : column / 4;
  const uint channel = kIsBackward ? column : 4 * quad + depth % 4;
  const bvec4 connected = connected_lanes(weights, output_quad, channel);
  if (tap >= taps || !any(connected)) return vec4(0);
  if (kIsBackward) tap = filter_tap(window, slides, tap_of(tap));
  return keep_lanes(read_quad(weights.operand, filter_quad(weights, output_quad, tap, channel)),
                    connected);
}

void main() {
  uint row_tile = group_index();
  first_column = take_digit(row_tile, column_tiles) * kTileColumns;
  const uint run = take_digit(row_tile, runs);
  const uint slot = row_tile;
  slides = slides_of(window, take_digit(row_tile, phases));
  first_row = row_tile * kTileRows;
  first_quad = kIsBackward
                   ? first_quad_for(first_column, weights.group_inputs, weights.group_outputs)
                   : first_quad_for(first_column, weights.group_outputs, weights.group_inputs);
  taps = slides.down.taps * slides.across.taps;
  multiply_tile(run * run_length, min((run + 1) * run_length, 4 * taps * weights.span.value));

  [[dont_unroll]] for (uint across = 0; across < kBlocksAcross; ++across) {
    const uint quad = (first_column + first_column_of_block(across)) / 4;
    Sums sums = kNoSums;
    [[dont_unroll]] for (uint down = 0; down < kBlocksDown; ++down) {
      mat4 results = take_block();
      [[dont_unroll]] for (uint i = 0; i < 4; ++i) {
        const vec4 result = take_first(results);
        uint row = first_row + first_row_of_block(down) + i;
        if (row >= rows || quad >= y.quads) continue;
        if (phases.value > 1) row = target_row(window, slides, place_of(window, row));
        if (row != kAbsent) write_row(y, run * copy_rows + row, quad, result, sums);
      }
    }
    write_sums(y, slot, quad, kThreadsAcross, sums);
  }
}
