// Making and comparing float32 tensors.
#pragma once

#include <gtest/gtest.h>

#include <random>

#include "graph/tensor.h"

namespace hone::core {

Tensor uniform_tensor(const Shape& shape, float low, float high, std::minstd_rand& random);

double root_mean_square(const Tensor& tensor);

// For EXPECT_TRUE: whether the shapes are equal, and each element is within
// `tolerance * (magnitude + |expected|)`. NaN is close to nothing.
testing::AssertionResult is_close(const Tensor& actual, const Tensor& expected,
                                  double tolerance = 1e-5, double magnitude = 1);

}  // namespace hone::core
