// An app ships a classifier of clothes, and then meets a new camera, whose photos are negatives.
// It fine-tunes the very file that it shipped on 2,000 of them, and writes the result as ONNX.
#include <fmt/core.h>

#include <chrono>
#include <exception>
#include <hone/hone.hpp>

#include "fashion_mnist.h"
#include "peak_memory.h"

namespace {

constexpr int64_t kPhotos = 2000;  // to train on, and as many again to test on
constexpr int64_t kBatch = 40;
constexpr int64_t kSteps = 3 * kPhotos / kBatch;
constexpr double kLeastGain = 50;  // in points of accuracy

Photos through_new_camera(Photos photos) {
  for (float& pixel : photos.pixels) pixel = 1 - pixel;
  return photos;
}

hone::TensorView images(const Photos& photos, int64_t first) {
  const hone::TensorView all(photos.pixels, {kPhotos, 1, Photos::kSide, Photos::kSide});
  return all.batch(first, kBatch);
}

hone::TensorView labels(const Photos& photos, int64_t first) {
  return hone::TensorView(photos.labels).batch(first, kBatch);
}

double percent_right(hone::Session& session, const Photos& photos) {
  double right = 0;
  for (int64_t first = 0; first < kPhotos; first += kBatch) {
    right += kBatch * session.evaluate(images(photos, first), labels(photos, first)).accuracy;
  }
  return 100 * right / kPhotos;
}

// Returns the points of accuracy gained on photos that training never saw.
double adapt(const char* model, const char* dataset, const char* out) {
  auto session = hone::Session::open(model, {.optimizer = hone::Adam{.learning_rate = 2e-3F}});

  Photos test = read_fashion_mnist(dataset, "t10k", kPhotos);
  fmt::print("Old camera               {:5.1f}% right\n", percent_right(session, test));
  test = through_new_camera(std::move(test));
  const double before = percent_right(session, test);
  fmt::print("New camera               {:5.1f}% right\n", before);

  const Photos training = through_new_camera(read_fashion_mnist(dataset, "train", kPhotos));
  const auto start = std::chrono::steady_clock::now();
  for (int64_t step = 0; step < kSteps; ++step) {
    const int64_t first = step * kBatch % kPhotos;
    session.train_step(images(training, first), labels(training, first));
  }
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;

  const double after = percent_right(session, test);
  fmt::print("New camera, fine-tuned   {:5.1f}% right\n\n", after);
  session.export_onnx(out);

  fmt::print("{} steps of {} photos, at {:.1f} ms a step\n", kSteps, kBatch, time.count() / kSteps);
  fmt::print("Peak memory {:.0f} MiB, the photos included\n", peak_memory_mib());
  fmt::print("Wrote {}\n", out);
  return after - before;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    fmt::print(stderr, "Usage: hone_demo MODEL.onnx FASHION_MNIST_DIR OUT.onnx\n");
    return 2;
  }
  try {
    if (adapt(argv[1], argv[2], argv[3]) >= kLeastGain) return 0;
    fmt::print(stderr, "hone_demo: accuracy rose by less than {} points\n", kLeastGain);
  } catch (const std::exception& error) {
    fmt::print(stderr, "hone_demo: {}\n", error.what());
  }
  return 1;
}
