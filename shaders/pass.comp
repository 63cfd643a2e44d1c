// A prologue and an epilogue with nothing between them: a chain of elementwise work on an image.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "include/channelwise.glsl"

layout(binding = 0, std140) uniform Parameters {
  Runs runs;
  Source x;
  Sink y;
};

void main() {
  const Share share = share_of(runs);
  const Channels channels = channels_of(x, share.quad);
  Sums sums = kNoSums;
  for (uint row = share.first; row < share.end; row += kItemStep) {
    write_row(y, row, share.quad, read_row(x, channels, row), sums);
  }
  write_sums(y, share.slot, share.quad, kColumns, sums);
}
