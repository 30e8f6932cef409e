// Online softmax with FlashAttention-4's conditional rescale and polynomial exp2.
#pragma once
#include "../fa4port/float_intrinsics.h"
#include "../fa4port/warp.h"

#include <math.h>

#include "fragment.cuh"

namespace fa4 {

constexpr float kLog2E = 1.4426950408889634f;
constexpr float kLn2 = 0.6931471805599453f;

// A row keeps its old maximum until the true one passes it by this much, in log2 units. Weights
// then stay at or below 256, which both 16-bit types hold.
constexpr float kRescaleThreshold = 8.0f;

// Beyond this, in log2 units, the rounding error of a row's maximum is no longer small.
constexpr float kHugeLogit = 1e6f;

// One group of 8 columns in this many takes the polynomial, to relieve the special-function unit.
constexpr int kPolynomialPeriod = 8;

// 2^x on the FMA units, for x < 128: a minimax polynomial of degree 5 on the fraction (relative
// error 8.3e-8), with the integer part added to its exponent. -inf gives exactly 0.
__device__ __forceinline__ float exp2_polynomial(float x) {
  constexpr float kIntegerShift = 12582912.0f;  // 1.5 * 2^23 leaves floor(x) in the lowest bits
  x = fmaxf(x, -127.0f);
  const float shifted = fa4port::fadd_rd(x, kIntegerShift);
  const float fraction = x - (shifted - kIntegerShift);
  float power = 0.0018671396f;
  power = fmaf(power, fraction, 0.00901701022f);
  power = fmaf(power, fraction, 0.0557999276f);
  power = fmaf(power, fraction, 0.240164444f);
  power = fmaf(power, fraction, 0.693151295f);
  power = fmaf(power, fraction, 1.0f);
  return __uint_as_float(__float_as_uint(power) + (__float_as_uint(shifted) << 23));
}

// Turns Q K^T into logits. The last factor is left for the exponential's own multiply-add.
struct ScoreScale {
  float before_tanh;  // 0 without a softcap
  float to_log2;

  __device__ __forceinline__ ScoreScale(float scale, float softcap) {
    constexpr float kTiny = 1e-30f;  // a descale of 0 must not turn a masked -inf into NaN
    scale = fmaxf(scale, kTiny);
    before_tanh = softcap > 0 ? scale / softcap : 0.0f;
    to_log2 = (softcap > 0 ? softcap : scale) * kLog2E;
  }

  // tanh.approx would be faster, but its error is multiplied by the cap and shows in the LSE.
  template <int kKeys>
  __device__ __forceinline__ void apply_softcap(Fragment<kKeys>& scores) const {
    if (before_tanh == 0) return;
    scores.for_each([&](float& score, int, int, int) { score = tanhf(score * before_tanh); });
  }
};

// The running state of the two rows that a lane holds.
struct OnlineSoftmax {
  float maximum[2] = {-INFINITY, -INFINITY};  // log2 units; up to kRescaleThreshold too low
  float sum[2] = {0.0f, 0.0f};                // over this lane's columns only
  float correction[2];                        // what the last raise_maximum owes the output
  float pending_scale;                        // what it leaves for exponentiate to multiply by

  __device__ __forceinline__ float offset(int half) const {
    return maximum[half] == -INFINITY ? 0.0f : maximum[half];
  }

  template <int kKeys>
  __device__ __forceinline__ void raise_maximum(Fragment<kKeys>& scores, float to_log2) {
    float peak[2] = {-INFINITY, -INFINITY};
    scores.for_each([&](float x, int half, int, int) { peak[half] = fmaxf(peak[half], x); });
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      peak[half] = fmaxf(peak[half], fa4port::shfl_xor_sync(kFullMask, peak[half], 1));
      peak[half] = fmaxf(peak[half], fa4port::shfl_xor_sync(kFullMask, peak[half], 2));
      const float candidate = fa4port::fmul_rn(peak[half], to_log2);  // never fused, so one value for all
      const bool raise = candidate - maximum[half] > kRescaleThreshold;
      correction[half] = raise ? exp2_hardware(maximum[half] - candidate) : 1.0f;
      maximum[half] = raise ? candidate : maximum[half];
      sum[half] *= correction[half];
    }
    // A fused multiply-add would leave a huge maximum's rounding error in the exponent, where it
    // overflows. Scores that are rounded in the same way cancel it exactly.
    pending_scale = to_log2;
    if (fa4port::any_sync(kFullMask, fmaxf(fabsf(offset(0)), fabsf(offset(1))) > kHugeLogit)) {
      scores.scale_rows({to_log2, to_log2});
      pending_scale = 1.0f;
    }
  }

  // After the first few tiles the vote almost always skips the multiplications.
  template <int kHeadDim>
  __device__ __forceinline__ void correct(Fragment<kHeadDim>& output) const {
    if (fa4port::any_sync(kFullMask, correction[0] != 1.0f || correction[1] != 1.0f)) {
      output.scale_rows(correction);
    }
  }

  // Replaces scores by their unnormalised weights.
  template <int kKeys>
  __device__ __forceinline__ void exponentiate(Fragment<kKeys>& scores) {
    scores.for_each([&](float& score, int half, int n, int) {
      const float exponent = fmaf(score, pending_scale, -offset(half));
      const bool polynomial = n % kPolynomialPeriod == kPolynomialPeriod - 1;
      score = polynomial ? exp2_polynomial(exponent) : exp2_hardware(exponent);
      sum[half] += score;
    });
  }

  // Normalises the output and gives the rows' LSE. A row with no key gets 0 and -inf.
  template <int kHeadDim>
  __device__ __forceinline__ void finish(Fragment<kHeadDim>& output, float v_descale,
                                         float (&lse)[2]) const {
    float factor[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float total = sum[half] + fa4port::shfl_xor_sync(kFullMask, sum[half], 1);
      total += fa4port::shfl_xor_sync(kFullMask, total, 2);
      factor[half] = total == 0 ? 0.0f : v_descale / total;
      lse[half] = (maximum[half] + log2f(total)) * kLn2;
    }
    output.scale_rows(factor);
  }
};

}  // namespace fa4
