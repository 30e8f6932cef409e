// Online softmax in base 2, with FlashAttention-4's conditional rescale and polynomial exp2.
#pragma once

#include <cfloat>

#include "numbers.h"

namespace fa4port::attention {

constexpr float kLog2E = 1.44269504088896341f;
constexpr float kLn2 = 0.693147180559945309f;

// 2^x without the transcendental unit: a polynomial on the fraction, then the exponent.
template <int kDegree>
FA4PORT_DEVICE float polynomial_exp2(float x) {
  x = x < -160.0f ? -160.0f : x;  // underflows to 0; unlike fmaxf, it keeps a NaN
  const float whole = __builtin_floorf(x);
  const float fraction = x - whole;
  float power;
  if constexpr (kDegree == 3) {
    power = 0.0770671964f;
    power = __builtin_fmaf(power, fraction, 0.227644816f);
    power = __builtin_fmaf(power, fraction, 0.695116818f);
    power = __builtin_fmaf(power, fraction, 1.0f);
  }
  if constexpr (kDegree == 4) {
    power = 0.0134267015f;
    power = __builtin_fmaf(power, fraction, 0.0522424467f);
    power = __builtin_fmaf(power, fraction, 0.241280213f);
    power = __builtin_fmaf(power, fraction, 0.693044841f);
    power = __builtin_fmaf(power, fraction, 1.0f);
  }
  if constexpr (kDegree == 5) {
    power = 0.00186713168f;
    power = __builtin_fmaf(power, fraction, 0.00901702698f);
    power = __builtin_fmaf(power, fraction, 0.0557999164f);
    power = __builtin_fmaf(power, fraction, 0.240164444f);
    power = __builtin_fmaf(power, fraction, 0.693151295f);
    power = __builtin_fmaf(power, fraction, 1.0f);
  }
  return __builtin_ldexpf(power, int(whole));
}

// Near 0 the exponential form cancels, so the series takes over there.
FA4PORT_DEVICE float accurate_tanh(float x) {
  const float far = 1.0f - 2.0f * __builtin_amdgcn_rcpf(
                                      __builtin_amdgcn_exp2f(2.0f * kLog2E * x) + 1.0f);
  const float y = x * x;
  const float series = -1.0f / 3 + y * (2.0f / 15 + y * (-17.0f / 315 + y * (62.0f / 2835)));
  return y < 0.09f ? x + x * y * series : far;
}

// The running softmax of one query row, of which each of two lanes sees half the keys.
// A key's weight is 2^(score * scale - offset).
template <typename Variant>
struct Softmax {
  // Weights reach up to 2^15, not 1: gfx90a's MFMA would drop fp16 weights below 2^-14.
  static constexpr float kCeiling = 15.0f;
  static constexpr float kFreshMaximum = kCeiling - Variant::kRescaleThreshold;

  float scale;
  float offset = -FLT_MAX;
  float sum = 0.0f;  // of this lane's weights

  FA4PORT_DEVICE float exponent(float score) const { return __builtin_fmaf(score, scale, -offset); }

  // The offset stays until some row's maximum outgrows it by the threshold, which is rare.
  FA4PORT_DEVICE bool must_rescale(float lane_maximum) const {
    return __builtin_amdgcn_ballot_w64(exponent(lane_maximum) > kCeiling) != 0;
  }

  FA4PORT_DEVICE float offset_for(float lane_maximum) const {
#pragma clang fp contract(off)
    const float maximum = __builtin_fmaxf(lane_maximum, from_other_half(lane_maximum));
    const float logit = maximum * scale;
    return is_huge(logit) ? logit : logit - kFreshMaximum;
  }

  // Beyond this, the offset's own rounding error is not small next to the ceiling.
  static FA4PORT_DEVICE bool is_huge(float logit) {
    return __builtin_fabsf(logit) > 1e6f && logit != -INFINITY;
  }

  // Returns the factor on everything that was accumulated under the old offset.
  FA4PORT_DEVICE float raise_offset(float wanted) {
    const float raised = __builtin_fmaxf(offset, wanted);
    const float factor = __builtin_amdgcn_exp2f(offset - raised);
    offset = raised;
    sum *= factor;
    return factor;
  }

  // With an exp2 degree, one key in eight takes the polynomial.
  FA4PORT_DEVICE float weigh(float score, int key) {
    float weight = __builtin_amdgcn_exp2f(exponent(score));
    if constexpr (Variant::kExp2Degree != 0) {
      if (key % 8 == 7) weight = polynomial_exp2<Variant::kExp2Degree>(exponent(score));
    }
    sum += weight;
    return weight;
  }
};

}  // namespace fa4port::attention
