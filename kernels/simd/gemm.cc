#include "kernels/simd/gemm.h"

#include <algorithm>
#include <array>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/gemm.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hone::kernels::HWY_NAMESPACE {
namespace {

// The rows of a register tile that is 1, 2, 3 or 4 vectors wide. Its accumulators, one row of B and
// one broadcast must fit: 6 x 4 takes 24 + 4 + 1 of 32 registers, and 6 x 2 takes 12 + 2 + 1 of 16.
constexpr int kMaxRows = 12;
constexpr std::array<int, 4> kTileRows =
    kRegisters == 32 ? std::array{kMaxRows, 12, 8, 6} : std::array{kMaxRows, 6, 4, 2};

// The depth at which B's part of a panel fills about half of L1.
constexpr int64_t kDepthStep = kLanes == 16 ? 128 : 256;

constexpr int64_t panel_vectors(int64_t vectors) {
  if (kLanes == 8) return vectors == 3 ? 3 : std::min<int64_t>(vectors, 2);
  // Tiles 3 vectors wide avoid a last one of 1 or 2, which loads more for each multiplication.
  if (kLanes == 16 && (vectors == 5 || vectors == 6 || vectors == 9)) return 3;
  return std::min<int64_t>(vectors, 4);
}

constexpr int64_t vector_offset(int64_t vector, int64_t block_stride) {
  return vector / kVectorsPerBlock * block_stride + vector % kVectorsPerBlock * kLanes;
}

// The part of a product that one column of register tiles computes. The rest is read from the
// Product itself: a copy of that would wait for the stores of the tile before.
struct Slab {
  const float* b;
  int64_t column;
  int64_t depth;
  bool accumulate;
  bool is_last;
};

// The register tile. `a` and `c` point at its rows.
template <bool kTransposed, int kRows, int kVectors>
HWY_NOINLINE void multiply_tile(const Product& p, const Slab& slab, const float* a, float* c,
                                Lookahead::Cursor ahead) {
  std::array<std::array<Vector, kRows>, kVectors> sums;
#pragma GCC unroll 12
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      sums[v][r] =
          slab.accumulate ? load(c + r * kBlock + vector_offset(v, p.c.block_stride)) : zero();
    }
  }

  const float* b = slab.b;
  const int64_t b_stride = p.b.block_stride;
  const auto add_steps = [&](const float* from, int64_t steps) HWY_ATTR {
    const float* const end = b + steps * kBlock;
#pragma GCC unroll 1
    do {
      std::array<Vector, kVectors> row;
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) row[v] = load(b + vector_offset(v, b_stride));
#pragma GCC unroll 12
      for (int r = 0; r < kRows; ++r) {
        const Vector factor = splat(from[kTransposed ? r : r * kBlock]);
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v) sums[v][r] = hn::MulAdd(factor, row[v], sums[v][r]);
      }
      ahead.fetch();
      from += kTransposed ? kBlock : 1;
      b += kBlock;
    } while (b != end);
  };
  if constexpr (kTransposed) {
    add_steps(a, slab.depth);
  } else {
    for (int64_t left = slab.depth; left > 0; left -= kBlock, a += p.a.block_stride) {
      add_steps(a, std::min(left, kBlock));
    }
  }

  if (slab.is_last) finish_sums(p.finish, slab.column, sums);
  const int64_t c_stride = p.c.block_stride;
#pragma GCC unroll 4
  for (int v = 0; v < kVectors; ++v) {
#pragma GCC unroll 12
    for (int r = 0; r < kRows; ++r) store(sums[v][r], c + r * kBlock + vector_offset(v, c_stride));
  }
}

using TileFunction = void (*)(const Product&, const Slab&, const float*, float*, Lookahead::Cursor);
using TilesByRows = std::array<TileFunction, kMaxRows>;

template <bool kTransposed, int kVectors>
constexpr TilesByRows tiles_of_width() {
  if constexpr (panel_vectors(kVectors) != kVectors) {
    return {};
  } else {
    return []<int... kRow>(std::integer_sequence<int, kRow...>) {
      return TilesByRows{multiply_tile<kTransposed, kRow + 1, kVectors>...};
    }
    (std::make_integer_sequence<int, kTileRows[kVectors - 1]>());
  }
}

template <bool kTransposed>
constexpr std::array kTiles = {tiles_of_width<kTransposed, 1>(), tiles_of_width<kTransposed, 2>(),
                               tiles_of_width<kTransposed, 3>(), tiles_of_width<kTransposed, 4>()};

// Runs register tiles down `rows` rows. The last two share their rows evenly, as a very short tile
// would wait for its own results.
template <bool kTransposed>
HWY_INLINE void multiply_rows(const Product& p, const Slab& slab, int64_t vectors, const float* a,
                              float* c, int64_t rows, Lookahead& lookahead) {
  const int64_t most = kTileRows[vectors - 1];
  while (rows > 0) {
    const int64_t count = rows >= 2 * most ? most : (rows > most ? (rows + 1) / 2 : rows);
    kTiles<kTransposed>[vectors - 1][count - 1](p, slab, a, c, lookahead.take(slab.depth));
    a += kTransposed ? count : count * kBlock;
    c += count * kBlock;
    rows -= count;
  }
}

