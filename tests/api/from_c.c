// A user of hone.h in ISO C99.
#include <string.h>

#include "hone/hone.h"

// Teaches a model of [N, 1, 6, 6] -> [N, 3] one blank image as class 2, and gives its scores.
hone_status teach_from_c(const char* model, float scores[3]) {
  const uint8_t pixels[36] = {0};
  const int32_t wanted = 2;
  const hone_tensor image = {NULL, HONE_UINT8, 4, {1, 1, 6, 6}, pixels, sizeof pixels, 0};
  const hone_tensor label = {NULL, HONE_INT32, 1, {1}, &wanted, sizeof wanted, 0};

  hone_options options;
  hone_options_init(&options, sizeof options);
  options.learning_rate = 0.1F;
  options.batch_norm_frozen = true;

  hone_session* session = NULL;
  hone_outputs* outputs = NULL;
  const hone_tensor* tensors = NULL;
  size_t count = 0;
  hone_status status = hone_open(model, &options, &session);
  for (int step = 0; step < 20 && status == HONE_OK; ++step) {
    status = hone_train_step(session, &image, 1, &label, 1, NULL);
  }
  if (status == HONE_OK) status = hone_outputs_create(&outputs);
  if (status == HONE_OK) status = hone_infer(session, &image, 1, outputs);
  if (status == HONE_OK) status = hone_outputs_view(outputs, &tensors, &count);
  if (status == HONE_OK) memcpy(scores, tensors[0].data, 3 * sizeof(float));
  hone_outputs_destroy(outputs);
  hone_close(session);
  return status;
}
