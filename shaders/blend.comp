// state = keep * state + take * x, for all running statistics at once.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "include/memory.glsl"
#include "include/list.glsl"

// Operands: the state, and x. Settings: keep and take.
layout(binding = 0, std140) uniform Parameters { LIST_PARAMETERS; };

void main() {
  FIND_ENTRY();
  const vec2 shares = uintBitsToFloat(entry.settings);
  for (uint quad = first_quad_of(part); quad < end_quad_of(entry, part); quad += kThreads) {
    write_quad(entry.operands.x, quad, shares.x * reread_quad(entry.operands.x, quad) +
                                           shares.y * read_quad(entry.operands.y, quad));
  }
}
