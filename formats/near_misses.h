// Files that people take for a model or a checkpoint, known by their first bytes.
#pragma once

#include <cstddef>
#include <span>

#include "formats/file.h"

namespace hone::core {

enum class FileFormat { kOnnx, kCaffe2, kSafetensors };

// Fails, saying what the file is and the way out, if it is empty or of a known format other than
// `wanted`. A file that passes may still be anything.
void refuse_near_miss(std::span<const std::byte> file, FileFormat wanted);
// Reads no more than the start of a file that starts as it should.
void refuse_near_miss(InputFile& file, FileFormat wanted);

}  // namespace hone::core
