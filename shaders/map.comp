// y = f(a, b) over a nest of loops: elementwise functions, and every kind of copy. A thread takes
// four steps of the innermost loop.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "include/memory.glsl"
#include "include/functions.glsl"
#include "include/loops.glsl"

const uint kCopy = 0, kUnary = 1, kUnaryGrad = 2, kBinary = 3, kDropout = 4, kGather = 5;

layout(binding = 0, std140) uniform Parameters {
  uint y, a, b;  // with no `a`, a copy writes zeros
  uint kind;
  Unary f;
  uint key, stream, threshold;        // a dropout's; f.alpha is its factor, b's place its index
  uint status, extent, table_stride;  // a gather's, whose table is `a`
  uint threads;
  Divisor inner_quads;
  Origin origin;
  uint loop_count;
  Loop loops[kMostLoops];
};

// These two are kernels/elementwise.h's DropoutMask.
uvec4 scramble(uvec4 x) {
  x = (x ^ (x >> 16)) * 0x7FEB352Du;
  x = (x ^ (x >> 15)) * 0x846CA68Bu;
  return x ^ (x >> 16);
}

bvec4 are_kept(uvec4 indices) {
  const uvec2 words = floatBitsToUint(read_quad(key, 0).xy);
  const uvec4 keys = scramble(uvec4(words.x ^ stream, words.y + stream, 0, 0));
  return greaterThanEqual(scramble(scramble(indices ^ keys.x) + keys.y) >> 8, uvec4(threshold));
}

// A bad index is left for the host to find, and counts as 0.
uvec4 table_offsets(vec4 indices) {
  for (int lane = 0; lane < 4; ++lane) {
    if (is_index(indices[lane], extent)) continue;
    write_float(status, 0, indices[lane]);
    indices[lane] = 0;
  }
  const ivec4 whole = ivec4(indices);
  return uvec4(whole + (whole >> 31 & int(extent))) * table_stride;
}

void main() {
  uint index = group_index() * kThreads + thread_index();
  if (index >= threads) return;
  const uint first = 4 * take_digit(index, inner_quads);
  const bvec4 wanted = lanes_below(first, loops[0].extent.value);
  Place place = origin.place;
  for (uint i = 1; i < loop_count; ++i) enter(loops[i], index, place);
  uvec4 at[3];
  [[unroll]] for (uint lane = 0; lane < 4; ++lane) {
    const uvec4 offsets = offsets_of(origin, moved(place, loops[0].step, first + lane));
    [[unroll]] for (uint operand = 0; operand < 3; ++operand) at[operand][lane] = offsets[operand];
  }

  vec4 value = vec4(0), second = vec4(0);
  if (b != kAbsent) second = read_lanes(b, at[2], wanted);
  if (kind == kGather) at[1] += table_offsets(second);
  if (a != kAbsent) value = read_lanes(a, at[1], wanted);
  switch (kind) {
    case kUnary: value = value_of(f, value); break;
    case kUnaryGrad: value *= slope_of(f, second); break;
    case kBinary: value = combine(f.function, value, second); break;
    case kDropout: value = keep_lanes(value * f.alpha, are_kept(at[2])); break;
  }
  write_lanes(y, at[0], wanted, value);
}
