#include "runtime/store.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <vector>

#include "tests/support/fails_with.h"

namespace hone::core {
namespace {

const std::vector<float> kOneToSix = {1, 2, 3, 4, 5, 6};

Store store_of_one_matrix() { return Store({{"w", Tensor::of_floats({2, 3}, kOneToSix)}}); }

std::vector<Value> matrix_in_order(const std::string& name, std::array<int, 2> order,
                                   int blocked_axis = Layout::kNoAxis) {
  return {{{2, 3}, Layout::ordered({2, 3}, order, blocked_axis), Role::kState, name}};
}

std::vector<float> placed_floats(Store& store, const std::string& name) {
  return {store.cell(name).data, store.cell(name).data + 6};
}

TEST(Buffer, IsAlignedAndZeroAtAnySize) {
  for (const int64_t floats : {1, 1025, (1 << 19) + 3}) {
    const Buffer buffer(floats);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer.data()) % 64, 0);
    EXPECT_EQ(std::count(buffer.data(), buffer.data() + floats, 0.0F), floats);
  }
}

TEST(Buffer, KeepsTheNeighboursOfAnAbandonedPart) {
  constexpr int64_t kFloats = 100'000;
  const Buffer buffer(kFloats);
  std::fill_n(buffer.data(), kFloats, 1.0F);
  buffer.abandon(buffer.data() + 1, kFloats - 2);
  EXPECT_EQ(buffer.data()[0], 1);
  EXPECT_EQ(buffer.data()[kFloats / 2], 0);
  EXPECT_EQ(buffer.data()[kFloats - 1], 1);
}

TEST(Buffer, RefusesWhatNoSystemCanAddress) {
  EXPECT_TRUE(fails_with(ErrorKind::kOutOfMemory, "", [] { return Buffer(int64_t{1} << 58); }));
}

TEST(Store, HoldsATensorInTheLayoutAskedForAndReadsItRowMajor) {
  Store store = store_of_one_matrix();
  EXPECT_EQ(store.layout("w"), nullptr);
  store.place(matrix_in_order("w", {1, 0}));
  EXPECT_EQ(placed_floats(store, "w"), std::vector<float>({1, 4, 2, 5, 3, 6}));
  EXPECT_EQ(store.read("w").to_floats(), kOneToSix);
  EXPECT_FALSE(store.differs_from_file("w"));
}

TEST(Store, MovesATensorOnlyForAnotherLayout) {
  Store store = store_of_one_matrix();
  store.place(matrix_in_order("w", {1, 0}));
  const float* address = store.cell("w").data;
  store.place(matrix_in_order("w", {1, 0}));
  EXPECT_EQ(store.cell("w").data, address);

  const std::vector<Value> blocked = matrix_in_order("w", {0, 1}, /*blocked_axis=*/0);
  EXPECT_TRUE(store.would_move(blocked[0]));
  const int64_t announced = store.sizes_after(blocked).at("w");
  store.place(blocked);
  EXPECT_EQ(store.cell("w").data[kBlock + 1], 5);
  EXPECT_EQ(store.read("w").to_floats(), kOneToSix);
  EXPECT_EQ(store.floats(), announced);
}

TEST(Store, StartsANewNameAsZeros) {
  Store store;
  store.place(matrix_in_order("slot", {0, 1}));
  EXPECT_EQ(store.read("slot").to_floats(), std::vector<float>(6));
}

TEST(Store, WritesIntoThePlaceThatProgramsKnow) {
  Store store = store_of_one_matrix();
  store.place(matrix_in_order("w", {1, 0}));
  const Store::Cell before = store.cell("w");
  store.write({{"w", Tensor::of_floats({2, 3}, std::vector<float>{6, 5, 4, 3, 2, 1})}});
  store.flush();
  EXPECT_EQ(store.cell("w").data, before.data);
  EXPECT_GT(store.cell("w").version, before.version);
  EXPECT_EQ(placed_floats(store, "w"), std::vector<float>({6, 3, 5, 2, 4, 1}));
  EXPECT_TRUE(store.differs_from_file("w"));
}

TEST(Store, WritesAllTensorsOrNone) {
  Store store = store_of_one_matrix();
  const Tensor misfit = Tensor::of_floats({6}, kOneToSix);
  EXPECT_TRUE(fails_with(ErrorKind::kInternal, "[6]", [&] {
    store.write({{"a", misfit}, {"w", misfit}});
  }));
  EXPECT_EQ(store.names(), std::vector<std::string>{"w"});
  EXPECT_FALSE(store.differs_from_file("w"));
}

}  // namespace
}  // namespace hone::core
