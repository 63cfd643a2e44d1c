// Places blocks of known lifetimes in one arena, so that no two that live at once overlap.
//
// The largest go first. Each takes a gap that the others leave over its whole life: one that was
// just vacated, as that memory is still in cache, or else the tightest.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace hone::core {

struct Block {
  int first;  // steps, both included
  int last;
  int64_t floats;
};

struct Placement {
  std::vector<int64_t> offsets;  // by block, each a sum of sizes, so as aligned as those are
  int64_t floats = 0;
};

Placement place_blocks(std::span<const Block> blocks);

// Gives each block memory of its own. The oracle for the above.
Placement place_without_reuse(std::span<const Block> blocks);

}  // namespace hone::core
