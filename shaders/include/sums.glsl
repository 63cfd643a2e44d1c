// Sums over the rows of four channels, merged in an order that depends only on the shapes.
// The shader declares `shared vec4 workspace[]`, with three for each thread.

// Moments: `first` is the mean, and `second` the sum of squared distances from it, which stays
// accurate where the mean is far larger than the spread. Otherwise both are plain sums.
struct Sums {
  float count;
  vec4 first, second;
};

const Sums kNoSums = Sums(0, vec4(0), vec4(0));

Sums merge(bool moments, Sums a, Sums b) {
  const float count = a.count + b.count;
  if (!moments) return Sums(count, a.first + b.first, a.second + b.second);
  const float share = a.count == 0 ? 1 : b.count / count;
  const vec4 gap = b.first - a.first;
  return Sums(count, a.first + gap * share, a.second + b.second + gap * (gap * (a.count * share)));
}

// Merges the sums of the threads whose indices are equal modulo `columns`, a power of two. The
// first `columns` threads get the results. All threads have to call it.
Sums merge_threads(bool moments, Sums own, uint columns) {
  const uint thread = thread_index();
  barrier();
  [[dont_unroll]] for (uint span = kThreads / 2; span >= columns; span /= 2) {
    if (thread >= span && thread < 2 * span) {
      workspace[thread] = own.first;
      workspace[thread + kThreads] = own.second;
      workspace[thread + 2 * kThreads].x = own.count;
    }
    barrier();
    if (thread < span) {
      const uint other = thread + span;
      own = merge(moments, own, Sums(workspace[other + 2 * kThreads].x, workspace[other],
                                     workspace[other + kThreads]));
    }
  }
  return own;
}

// Each workgroup leaves its sums in a slot. They lie as [channel quad][slot][3] quads.
struct Slots {
  uint operand;  // or kAbsent
  uint count;
  bool moments;
};

void write_slot(Slots slots, uint quad, uint slot, Sums sums) {
  const uint at = (quad * slots.count + slot) * 3;
  write_quad(slots.operand, at, vec4(sums.count));
  write_quad(slots.operand, at + 1, sums.first);
  write_quad(slots.operand, at + 2, sums.second);
}

Sums read_slot(Slots slots, uint quad, uint slot) {
  const uint at = (quad * slots.count + slot) * 3;
  return Sums(read_quad(slots.operand, at).x, read_quad(slots.operand, at + 1),
              read_quad(slots.operand, at + 2));
}
