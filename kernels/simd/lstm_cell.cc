#include "kernels/simd/lstm_cell.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/lstm_cell.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd/functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hone::kernels::HWY_NAMESPACE {
namespace {

enum Gate { kInputGate, kOutputGate, kForgetGate, kCandidate };

}  // namespace

// Two loops, as one would be a chain of dependent exponentials too long for the core to overlap.
void lstm_cell_rows(const LstmStep& step) {
  const LstmStep s = step;
  const int64_t floats = s.rows * kBlock;
  const auto activate = [&](int64_t block, auto function) HWY_ATTR {
    for (int64_t i = 0; i < floats; i += kLanes) {
      const Vector sum = load(s.recurrent.at(block, 0) + i) + load(s.projected.at(block, 0) + i);
      store(function.value(sum), s.gates.at(block, 0) + i);
    }
  };
  for (int64_t block = 0; block < s.blocks; ++block) {
    for (const Gate gate : {kInputGate, kOutputGate, kForgetGate})
      activate(gate * s.blocks + block, Sigmoid());
    activate(kCandidate * s.blocks + block, Tanh());
    for (int64_t i = 0; i < floats; i += kLanes) {
      const auto gate = [&](Gate which)
                            HWY_ATTR { return load(s.gates.at(which * s.blocks + block, 0) + i); };
      const Vector cell = hn::MulAdd(gate(kForgetGate), load(s.earlier_cell.at(block, 0) + i),
                                     gate(kInputGate) * gate(kCandidate));
      store(cell, s.cell.at(block, 0) + i);
      store(gate(kOutputGate) * Tanh::value(cell), s.hidden.at(block, 0) + i);
      store(load(s.earlier_hidden.at(block, 0) + i), s.first_hidden.at(block, 0) + i);
    }
  }
}

void lstm_cell_gradient_rows(const LstmGradientStep& step) {
  const LstmGradientStep s = step;
  for (int64_t block = 0; block < s.blocks; ++block) {
    for (int64_t i = 0; i < s.rows * kBlock; i += kLanes) {
      const auto of = [&](ConstMatrix matrix, int gate = 0)
                          HWY_ATTR { return load(matrix.at(gate * s.blocks + block, 0) + i); };
      const auto give = [&](Gate gate, Vector gradient) HWY_ATTR {
        store(gradient, s.dsums.at(gate * s.blocks + block, 0) + i);
      };
      const Vector input = of(s.gates, kInputGate);
      const Vector output = of(s.gates, kOutputGate);
      const Vector forget = of(s.gates, kForgetGate);
      const Vector candidate = of(s.gates, kCandidate);
      const Vector squashed = Tanh::value(of(s.cell));
      const Vector dhidden = of(s.dy) + of(s.dhidden);
      const Vector dcell = of(s.dcell) + Tanh::chain(dhidden * output, squashed);
      give(kInputGate, Sigmoid::chain(dcell * candidate, input));
      give(kOutputGate, Sigmoid::chain(dhidden * squashed, output));
      give(kForgetGate, Sigmoid::chain(dcell * of(s.earlier_cell), forget));
      give(kCandidate, Tanh::chain(dcell * input, candidate));
      store(dcell * forget, s.dcell.at(block, 0) + i);
    }
  }
}

}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::kernels {

HWY_EXPORT(lstm_cell_rows);
HWY_EXPORT(lstm_cell_gradient_rows);

void lstm_cell(const LstmStep& step) { HWY_DYNAMIC_DISPATCH(lstm_cell_rows)(step); }

void lstm_cell_gradient(const LstmGradientStep& step) {
  HWY_DYNAMIC_DISPATCH(lstm_cell_gradient_rows)(step);
}

}  // namespace hone::kernels
#endif
