// A nest of loops over up to four operands of any layout, one in each lane of an ivec4.

const uint kMostLoops = 8;

// An index along a blocked axis is kept apart from the offset, as it is not linear.
struct Place {
  ivec4 offset, blocked_index;
};

struct Loop {
  Divisor extent;
  Place step;
};

struct Origin {
  Place place;
  ivec4 block_strides;
};

Place moved(Place place, Place step, uint count) {
  return Place(place.offset + step.offset * int(count),
               place.blocked_index + step.blocked_index * int(count));
}

// Takes this loop's digit from the index. Loops are listed from the innermost.
void enter(Loop loop, inout uint index, inout Place place) {
  place = moved(place, loop.step, take_digit(index, loop.extent));
}

uvec4 offsets_of(Origin origin, Place place) {
  return uvec4(place.offset + (place.blocked_index >> 4) * origin.block_strides +
               (place.blocked_index & 15));
}

// Whether it names an entry of an axis, from either end.
bool is_index(float index, uint extent) {
  return index >= -float(extent) && index < extent && index == floor(index);
}
