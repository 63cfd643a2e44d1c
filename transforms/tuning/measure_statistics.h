// Graphs that measure a batch, and change nothing. Each output holds one value a channel, and has
// the name of the running statistic that it is a measure of.
#pragma once

#include <span>

#include "transforms/lower.h"
#include "transforms/use_batch_statistics.h"

namespace hone::core {

// Of every batch norm's input, with all of them normalising by the batch.
Graph batch_norm_statistics_graph(PromotedModel promoted, std::span<const Shape> input_shapes,
                                  const BatchNormOptions& options, const CompileTime& compile_time);

// Of the outputs of the convolutions that could take a batch norm (restore_batch_norm.h).
Graph convolution_statistics_graph(PromotedModel promoted, std::span<const Shape> input_shapes,
                                   const CompileTime& compile_time);

}  // namespace hone::core