// Calls `body` with the first block of each panel of columns, and its width in vectors.
template <typename Body>
HWY_INLINE void for_each_panel(int64_t columns, const Body& body) {
  for (int64_t block = 0, left = divide_up(columns, kLanes); left > 0;) {
    const int64_t vectors = panel_vectors(left);
    body(block, vectors);
    left -= vectors;
    block += vectors / kVectorsPerBlock;
  }
}

}  // namespace

void multiply_panels(const Product& p, Lookahead& lookahead) {
  const bool is_one_run = p.runs == 0 || (p.depth % kBlock == 0 && p.run_step == p.depth);
  const int64_t runs = is_one_run ? 1 : p.runs;
  const int64_t depth = is_one_run ? p.depth * p.runs : p.depth;
  const int64_t run_blocks = blocks_of(depth);
  const int64_t step = depth <= kDepthStep
                           ? kDepthStep
                           : divide_up(run_blocks, divide_up(depth, kDepthStep)) * kBlock;
  for_each_panel(p.columns, [&](int64_t block, int64_t vectors) HWY_ATTR {
    for (int64_t run = 0; run < runs; ++run) {
      int64_t done = 0;
      do {
        const Slab slab = {.b = p.b.at(block, run * p.run_step + done),
                           .column = block * kBlock,
                           .depth = std::min(step, depth - done),
                           .accumulate = p.accumulate || run > 0 || done > 0,
                           .is_last = run + 1 == runs && done + step >= depth};
        multiply_rows<false>(p, slab, vectors, p.a.at(run * run_blocks + done / kBlock, 0),
                             p.c.at(block, 0), p.rows, lookahead);
      } while ((done += step) < depth);
    }
  });
}

void multiply_transposed_panels(const Product& p, Lookahead& lookahead) {
  const int64_t step = divide_up(p.depth, divide_up(p.depth, kDepthStep));
  for_each_panel(p.columns, [&](int64_t block, int64_t vectors) HWY_ATTR {
    for (int64_t done = 0; done < p.depth; done += step) {
      const Slab slab = {.b = p.b.at(block, done),
                         .column = block * kBlock,
                         .depth = std::min(step, p.depth - done),
                         .accumulate = p.accumulate || done > 0,
                         .is_last = done + step >= p.depth};
      for (int64_t row = 0; row < p.rows; row += kBlock) {
        multiply_rows<true>(p, slab, vectors, p.a.at(row / kBlock, done), p.c.at(block, row),
                            std::min(kBlock, p.rows - row), lookahead);
      }
    }
  });
}

int64_t next_panel_columns(int64_t columns) {
  return std::min(columns, panel_vectors(divide_up(columns, kLanes)) * kLanes);
}

void transpose_blocks(ConstMatrix from, Matrix to, int64_t rows, int64_t columns) {
  for (int64_t column = 0; column < columns; column += kBlock) {
    for (int64_t row = 0; row < rows; row += kBlock) {
      const float* in = from.at(column / kBlock, row);
      float* out = to.at(row / kBlock, column);
      // A filter's blocks lie far apart, where the hardware does not look ahead.
      auto ahead = Lookahead::Cursor::from(in, 2 * from.block_stride);
      for (int64_t line = 0; line < kBlock; ++line) ahead.fetch();
      transpose_plane(in, kBlock, out, kBlock, std::min(kBlock, rows - row),
                      std::min(kBlock, columns - column));
    }
  }
}

const char* target_name() {
  return HWY_TARGET == HWY_AVX3 ? "AVX-512" : hwy::TargetName(HWY_TARGET);
}

double burn_registers(int64_t iterations) {
  constexpr int kChains = kRegisters * 3 / 4;
  std::array<Vector, kChains> sums;
#pragma GCC unroll 24
  for (int i = 0; i < kChains; ++i) sums[i] = splat(static_cast<float>(iterations + i));
  const Vector factor = splat(1 / static_cast<float>(iterations));
  for (int64_t n = 0; n < iterations; ++n) {
#pragma GCC unroll 24
    for (Vector& sum : sums) sum = hn::MulAdd(factor, sum, sum);
  }
  Vector total = zero();
#pragma GCC unroll 24
  for (const Vector& sum : sums) total += sum;
  // Reading the total keeps the loop alive; it is always positive.
  return sum_of_lanes(total) > 0 ? 2.0 * kChains * kLanes * static_cast<double>(iterations) : 0;
}

}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::kernels {

HWY_EXPORT(multiply_panels);
HWY_EXPORT(multiply_transposed_panels);
HWY_EXPORT(next_panel_columns);
HWY_EXPORT(transpose_blocks);
HWY_EXPORT(target_name);
HWY_EXPORT(burn_registers);

void multiply(const Product& product, Lookahead& lookahead) {
  HWY_DYNAMIC_DISPATCH(multiply_panels)(product, lookahead);
}

void multiply_transposed(const Product& product, Lookahead& lookahead) {
  HWY_DYNAMIC_DISPATCH(multiply_transposed_panels)(product, lookahead);
}

int64_t panel_columns(int64_t columns) { return HWY_DYNAMIC_DISPATCH(next_panel_columns)(columns); }

void transpose(ConstMatrix from, Matrix to, int64_t rows, int64_t columns) {
  HWY_DYNAMIC_DISPATCH(transpose_blocks)(from, to, rows, columns);
}

const char* instruction_set() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

double burn_flops(int64_t iterations) { return HWY_DYNAMIC_DISPATCH(burn_registers)(iterations); }

}  // namespace hone::kernels
#endif
