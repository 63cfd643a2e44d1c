// The sum over each sample's pixels of an image, or of the product of two. A run is a sample.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "include/channelwise.glsl"

layout(binding = 0, std140) uniform Parameters {
  Runs runs;
  Source a, b;
  Sink y;
  bool is_product;
  float factor;
};

void main() {
  const Share share = share_of(runs);
  const Channels a_channels = channels_of(a, share.quad), b_channels = channels_of(b, share.quad);
  Sums total = kNoSums;
  for (uint row = share.first; row < share.end; row += kItemStep) {
    vec4 term = read_row(a, a_channels, row);
    if (is_product) term *= read_row(b, b_channels, row);
    total.first += term;
  }
  total = merge_threads(false, total, kColumns);
  Sums sums = kNoSums;
  if (thread_index() < kColumns) write_row(y, share.run, share.quad, total.first * factor, sums);
  write_sums(y, share.slot, share.quad, kColumns, sums);
}
