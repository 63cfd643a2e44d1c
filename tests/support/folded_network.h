#pragma once

#include "tests/support/model_builder.h"

namespace hone::core {

// "input" [1, 1, 6, 6] -> three of Conv with bias and Relu ("a", "b", and the pointwise "c") ->
// Reshape to [1, 144] -> Dropout -> Gemm "fc" [1, 3], which is the output.
inline Model folded_network() {
  ModelBuilder m;
  const Attributes same = {{"pads", Integers{1, 1, 1, 1}}};
  std::string x = m.input("input", {1, 1, 6, 6});
  x = m.add("Relu", {m.conv("a", x, {4, 1, 3, 3}, same, /*bias=*/true)});
  x = m.add("Relu", {m.conv("b", x, {4, 4, 3, 3}, same, /*bias=*/true)});
  x = m.add("Relu", {m.conv("c", x, {4, 4, 1, 1}, {}, /*bias=*/true)});
  x = m.add("Dropout", {m.add("Reshape", {x, m.integers({1, 144})}), m.scalar(0.25F)});
  return m.finish({m.dense("fc", x, 144, 3)});
}

}  // namespace hone::core
