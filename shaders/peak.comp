// Measures the device: each thread sums `reads` quads, and then does 64 flops in each turn.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "include/memory.glsl"

layout(binding = 0, std140) uniform Parameters {
  uint x, y;
  uint reads, turns;
  float factor;
};

void main() {
  vec4 total = vec4(thread_index());
  for (uint i = 0; i < reads; ++i) {
    total += read_quad(x, (group_index() * reads + i) * kThreads + thread_index());
  }
  vec4 chains[8];
  [[unroll]] for (uint i = 0; i < 8; ++i) chains[i] = total + i * vec4(kLanes + 1);
  for (uint turn = 0; turn < turns; ++turn) {
    [[unroll]] for (uint i = 0; i < 8; ++i) chains[i] = fma(chains[i], vec4(factor), total);
  }
  [[unroll]] for (uint i = 0; i < 8; ++i) total += chains[i];
  write_quad(y, group_index() * kThreads + thread_index(), total);
}
