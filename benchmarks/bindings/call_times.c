// The C column of compare_interfaces.py. Takes the model, a checkpoint's path, an export's, and the
// seconds to spend on each call. Prints each call's name and its median milliseconds.
#include <hone/hone.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum Call { kOpen, kTrainStep, kInfer, kSave, kLoad, kExport, kCalls };
enum { kSide = 28, kMostTimes = 100000 };

static const char* const kNames[kCalls] = {"open", "train_step", "infer", "save", "load", "export"};

struct Subject {
  const char* model;
  const char* checkpoint;
  const char* exported;
  hone_options options;
  hone_tensor image;
  hone_tensor label;
  hone_session* session;
  hone_outputs* outputs;
};

static void check(hone_status status) {
  if (status == HONE_OK) return;
  fprintf(stderr, "%s\n", hone_last_error());
  abort();
}

static hone_status make(enum Call call, const struct Subject* on) {
  hone_session* another = NULL;
  switch (call) {
    case kOpen:
      check(hone_open(on->model, &on->options, &another));
      hone_close(another);
      return HONE_OK;
    case kTrainStep:
      return hone_train_step(on->session, &on->image, 1, &on->label, 1, NULL);
    case kInfer:
      return hone_infer(on->session, &on->image, 1, on->outputs);
    case kSave:
      return hone_save_checkpoint(on->session, on->checkpoint);
    case kLoad:
      return hone_load_checkpoint(on->session, on->checkpoint);
    default:
      return hone_export(on->session, on->exported, 0);
  }
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int compare(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static double median_ms(enum Call call, const struct Subject* on, double seconds) {
  static double times[kMostTimes];
  size_t count = 0;
  for (const double end = now() + seconds; count < kMostTimes && now() < end; ++count) {
    const double start = now();
    check(make(call, on));
    times[count] = now() - start;
  }
  qsort(times, count, sizeof *times, compare);
  return 1e3 * times[count / 2];
}

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  static float pixels[kSide * kSide];
  for (int i = 0; i < kSide * kSide; ++i) pixels[i] = (float)(i * 37 % 101) / 101;
  const int64_t label = 0;
  struct Subject on = {
      .model = argv[1],
      .checkpoint = argv[2],
      .exported = argv[3],
      .image = {NULL, HONE_FLOAT32, 4, {1, 1, kSide, kSide}, pixels, sizeof pixels},
      .label = {NULL, HONE_INT64, 1, {1}, &label, sizeof label}};
  hone_options_init(&on.options, sizeof on.options);
  on.options.threads = 1;
  check(hone_open(on.model, &on.options, &on.session));
  check(hone_outputs_create(&on.outputs));
  for (enum Call call = kOpen; call < kCalls; ++call) {
    printf("%s %f\n", kNames[call], median_ms(call, &on, strtod(argv[4], NULL)));
  }
  hone_outputs_destroy(on.outputs);
  hone_close(on.session);
  return 0;
}
