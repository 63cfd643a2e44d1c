// Sums `a`, or a * b, over some axes. A workgroup takes `columns` results and one run of their
// terms, and writes to that run's copy of y.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "include/memory.glsl"
#include "include/across_threads.glsl"
#include "include/loops.glsl"

layout(binding = 0, std140) uniform Parameters {
  uint y, a, b;
  float factor;
  uint results, terms, columns;
  uint run_length, y_floats;
  Divisor result_groups;
  Origin origin;
  uint kept_loops, loop_count;
  Loop loops[kMostLoops];  // those that are kept, then those that are summed over
};

void main() {
  uint run = group_index();
  uint result = take_digit(run, result_groups) * columns + (thread_index() & (columns - 1));
  const uint end = result < results ? min((run + 1) * run_length, terms) : 0;
  const bool writes = result < results && thread_index() < columns;
  Place start = origin.place;
  for (uint i = 0; i < kept_loops; ++i) enter(loops[i], result, start);

  float total = 0;
  for (uint term = run * run_length + thread_index() / columns; term < end;
       term += kThreads / columns) {
    uint index = term;
    Place place = start;
    for (uint i = kept_loops; i < loop_count; ++i) enter(loops[i], index, place);
    const uvec4 at = offsets_of(origin, place);
    float value = read_float(a, at.y);
    if (b != kAbsent) value *= read_float(b, at.z);
    total += value;
  }
  total = across_threads(false, total, columns);
  if (writes) write_float(y, run * y_floats + offsets_of(origin, start).x, total * factor);
}
