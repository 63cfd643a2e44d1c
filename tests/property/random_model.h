#pragma once

#include <cstdint>
#include <vector>

#include "tests/property/network.h"

namespace hone::property {

struct RandomModel {
  struct Input {
    Integers shape;          // at batch 1
    int64_t vocabulary = 0;  // where it holds ids
  };

  core::Model model;
  std::vector<Input> inputs;
  int64_t classes = 0;  // where the first output has their scores along axis 1
};

RandomModel random_model(uint64_t seed);

}  // namespace hone::property
