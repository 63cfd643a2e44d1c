// A window that slides over a source image to give a target image.
//
// Backward, the source is dy and the target dx. A stride then parts the target's pixels into
// phases, each of which meets only some of the taps. Within a phase, the gradient is a forward
// convolution of stride 1 with those taps, so no product with an inserted zero is ever taken.

struct Axis {
  int source, target;  // extents
  int size, stride, dilation, pad;
  int phases;
  int period;     // backward, from one tap of a phase to the next; forward, 0
  Divisor steps;  // along this axis in one phase, rounded up
};

struct Window {
  Axis height, width;
};

// One axis in one phase. At `step`, tap j reads source position step * stride + j * dilation +
// offset, and takes the filter's tap first_tap + j * tap_step.
struct Slide {
  int phase;
  int taps, first_tap, tap_step;
  int stride, dilation, offset;
};

Slide slide_of(Axis axis, int phase) {
  if (axis.period == 0) return Slide(0, axis.size, 0, 1, axis.stride, axis.dilation, -axis.pad);
  const int shifted = phase + axis.pad;
  int last = axis.size - 1;
  while (last >= 0 && last * axis.dilation % axis.stride != shifted % axis.stride) --last;
  return Slide(phase, (last + axis.period) / axis.period, last, -axis.period, 1,
               axis.dilation * axis.period / axis.stride,
               (shifted - last * axis.dilation) / axis.stride);
}

struct Slides {
  Slide down, across;
};

Slides slides_of(Window window, uint phase) {
  return Slides(slide_of(window.height, int(phase) / window.width.phases),
                slide_of(window.width, int(phase) % window.width.phases));
}

// A place of the window, as (step across, step down, sample).
ivec3 place_of(Window window, uint index) {
  const uint across = take_digit(index, window.width.steps);
  const uint down = take_digit(index, window.height.steps);
  return ivec3(across, down, index);
}

// kAbsent outside the image.
uint row_in(int width, int height, ivec3 pixel) {
  if (uint(pixel.x) >= uint(width) || uint(pixel.y) >= uint(height)) return kAbsent;
  return (pixel.z * height + pixel.y) * width + pixel.x;
}

// Taps are given as (across, down).
uint source_row(Window window, Slides slides, ivec3 place, ivec2 tap) {
  const Slide x = slides.across, y = slides.down;
  return row_in(window.width.source, window.height.source,
                ivec3(place.x * x.stride + tap.x * x.dilation + x.offset,
                      place.y * y.stride + tap.y * y.dilation + y.offset, place.z));
}

uint target_row(Window window, Slides slides, ivec3 place) {
  return row_in(window.width.target, window.height.target,
                ivec3(place.x * window.width.phases + slides.across.phase,
                      place.y * window.height.phases + slides.down.phase, place.z));
}

// Row-major in the whole filter.
uint filter_tap(Window window, Slides slides, ivec2 tap) {
  return (slides.down.first_tap + tap.y * slides.down.tap_step) * window.width.size +
         slides.across.first_tap + tap.x * slides.across.tap_step;
}

uint tap_count(Window window) { return window.height.size * window.width.size; }
