// The bits of the floating-point formats of 4 to 16 bits, as NVIDIA GPUs write and read them.
#pragma once

#include "rounding.h"

namespace fa4port {

template <int ExponentBits, int MantissaBits, bool HasInfinity = true>
struct Minifloat {
  static constexpr int mantissa_bits = MantissaBits;
  static constexpr int bias = (1 << (ExponentBits - 1)) - 1;
  static constexpr unsigned sign = 1u << (ExponentBits + MantissaBits);
  // FP6 and FP4 have no NaN, and give their largest value for one.
  static constexpr bool has_nan = ExponentBits + MantissaBits >= 7;
  static constexpr unsigned nan = sign - 1;
  // What overflow gives without saturation. The code before it is the largest finite value.
  static constexpr unsigned overflow = HasInfinity ? sign - (1u << MantissaBits) : sign - has_nan;
};

using F16 = Minifloat<5, 10>;
using BF16 = Minifloat<8, 7>;
// The OCP formats. gfx942's FP8 instructions use others (FNUZ), so a port never runs them.
using E4M3 = Minifloat<4, 3, false>;
using E5M2 = Minifloat<5, 2>;
using E3M2 = Minifloat<3, 2, false>;
using E2M3 = Minifloat<2, 3, false>;
using E2M1 = Minifloat<2, 1, false>;
// The scale of a block of narrow values: 2 to the power (code - 127), or NaN.
struct E8M0 {
  static constexpr unsigned nan = 0xff;
};

// Rounds a float, a double or an integer once. `saturate` clamps to the largest finite value.
template <class Format, Round R = Round::nearest, class Source>
FA4PORT_HOST_DEVICE unsigned encode(Source value, bool saturate = false) {
  constexpr uint32_t float_infinity = 0x7f800000, hidden_bit = 1 << 23;
  const uint32_t bits = bit_cast<uint32_t>(round_to_odd(value)), magnitude = bits & 0x7fffffff;
  if (magnitude > float_infinity) return Format::nan;
  const bool is_negative = bits != magnitude;

  // Each binade below the format's normal range loses one more bit.
  const bool is_normal_float = magnitude >= hidden_bit;
  const int exponent = (is_normal_float ? magnitude >> 23 : 1) - 127 + Format::bias;
  const int lost = exponent >= 1 ? 0 : 1 - exponent;
  const int dropped = 23 - Format::mantissa_bits + lost;
  const int shift = dropped < 25 ? dropped : 25;
  const uint32_t significand = magnitude % hidden_bit + (is_normal_float ? hidden_bit : 0);

  const uint32_t unit = 1u << shift;
  const bool rounds_away = R == (is_negative ? Round::down : Round::up);
  const uint32_t to_even = unit / 2 - 1 + (significand >> shift) % 2;
  const uint32_t increment = R == Round::nearest ? to_even : rounds_away ? unit - 1 : 0;
  unsigned code = ((exponent + lost - 1) << Format::mantissa_bits);
  code += (significand + increment) >> shift;
  if (code >= Format::overflow) {
    const bool overflows = R == Round::nearest || rounds_away || magnitude == float_infinity;
    code = Format::overflow - (saturate || !overflows || !Format::has_nan);
  }
  return is_negative ? code | Format::sign : code;
}

// Rounds the magnitude of `value` up, or toward zero.
template <class Source>
FA4PORT_HOST_DEVICE unsigned encode_e8m0(Source value, bool rounds_up, bool saturate) {
  constexpr uint32_t float_infinity = 0x7f800000, smallest = 1 << 22, mantissa = (1 << 23) - 1;
  const uint32_t magnitude = bit_cast<uint32_t>(round_to_odd(value)) & 0x7fffffff;
  if (magnitude > float_infinity) return E8M0::nan;
  const unsigned code = (magnitude + (rounds_up && magnitude > smallest ? mantissa : 0)) >> 23;
  return code - (saturate && code == E8M0::nan);
}

// Every value of the formats but BF16 and E8M0 is exact in fp16. NaN becomes CUDA's 0x7fff.
template <class Format>
FA4PORT_HOST_DEVICE _Float16 decode_to_half(unsigned bits) {
  const unsigned magnitude = bits & Format::nan;
  const bool is_nan =
      Format::has_nan && (magnitude == Format::nan || magnitude > Format::overflow);
  const uint16_t aligned = (bits & Format::sign ? F16::sign : 0) |
                           magnitude << (F16::mantissa_bits - Format::mantissa_bits);
  constexpr _Float16 rebias = 1 << (F16::bias - Format::bias);
  const uint16_t scaled = bit_cast<uint16_t, _Float16>(bit_cast<_Float16>(aligned) * rebias);
  // A choice between the two values would become a branch for each element.
  return bit_cast<_Float16, uint16_t>((scaled & (is_nan ? 0 : 0xffff)) | (is_nan ? F16::nan : 0));
}

template <class Format>
FA4PORT_HOST_DEVICE float decode(unsigned bits) {
  if constexpr (std::is_same_v<Format, BF16>) {
    return bit_cast<float>(bits << 16);
  } else if constexpr (std::is_same_v<Format, E8M0>) {
    const uint32_t code = bits & E8M0::nan;
    return bit_cast<float>(code == E8M0::nan ? 0x7fff0000 : code == 0 ? 1 << 22 : code << 23);
  } else {
    const float value = decode_to_half<Format>(bits);
    return value == value ? value : bit_cast<float>(0x7fffffffu);
  }
}

}  // namespace fa4port
