// Teaches the demo's classifier to tell a dark photo from a bright one, and catches an error.
#include <hone/hone.hpp>

int main(int /*argc*/, char** argv) {
  constexpr int kPixels = 28 * 28;
  std::vector<float> pixels(kPixels, 0);
  pixels.resize(size_t{2} * kPixels, 1);
  const std::vector<int> classes = {0, 1};
  const hone::TensorView images(pixels, {2, 1, 28, 28});
  const hone::TensorView labels(classes);

  auto session = hone::Session::open(argv[1], {.batch_norm = {.frozen = true}});
  for (int step = 0; step < 30; ++step) session.train_step(images, labels);
  if (session.evaluate(images, labels).accuracy < 1) return 1;

  try {
    session.train_step(images, labels.batch(0, 1));
  } catch (const hone::Error& error) {
    return error.status() == HONE_INVALID_ARGUMENT ? 0 : 1;
  }
  return 1;
}
