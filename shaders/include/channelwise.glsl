// The frame of the kernels that never mix channels. A workgroup takes one block of 16 channels, as
// 4 columns of threads, and a run of items, which are pixels or the like.
#include "memory.glsl"
#include "functions.glsl"
#include "source.glsl"
shared vec4 workspace[3 * kThreads];
#include "sums.glsl"
#include "sink.glsl"
#include "window.glsl"

const uint kColumns = 4;
const uint kItemStep = kThreads / kColumns;

// Workgroups are ordered as [block][run][part]. Parts are phases, or groups of taps.
struct Runs {
  uint items, run_length;
  Divisor parts, count;
};

struct Share {
  uint quad;
  uint part, run, slot;
  uint first, end;  // this thread's items, which are kItemStep apart
};

Share share_of(Runs runs) {
  uint block = group_index();
  const uint part = take_digit(block, runs.parts);
  const uint run = take_digit(block, runs.count);
  return Share(block * kColumns + thread_index() % kColumns, part, run,
               run * runs.parts.value + part, run * runs.run_length + thread_index() / kColumns,
               min((run + 1) * runs.run_length, runs.items));
}
