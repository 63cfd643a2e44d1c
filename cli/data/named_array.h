// Ties the arrays that the command line names to a model's inputs and outputs.
#pragma once

#include <string>
#include <vector>

#include "cli/data/npy.h"
#include "hone/hone.hpp"

namespace hone::cli {

struct NamedArray {
  std::string name;  // of an input, or of the output that it holds the labels of
  NpyArray array;
};

// Opens each [NAME=]FILE. The name may be left out where there is one input.
std::vector<NamedArray> open_inputs(const std::vector<std::string>& arguments,
                                    const std::vector<Port>& inputs);

// Opens each [NAME=]FILE. With no name, the labels are the first output's.
std::vector<NamedArray> open_labels(const std::vector<std::string>& arguments,
                                    const std::vector<Port>& outputs);

}  // namespace hone::cli
