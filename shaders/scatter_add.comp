// Adds dy to a zeroed table. One thread takes a whole line along the indexed axis, in order, so no
// two ever add to the same element.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "include/memory.glsl"
#include "include/loops.glsl"

layout(binding = 0, std140) uniform Parameters {
  uint table, dy, indices;
  uint status, extent;
  uint lines, table_stride;
  Origin origin;
  Loop along;  // in which the table stands still
  uint loop_count;
  Loop loops[kMostLoops];  // over the other axes
};

void main() {
  uint line = group_index() * kThreads + thread_index();
  if (line >= lines) return;
  Place place = origin.place;
  for (uint i = 0; i < loop_count; ++i) enter(loops[i], line, place);
  for (uint i = 0; i < along.extent.value; ++i) {
    const uvec4 offsets = offsets_of(origin, moved(place, along.step, i));
    const float index = read_float(indices, offsets.z);
    if (!is_index(index, extent)) {
      write_float(status, 0, index);
      continue;
    }
    const int whole = int(index);
    const uint at = offsets.x + (whole < 0 ? whole + extent : whole) * table_stride;
    write_float(table, at, reread_float(table, at) + read_float(dy, offsets.y));
  }
}
