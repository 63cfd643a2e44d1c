// A convolution's filter, which lies as [K/16][taps][C/groups][16].
//
// A grouped filter is taken as a dense one with zeros between the groups. A tile of the product
// visits only the channels of the groups that its columns belong to, so images are always read in
// whole quads, however the groups are aligned.

struct Filter {
  uint operand;
  uint taps;
  uint inputs;  // C
  Divisor group_inputs, group_outputs;
  Divisor span;  // the quads of channels that a tile visits for each tap
};

// The first of those, for a tile that starts at this channel of the other side.
uint first_quad_for(uint column, Divisor own_group, Divisor other_group) {
  return divide(column, own_group) * other_group.value / 4;
}

// Which of a quad of outputs meet this input channel.
bvec4 connected_lanes(Filter weights, uint output_quad, uint channel) {
  const uint first = divide(channel, weights.group_inputs) * weights.group_outputs.value;
  const uint count = channel < weights.inputs ? weights.group_outputs.value : 0;
  return lanes_below(4 * output_quad - first, count);  // those before `first` wrap around
}

uint filter_quad(Filter weights, uint output_quad, uint tap, uint channel) {
  const uint within = take_digit(channel, weights.group_inputs);
  const uint inputs = weights.group_inputs.value;
  return image_quad(weights.taps * inputs, tap * inputs + within, output_quad);
}
