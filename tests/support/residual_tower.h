#pragma once

#include <string>

#include "tests/support/model_builder.h"

namespace hone::core {

// "input" [1, 3, 8, 8] -> a stem and three inverted residual blocks -> "fc" [1, 5]. Like a mobile
// network, it spends most of a training step's memory on wide tensors that are cheap to compute.
inline Model residual_tower() {
  ModelBuilder model;
  const auto unit = [&](const std::string& name, const std::string& x, const Shape& filter,
                        int64_t groups = 1) {
    const Attributes attributes = {{"pads", Integers(4, filter[2] / 2)}, {"group", groups}};
    return model.batch_norm(name + ".bn", model.conv(name, x, filter, attributes), filter[0]);
  };
  const auto relu = [&](const std::string& x) { return model.add("Relu", {x}); };

  std::string x = relu(unit("stem", model.input("input", {1, 3, 8, 8}), {8, 3, 3, 3}));
  for (const char* block : {"a", "b", "c"}) {
    std::string wide = relu(unit(text(block, ".expand"), x, {32, 8, 1, 1}));
    wide = relu(unit(text(block, ".depthwise"), wide, {32, 1, 3, 3}, 32));
    x = model.add("Add", {x, unit(text(block, ".project"), wide, {8, 32, 1, 1})});
  }
  x = model.add("Flatten", {model.add("GlobalAveragePool", {x})});
  return model.finish({model.dense("fc", x, 8, 5)});
}

}  // namespace hone::core
