// Teaches the demo's classifier to tell where a bright bar lies. Prints the loss of each step, and
// then of the exported model. Succeeds if that model gets every bar right.
#include <hone/hone.h>
#include <stdio.h>
#include <stdlib.h>

enum { kBars = 8, kSide = 28, kSteps = 20 };

static void check(hone_status status) {
  if (status == HONE_OK) return;
  fprintf(stderr, "%s\n", hone_last_error());
  exit(1);
}

int main(int argc, char** argv) {
  static float pixels[kBars][kSide][kSide];
  int32_t classes[kBars];
  for (int bar = 0; bar < kBars; ++bar) {
    classes[bar] = bar;
    for (int row = 0; row < kSide; ++row) {
      for (int column = 0; column < kSide; ++column) {
        // The texture leaves pooling no ties, which rounding could break either way.
        const int texture = (row * 37 + column * column * 11 + bar * 5) % 101;
        pixels[bar][row][column] = (row / 3 == bar ? 0.8F : 0) + (float)texture / 505;
      }
    }
  }
  const hone_tensor images = {.type = HONE_FLOAT32,
                              .rank = 4,
                              .shape = {kBars, 1, kSide, kSide},
                              .data = pixels,
                              .byte_size = sizeof pixels};
  const hone_tensor labels = {.type = HONE_INT32,
                              .rank = 1,
                              .shape = {kBars},
                              .data = classes,
                              .byte_size = sizeof classes};

  hone_options options;
  hone_options_init(&options, sizeof options);
  options.optimizer = HONE_OPTIMIZER_SGD;
  options.learning_rate = 0.01F;
  options.batch_norm_momentum = 0.5F;

  hone_session* session = NULL;
  check(hone_open(argc > 1 ? argv[1] : NULL, &options, &session));
  for (int step = 0; step < kSteps; ++step) {
    float loss = 0;
    check(hone_train_step(session, &images, 1, &labels, 1, &loss));
    printf("%.6f\n", loss);
  }
  check(hone_export(session, "tuned.onnx", 0));
  hone_close(session);

  hone_metrics metrics = {.struct_size = sizeof metrics};
  check(hone_open("tuned.onnx", NULL, &session));
  check(hone_evaluate(session, &images, 1, &labels, 1, &metrics));
  hone_close(session);
  printf("%.6f\n", metrics.loss);
  return metrics.accuracy == 1 ? 0 : 1;
}
