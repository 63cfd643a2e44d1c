// The one matrix product: a workgroup computes a tile of A [rows, depth] times B [depth, columns].
//
// 16 of the depth at a time go through shared memory, as blocks of 4x4. An operand is fetched in
// quads along whichever axis is adjacent in its memory, and stays so: transposing a block in
// registers only renames them. A thread holds kBlocksDown x kBlocksAcross blocks of the result, and
// with 2 x 1 reads 12 quads for 128 multiplications.
//
// The shader first defines kAIsAlongDepth and kBIsAlongDepth, and later the two fetches.

layout(constant_id = 4) const uint kThreadsAcross = 8;
layout(constant_id = 5) const uint kBlocksDown = 1;
layout(constant_id = 6) const uint kBlocksAcross = 1;
const uint kThreadsDown = kThreads / kThreadsAcross;
const uint kTileRows = 4 * kThreadsDown * kBlocksDown;
const uint kTileColumns = 4 * kThreadsAcross * kBlocksAcross;
const uint kTileDepth = 16;

// Each operand is [16][pitch] quads. The odd pitch spreads the stores over the banks.
const uint kPitchA = kTileRows / 4 + 1;
const uint kPitchB = kTileColumns / 4 + 1;
const uint kStartB = kTileDepth * kPitchA;
shared vec4 workspace[kStartB + kTileDepth * kPitchB];

// Four elements from this one on, along the depth or along the other axis. Rows and columns count
// from the tile's first. Elements beyond the depth have to be 0.
vec4 fetch_a(uint row, uint depth);
vec4 fetch_b(uint column, uint depth);

// A block's vector i is its row i.
mat4 blocks[kBlocksDown * kBlocksAcross];

uint first_row_of_block(uint down) {
  return 4 * (down * kThreadsDown + thread_index() / kThreadsAcross);
}

uint first_column_of_block(uint across) {
  return 4 * (across * kThreadsAcross + thread_index() % kThreadsAcross);
}

// For the nth quad of an operand's tile: its line, its depth, and its place in shared memory.
uvec3 quad_of_tile(uint n, uint lines, bool is_along_depth) {
  const uint pitch = lines / 4 + 1;
  if (is_along_depth) {
    const uint line = n / 4, depth = n % 4 * 4;
    return uvec3(line, depth, (depth + line % 4) * pitch + line / 4);
  }
  const uint quad = n % (lines / 4), depth = n / (lines / 4);
  return uvec3(4 * quad, depth, depth * pitch + quad);
}

mat4 shared_block(uint at, uint pitch, bool transposed) {
  const mat4 block = mat4(workspace[at], workspace[at + pitch], workspace[at + 2 * pitch],
                          workspace[at + 3 * pitch]);
  return transposed ? transpose(block) : block;
}

void multiply_blocks(uint depth) {
  mat4 b[kBlocksAcross];
  [[unroll]] for (uint j = 0; j < kBlocksAcross; ++j) {
    const uint at = kStartB + depth * kPitchB + first_column_of_block(j) / 4;
    b[j] = shared_block(at, kPitchB, kBIsAlongDepth);
  }
  [[unroll]] for (uint i = 0; i < kBlocksDown; ++i) {
    const uint at = depth * kPitchA + first_row_of_block(i) / 4;
    const mat4 a = shared_block(at, kPitchA, !kAIsAlongDepth);
    [[unroll]] for (uint j = 0; j < kBlocksAcross; ++j) {
      [[unroll]] for (uint row = 0; row < 4; ++row) {
        vec4 sum = blocks[j * kBlocksDown + i][row];
        [[unroll]] for (uint k = 0; k < 4; ++k) sum = fma(vec4(a[row][k]), b[j][k], sum);
        blocks[j * kBlocksDown + i][row] = sum;
      }
    }
  }
}

// All threads have to call it.
void multiply_tile(uint first_depth, uint end_depth) {
  [[unroll]] for (uint i = 0; i < kBlocksDown * kBlocksAcross; ++i) blocks[i] = mat4(0);
  for (uint start = first_depth; start < end_depth; start += kTileDepth) {
    [[dont_unroll]] for (uint n = thread_index(); n < 4 * kTileRows; n += kThreads) {
      const uvec3 quad = quad_of_tile(n, kTileRows, kAIsAlongDepth);
      workspace[quad.z] = fetch_a(quad.x, start + quad.y);
    }
    [[dont_unroll]] for (uint n = thread_index(); n < 4 * kTileColumns; n += kThreads) {
      const uvec3 quad = quad_of_tile(n, kTileColumns, kBIsAlongDepth);
      workspace[kStartB + quad.z] = fetch_b(quad.x, start + quad.y);
    }
    barrier();
    [[dont_unroll]] for (uint depth = 0; depth < kTileDepth; depth += 4) multiply_blocks(depth);
    barrier();
  }
}

// Hands out the blocks down each column of them in turn, with only constant indices.
mat4 take_block() {
  const mat4 first = blocks[0];
  [[unroll]] for (uint i = 1; i < kBlocksDown * kBlocksAcross; ++i) blocks[i - 1] = blocks[i];
  return first;
}
