// A prologue and an epilogue with nothing between them: a chain of elementwise work on an image.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "include/channelwise.glsl"

layout(binding = 0, std140) uniform Parameters {
  Runs runs;
  Source x;
  Sink y;
  uint copies, copy_quads;  // x is the sum of that many images, end to end
};

void main() {
  const Share share = share_of(runs);
  const Channels channels = channels_of(x, share.quad);
  Sums sums = kNoSums;
  for (uint row = share.first; row < share.end; row += kItemStep) {
    vec4 value = read_row(x, channels, row);
    for (uint copy = 1; copy < copies; ++copy) {
      value += read_quad(x.x, copy * copy_quads + image_quad(x.rows, row, share.quad));
    }
    write_row(y, row, share.quad, value, sums);
  }
  write_sums(y, share.slot, share.quad, kColumns, sums);
}
