// The gradient of a depthwise filter. A workgroup sums up to nine taps over a run of dy's pixels,
// and writes to that run's copy of the gradient.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "include/channelwise.glsl"

layout(binding = 0, std140) uniform Parameters {
  Runs runs;
  Source x, dy;
  Window window;
  uint gradient, gradient_quads;
};

const uint kTaps = 9;

vec4 totals[kTaps];

// With only constant indices, the totals stay in registers.
void rotate_totals() {
  const vec4 first = totals[0];
  [[unroll]] for (uint i = 1; i < kTaps; ++i) totals[i - 1] = totals[i];
  totals[kTaps - 1] = first;
}

void main() {
  const Share share = share_of(runs);
  const Slides slides = slides_of(window, 0);
  const Channels x_channels = channels_of(x, share.quad), dy_channels = channels_of(dy, share.quad);
  const int size = window.width.size, first_tap = int(share.part * kTaps);
  const ivec2 start = ivec2(first_tap % size, first_tap / size);
  [[unroll]] for (uint i = 0; i < kTaps; ++i) totals[i] = vec4(0);

  for (uint item = share.first; item < share.end; item += kItemStep) {
    const ivec3 place = place_of(window, item);
    const vec4 slope = read_row(dy, dy_channels, item);
    ivec2 tap = start;
    [[unroll]] for (uint i = 0; i < kTaps; ++i) {
      const uint row = source_row(window, slides, place, tap);
      if (row != kAbsent) totals[i] += slope * read_row(x, x_channels, row);
      tap = tap.x + 1 < size ? ivec2(tap.x + 1, tap.y) : ivec2(0, tap.y + 1);
    }
  }

  const uint taps = tap_count(window);
  for (uint tap = first_tap; tap < min(first_tap + kTaps, taps); ++tap) {
    const vec4 total = merge_threads(false, Sums(0, totals[0], vec4(0)), kColumns).first;
    rotate_totals();
    if (thread_index() >= kColumns) continue;
    write_quad(gradient, share.run * gradient_quads + image_quad(taps, tap, share.quad), total);
  }
}
