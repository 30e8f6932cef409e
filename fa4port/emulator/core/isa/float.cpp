// The vector ALU's floating-point arithmetic.
//
// The hardware's transcendental functions are within one unit of the last place. These are
// rounded to nearest, so they can differ from it in the last bit.
#include <initializer_list>

#include "isa/lanes.h"

namespace emulator {
namespace {

// Wide enough that rounding a second time, to T, changes nothing.
template <class T>
using Working = std::conditional_t<sizeof(T) == 8, f64, f32>;

f32 fused(f32 a, f32 b, f32 c) { return __builtin_fmaf(a, b, c); }
f64 fused(f64 a, f64 b, f64 c) { return __builtin_fma(a, b, c); }

// The product is exact in f32. Rounding the sum to odd keeps what the last rounding needs.
f16 fused(f16 a, f16 b, f16 c) {
  const f32 product = f32(a) * f32(b), addend = c, sum = product + addend;
  const f32 share = sum - product;
  const f32 error = (product - (sum - share)) + (addend - share);
  const u32 bits = bit_cast<u32>(sum);
  const u32 odd = (bits - (is_negative(error) != is_negative(sum))) | 1;
  return bit_cast<f32>(error != 0 && is_finite(sum) ? odd : bits);
}

// The old multiply-add: it rounds twice and knows no denormals.
template <class T>
T unfused(T a, T b, T c) {
  return flushed(T(flushed(T(flushed(a) * flushed(b))) + flushed(c)));
}

f32 legacy_product(f32 a, f32 b) { return a == 0 || b == 0 ? 0 : a * b; }

// A Taylor series in f64, which unlike the C library's function is vectorised.
[[gnu::always_inline]] inline f32 exp2_of(f32 x) {
  constexpr f64 kLn2 = 0.6931471805599453, kRounder = 0x1.8p52;
  const f64 limited = x < -200 ? -200 : x > 200 ? 200 : x;
  const f64 shifted = limited + kRounder;
  const f64 rest = (limited - (shifted - kRounder)) * kLn2;
  f64 series = 1;
#pragma unroll
  for (int term = 9; term > 0; --term) series = 1 + series * (rest * (1.0 / term));
  return series * bit_cast<f64>((bit_cast<u64>(shifted) + Ieee<f64>::kBias) << 52);
}

f32 sine_of_turns(f64 turns) {
  constexpr f64 kTurn = 6.283185307179586;
  f64 reduced = __builtin_remainder(turns, 1);
  if (__builtin_fabs(reduced) > 0.25) reduced = __builtin_copysign(0.5, reduced) - reduced;
  return __builtin_sin(kTurn * reduced);
}

// The f32 transcendental unit knows no denormals, whatever the mode says.
template <class Function>
void transcendental(const char* name, Function) {
  lanewise({"v_", name, "_f32"}, [](f32 x) { return flushed<f32>(Function{}(flushed(x))); });
  lanewise({"v_", name, "_f16"}, [](f16 x) -> f16 { return Function{}(x); });
}

void define_transcendentals() {
  transcendental("exp", [](f32 x) { return exp2_of(x); });
  transcendental("log", [](f32 x) -> f32 { return __builtin_log2(x); });
  transcendental("rcp", [](f32 x) { return 1 / x; });
  transcendental("rsq", [](f32 x) -> f32 { return 1 / __builtin_sqrt(x); });
  transcendental("sqrt", [](f32 x) { return __builtin_sqrtf(x); });
  transcendental("sin", [](f32 x) { return sine_of_turns(x); });
  transcendental("cos", [](f32 x) { return sine_of_turns(__builtin_remainder(x, 1) + 0.25); });
  lanewise("v_rcp_iflag_f32", [](f32 x) { return flushed(1 / flushed(x)); });
  lanewise("v_rcp_f64", [](f64 x) { return 1 / x; });
  lanewise("v_rsq_f64", [](f64 x) { return 1 / __builtin_sqrt(x); });
  lanewise("v_sqrt_f64", [](f64 x) { return __builtin_sqrt(x); });
}

template <class T>
T fraction_of(T x) {
  constexpr T kBelowOne = bit_cast<T>(Bits<T>(bit_cast<Bits<T>>(T(1)) - 1));
  const T fraction = x - T(__builtin_elementwise_floor(Working<T>(x)));
  return fraction > kBelowOne ? kBelowOne : fraction;
}

template <class T>
T scaled(T x, i32 exponent) {
  if constexpr (sizeof(T) == 8) {
    return __builtin_ldexp(x, exponent);
  } else {
    constexpr i32 kLimit = sizeof(T) == 2 ? 60 : 400;
    const u64 field = smaller(larger(exponent, -kLimit), kLimit) + Ieee<f64>::kBias;
    return f32(f64(f32(x)) * bit_cast<f64>(field << 52));
  }
}

template <class T>
void define_common(const char* type) {
  using W = Working<T>;
  using Exponent = std::conditional_t<sizeof(T) == 2, i16, i32>;
  lanewise({"v_add_", type}, [](T a, T b) -> T { return a + b; });
  lanewise({"v_mul_", type}, [](T a, T b) -> T { return a * b; });
  lanewise({"v_min_", type}, [](T a, T b) { return extreme<false>(a, b); });
  lanewise({"v_max_", type}, [](T a, T b) { return extreme<true>(a, b); });
  lanewise({"v_trunc_", type}, [](T x) -> T { return __builtin_elementwise_trunc(W(x)); });
  lanewise({"v_ceil_", type}, [](T x) -> T { return __builtin_elementwise_ceil(W(x)); });
  lanewise({"v_floor_", type}, [](T x) -> T { return __builtin_elementwise_floor(W(x)); });
  lanewise({"v_rndne_", type}, [](T x) -> T { return __builtin_elementwise_rint(W(x)); });
  lanewise({"v_fract_", type}, [](T x) { return fraction_of(x); });
  lanewise({"v_ldexp_", type}, [](T x, Exponent exponent) { return scaled(x, exponent); });
  lanewise({"v_frexp_mant_", type}, [](T x) -> T {
    int exponent;
    return W(__builtin_frexp(W(x), &exponent));
  });
  lanewise({"v_frexp_exp_", sizeof(T) == 2 ? "i16_" : "i32_", type}, [](T x) -> Exponent {
    int exponent = 0;
    if (is_finite(x)) __builtin_frexp(W(x), &exponent);
    return exponent;
  });
}

template <class T>
T median(T a, T b, T c) {
  const T low = extreme<false>(a, b), high = extreme<true>(a, b);
  const bool has_nan = is_nan(a) || is_nan(b) || is_nan(c);
  return has_nan ? extreme<false>(low, c) : extreme<true>(low, extreme<false>(high, c));
}

// IEEE 754-2019's minimum and maximum, which keep a NaN.
template <bool kMaximum, class T>
T propagating(T a, T b) {
  return is_nan(a) ? quieted(a) : is_nan(b) ? quieted(b) : extreme<kMaximum>(a, b);
}

template <class T>
void define_narrow(const char* type) {
  lanewise({"v_sub_", type}, [](T a, T b) -> T { return a - b; });
  lanewise({"v_subrev_", type}, [](T a, T b) -> T { return b - a; });
  lanewise({"v_min3_", type}, [](T a, T b, T c) {
    return extreme<false>(extreme<false>(a, b), c);
  }).keeps_other_half = true;
  lanewise({"v_max3_", type}, [](T a, T b, T c) {
    return extreme<true>(extreme<true>(a, b), c);
  }).keeps_other_half = true;
  lanewise({"v_med3_", type}, [](T a, T b, T c) { return median(a, b, c); }).keeps_other_half =
      true;
  lanewise({"v_minimum3_", type},
           [](T a, T b, T c) { return propagating<false>(propagating<false>(a, b), c); });
  lanewise({"v_maximum3_", type},
           [](T a, T b, T c) { return propagating<true>(propagating<true>(a, b), c); });
  const auto multiply_add = [](T a, T b, T c) { return unfused(a, b, c); };
  for (const char* name : {"v_mad_", "v_madmk_", "v_madak_"}) {
    lanewise({name, type}, multiply_add).keeps_other_half = true;
  }
  Definition& accumulate = lanewise({"v_mac_", type}, multiply_add);
  accumulate.accumulates = accumulate.keeps_other_half = true;
}

template <class T>
Definition& fused_opcode(const char* name) {
  return lanewise(name, [](T a, T b, T c) { return fused(a, b, c); });
}

void define_multiply_adds() {
  // The forms with a constant are printed with their operands in the order a * b + c.
  for (const char* name : {"v_fma_f32", "v_fmamk_f32", "v_fmaak_f32"}) fused_opcode<f32>(name);
  fused_opcode<f32>("v_fmac_f32").accumulates = true;
  fused_opcode<f64>("v_fma_f64");
  fused_opcode<f64>("v_fmac_f64").accumulates = true;
  fused_opcode<f16>("v_fma_legacy_f16");
  fused_opcode<f16>("v_fma_f16").keeps_other_half = true;
  lanewise("v_mad_legacy_f16", [](f16 a, f16 b, f16 c) { return unfused(a, b, c); });
  lanewise("v_mul_legacy_f32", [](f32 a, f32 b) { return legacy_product(a, b); });
  lanewise("v_mad_legacy_f32",
           [](f32 a, f32 b, f32 c) { return unfused(legacy_product(a, b), 1.0f, c); });
}

// The first 1,201 bits of 2/pi, for reducing the arguments of f64 sine and cosine.
constexpr u64 kTwoOverPi[] = {
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
    0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000};

f64 segment_of_two_over_pi(f64 x, u32 segment) {
  const int exponent = exponent_field(x);
  const u32 skipped = 53 * (segment & 31) + larger(exponent - 1077, 0);
  const auto word = [](u32 index) { return index < sizeof kTwoOverPi / 8 ? kTwoOverPi[index] : 0; };
  const __uint128_t window = __uint128_t{word(skipped / 64)} << 64 | word(skipped / 64 + 1);
  const u64 bits = window << skipped % 64 >> (128 - 53);
  return __builtin_ldexp(bits, (exponent >= 1968 ? 128 : 0) - 53 - int(skipped));
}

}  // namespace

void define_float() {
  define_common<f16>("f16");
  define_common<f32>("f32");
  define_common<f64>("f64");
  define_narrow<f16>("f16");
  define_narrow<f32>("f32");
  define_multiply_adds();
  define_transcendentals();
  lanewise("v_trig_preop_f64", [](f64 x, u32 part) { return segment_of_two_over_pi(x, part); });
}

}  // namespace emulator
