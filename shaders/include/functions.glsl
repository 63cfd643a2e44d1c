// The elementwise functions, numbered as in graph/primitives.h.

const uint kAffine = 0, kClip = 1, kHardSigmoid = 2, kHardSwish = 3, kSilu = 4, kSigmoid = 5,
           kExp = 6, kSqrt = 7, kLeakyRelu = 8, kElu = 9, kTanh = 10, kGelu = 11, kErf = 12,
           kSoftplus = 13, kLog = 14, kSin = 15, kCos = 16, kFloor = 17;
const uint kAdd = 0, kSubtract = 1, kMultiply = 2, kDivide = 3, kMaximum = 4, kPower = 5, kLess = 6,
           kEqual = 7, kMask = 8;

struct Unary {
  uint function;  // or kAbsent
  float alpha;
  float beta;
};

vec4 above(vec4 x, float bound) { return vec4(greaterThan(x, vec4(bound))); }
vec4 between(vec4 x, float low, float high) { return above(x, low) * above(-x, -high); }
vec4 by_sign(vec4 x, vec4 positive, vec4 other) {
  return mix(other, positive, greaterThan(x, vec4(0)));
}

// The exponential stays finite, since a device need not compute with infinities.
vec4 sigmoid(vec4 x) { return 1 / (1 + exp(min(-x, 80))); }

vec4 exp_minus_one(vec4 x) {
  const vec4 series = x * (1 + x * (1. / 2 + x * (1. / 6 + x * (1. / 24 + x * (1. / 120)))));
  return mix(exp(x) - 1, series, lessThan(abs(x), vec4(0.125)));
}

// For x from 0 to 1. The devices' logarithm is only absolutely accurate near 1.
vec4 log_one_plus(vec4 x) {
  const vec4 z = x / (2 + x), s = z * z;
  return 2 * z * (1 + s * (1. / 3 + s * (1. / 5 + s * (1. / 7 + s * (1. / 9 + s * (1. / 11))))));
}

// 1 - erf(|x|), within 1.5e-7 (Abramowitz and Stegun, 7.1.26).
vec4 erf_tail(vec4 x) {
  const vec4 t = 1 / (1 + 0.3275911 * abs(x));
  const vec4 inner = 1.421413741 + t * (-1.453152027 + t * 1.061405429);
  return t * (0.254829592 + t * (-0.284496736 + t * inner)) * exp(-x * x);
}

vec4 erf(vec4 x) {
  const vec4 s = x * x;
  const vec4 series = 1.12837917 * x * (1 - s * (1. / 3 - s * (1. / 10 - s * (1. / 42))));
  return mix(sign(x) * (1 - erf_tail(x)), series, lessThan(abs(x), vec4(0.25)));
}

vec4 normal_below(vec4 x) {
  const vec4 tail = erf_tail(x * 0.70710678) / 2;
  return by_sign(x, 1 - tail, tail);
}

// sin(x + pi * half_turns). The devices' own may be wrong by 2^-11.
vec4 sine(vec4 x, float half_turns) {
  const vec4 whole = round(x * 0.318309886 + half_turns), turns = whole - half_turns;
  precise const vec4 rest = x - turns * 3.140625 - turns * 9.67653590e-4;
  const vec4 s = rest * rest;
  const vec4 inner = 1 - s * (1. / 42) * (1 - s * (1. / 72) * (1 - s * (1. / 110)));
  return (1 - 2 * mod(whole, 2)) * rest * (1 - s * (1. / 6) * (1 - s * (1. / 20) * inner));
}

// The few that ride on other kernels. Each one lengthens all of those.
vec4 activate(Unary f, vec4 x) {
  if (f.function == kClip) return min(max(x, f.alpha), f.beta);
  if (f.function == kHardSwish) return x * clamp(x * (1. / 6) + 0.5, 0, 1);
  if (f.function == kSilu) return x * sigmoid(x);
  return x;
}

vec4 activation_slope(Unary f, vec4 at) {
  if (f.function == kClip) return between(at, f.alpha, f.beta);
  if (f.function == kHardSwish) {
    return above(at, -3) * mix(vec4(1), at * (1. / 3) + 0.5, lessThan(at, vec4(3)));
  }
  const vec4 gate = sigmoid(at);
  return gate * (1 + at * (1 - gate));
}

vec4 value_of(Unary f, vec4 x) {
  switch (f.function) {
    case kAffine: return f.alpha * x + f.beta;
    case kHardSigmoid: return clamp(f.alpha * x + f.beta, 0, 1);
    case kSigmoid: return sigmoid(x);
    case kExp: return exp(x);
    case kSqrt: return sqrt(x);
    case kLeakyRelu: return by_sign(x, x, f.alpha * x);
    case kElu: return by_sign(x, x, f.alpha * exp_minus_one(min(x, 0)));
    case kTanh: {
      const vec4 fall = exp_minus_one(-2 * abs(x));
      return sign(x) * -fall / (fall + 2);
    }
    case kGelu: return x * normal_below(x);
    case kErf: return erf(x);
    case kSoftplus: return max(x, 0) + log_one_plus(exp(-abs(x)));
    case kLog: return log(x);
    case kSin: return sine(x, 0);
    case kCos: return sine(x, 0.5);
    case kFloor: return floor(x);
  }
  return activate(f, x);
}

// `at` is as for UnaryGrad.
vec4 slope_of(Unary f, vec4 at) {
  switch (f.function) {
    case kAffine: return vec4(f.alpha);
    case kHardSigmoid: return f.alpha * between(f.alpha * at + f.beta, 0, 1);
    case kSigmoid: return at * (1 - at);
    case kExp: return at;
    case kSqrt: return 0.5 / at;
    case kLeakyRelu: return by_sign(at, vec4(1), vec4(f.alpha));
    case kElu: return by_sign(at, vec4(1), f.alpha * exp(min(at, 0)));
    case kTanh: return 1 - at * at;
    case kGelu: return normal_below(at) + at * 0.39894228 * exp(-at * at / 2);
    case kErf: return 1.12837917 * exp(-at * at);
    case kSoftplus: return sigmoid(at);
    case kLog: return 1 / at;
    case kSin: return sine(at, 0.5);
    case kCos: return -sine(at, 0);
    case kFloor: return vec4(0);
  }
  return activation_slope(f, at);
}

// GLSL's pow is undefined unless its base is positive.
float power(float base, float exponent) {
  if (exponent == 0) return 1;
  if (base == 0) return exponent > 0 ? 0 : uintBitsToFloat(kInfinityBits);
  const float magnitude = pow(abs(base), exponent);
  if (base > 0) return magnitude;
  if (fract(exponent) != 0) return uintBitsToFloat(~0u);
  return mod(exponent, 2) == 0 ? magnitude : -magnitude;
}

vec4 combine(uint function, vec4 a, vec4 b) {
  switch (function) {
    case kAdd: return a + b;
    case kSubtract: return a - b;
    case kMultiply: return a * b;
    case kDivide: return a / b;
    case kMaximum: return max(a, b);
    case kPower: return vec4(power(a.x, b.x), power(a.y, b.y), power(a.z, b.z), power(a.w, b.w));
    case kLess: return vec4(lessThan(a, b));
    case kEqual: return vec4(equal(a, b));
  }
  return keep_lanes(a, notEqual(b, vec4(0)));
}
