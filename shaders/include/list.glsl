// One dispatch over many tensors, each seen as flat memory. The shader's parameters end with
// LIST_PARAMETERS.

const uint kQuadsPerGroup = 1024;

struct Entry {
  uint first_group, quads;
  uvec2 settings;
  uvec4 operands;
};

// They fill the 16 KiB that every device allows.
#define LIST_PARAMETERS                                  \
  uint entry_count;                                      \
  Entry entries[500]

// Declares `entry`, which this workgroup belongs to, and `part`, its number within that.
#define FIND_ENTRY()                                     \
  uint low = 0;                                          \
  for (uint high = entry_count; high - low > 1;) {       \
    const uint middle = (low + high) / 2;                \
    if (entries[middle].first_group <= group_index()) {  \
      low = middle;                                      \
    } else {                                             \
      high = middle;                                     \
    }                                                    \
  }                                                      \
  const Entry entry = entries[low];                      \
  const uint part = group_index() - entry.first_group

uint first_quad_of(uint part) { return part * kQuadsPerGroup + thread_index(); }
uint end_quad_of(Entry entry, uint part) { return min((part + 1) * kQuadsPerGroup, entry.quads); }
