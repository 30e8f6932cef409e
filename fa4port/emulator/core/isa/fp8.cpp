#include "isa/fp8.h"

namespace emulator {

const Fp8Format& Fp8Format::of(Chip chip, Fp8Kind kind) {
  static const Fp8Format kFormats[2][2] = {{{3, true}, {2, true}}, {{3, false}, {2, false}}};
  return kFormats[chip == Chip::Gfx950][kind];
}

Fp8Format::Fp8Format(int fraction_bits, bool fnuz)
    : fraction_bits_(fraction_bits),
      bias_((64 >> fraction_bits) - !fnuz),
      fnuz_(fnuz),
      has_infinity_(!fnuz && fraction_bits == 2),
      largest_code_(fnuz            ? 0x7f
                    : has_infinity_ ? 0x7b
                                    : 0x7e) {
  for (int code = 0; code < 128; ++code) {
    const int exponent = code >> fraction_bits, fraction = code % (1 << fraction_bits);
    const int significand = exponent ? fraction + (1 << fraction_bits) : fraction;
    f32 value = __builtin_ldexpf(significand, larger(exponent, 1) - bias_ - fraction_bits);
    if (code > largest_code_) {
      value = has_infinity_ && !fraction ? __builtin_inff() : __builtin_nanf("");
    }
    values_[code] = value;
    values_[0x80 | code] = -value;
  }
  if (fnuz) values_[0x80] = -__builtin_nanf("");
}

f64 Fp8Format::step_at(f32 x) const {
  const int exponent = larger(exponent_field(x) - Ieee<f32>::kBias, 1 - bias_) - fraction_bits_;
  return bit_cast<f64>(u64(exponent + Ieee<f64>::kBias) << 52);
}

u8 Fp8Format::encode(f32 x, bool saturates) const {
  const f64 step = step_at(x);
  return encode_rounded(x, __builtin_rint(__builtin_fabs(x) / step) * step, saturates);
}

u8 Fp8Format::encode_stochastic(f32 x, u32 random, bool saturates) const {
  const f64 step = step_at(x);
  const f64 steps = __builtin_floor(__builtin_fabs(x) / step + random * 0x1p-32);
  return encode_rounded(x, steps * step, saturates);
}

u8 Fp8Format::encode_rounded(f32 x, f64 magnitude, bool saturates) const {
  const u8 sign = is_negative(x) ? 0x80 : 0;
  const u8 not_a_number = fnuz_ ? 0x80 : sign | 0x7f;
  if (is_nan(x)) return not_a_number;
  if (magnitude > values_[largest_code_]) {
    if (saturates && is_finite(x)) return sign | largest_code_;
    return has_infinity_ ? sign | (largest_code_ + 1) : not_a_number;
  }
  if (magnitude == 0) return fnuz_ ? 0 : sign;
  const int binade = larger(exponent_field(magnitude) - Ieee<f64>::kBias + bias_ - 1, 0);
  return sign | ((binade << fraction_bits_) + int(magnitude / step_at(magnitude)));
}

}  // namespace emulator
