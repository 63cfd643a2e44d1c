// Merges the slots that an epilogue has filled, a workgroup for each quad of channels, into the
// outputs of a BatchStatistics, a BatchGradientSums or a Sum.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "include/memory.glsl"
shared vec4 workspace[3 * kThreads];
#include "include/sums.glsl"

layout(binding = 0, std140) uniform Parameters {
  Slots slots;
  float constant;  // the epsilon, or a Sum's factor
  uint scale, shift, mean, variance;
  uint a, b, c, dscale, dshift;  // a Sum's output is `a`
};

void main() {
  const uint quad = group_index();
  Sums sums = kNoSums;
  for (uint slot = thread_index(); slot < slots.count; slot += kThreads) {
    sums = merge(slots.moments, sums, read_slot(slots, quad, slot));
  }
  sums = merge_threads(slots.moments, sums, 1);
  if (thread_index() != 0) return;

  if (slots.moments) {
    const vec4 spread = sums.second / sums.count;
    const vec4 factor = read_quad(scale, quad) * inversesqrt(spread + constant);
    write_quad(a, quad, factor);
    write_quad(b, quad, read_quad(shift, quad) - factor * sums.first);
    write_quad(mean, quad, sums.first);
    write_quad(variance, quad, spread);
  } else if (scale != kAbsent) {
    const vec4 inverse = inversesqrt(read_quad(variance, quad) + constant);
    const vec4 factor = read_quad(scale, quad) * inverse;
    const vec4 along_x = -factor / sums.count * sums.second * inverse * inverse;
    write_quad(a, quad, factor);
    write_quad(b, quad, along_x);
    write_quad(c, quad, -factor / sums.count * sums.first - along_x * read_quad(mean, quad));
    write_quad(dscale, quad, sums.second * inverse);
    write_quad(dshift, quad, sums.first);
  } else {
    write_quad(a, quad, sums.first * constant);
  }
}
