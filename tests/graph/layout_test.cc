#include "graph/layout.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <vector>

namespace hone::core {
namespace {

// Where each element lies, in row-major order of the elements.
std::vector<int64_t> places(const Shape& shape, const Layout& layout) {
  std::vector<int64_t> result = {0};
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    std::vector<int64_t> longer;
    for (const int64_t start : result) {
      for (int64_t i = 0; i < shape[axis]; ++i) longer.push_back(start + layout.offset(axis, i));
    }
    result = longer;
  }
  return result;
}

std::vector<Layout> all_layouts(const Shape& shape) {
  std::vector<int> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<Layout> layouts;
  do {
    for (int blocked = Layout::kNoAxis; blocked < std::ssize(shape); ++blocked) {
      layouts.push_back(Layout::ordered(shape, order, blocked));
    }
  } while (std::next_permutation(order.begin(), order.end()));
  return layouts;
}

Layout blocked_image(const Shape& shape) { return Layout::ordered(shape, {{1, 0, 2, 3}}, 1); }

const std::vector<Shape> kShapes = {{}, {1}, {35}, {16, 2}, {2, 17, 3}, {1, 32, 2}, {3, 1, 1}};

TEST(Layout, StoresAnImageAsBlocksOfChannels) {
  const Shape shape = {2, 20, 3, 5};
  const Layout layout = blocked_image(shape);
  EXPECT_EQ(layout.strides, (Shape{3 * 5 * 16, 2 * 3 * 5 * 16, 5 * 16, 16}));
  EXPECT_EQ(layout.offset(1, 19), 2 * 3 * 5 * 16 + 3);
  EXPECT_EQ(storage_size(shape, layout), 2 * 2 * 3 * 5 * 16);
}

TEST(Layout, GivesEachElementItsOwnPlaceWithinWholeBlocks) {
  for (const Shape& shape : kShapes) {
    for (const Layout& layout : all_layouts(shape)) {
      const std::vector<int64_t> listed = places(shape, layout);
      const std::set<int64_t> distinct(listed.begin(), listed.end());
      EXPECT_EQ(distinct.size(), listed.size());
      EXPECT_EQ(storage_size(shape, layout), round_up(*distinct.rbegin() + 1, kBlock));
    }
  }
  EXPECT_EQ(storage_size({3, 0}, Layout::row_major({3, 0})), 0);
}

TEST(Layout, SamePlacesAgreesWithComparingEveryElement) {
  for (const Shape& shape : kShapes) {
    for (const Layout& a : all_layouts(shape)) {
      for (const Layout& b : all_layouts(shape)) {
        ASSERT_EQ(same_places(shape, a, b), places(shape, a) == places(shape, b))
            << to_string(shape);
      }
    }
  }
}

TEST(Layout, RearrangesBetweenAnyTwoAndZeroesThePadding) {
  for (const Shape& shape : kShapes) {
    const auto filled = [&](const Layout& layout, float padding) {
      const int64_t size = layout.blocked() ? storage_size(shape, layout) : element_count(shape);
      std::vector<float> memory(size, padding);
      float next = 1;
      for (const int64_t place : places(shape, layout)) memory[place] = next++;
      return memory;
    };
    for (const Layout& from : all_layouts(shape)) {
      const std::vector<float> source = filled(from, NAN);
      for (const Layout& to : all_layouts(shape)) {
        const std::vector<float> expected = filled(to, 0);
        std::vector<float> result(expected.size(), NAN);
        rearrange(shape, source.data(), from, result.data(), to);
        ASSERT_EQ(result, expected) << to_string(shape) << " with strides "
                                    << to_string(from.strides) << " to " << to_string(to.strides);
      }
    }
  }
}

TEST(Layout, TransposingRenamesTheAxes) {
  const Layout layout = transposed(blocked_image({2, 20, 3, 5}), {{0, 2, 3, 1}});
  EXPECT_EQ(layout.blocked_axis, 3);
  EXPECT_EQ(layout.strides, Layout::ordered({2, 3, 5, 20}, {{3, 0, 1, 2}}, 3).strides);
}

TEST(Layout, AReshapedOneLeavesEveryElementInItsPlace) {
  const std::vector<Shape> shapes = {{108},      {2, 54},       {36, 3},    {2, 18, 3},
                                     {6, 18, 1}, {2, 3, 6, 3},  {1, 6, 18}, {2, 18, 1, 3},
                                     {4, 27},    {3, 2, 18, 1}, {1, 108, 1}};
  for (const Shape& from : shapes) {
    for (const Shape& to : shapes) {
      EXPECT_TRUE(reshaped(from, Layout::row_major(from), to));
      for (const Layout& layout : all_layouts(from)) {
        const std::optional<Layout> result = reshaped(from, layout, to);
        if (!result) continue;
        ASSERT_EQ(places(to, *result), places(from, layout))
            << to_string(from) << " with strides " << to_string(layout.strides) << " to "
            << to_string(to);
        ASSERT_EQ(result->blocked(), layout.blocked());
      }
    }
  }
}

TEST(Layout, ABlockedAxisSurvivesAReshapeOnlyWhole) {
  const auto blocked_axis = [](const Shape& from, const Shape& to) {
    return reshaped(from, blocked_image(from), to).value_or(Layout{}).blocked_axis;
  };
  EXPECT_EQ(blocked_axis({2, 20, 3, 5}, {2, 20, 15}), 1);
  EXPECT_EQ(blocked_axis({2, 20, 1, 1}, {1, 2, 20}), 2);
  EXPECT_EQ(blocked_axis({2, 1, 3, 5}, {2, 1, 15}), 1);
  EXPECT_FALSE(reshaped({2, 20, 3, 5}, blocked_image({2, 20, 3, 5}), {2, 300}));
  EXPECT_FALSE(reshaped({2, 20, 3, 5}, blocked_image({2, 20, 3, 5}), {2, 2, 10, 15}));
  EXPECT_FALSE(reshaped({2, 1, 3, 5}, blocked_image({2, 1, 3, 5}), {2, 15}));
  EXPECT_FALSE(reshaped({2, 3}, Layout::row_major({2, 3}), {7}));
}

}  // namespace
}  // namespace hone::core
