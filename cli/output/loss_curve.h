#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace hone::cli {

// A plot of the losses of the steps from `first_step` on, in lines of plain ASCII. Where there are
// more steps than columns, each column has the mean of some. Empty for fewer than two steps.
std::string loss_curve(std::span<const float> losses, int64_t first_step);

}  // namespace hone::cli
