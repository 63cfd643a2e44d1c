// How every shader finds its work and its operands.
//
// A dispatch sees memory through a few windows, some to read and some to write. An operand is one
// word: its window in the top 4 bits, and its first float within that window in the rest. So a
// shader may have more operands than the device has bindings. Operands and all other parameters
// come in one uniform block, which runtime/vulkan fills in the order of its declaration.
#extension GL_EXT_control_flow_attributes : require

layout(constant_id = 0) const uint kReadWindows = 2;
layout(constant_id = 1) const uint kWriteWindows = 2;
// Not 0 where some operand is longer than a window. It then goes on in the next ones, each of
// 2^kPageBits floats.
layout(constant_id = 2) const uint kPageBits = 0;
layout(local_size_x_id = 3) in;

layout(push_constant) uniform Part { uint first_group; };
layout(binding = 1, std430) readonly buffer ReadFloats { float at[]; } read_floats[kReadWindows];
layout(binding = 1, std430) readonly buffer ReadQuads { vec4 at[]; } read_quads[kReadWindows];
layout(binding = 2, std430) buffer WriteFloats { float at[]; } write_floats[kWriteWindows];
layout(binding = 2, std430) buffer WriteQuads { vec4 at[]; } write_quads[kWriteWindows];

const uint kAbsent = 0xFFFFFFFFu;  // for an operand
const uint kThreads = gl_WorkGroupSize.x;
const uvec4 kLanes = uvec4(0, 1, 2, 3);
const uint kInfinityBits = 0x7F800000u;

uint group_index() { return first_group + gl_WorkGroupID.x; }
uint thread_index() { return gl_LocalInvocationID.x; }

// Runs `action` with `window` and `at` set for a float of an operand. The window's index has to be
// the same for all threads that use it together, hence the loop.
#define AT_FLOAT(operand, index, windows, action)        \
  uint window = operand >> 28;                           \
  uint at = (operand & 0x0FFFFFFFu) + (index);           \
  if (kPageBits == 0) {                                  \
    action;                                              \
  } else {                                               \
    const uint page = window + (at >> kPageBits);        \
    at &= (1u << kPageBits) - 1;                         \
    [[dont_unroll]] for (; window < windows; ++window) { \
      if (window == page) action;                        \
    }                                                    \
  }

// A quad is four floats on a 16-byte boundary. `reread` is for operands that are also written.

float read_float(uint operand, uint index) {
  float value = 0;
  AT_FLOAT(operand, index, kReadWindows, value = read_floats[window].at[at]);
  return value;
}

vec4 read_quad(uint operand, uint quad) {
  vec4 value = vec4(0);
  AT_FLOAT(operand, 4 * quad, kReadWindows, value = read_quads[window].at[at / 4]);
  return value;
}

float reread_float(uint operand, uint index) {
  float value = 0;
  AT_FLOAT(operand, index, kWriteWindows, value = write_floats[window].at[at]);
  return value;
}

vec4 reread_quad(uint operand, uint quad) {
  vec4 value = vec4(0);
  AT_FLOAT(operand, 4 * quad, kWriteWindows, value = write_quads[window].at[at / 4]);
  return value;
}

void write_float(uint operand, uint index, float value) {
  AT_FLOAT(operand, index, kWriteWindows, write_floats[window].at[at] = value);
}

void write_quad(uint operand, uint quad, vec4 value) {
  AT_FLOAT(operand, 4 * quad, kWriteWindows, write_quads[window].at[at / 4] = value);
}

vec4 read_quad_or(uint operand, uint quad, float otherwise) {
  if (operand == kAbsent) return vec4(otherwise);
  return read_quad(operand, quad);
}

bool is_whole_quad(uvec4 indices, bvec4 wanted) {
  return all(wanted) && indices == (indices.x & ~3u) + kLanes;
}

// Up to four floats from anywhere, in one access where they happen to form a quad.
vec4 read_lanes(uint operand, uvec4 indices, bvec4 wanted) {
  if (is_whole_quad(indices, wanted)) return read_quad(operand, indices.x / 4);
  vec4 value = vec4(0);
  for (int lane = 0; lane < 4; ++lane) {
    if (wanted[lane]) value[lane] = read_float(operand, indices[lane]);
  }
  return value;
}

void write_lanes(uint operand, uvec4 indices, bvec4 wanted, vec4 value) {
  if (is_whole_quad(indices, wanted)) {
    write_quad(operand, indices.x / 4, value);
    return;
  }
  for (int lane = 0; lane < 4; ++lane) {
    if (wanted[lane]) write_float(operand, indices[lane], value[lane]);
  }
}

bvec4 lanes_below(uint first, uint end) { return lessThan(first + kLanes, uvec4(end)); }

// A selection and no product, as the other lanes may hold NaN.
vec4 keep_lanes(vec4 value, bvec4 wanted) { return mix(vec4(0), value, wanted); }

// GPUs have no instruction for integer division, so it is a multiplication (Granlund and
// Montgomery). Exact for dividends below 2^31.
struct Divisor {
  uint value;
  uint multiplier;
  uint shift;
};

uint divide(uint dividend, Divisor divisor) {
  uint high, low;
  umulExtended(dividend, divisor.multiplier, high, low);
  return (high + dividend) >> divisor.shift;
}

// Returns the remainder, and leaves the quotient in `index`.
uint take_digit(inout uint index, Divisor base) {
  const uint whole = index;
  index = divide(whole, base);
  return whole - index * base.value;
}
