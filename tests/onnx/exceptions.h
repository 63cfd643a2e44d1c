// The backend tests of hone's own operators that it does not pass, and why.
#pragma once

namespace hone::core {

struct CaseException {
  const char* pattern;
  const char* reason;
  bool differs = false;  // in its result; any other has to be refused with an error
};

inline constexpr char kNotFinite[] = "An input that is not a finite float32 is refused";
inline constexpr char kVolumes[] = "Convolutions have one or two spatial axes";

inline constexpr CaseException kCaseExceptions[] = {
    {"test_isinf*", kNotFinite},
    {"test_isnan*", kNotFinite},
    {"test_operator_add*", kNotFinite},
    {"test_Conv3d*", kVolumes},
    {"test_convtranspose_3d", kVolumes},
    {"test_???_*int*", "Arithmetic on 8 and 16 bits, which wraps around, is refused"},
    {"test_einsum_batch_diagonal", "Einsum takes no diagonals"},
    {"test_batchnorm_*_training_mode",
     "A batch norm that was exported in training mode is refused"},
    {"test_training_dropout*", "Inference drops nothing, and these expect NumPy's random mask",
     true},
    {"test_cast*BFLOAT16*", "The case stores its bfloat16 tensors as uint16", true},
    {"test_cast*_to_*", kNotFinite},
};

// Of ONNX 1.12, so that an operator cannot leave the table unnoticed.
inline constexpr int kLeastRightCases = 758;

}  // namespace hone::core
