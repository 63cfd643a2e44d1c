// Sums over axes, on shaders/sum.comp, and the functions of whole lines, on shaders/lines.comp.
#include <algorithm>
#include <bit>

#include "runtime/vulkan/kernels/loops.h"
#include "runtime/vulkan/kernels/plain.h"

namespace hone::core::vulkan {
namespace {

// How many results a workgroup takes side by side. Each keeps a thread for every four of its terms,
// unless adjacent results have adjacent terms: then 16 of them make whole cache lines.
int64_t columns_for(int64_t results, int64_t terms, bool results_are_adjacent) {
  const auto power = [](int64_t count) {
    return static_cast<int64_t>(std::bit_ceil<uint64_t>(std::min<int64_t>(count, kGroupThreads)));
  };
  return std::max(kGroupThreads / power(divide_up(terms, 4)),
                  results_are_adjacent ? std::min(power(results), kBlock) : 1);
}

class Summation {
 public:
  // The walks are y's, and those of one or two factors.
  Summation(const Shape& results, const Shape& terms, const std::vector<Walk>& walks)
      : kept_(results, walks, 1),
        summed_(terms, walks, 1),
        results_(element_count(results)),
        terms_(element_count(terms)),
        columns_(columns_for(results_, terms_, kept_.inner_distance(1) == 1)),
        groups_(divide_up(results_, columns_)) {}

  // As many as fill the device, and leave each thread 32 terms.
  [[nodiscard]] int64_t best_runs(const VulkanLimits& limits) const {
    const int64_t most = divide_up(terms_ * columns_, 32 * kGroupThreads);
    return std::min(most, divide_up(2 * limits.busy_threads, groups_ * kGroupThreads));
  }

  // `y` has a copy for each run.
  void dispatch(Site& site, const Operand& y, const Operand& a, const Operand& b, float factor,
                int64_t runs) const {
    site.dispatch({Shader::kSum}, groups_ * runs, y, a, b, factor, results_, terms_, columns_,
                  divide_up(terms_, runs), y.range.floats / runs, Divisor{groups_}, kept_.origin(),
                  kept_.count(), kept_.count() + summed_.count(), kept_.parameters(),
                  summed_.parameters());
  }

 private:
  Loops kept_;
  Loops summed_;
  int64_t results_;
  int64_t terms_;
  int64_t columns_;
  int64_t groups_;
};

// Of a row-major matrix.
void sum_columns(Site& site, const Operand& y, const Operand& x, const Shape& shape, float factor) {
  const Shape row = {1, shape[1]};
  const std::vector<Walk> walks = {walk_of({row, Layout::row_major(row)}),
                                   walk_of({shape, Layout::row_major(shape)})};
  Summation(row, {shape[0], 1}, walks).dispatch(site, y, for_reading(x), {}, factor, 1);
}

struct Lines {
  enum class Kind { kSoftmax, kCrossEntropy, kLayerNorm, kSoftmaxGrad, kLayerNormGrad };

  Kind kind;
  int axis;
  ValueId y;
  bool logarithm = false;
  float epsilon = 0;
  Operand second = {};
  Operand given = {};
  Operand found = {};
};

// Where `given` or `found` is a value of the graph with y's rank, it has a layout of its own.
void dispatch_lines(Site& site, const Lines& lines) {
  const Value& y = site.graph.values[lines.y];
  const Shape others = without_axis(y.shape, lines.axis);
  Walk per_line = walk_of({others, Layout::row_major(others)});
  for (const ValueId value : {lines.given.value, lines.found.value}) {
    if (value >= 0 && site.graph.shape(value) == others)
      per_line = walk_of(site.graph.values[value]);
  }
  const Loops loops(others, {walk_of(y), per_line});
  const Loops along(only_axis(y.shape, lines.axis), {walk_of(y), per_line});
  const int64_t count = element_count(others);
  const int64_t columns = columns_for(count, y.shape[lines.axis], loops.inner_distance(0) == 1);
  site.dispatch({Shader::kLines}, divide_up(count, columns), static_cast<int>(lines.kind),
                lines.logarithm, lines.epsilon, site.write(lines.y), site.read(site.input(0)),
                lines.second, lines.given, lines.found, count, columns, loops.origin(),
                along.parameters(true), loops.count(), loops.parameters());
}

}  // namespace

PartialSums::PartialSums(Site& site, ValueId value, int64_t copies)
    : site_(site),
      copies_(copies),
      total_(site.write(value)),
      operand_(copies > 1 ? site.scratch(copies * floats()) : total_) {}

void PartialSums::add_up() const {
  if (copies_ > 1) sum_columns(site_, total_, operand_, {copies_, floats()}, 1);
}

void plan(Site& site, const Sum& sum) {
  const Shape& results = site.out().shape;
  Shape terms(results.size(), 1);
  for (const int axis : sum.axes) terms[axis] = site.in(0).shape[axis];
  const std::vector<Prologue>& factors = site.launch.prologues;
  std::vector<Walk> walks = {walk_of(site.out())};
  for (const Prologue& factor : factors)
    walks.push_back(walk_of(site.graph.values[factor.x.image]));

  const Summation summation(results, terms, walks);
  const int64_t runs = summation.best_runs(site.limits);
  const PartialSums y(site, site.output(), runs);
  summation.dispatch(site, y.operand(), site.read(factors[0].x.image),
                     site.read(factors.size() > 1 ? factors[1].x.image : kNoValue), sum.factor,
                     runs);
  y.add_up();
}

void plan(Site& site, const Softmax& softmax) {
  dispatch_lines(site, {Lines::Kind::kSoftmax, softmax.axis, site.output(), softmax.logarithm});
}

void plan(Site& site, const SoftmaxGrad& grad) {
  dispatch_lines(site, {.kind = Lines::Kind::kSoftmaxGrad,
                        .axis = grad.softmax.axis,
                        .y = site.output(),
                        .logarithm = grad.softmax.logarithm,
                        .second = site.read(site.input(1))});
}

void plan(Site& site, const LayerNorm& norm) {
  dispatch_lines(site, {.kind = Lines::Kind::kLayerNorm,
                        .axis = norm.axis,
                        .y = site.output(),
                        .epsilon = norm.epsilon,
                        .found = site.write(site.output(1))});
}

void plan(Site& site, const LayerNormGrad& grad) {
  dispatch_lines(site, {.kind = Lines::Kind::kLayerNormGrad,
                        .axis = grad.axis,
                        .y = site.output(),
                        .second = site.read(site.input(1)),
                        .given = site.read(site.input(2))});
}

void plan(Site& site, const CrossEntropy& loss) {
  const int64_t rows = site.in(0).shape[0];
  const Operand losses = site.scratch(rows);
  dispatch_lines(site, {.kind = Lines::Kind::kCrossEntropy,
                        .axis = 1,
                        .y = site.output(1),
                        .epsilon = loss.smoothing,
                        .given = site.read(site.input(1)),
                        .found = losses});
  sum_columns(site, site.write(site.output()), losses, {rows, 1}, 1 / static_cast<float>(rows));
}

}  // namespace hone::core::vulkan
