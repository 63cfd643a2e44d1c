// An image that is computed as it is read: graph/launch.h's Prologue.
//
// A row is a pixel of some sample, and a quad is four adjacent channels. Lanes beyond the last
// channel may hold anything.

// Of an image that lies as [C/16][rows][16].
uint image_quad(uint rows, uint row, uint quad) { return (quad / 4 * rows + row) * 4 + quad % 4; }

struct Source {
  uint x, scale, shift;
  uint second, second_scale;
  uint sample_scale, sample_shift;
  uint rows, samples, channels;
  bool is_strided;
  uvec4 strides;  // of a strided x
  Divisor pixels, width;
  Unary activation;
};

// What is the same for all rows.
struct Channels {
  uint quad;
  vec4 scale, shift, second_scale;
};

Channels channels_of(Source source, uint quad) {
  return Channels(quad, read_quad_or(source.scale, quad, 1), read_quad_or(source.shift, quad, 0),
                  read_quad_or(source.second_scale, quad, 1));
}

vec4 transform(Source source, Channels channels, uint row, vec4 x) {
  vec4 value = x * channels.scale + channels.shift;
  if (source.second != kAbsent) {
    const uint at = image_quad(source.rows, row, channels.quad);
    value += read_quad(source.second, at) * channels.second_scale;
  }
  value = activate(source.activation, value);
  if (source.sample_scale != kAbsent || source.sample_shift != kAbsent) {
    const uint at = image_quad(source.samples, divide(row, source.pixels), channels.quad);
    value = value * read_quad_or(source.sample_scale, at, 1) +
            read_quad_or(source.sample_shift, at, 0);
  }
  return value;
}

// For a source that is not strided.
vec4 read_row(Source source, Channels channels, uint row) {
  const vec4 x = read_quad(source.x, image_quad(source.rows, row, channels.quad));
  return transform(source, channels, row, x);
}

// For any source.
vec4 read_source(Source source, uint row, uint quad) {
  vec4 x;
  if (source.is_strided) {
    uint image = row;
    uint line = take_digit(image, source.pixels);
    const uint column = take_digit(line, source.width);
    const uvec4 steps = source.strides * uvec4(image, 4 * quad, line, column);
    x = read_lanes(source.x, steps.x + steps.y + steps.z + steps.w + source.strides.y * kLanes,
                   lanes_below(4 * quad, source.channels));
  } else {
    x = read_quad(source.x, image_quad(source.rows, row, quad));
  }
  x = transform(source, channels_of(source, quad), row, x);
  const Unary line = source.activation;  // which only a strided source has
  return line.function == kAffine ? line.alpha * x + line.beta : x;
}
