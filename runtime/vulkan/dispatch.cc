#include "runtime/vulkan/dispatch.h"

#include <algorithm>
#include <bit>

#include "graph/error.h"

namespace hone::core::vulkan {
namespace {

void expect_32_bits(int64_t number) {
  if (number < INT32_MIN || number > INT32_MAX) {
    fail(ErrorKind::kUnsupported, "a size of ", number, " is beyond the 32-bit indices of the ",
         "Vulkan backend. Use a smaller batch, or the CPU backend.");
  }
}

}  // namespace

void Parameters::add_integer(int64_t number) {
  expect_32_bits(number);
  words.push_back(static_cast<uint32_t>(number));
}

void Parameters::add_one(float number) { words.push_back(std::bit_cast<uint32_t>(number)); }

void Parameters::add_one(const Operand& operand) {
  expect_32_bits(operand.range.floats);
  if (operand.range.floats > 0) slots.push_back({words.size(), operand});
  add_integer(-1);
}

// n / d = (n * m / 2^32 + n) >> s, for s = ceil(log2(d)) and m = 2^32 * (2^s - d) / d + 1.
void Parameters::add_one(Divisor divisor) {
  expect_32_bits(divisor.value);
  const auto value = static_cast<uint32_t>(std::max<int64_t>(divisor.value, 1));
  const auto shift = static_cast<uint32_t>(std::bit_width(value - 1));
  const uint64_t multiplier = (((uint64_t{1} << shift) - value) << 32) / value + 1;
  add_one(Parameters{.words = {value, static_cast<uint32_t>(multiplier), shift}});
}

void Parameters::add_one(const Parameters& nested) {
  const auto align = [&] { words.resize(round_up(std::ssize(words), 4)); };
  align();
  for (const auto& [word, operand] : nested.slots) slots.push_back({words.size() + word, operand});
  words.insert(words.end(), nested.words.begin(), nested.words.end());
  align();
}

}  // namespace hone::core::vulkan
