// The sum or the largest of one number from each thread, in a fixed order.

shared float offers[kThreads];

// Among the threads whose indices are equal modulo `columns`, a power of two. All threads have to
// call it, and all get their column's result.
float across_threads(bool largest, float own, uint columns) {
  const uint thread = thread_index();
  barrier();
  offers[thread] = own;
  barrier();
  for (uint span = kThreads / 2; span >= columns; span /= 2) {
    if (thread < span) {
      own = largest ? max(own, offers[thread + span]) : own + offers[thread + span];
      offers[thread] = own;
    }
    barrier();
  }
  return offers[thread & (columns - 1)];
}
