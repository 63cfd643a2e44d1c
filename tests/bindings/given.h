// What the C++ samples in the docs use without declaring it.
#pragma once

#include <hone/hone.hpp>

extern hone::Session session;
extern hone::Options options;
extern hone::Outputs outputs;
extern hone::TensorView images, labels, classes, teacher_probabilities, photo, held_out,
    held_out_labels;
extern std::vector<std::pair<hone::TensorView, hone::TensorView>> batches;
extern std::vector<uint8_t> bitmap;
extern int64_t count, height, width, next_photo;
extern size_t bytes_per_row;
extern std::filesystem::path cache_folder;

std::vector<float> my_loss_gradient(std::span<const float> scores);
std::vector<float> average_with_others(std::span<const float> values);
