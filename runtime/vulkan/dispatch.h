// One run of one shader, described apart from any device.
#pragma once

#include <compare>
#include <concepts>
#include <cstdint>
#include <optional>
#include <vector>

#include "graph/graph.h"
#include "shaders/shaders.h"

namespace hone::core::vulkan {

class DeviceBuffer;

// Floats that a command reads, or writes and perhaps also reads.
struct Range {
  const DeviceBuffer* buffer = nullptr;
  int64_t begin = 0;
  int64_t floats = 0;
  bool is_written = false;

  [[nodiscard]] int64_t end() const { return begin + floats; }
  [[nodiscard]] bool conflicts_with(const Range& other) const {
    return (is_written || other.is_written) && buffer == other.buffer && begin < other.end() &&
           other.begin < end();
  }
  bool operator==(const Range&) const = default;
};

// These stand for a launch's scratch, and for the float in which it reports a bad index.
inline constexpr ValueId kScratch = -2;
inline constexpr ValueId kStatus = -3;

// The range counts from the start of the value until a program puts it in a buffer. With no floats,
// the operand is absent.
struct Operand {
  ValueId value = kNoValue;
  Range range = {};

  bool operator==(const Operand&) const = default;
};

// For the shaders' struct of that name. 0 counts as 1.
struct Divisor {
  int64_t value;
};

// The contents of a uniform block, in the order of its declaration. By the rules of std140, a
// struct or a vector of four starts on 16 bytes, and so does whatever follows it.
struct Parameters {
  struct Slot {
    size_t word;
    Operand operand;
    bool operator==(const Slot&) const = default;
  };

  std::vector<uint32_t> words;
  std::vector<Slot> slots;  // the words that are still to get an operand's address

  template <typename... Fields>
  static Parameters of(const Fields&... fields) {
    Parameters parameters;
    parameters.add(fields...);
    return parameters;
  }

  // Among the fields, other Parameters are a struct.
  template <typename... Fields>
  void add(const Fields&... fields) {
    (add_one(fields), ...);
  }

  bool operator==(const Parameters&) const = default;

 private:
  void add_one(std::integral auto number) { add_integer(static_cast<int64_t>(number)); }
  void add_one(float number);
  void add_one(const Operand& operand);
  void add_one(Divisor divisor);
  void add_one(const Parameters& nested);
  void add_integer(int64_t number);
};

inline constexpr int kGroupThreads = 128;

// A shader with its specialisation constants. Shapes are never among them, so a model of any size
// needs about twenty pipelines.
struct Variant {
  Shader shader;
  int threads = kGroupThreads;
  // Those of a matrix product.
  int threads_across = 1;
  int blocks_down = 1;
  int blocks_across = 1;
  bool is_backward = false;

  auto operator<=>(const Variant&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct Dispatch {
  Variant variant;
  int64_t groups;
  Parameters parameters;
  // For the shaders that take a list: its one entry, with 0 for the first group. Dispatches that
  // differ only in this, and that follow one another, are recorded as one.
  std::optional<Parameters> entry = {};
  double cost = 0;  // in flops
  int call = 0;     // that it belongs to, in the itinerary's step
};

}  // namespace hone::core::vulkan
