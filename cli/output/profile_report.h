#pragma once

#include "cli/arguments.h"
#include "hone/hone.hpp"

namespace hone::cli {

// Prints each launch and then each kernel's sum, both by the time lost against the floor.
void print_profile(const Profile& profile, Format format);

// For the result of profile_kernels(), in its own order.
void print_kernels(const Profile& profile, Format format);

}  // namespace hone::cli
