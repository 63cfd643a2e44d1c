// Whatever an index is and wherever it comes from, each backend takes it or refuses it in words.

#include <limits>

#include "tests/api/session_fixture.h"

namespace hone {
namespace {

using core::Integers;

constexpr int64_t kRows = 5;
constexpr int64_t kOutOfRange[] = {kRows,
                                   -kRows - 1,
                                   1234567,
                                   (1 << 24) + 1,
                                   int64_t{1} << 32,  // 0 in 32 bits
                                   std::numeric_limits<int64_t>::max(),
                                   std::numeric_limits<int64_t>::min()};

// y = x + what the operator makes of a table of 5 rows, at two indices.
core::Model indexing_model(const std::string& type, const std::optional<Integers>& constant = {}) {
  core::ModelBuilder m;
  const std::string x = m.input("x", {1, 1});
  const core::Shape shape = type == "Gather" ? core::Shape{2} : core::Shape{2, 1};
  std::vector operands = {m.weight("table", {kRows, 1}),
                          constant ? m.constant("at", core::Tensor::of_integers(shape, *constant))
                                   : m.input("at", shape, core::DataType::kInt64)};
  if (type.starts_with("Scatter")) operands.push_back(m.floats({2, 1}, {7, 8}));
  const std::string y = m.add(type, operands, {}, "lookup");
  return m.finish({m.add("Add", {x, m.add("ReduceSum", {y})})});
}

class Indices : public SessionFixture {
 protected:
  static Session open_indexing(const std::string& type, const std::optional<Integers>& at = {}) {
    return open({.loss = Loss::kMse, .train = {"table"}}, indexing_model(type, at));
  }

  const std::vector<std::string> types = {"Gather", "GatherElements", "GatherND", "ScatterElements",
                                          "ScatterND"};
  const std::vector<float> one = {1};
  const TensorView x = {one, {1, 1}};
};

std::vector<Backend> backends_here() {
  std::vector backends = {Backend::kCpu, Backend::kReference};
  if (devices().back().backend == Backend::kVulkan) backends.push_back(Backend::kVulkan);
  return backends;
}

INSTANTIATE_TEST_SUITE_P(, Indices, testing::ValuesIn(backends_here()));

TEST_P(Indices, AreCheckedInEachCallAndChangeNothingWhenRefused) {
  for (const std::string& type : types) {
    SCOPED_TRACE(type);
    Session session = open_indexing(type);
    const Shape shape = type == "Gather" ? Shape{2} : Shape{2, 1};
    const auto expect_refusal = [&](auto index, hone_status status, const std::string& part) {
      const std::vector<decltype(index)> pair = {1, index};
      const std::vector<TensorView> inputs = {x, {pair, shape}};
      EXPECT_TRUE(is_refused(status, part, [&] { session.infer(inputs); }));
      EXPECT_TRUE(is_refused(status, part, [&] { session.train_step(inputs, x); }));
    };
    const Integers from_start = {kRows - 1, 0};
    const Integers from_end = {-1, -kRows};
    session.train_step({x, {from_end, shape}}, x);
    const std::vector<float> expected = first_output(session, {x, {from_start, shape}});
    const std::vector<std::byte> before = session.checkpoint_bytes();

    for (const int64_t index : kOutOfRange) {
      if (index > -(1 << 24) && index < (1 << 24)) {
        expect_refusal(index, HONE_INVALID_ARGUMENT,
                       core::text("\"lookup\": index ", index, " is out of range for 5"));
      } else {
        expect_refusal(index, HONE_UNSUPPORTED, "integers have to be smaller");
      }
    }
    expect_refusal(-0.5F, HONE_INVALID_ARGUMENT, "index -0.5 is not a whole number");
    expect_refusal(1e30F, HONE_INVALID_ARGUMENT, "is out of range");
    EXPECT_EQ(session.checkpoint_bytes(), before);
    EXPECT_EQ(first_output(session, {x, {from_end, shape}}), expected);
  }
}

// An inference looks these up once, as it prepares its weights.
TEST_P(Indices, AreCheckedWhereTheFileHoldsThem) {
  for (const std::string& type : types) {
    for (const int64_t index : kOutOfRange) {
      if (type != "Gather" && index != kRows) continue;
      SCOPED_TRACE(core::text(type, ' ', index));
      Session session = open_indexing(type, Integers{1, index});
      for (int call = 0; call < 2; ++call) {
        EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "out of range", [&] { session.infer(x); }));
      }
      EXPECT_TRUE(
          is_refused(HONE_INVALID_ARGUMENT, "out of range", [&] { session.train_step(x, x); }));
      EXPECT_EQ(session.step_count(), 0);
    }
  }
}

TEST_P(Indices, AreCheckedAsLabels) {
  core::ModelBuilder m;
  Session session = open({}, m.finish({m.dense("fc", m.input("x", {1, 1}), 1, kRows)}));
  const std::vector<std::byte> before = session.checkpoint_bytes();
  Integers labels(std::begin(kOutOfRange), std::end(kOutOfRange));
  labels.push_back(-1);
  for (const int64_t label : labels) {
    const Integers batch = {label};
    EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "a class from 0 to 4",
                           [&] { session.train_step(x, TensorView(batch)); }));
    EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "a class from 0 to 4",
                           [&] { session.evaluate(x, TensorView(batch)); }));
  }
  EXPECT_EQ(session.checkpoint_bytes(), before);
}

}  // namespace
}  // namespace hone
