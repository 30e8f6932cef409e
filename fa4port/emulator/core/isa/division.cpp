// The three helpers of the compiler's division sequence, which keep it clear of overflow and
// underflow: scale the operands, scale the quotient back, then settle the special cases.
#include "isa/lanes.h"

namespace emulator {
namespace {

template <class T>
constexpr T kScale = sizeof(T) == 4 ? 0x1p64 : 0x1p128;

template <class T>
struct Scaling {
  T denominator, numerator;  // factors
};

template <class T>
Scaling<T> choose_scaling(T denominator, T numerator) {
  constexpr int kFarApart = sizeof(T) == 4 ? 96 : 768;
  constexpr T kUp = kScale<T>, kDown = 1 / kScale<T>;
  const int below = exponent_field(denominator), above = exponent_field(numerator);
  const bool tiny_quotient = above - below <= -kFarApart;
  if (above - below >= kFarApart) return {kUp, 1};
  if (below == 0) return {kUp, kUp};
  if (below >= 2 * Ieee<T>::kBias - 1) return {kDown, tiny_quotient ? 1 : kDown};
  if (tiny_quotient) return {1, kUp};
  if (above <= Ieee<T>::kFraction + 1) return {kUp, kUp};
  return {1, 1};
}

// The second result says where the quotient must be scaled back.
template <class T>
void scale_operand(Wave& wave, const Instruction& instruction) {
  const Source<T> value(wave, instruction.operands[2]), denominator(wave, instruction.operands[3]);
  const Source<T> numerator(wave, instruction.operands[4]);
  alignas(32) i32 unequal[kLanes];
  write_each<T>(wave, instruction, [&](int lane) -> T {
    const Scaling<T> factors = choose_scaling(denominator[lane], numerator[lane]);
    unequal[lane] = factors.denominator != factors.numerator ? -1 : 0;
    const T factor = value[lane] == denominator[lane] ? factors.denominator : factors.numerator;
    const bool has_zero = denominator[lane] == 0 || numerator[lane] == 0;
    return has_zero ? __builtin_nanf("") : value[lane] * factor;
  });
  write_scalar(wave, instruction.operands[1], lane_mask(unequal) & wave.exec());
}

// Scaling is exact unless the quotient is denormal. A wider type then puts off its rounding.
template <class T>
T fused_scaled(T a, T b, T c, T factor) {
  const T quotient = __builtin_elementwise_fma(a, b, c) * factor;
  return exponent_field(quotient) ? quotient : __builtin_fmal(a, b, c) * factor;
}

template <class T>
void finish_quotient(Wave& wave, const Instruction& instruction) {
  const Source<T> a(wave, instruction.operands[1], false), b(wave, instruction.operands[2], false);
  const Source<T> c(wave, instruction.operands[3], false);
  alignas(32) T quotients[kLanes];
  EACH_LANE(lane) quotients[lane] = __builtin_elementwise_fma(a[lane], b[lane], c[lane]);
  for_lanes(wave.pair(kVcc), [&](int lane) {
    const T factor = exponent_field(c[lane]) > Ieee<T>::kBias ? kScale<T> : 1 / kScale<T>;
    quotients[lane] = fused_scaled(a[lane], b[lane], c[lane], factor);
  });
  scatter(wave, instruction, quotients);
}

template <class T>
T fix_up(T quotient, T denominator, T numerator) {
  using Format = Ieee<T>;
  const auto with_sign = [&](Bits<T> magnitude) {
    const bool negative = is_negative(denominator) != is_negative(numerator);
    return bit_cast<T>(Bits<T>(magnitude | (negative ? kSignBit<T> : 0)));
  };
  const int exponent = exponent_field(numerator) - exponent_field(denominator);
  const bool overflows = denominator == T(0) || is_infinite(numerator);
  const bool vanishes = numerator == T(0) || is_infinite(denominator);
  if (is_nan(numerator)) return quieted(numerator);
  if (is_nan(denominator)) return quieted(denominator);
  if (overflows && vanishes) return -__builtin_nanf("");
  if (overflows) return with_sign(Format::kInfinity);
  if (vanishes || (sizeof(T) > 2 && exponent < -Format::kBias - Format::kFraction)) {
    return with_sign(0);
  }
  return with_sign(smaller(magnitude_bits(quotient), Format::kInfinity));
}

template <class T>
Definition& fix_up_opcode(const char* name) {
  return lanewise(name,
                  [](T quotient, T below, T above) { return fix_up(quotient, below, above); });
}

}  // namespace

void define_division() {
  define("v_div_scale_f32", scale_operand<f32>).clamps = true;
  define("v_div_scale_f64", scale_operand<f64>).clamps = true;
  define("v_div_fmas_f32", finish_quotient<f32>).clamps = true;
  define("v_div_fmas_f64", finish_quotient<f64>).clamps = true;
  fix_up_opcode<f32>("v_div_fixup_f32");
  fix_up_opcode<f64>("v_div_fixup_f64");
  fix_up_opcode<f16>("v_div_fixup_legacy_f16");
  fix_up_opcode<f16>("v_div_fixup_f16").keeps_other_half = true;
}

}  // namespace emulator
