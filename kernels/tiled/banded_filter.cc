// Where a band holds several groups, its dense filter is the groups' filters along a diagonal, and
// zeros elsewhere. It is built in scratch memory, and the gradient is picked out of a dense one.

#include <algorithm>
#include <utility>

#include "kernels/tiled/algorithms.h"
#include "kernels/tiled/bands.h"

namespace hone::kernels {
namespace {

class BandedFilter final : public ImageKernel {
 public:
  BandedFilter(ImageKernelPointer direct, const ConvShape& shape, Results results)
      : ImageKernel(*direct),
        direct_(std::move(direct)),
        shape_(shape),
        dense_inputs_(input_bands(shape).width),
        writes_filter_(results == Results::kFilterGradient),
        dense_(shared.add_floats(blocks() * block_floats())) {}

  void run(const Operands& operands, ThreadPool& pool) const override {
    float* const dense = dense_.in(operands.scratch.shared).data;
    Operands banded = operands;
    banded.filter = banded.filter_gradient = dense;
    if (writes_filter_) direct_->run(banded, pool);
    pool.run(blocks(), [&](int64_t block, int /*thread*/) {
      if (writes_filter_) {
        for_each_weight(block, [&](int64_t stored, int64_t spread) {
          operands.filter_gradient[stored] = dense[spread];
        });
      } else {
        std::fill_n(dense + block * block_floats(), block_floats(), 0.0F);
        for_each_weight(block, [&](int64_t stored, int64_t spread) {
          dense[spread] = operands.filter[stored];
        });
      }
    });
    if (!writes_filter_) direct_->run(banded, pool);
  }

 private:
  [[nodiscard]] int64_t blocks() const { return blocks_of(shape_.output_channels); }
  [[nodiscard]] int64_t block_floats() const { return shape_.taps() * dense_inputs_ * kBlock; }

  // Calls `body` with each weight's offset in the stored filter and in the dense one.
  template <typename Body>
  void for_each_weight(int64_t block, const Body& body) const {
    const int64_t inputs = shape_.group_inputs();
    const Range outputs = channels_in({block, 1}, shape_.output_channels);
    for (int64_t lane = 0; lane < outputs.count; ++lane) {
      const int64_t group = (outputs.first + lane) / shape_.group_outputs();
      const int64_t first_input = group * inputs % dense_inputs_;
      for (int64_t tap = block * shape_.taps(); tap < (block + 1) * shape_.taps(); ++tap) {
        for (int64_t input = 0; input < inputs; ++input) {
          body((tap * inputs + input) * kBlock + lane,
               (tap * dense_inputs_ + first_input + input) * kBlock + lane);
        }
      }
    }
  }

  ImageKernelPointer direct_;
  ConvShape shape_;
  int64_t dense_inputs_;
  bool writes_filter_;
  Area dense_;
};

}  // namespace

ImageKernelPointer with_banded_filter(ImageKernelPointer direct, const ConvShape& shape,
                                      Results results) {
  return std::make_unique<BandedFilter>(std::move(direct), shape, results);
}

}  // namespace hone::kernels
