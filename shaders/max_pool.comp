// Max pooling, and its gradient, which each pixel gathers from the windows that it won.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "include/channelwise.glsl"

layout(binding = 0, std140) uniform Parameters {
  Runs runs;
  Source x;
  Sink y;
  Window window;
  uint winners;  // written forward, if present, and read backward
};

void main() {
  const Share share = share_of(runs);
  const Slides slides = slides_of(window, share.part);
  const Channels channels = channels_of(x, share.quad);
  const bool is_forward = window.width.period == 0;
  Sums sums = kNoSums;
  for (uint item = share.first; item < share.end; item += kItemStep) {
    const ivec3 place = place_of(window, item);
    const uint target = target_row(window, slides, place);
    if (target == kAbsent) continue;
    vec4 result = vec4(is_forward ? -uintBitsToFloat(kInfinityBits) : 0);
    vec4 winner = vec4(-1);
    for (int down = 0; down < slides.down.taps; ++down) {
      for (int across = 0; across < slides.across.taps; ++across) {
        const uint row = source_row(window, slides, place, ivec2(across, down));
        if (row == kAbsent) continue;
        const vec4 value = read_row(x, channels, row);
        const vec4 tap = vec4(filter_tap(window, slides, ivec2(across, down)));
        if (is_forward) {
          const bvec4 wins = winner.x < 0 ? bvec4(true) : greaterThan(value, result);
          result = mix(result, value, wins);
          winner = mix(winner, tap, wins);
        } else {
          const vec4 won = read_quad(winners, image_quad(x.rows, row, share.quad));
          result += keep_lanes(value, equal(won, tap));
        }
      }
    }
    write_row(y, target, share.quad, result, sums);
    if (is_forward && winners != kAbsent) {
      write_quad(winners, image_quad(y.rows, target, share.quad), winner);
    }
  }
  write_sums(y, share.slot, share.quad, kColumns, sums);
}
