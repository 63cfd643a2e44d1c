// Fashion-MNIST, by Han Xiao, Kashif Rasul and Roland Vollgraf of Zalando Research, under the MIT
// licence: grey 28 x 28 photos of clothes, in ten classes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

struct Photos {
  static constexpr int64_t kSide = 28;

  std::vector<float> pixels;  // from 0 to 1, row by row and photo by photo
  std::vector<uint8_t> labels;
};

// The first `count` photos of the split "train" or "t10k", from the folder of the four .gz files.
Photos read_fashion_mnist(const std::filesystem::path& folder, const std::string& split,
                          int64_t count);
