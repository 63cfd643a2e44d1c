// The layers of random models. Each takes a tensor of a rank that the table in random_model.cc
// allows, and returns it as it is where it cannot do its job.
#pragma once

#include "tests/property/network.h"

namespace hone::property {

// ---- Windows over [N, C, L] or [N, C, H, W]: window_layers.cc ----

Flow pointwise(Network& net, const Flow& x, int64_t channels);
Flow convolution(Network& net, const Flow& x);
Flow transposed_convolution(Network& net, const Flow& x);
Flow pooling(Network& net, const Flow& x);
Flow residual_block(Network& net, const Flow& x);
Flow inverted_residual(Network& net, const Flow& x);
Flow squeeze_and_excite(Network& net, const Flow& x);

// ---- Layers that keep the shape: elementwise_layers.cc ----

Flow activation(Network& net, const Flow& x);
Flow batch_norm(Network& net, const Flow& x);
// Either, both or neither.
Flow norm_and_activation(Network& net, const Flow& x);
Flow layer_norm(Network& net, const Flow& x);
Flow other_norm(Network& net, const Flow& x);
Flow scale_and_shift(Network& net, const Flow& x);
Flow join(Network& net, const Flow& x);
Flow elementwise_chain(Network& net, const Flow& x);
Flow selection(Network& net, const Flow& x);
Flow dropout(Network& net, const Flow& x);

// ---- Layers that move or reduce elements: moving_layers.cc ----

Flow concatenation(Network& net, const Flow& x);
Flow split(Network& net, const Flow& x);
Flow slice(Network& net, const Flow& x);
Flow padding(Network& net, const Flow& x);
Flow tile(Network& net, const Flow& x);
Flow gather(Network& net, const Flow& x);
Flow resize(Network& net, const Flow& x);
Flow transposition(Network& net, const Flow& x);
Flow change_of_rank(Network& net, const Flow& x);
Flow channel_shuffle(Network& net, const Flow& x);
Flow running_sum(Network& net, const Flow& x);
Flow reduction(Network& net, const Flow& x);

// ---- Products along the last axis: product_layers.cc ----

Flow linear(Network& net, const Flow& x, int64_t features);
Flow dense(Network& net, const Flow& x);
Flow mixing(Network& net, const Flow& x);
Flow attention(Network& net, const Flow& x);
Flow recurrence(Network& net, const Flow& x);

}  // namespace hone::property
