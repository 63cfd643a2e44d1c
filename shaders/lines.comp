// Softmax, layer norm, their gradients, and cross-entropy. Each takes two reductions along a line,
// and then writes the line. A workgroup takes `columns` lines.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "include/memory.glsl"
#include "include/across_threads.glsl"
#include "include/loops.glsl"

const uint kSoftmax = 0, kCrossEntropy = 1, kLayerNorm = 2, kSoftmaxGrad = 3, kLayerNormGrad = 4;

layout(binding = 0, std140) uniform Parameters {
  uint kind;
  bool logarithm;
  float epsilon;  // or cross-entropy's smoothing
  uint y, a, b;       // for a gradient: dx, dy and the forward pass's y
  uint given, found;  // one for each line: a label or a factor that is read, a loss or a factor
  uint lines, columns;
  Origin origin;  // of y, which a and b lie like, and of those two
  Loop along;
  uint loop_count;
  Loop loops[kMostLoops];
};

Place start;

uint element(uint i) { return offsets_of(origin, moved(start, along.step, i)).x; }

vec2 read_pair(uint at) { return vec2(read_float(a, at), b != kAbsent ? read_float(b, at) : 0); }

float first_term(vec2 pair) {
  return kind == kSoftmaxGrad && !logarithm ? pair.x * pair.y : pair.x;
}

float second_term(vec2 pair, float first) {
  if (kind == kLayerNormGrad) return pair.x * pair.y;
  const float gap = pair.x - first;
  return kind == kLayerNorm ? gap * gap : exp(gap);
}

void main() {
  const uint line = group_index() * columns + (thread_index() & (columns - 1));
  uint index = line;
  start = origin.place;
  for (uint i = 0; i < loop_count; ++i) enter(loops[i], index, start);
  const uint line_length = along.extent.value, own = offsets_of(origin, start).y;
  const uint begin = thread_index() / columns, step = kThreads / columns;
  const uint end = line < lines ? line_length : 0;

  const bool is_softmax = kind == kSoftmax || kind == kCrossEntropy;
  float first = is_softmax ? -3.4e38 : 0;
  for (uint i = begin; i < end; i += step) {
    const float term = first_term(read_pair(element(i)));
    first = is_softmax ? max(first, term) : first + term;
  }
  first = across_threads(is_softmax, first, columns);
  if (kind == kLayerNorm || kind == kLayerNormGrad) first /= line_length;

  float second = 0;
  for (uint i = begin; i < end && kind != kSoftmaxGrad; i += step) {
    second += second_term(read_pair(element(i)), first);
  }
  second = across_threads(false, second, columns);

  float mean_gap = 0;
  if (kind == kCrossEntropy && epsilon > 0) {
    for (uint i = begin; i < end; i += step) mean_gap += read_float(a, element(i)) - first;
    mean_gap = across_threads(false, mean_gap, columns) / line_length;
  }
  if (line >= lines) return;

  float extra = given != kAbsent ? read_float(given, own) : 0;
  if (kind == kLayerNorm) extra = inversesqrt(second / line_length + epsilon);
  for (uint i = begin; i < end; i += step) {
    const vec2 pair = read_pair(element(i));
    const float gap = pair.x - first;
    float value;
    switch (kind) {
      case kSoftmax: value = logarithm ? gap - log(second) : exp(gap) / second; break;
      case kCrossEntropy:
        value = exp(gap) / second - mix(float(i == uint(extra)), 1.0 / line_length, epsilon);
        value /= lines;
        if (i == uint(extra)) write_float(found, own, log(second) - mix(gap, mean_gap, epsilon));
        break;
      case kLayerNorm:
        value = gap * extra;
        if (i == 0) write_float(found, own, extra);
        break;
      case kSoftmaxGrad: value = logarithm ? pair.x - exp(pair.y) * first : pair.y * gap; break;
      default: value = (gap - pair.y * second / line_length) * extra;
    }
    write_float(y, element(i), value);
  }
}
