#include <gtest/gtest.h>

#include <random>
#include <string>
#include <utility>
#include <vector>

#include "graph/name_table.h"
#include "graph/short_list.h"

namespace hone::core {
namespace {

TEST(ShortList, ChangesAsAVectorDoesOnBothSidesOfItsInlineSize) {
  std::minstd_rand random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  ShortList<int> list;
  std::vector<int> expected;
  for (int step = 0; step < 2000; ++step) {
    const auto place = static_cast<ptrdiff_t>(random() % (expected.size() + 1));
    const size_t count = random() % 7;
    const auto change = [&, kind = random() % 4](auto& values) {
      if (kind == 0) values.push_back(step);
      if (kind == 1) values.insert(values.begin() + place, count, step);
      if (kind == 2) values.erase(values.begin() + place / 2, values.begin() + place);
      if (kind == 3) values.resize(count);
    };
    const ShortList<int> earlier = list;
    const std::vector<int> expected_earlier = expected;
    change(list);
    change(expected);
    ShortList<int> moved = std::exchange(list, earlier);
    list = std::move(moved);
    ASSERT_EQ(std::vector(list.begin(), list.end()), expected);
    ASSERT_EQ(earlier < list, expected_earlier < expected);
    ASSERT_EQ(earlier == list, expected_earlier == expected);
  }
}

TEST(NameMap, KeepsEveryNameApartAsItGrows) {
  constexpr int kCount = 3000;
  const auto name = [](int number) { return number == 0 ? "" : std::to_string(number); };
  NameMap<int> map;
  EXPECT_FALSE(map.contains(""));
  for (int pass = 0; pass < 2; ++pass) {
    for (int number = 0; number < kCount; ++number) map[name(number)] += number;
  }
  ASSERT_EQ(map.values().size(), kCount);
  for (int number = 0; number < kCount; ++number) EXPECT_EQ(map.at(name(number)), 2 * number);
  EXPECT_EQ(map.value_or(name(kCount), -1), -1);
}

}  // namespace
}  // namespace hone::core
