#include "kernels/tiled/lstm.h"

#include <algorithm>

#include "kernels/simd/gemm.h"
#include "kernels/simd/lstm_cell.h"

namespace hone::kernels {
namespace {

constexpr int64_t kGates = 4;
// A task reads the whole filter at each step, so it should have a register tile's rows.
constexpr int64_t kLeastRows = 4;
constexpr int64_t kMostRows = 48;
constexpr int64_t kRunRows = 64;  // two stretches of them have to stay in L2

}  // namespace

bool LstmKernel::suits(int64_t samples, int64_t features, const Machine& machine) {
  return features % kBlock == 0 && (samples >= kLeastRows * machine.threads ||
                                    kGates * features * features <= machine.l2_floats / 2);
}

LstmKernel::LstmKernel(const LstmShape& shape, const Machine& machine)
    : shape_(shape),
      blocks_(shape.features / kBlock),
      group_(shape.samples / shape.groups),
      parts_(std::clamp(divide_up(machine.threads, shape.groups), divide_up(group_, kMostRows),
                        divide_up(group_, kLeastRows))),
      product_(own_.add(kGates * blocks_, divide_up(group_, parts_))) {}

double LstmKernel::flops() const {
  return 2.0 * kGates * static_cast<double>(shape_.steps * shape_.samples) *
         static_cast<double>(shape_.features * shape_.features);
}

// One step's rows are too short a run to fetch. So steps go in stretches, and each step of one
// takes some blocks of the whole next one.
void LstmKernel::plan_ahead(const float* sequence, int64_t blocks, Range samples, int64_t done,
                            bool in_reverse, Lookahead& lookahead) const {
  const int64_t length = divide_up(kRunRows, group_);
  const Range share = Range{0, blocks}.part(done % length, length);
  Range next = Range{0, shape_.steps}.from((done / length + 1) * length, length);
  if (next.count <= 0) return;
  if (in_reverse) next.first = shape_.steps - next.end();
  const int64_t lowest = shape_.backwards ? next.end() - 1 : next.first;
  lookahead.add(at_step(sequence, samples, lowest).from(share.first, 0), share.count,
                next.count * group_);
}

void LstmKernel::run(const Forward& operands, const Scratch& scratch, ThreadPool& pool) const {
  const int64_t features = shape_.features;
  pool.run(shape_.groups * parts_, [&](int64_t task, int thread) {
    const Range samples = samples_of(task);
    const Matrix product = product_.in(scratch.own(thread));
    ConstMatrix hidden = state(operands.first_hidden, samples);
    ConstMatrix cell = state(operands.first_cell, samples);
    for (int64_t i = 0; i < shape_.steps; ++i) {
      const LstmStep step = {samples.count,
                             blocks_,
                             product,
                             at_step(operands.projected, samples, i),
                             hidden,
                             cell,
                             at_step(operands.starts, samples, i),
                             at_step(operands.gates, samples, i),
                             at_step(operands.cells, samples, i),
                             at_step(operands.hidden, samples, i)};
      Lookahead lookahead;
      for (const float* gates : {operands.projected, static_cast<const float*>(operands.gates)})
        plan_ahead(gates, kGates * blocks_, samples, i, false, lookahead);
      for (const float* states : {operands.starts, operands.cells, operands.hidden})
        plan_ahead(states, blocks_, samples, i, false, lookahead);
      multiply({hidden,
                {operands.filter, features * kBlock},
                product,
                samples.count,
                kGates * features,
                features},
               lookahead);
      lstm_cell(step);
      hidden = step.hidden;
      cell = step.cell;
    }
  });
}

void LstmKernel::run(const Backward& operands, const Scratch& /*scratch*/, ThreadPool& pool) const {
  const int64_t features = shape_.features;
  pool.run(shape_.groups * parts_, [&](int64_t task, int /*thread*/) {
    const Range samples = samples_of(task);
    const Matrix dhidden = state(operands.dhidden, samples);
    const Matrix dcell = state(operands.dcell, samples);
    for (int64_t block = 0; block < blocks_; ++block) {
      for (const Matrix& carried : {dhidden, dcell})
        std::fill_n(carried.at(block, 0), samples.count * kBlock, 0.0F);
    }
    for (int64_t i = shape_.steps; i-- > 0;) {
      const Matrix dsums = at_step(operands.dsums, samples, i);
      lstm_cell_gradient(
          {samples.count, blocks_, at_step(operands.dy, samples, i), dhidden,
           at_step(operands.gates, samples, i), at_step(operands.cells, samples, i),
           i > 0 ? at_step(operands.cells, samples, i - 1) : state(operands.first_cell, samples),
           dcell, dsums});
      Lookahead lookahead;
      const int64_t done = shape_.steps - 1 - i;
      for (const float* gates : {operands.gates, static_cast<const float*>(operands.dsums)})
        plan_ahead(gates, kGates * blocks_, samples, done, true, lookahead);
      for (const float* states : {operands.dy, operands.cells})
        plan_ahead(states, blocks_, samples, done, true, lookahead);
      multiply({dsums,
                {operands.transposed_filter, kGates * features * kBlock},
                dhidden,
                samples.count,
                features,
                kGates * features},
               lookahead);
    }
  });
}

}  // namespace hone::kernels
