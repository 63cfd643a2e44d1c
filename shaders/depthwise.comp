// Depthwise convolution and its data gradient. With no filter, a sum pool and its gradient.
//
// An item is four adjacent results. Taps that are `reuse` apart meet the same pixel at adjacent
// results, so the weights move through a shift register and each pixel is read once for all four:
// 18 reads of the image for a 3x3 filter, in place of 36.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "include/channelwise.glsl"

layout(binding = 0, std140) uniform Parameters {
  Runs runs;
  Source x;
  Sink y;
  Window window;  // its steps across are items
  uint weights;
};

mat4 convolve(Slides slides, Channels channels, ivec3 place) {
  const Slide across = slides.across;
  const int reuse =
      across.stride % across.dilation == 0 ? across.stride / across.dilation : across.taps;
  mat4 results = mat4(0);
  for (int down = 0; down < slides.down.taps; ++down) {
    for (int first = 0; first < min(reuse, across.taps); ++first) {
      mat4 factors = mat4(0);
      for (int tap = first, step = 0; tap < across.taps + 3 * reuse; tap += reuse, ++step) {
        factors = mat4(vec4(0), factors[0], factors[1], factors[2]);
        if (tap < across.taps) {
          const uint at = filter_tap(window, slides, ivec2(tap, down));
          factors[0] = read_quad_or(weights, image_quad(tap_count(window), at, channels.quad), 1);
        }
        const uint row = source_row(window, slides, place + ivec3(step, 0, 0), ivec2(first, down));
        if (row == kAbsent) continue;
        const vec4 pixel = read_row(x, channels, row);
        [[unroll]] for (int i = 0; i < 4; ++i) results[i] += pixel * factors[i];
      }
    }
  }
  return results;
}

void main() {
  const Share share = share_of(runs);
  const Slides slides = slides_of(window, share.part);
  const Channels channels = channels_of(x, share.quad);
  Sums sums = kNoSums;
  for (uint item = share.first; item < share.end; item += kItemStep) {
    const ivec3 place = place_of(window, item) * ivec3(4, 1, 1);
    mat4 results = convolve(slides, channels, place);
    [[dont_unroll]] for (int i = 0; i < 4; ++i) {
      const vec4 result = take_first(results);
      const uint row = target_row(window, slides, place + ivec3(i, 0, 0));
      if (row != kAbsent) write_row(y, row, share.quad, result, sums);
    }
  }
  write_sums(y, share.slot, share.quad, kColumns, sums);
}
