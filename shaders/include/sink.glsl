// What becomes of a result on its way to memory: graph/launch.h's Epilogue.

struct Scaled {
  uint image, scale, shift;
};

struct Sink {
  uint y, scale, shift;
  uint rows, quads;
  uint normalized, mean;  // with these, the second sum is that of y * (normalized - mean)
  Scaled addend, gate;
  Unary activation;
  Slots slots;
};

vec4 rescale(vec4 value, uint scale, uint shift, uint quad) {
  return value * read_quad_or(scale, quad, 1) + read_quad_or(shift, quad, 0);
}

vec4 read_scaled(Scaled x, uint at, uint quad) {
  return rescale(read_quad(x.image, at), x.scale, x.shift, quad);
}

void write_row(Sink sink, uint row, uint quad, vec4 result, inout Sums sums) {
  const uint at = image_quad(sink.rows, row, quad);
  vec4 y = rescale(result, sink.scale, sink.shift, quad);
  if (sink.addend.image != kAbsent) y += read_scaled(sink.addend, at, quad);
  if (sink.gate.image != kAbsent) {
    y *= activation_slope(sink.activation, read_scaled(sink.gate, at, quad));
  } else {
    y = activate(sink.activation, y);
  }
  if (sink.y != kAbsent) write_quad(sink.y, at, y);
  if (sink.slots.operand == kAbsent) return;
  vec4 second = vec4(0);
  if (sink.normalized != kAbsent) {
    second = y * (read_quad(sink.normalized, at) - read_quad(sink.mean, quad));
  }
  sums = merge(sink.slots.moments, sums, Sums(1, y, second));
}

// All threads have to call it. Those that are `columns` apart have the same quad.
void write_sums(Sink sink, uint slot, uint quad, uint columns, Sums sums) {
  if (sink.slots.operand == kAbsent) return;
  sums = merge_threads(sink.slots.moments, sums, columns);
  if (thread_index() < columns && quad < sink.quads) write_slot(sink.slots, quad, slot, sums);
}

// The four results that a thread holds, one after another. A variable index would move them from
// registers to memory, and an unrolled loop would repeat all of write_row.
vec4 take_first(inout mat4 results) {
  const vec4 first = results[0];
  results = mat4(results[1], results[2], results[3], first);
  return first;
}
