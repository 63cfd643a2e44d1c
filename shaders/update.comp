// The optimizer, for all parameters at once.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "include/memory.glsl"
#include "include/functions.glsl"
#include "include/list.glsl"

const uint kSgd = 0, kAdam = 1, kAdamW = 2;

// Operands: the parameter, its gradient, and its moments. Settings: where the gradient is kept.
layout(binding = 0, std140) uniform Parameters {
  uint schedule;
  uint kind;
  bool nesterov;
  float momentum, epsilon, weight_decay;
  float beta1, beta2, log_beta1, log_beta2;
  LIST_PARAMETERS;
};

vec4 accumulate(uint slot, uint quad, float keep, vec4 addend) {
  const vec4 value = keep * reread_quad(slot, quad) + addend;
  write_quad(slot, quad, value);
  return value;
}

void main() {
  FIND_ENTRY();
  const float rate = read_float(schedule, 0), number = read_float(schedule, 1);
  const float clipping = read_float(schedule, 2);
  const vec2 corrections = -exp_minus_one(vec4(log_beta1, log_beta2, 0, 0) * number).xy;
  const uvec4 operands = entry.operands;
  for (uint quad = first_quad_of(part); quad < end_quad_of(entry, part); quad += kThreads) {
    const vec4 gradient = read_quad(operands.y, quad);
    if (entry.settings.x != kAbsent) write_quad(entry.settings.x, quad, gradient);
    if (number == 0) continue;
    const vec4 parameter = reread_quad(operands.x, quad);
    const vec4 decay = weight_decay * parameter;
    vec4 direction = gradient * clipping;
    if (kind != kAdamW) direction += decay;
    if (kind != kSgd) {
      const vec4 mean = accumulate(operands.z, quad, beta1, (1 - beta1) * direction);
      const vec4 square = accumulate(operands.w, quad, beta2, (1 - beta2) * direction * direction);
      direction = mean / corrections.x / (sqrt(square / corrections.y) + epsilon);
    } else if (operands.z != kAbsent) {
      const vec4 velocity = accumulate(operands.z, quad, momentum, direction);
      direction = nesterov ? direction + momentum * velocity : velocity;
    }
    if (kind == kAdamW) direction += decay;
    write_quad(operands.x, quad, parameter - rate * direction);
  }
}
