// Backends that a trial puts under a session.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "hone/hone.hpp"
#include "runtime/backend.h"

namespace hone::property {

// For a session that has not run yet.
void put_on(Session& session, std::unique_ptr<core::Backend> backend);

// The reference, but what it adds or multiplies is off by up to `noise` of the result's spread.
// Whole numbers stay, as they may be indices. Opposite noises of one seed give opposite errors.
std::unique_ptr<core::Backend> make_noisy_backend(float noise, uint64_t seed);

// How often each kernel and each kind of fusion was part of a program.
using Census = std::map<std::string, int64_t>;

// Hands its work on to `backend`, which sessions may share, and counts it.
std::unique_ptr<core::Backend> make_counting_backend(std::shared_ptr<core::Backend> backend,
                                                     Census& census);

}  // namespace hone::property
