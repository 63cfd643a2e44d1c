// Finds a net's inputs. Caffe2 lists them together with the weights, gives them no shape, and has
// the init_net fill them with a dummy value, so all has to be told from the operators that read
// them.
#pragma once

#include <optional>
#include <vector>

#include "formats/caffe2/fills.h"
#include "formats/caffe2/net.h"

namespace hone::core::caffe2 {

struct Input {
  Port port;
  // Where the net takes no other. An FC flattens any shape, and its input's port is only the
  // plainest of them.
  std::optional<int> rank = {};
};

// In the order in which the net declares them, or else reads them. Fails if there is none, or if a
// layer's weight is not filled.
std::vector<Input> find_inputs(const Net& net, const Fills& fills);

}  // namespace hone::core::caffe2
