// Watches operator new, which this test program replaces for itself and for the library.
#pragma once

#include <cstdint>
#include <functional>

namespace hone {

// The allocations that `work` makes, on any thread.
int64_t count_allocations(const std::function<void()>& work);

// Runs `work`, whose allocations all fail once it has made `allowed` of them.
void limit_allocations(int64_t allowed, const std::function<void()>& work);

}  // namespace hone
