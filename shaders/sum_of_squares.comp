// A sum of squares for each workgroup, or an infinity if any element is not finite. A second
// dispatch adds those up. Arithmetic need not keep a NaN, so the exponents' bits decide.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "include/memory.glsl"
#include "include/across_threads.glsl"
#include "include/list.glsl"

// Operands: the tensor, and the sums. Settings: the quads of its whole blocks, and the lanes that
// are elements in each row of 16 after those.
layout(binding = 0, std140) uniform Parameters {
  bool is_final;  // then one workgroup takes all, and squares nothing
  LIST_PARAMETERS;
};

shared bool saw_non_finite;

bool is_finite(vec4 x) {
  return all(notEqual(floatBitsToUint(x) & kInfinityBits, uvec4(kInfinityBits)));
}

void main() {
  FIND_ENTRY();
  if (thread_index() == 0) saw_non_finite = false;
  barrier();
  float total = 0;
  const uint end = is_final ? entry.quads : end_quad_of(entry, part);
  for (uint quad = first_quad_of(part); quad < end; quad += kThreads) {
    const uint width = quad < entry.settings.x ? 16 : entry.settings.y;
    const vec4 x = keep_lanes(read_quad(entry.operands.x, quad), lanes_below(quad % 4 * 4, width));
    if (!is_finite(x)) saw_non_finite = true;
    total += dot(x, is_final ? vec4(1) : x);
  }
  total = across_threads(false, total, 1);
  if (thread_index() != 0) return;
  write_float(entry.operands.y, part, saw_non_finite ? uintBitsToFloat(kInfinityBits) : total);
}
