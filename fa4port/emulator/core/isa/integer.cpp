// The vector ALU's integer and bit operations.
#include <initializer_list>

#include "isa/lanes.h"

namespace emulator {
namespace {

i64 signed24(u32 a) { return i32(a << 8) >> 8; }
i64 unsigned24(u32 a) { return a & 0xffffff; }

void select_lanes(Wave& wave, const Instruction& instruction) {
  const Source<u32> clear(wave, instruction.operands[1]), set(wave, instruction.operands[2]);
  alignas(32) i32 flags[kLanes];
  lane_flags(read_scalar<u64>(wave, instruction.operands[3]), flags);
  write_each<u32>(wave, instruction, [&](int lane) {
    return (set[lane] & flags[lane]) | (clear[lane] & ~flags[lane]);
  });
}

// The operands are the sum, the carry out, two sources and perhaps a carry in.
template <bool kSubtract, bool kReversed>
void with_carry(Wave& wave, const Instruction& instruction) {
  const Source<u32> a(wave, instruction.operands[kReversed ? 3 : 2]);
  const Source<u32> b(wave, instruction.operands[kReversed ? 2 : 3]);
  alignas(32) i32 carries[kLanes];
  lane_flags(read_scalar<u64>(wave, instruction.operands[4]), carries);
  const u32 clamps = instruction.clamp ? ~0u : 0;
  write_each<u32>(wave, instruction, [&](int lane) {
    const u32 x = a[lane], y = b[lane];
    const u32 value = kSubtract ? x - y + carries[lane] : x + y - carries[lane];
    const i32 top_bit = kSubtract ? (~x & y) | (~(x ^ y) & value) : (x & y) | ((x | y) & ~value);
    carries[lane] = top_bit >> 31;
    return kSubtract ? value & ~(carries[lane] & clamps) : value | (carries[lane] & clamps);
  });
  write_scalar(wave, instruction.operands[1], lane_mask(carries) & wave.exec());
}

// Its second result is bit 64 of the exact sum.
template <class Narrow, class Wide>
void multiply_add_wide(Wave& wave, const Instruction& instruction) {
  const Source<Narrow> a(wave, instruction.operands[2]), b(wave, instruction.operands[3]);
  const Source<Wide> c(wave, instruction.operands[4]);
  alignas(32) i32 carries[kLanes];
  write_each<Wide>(wave, instruction, [&](int lane) {
    const Wide product = Wide{a[lane]} * b[lane], sum = product + c[lane];
    const Wide either = product | c[lane], both = product & c[lane];
    carries[lane] =
        std::is_signed_v<Wide> ? (both | (either & sum)) >> 32 : (both | (either & ~sum)) >> 32;
    return sum;
  });
  write_scalar(wave, instruction.operands[1], lane_mask(carries) & wave.exec());
}

template <class T>
void truth_table(Wave& wave, const Instruction& instruction) {
  const Source<T> a(wave, instruction.operands[1]), b(wave, instruction.operands[2]);
  const Source<T> c(wave, instruction.operands[3]);
  T rows[8];
  for (int row = 0; row < 8; ++row) rows[row] = instruction.offset >> row & 1 ? ~T{0} : 0;
  const auto pick = [](T chooser, T set, T clear) -> T {
    return (chooser & set) | (~chooser & clear);
  };
  write_each<T>(wave, instruction, [&](int lane) {
    const auto by_c = [&](int row) { return pick(c[lane], rows[row + 1], rows[row]); };
    return pick(a[lane], pick(b[lane], by_c(6), by_c(4)), pick(b[lane], by_c(2), by_c(0)));
  });
}

u32 permuted_byte(u32 high, u32 low, u32 selector) {
  const u32 byte = (selector & 4 ? high : low) >> 8 * (selector & 3);
  const u32 sign = i32((selector & 2 ? high : low) << (selector & 1 ? 0 : 16)) >> 31;
  return (selector < 8 ? byte : selector < 12 ? sign : selector == 12 ? 0 : 255) & 255;
}

void permute_bytes(Wave& wave, const Instruction& instruction) {
  const Source<u32> high(wave, instruction.operands[1]), low(wave, instruction.operands[2]);
  const Source<u32> selectors(wave, instruction.operands[3]);
  u32 any_bits = 0;
  for (int lane = 0; lane < kLanes; ++lane) any_bits |= selectors[lane];
  const auto assemble = [&](auto choose_byte) {
    write_each<u32>(wave, instruction, [&](int lane) {
      u32 result = 0;
#pragma unroll
      for (int at = 0; at < 32; at += 8) {
        result |= choose_byte(high[lane], low[lane], selectors[lane] >> at & 255) << at;
      }
      return result;
    });
  };
  // Most selectors only move bytes, which takes half the work.
  if (any_bits & 0xf8f8f8f8) {
    assemble([](u32 a, u32 b, u32 selector) { return permuted_byte(a, b, selector); });
  } else {
    assemble([](u32 a, u32 b, u32 selector) { return permuted_byte(a, b, selector & 7); });
  }
}

// Adds up `combine` of the `kWidth`-bit fields of a and b.
template <int kWidth, class T, class Combine>
i64 sum_fields(T a, T b, Combine combine) {
  i64 sum = 0;
#pragma unroll
  for (int at = 0; at < 32; at += kWidth) {
    sum += combine(extract_bits(a, at, kWidth), extract_bits(b, at, kWidth));
  }
  return sum;
}

constexpr auto kProduct = [](auto a, auto b) -> i64 { return a * b; };
constexpr auto kDistance = [](u32 a, u32 b) -> i64 { return larger(a, b) - smaller(a, b); };

template <int kWidth, class T>
Definition& dot_product(const char* name) {
  return saturating<T>(name, [](T a, T b, T c) { return c + sum_fields<kWidth>(a, b, kProduct); });
}

void define_reductions() {
  dot_product<16, i32>("v_dot2_i32_i16");
  dot_product<16, u32>("v_dot2_u32_u16");
  dot_product<8, i32>("v_dot4_i32_i8");
  dot_product<8, u32>("v_dot4_u32_u8");
  dot_product<4, i32>("v_dot8_i32_i4");
  dot_product<4, u32>("v_dot8_u32_u4");
  dot_product<16, i32>("v_dot2c_i32_i16").accumulates = true;
  dot_product<8, i32>("v_dot4c_i32_i8").accumulates = true;
  dot_product<4, i32>("v_dot8c_i32_i4").accumulates = true;
  saturating<u32>("v_sad_u32", [](u32 a, u32 b, u32 c) { return c + kDistance(a, b); });
  saturating<u32>("v_sad_u16",
                  [](u32 a, u32 b, u32 c) { return c + sum_fields<16>(a, b, kDistance); });
  saturating<u32>("v_sad_u8",
                  [](u32 a, u32 b, u32 c) { return c + sum_fields<8>(a, b, kDistance); });
  saturating<u32>("v_sad_hi_u8",
                  [](u32 a, u32 b, u32 c) { return c + (sum_fields<8>(a, b, kDistance) << 16); });
  saturating<u32>("v_msad_u8", [](u32 a, u32 b, u32 c) {
    return c + sum_fields<8>(a, b, [](u32 x, u32 y) { return y ? kDistance(x, y) : 0; });
  });
  lanewise("v_lerp_u8", [](u32 a, u32 b, u32 c) {
    const u32 differing = a ^ b;
    return (a & b) + (differing >> 1 & 0x7f7f7f7f) + (differing & c & 0x01010101);
  });
}

template <class T>
void define_ordering(const char* type) {
  lanewise({"v_min_", type}, [](T a, T b) { return smaller(a, b); });
  lanewise({"v_max_", type}, [](T a, T b) { return larger(a, b); });
  lanewise({"v_min3_", type}, [](T a, T b, T c) {
    return smaller(smaller(a, b), c);
  }).keeps_other_half = true;
  lanewise({"v_max3_", type}, [](T a, T b, T c) {
    return larger(larger(a, b), c);
  }).keeps_other_half = true;
  lanewise({"v_med3_", type}, [](T a, T b, T c) {
    return larger(smaller(a, b), smaller(larger(a, b), c));
  }).keeps_other_half = true;
}

template <class U>
void define_shifts(const char* size) {
  using S = std::make_signed_t<U>;
  using Count = std::conditional_t<sizeof(U) == 2, u16, u32>;
  static constexpr u32 kTop = 8 * sizeof(U) - 1;
  lanewise({"v_lshlrev_b", size}, [](Count count, U a) -> U { return a << (count & kTop); });
  lanewise({"v_lshrrev_b", size}, [](Count count, U a) -> U { return a >> (count & kTop); });
  lanewise({"v_ashrrev_i", size}, [](Count count, S a) -> S { return a >> (count & kTop); });
}

template <class T>
void define_sums(const char* type) {
  // The signed 16-bit forms came with op_sel, and so leave the other half alone.
  constexpr bool kSigned = std::is_signed_v<T>;
  saturating<T>({"v_add_", type}, [](T a, T b) { return i64{a} + b; }).keeps_other_half = kSigned;
  saturating<T>({"v_sub_", type}, [](T a, T b) { return i64{a} - b; }).keeps_other_half = kSigned;
  if constexpr (!kSigned) saturating<T>({"v_subrev_", type}, [](T a, T b) { return i64{b} - a; });
}

template <class T>
void define_short_products(const char* type) {
  using Wide = std::conditional_t<std::is_signed_v<T>, i32, u32>;
  const auto exact = [](T a, T b, T c) { return i64{a} * b + c; };
  saturating<T>({"v_mad_legacy_", type}, exact);
  saturating<T>({"v_mad_", type}, exact).keeps_other_half = true;
  saturating<Wide>(std::is_signed_v<T> ? "v_mad_i32_i16" : "v_mad_u32_u16",
                   [](T a, T b, Wide c) { return i64{a} * b + c; });
}

void define_products() {
  define_short_products<u16>("u16");
  define_short_products<i16>("i16");
  lanewise("v_mul_lo_u16", [](u16 a, u16 b) -> u16 { return u32{a} * b; });
  lanewise("v_mul_lo_u32", [](u32 a, u32 b) { return a * b; });
  lanewise("v_mul_hi_u32", [](u32 a, u32 b) -> u32 { return u64{a} * b >> 32; });
  lanewise("v_mul_hi_i32", [](i32 a, i32 b) -> i32 { return i64{a} * b >> 32; });
  saturating<i32>("v_mul_i32_i24", [](u32 a, u32 b) { return signed24(a) * signed24(b); });
  saturating<u32>("v_mul_u32_u24", [](u32 a, u32 b) { return unsigned24(a) * unsigned24(b); });
  lanewise("v_mul_hi_i32_i24", [](u32 a, u32 b) -> u32 { return signed24(a) * signed24(b) >> 32; });
  lanewise("v_mul_hi_u32_u24",
           [](u32 a, u32 b) -> u32 { return unsigned24(a) * unsigned24(b) >> 32; });
  saturating<i32>("v_mad_i32_i24",
                  [](u32 a, u32 b, i32 c) { return signed24(a) * signed24(b) + c; });
  saturating<u32>("v_mad_u32_u24",
                  [](u32 a, u32 b, u32 c) { return unsigned24(a) * unsigned24(b) + c; });
  define("v_mad_u64_u32", multiply_add_wide<u32, u64>);
  define("v_mad_i64_i32", multiply_add_wide<i32, i64>);
}

void define_additions() {
  define_sums<u32>("u32");
  define_sums<i32>("i32");
  define_sums<u16>("u16");
  define_sums<i16>("i16");
  define("v_add_co_u32", with_carry<false, false>).clamps = true;
  define("v_addc_co_u32", with_carry<false, false>).clamps = true;
  define("v_sub_co_u32", with_carry<true, false>).clamps = true;
  define("v_subb_co_u32", with_carry<true, false>).clamps = true;
  define("v_subrev_co_u32", with_carry<true, true>).clamps = true;
  define("v_subbrev_co_u32", with_carry<true, true>).clamps = true;
  lanewise("v_add3_u32", [](u32 a, u32 b, u32 c) { return a + b + c; });
  lanewise("v_xad_u32", [](u32 a, u32 b, u32 c) { return (a ^ b) + c; });
  lanewise("v_add_lshl_u32", [](u32 a, u32 b, u32 count) { return (a + b) << (count & 31); });
  lanewise("v_lshl_add_u32", [](u32 a, u32 count, u32 b) { return (a << (count & 31)) + b; });
  lanewise("v_lshl_add_u64", [](u64 a, u32 count, u64 b) { return (a << (count & 7)) + b; });
}

u32 funnel(u32 high, u32 low, u32 count) { return low >> count | high << 1 << (31 - count); }

void define_bit_operations() {
  for (const char* name :
       {"v_mov_b32", "v_accvgpr_read_b32", "v_accvgpr_write_b32", "v_accvgpr_mov_b32"}) {
    lanewise(name, [](u32 a) { return a; });
  }
  lanewise("v_mov_b64", [](u64 a) { return a; });
  define("v_cndmask_b32", select_lanes);
  lanewise("v_not_b32", [](u32 a) { return ~a; });
  lanewise("v_and_b32", [](u32 a, u32 b) { return a & b; });
  lanewise("v_or_b32", [](u32 a, u32 b) { return a | b; });
  lanewise("v_xor_b32", [](u32 a, u32 b) { return a ^ b; });
  lanewise("v_xnor_b32", [](u32 a, u32 b) { return ~(a ^ b); });
  lanewise("v_or3_b32", [](u32 a, u32 b, u32 c) { return a | b | c; });
  lanewise("v_and_or_b32", [](u32 a, u32 b, u32 c) { return (a & b) | c; });
  lanewise("v_lshl_or_b32", [](u32 a, u32 count, u32 b) { return a << (count & 31) | b; });
  lanewise("v_bfi_b32", [](u32 mask, u32 a, u32 b) { return (mask & a) | (~mask & b); });
  lanewise("v_bfm_b32", [](u32 width, u32 at) { return ((1u << (width & 31)) - 1) << (at & 31); });
  lanewise("v_bfe_u32", [](u32 a, u32 at, u32 n) { return extract_bits(a, at & 31, n & 31); });
  lanewise("v_bfe_i32", [](i32 a, u32 at, u32 n) { return extract_bits(a, at & 31, n & 31); });
  lanewise("v_alignbit_b32", [](u32 a, u32 b, u32 count) { return funnel(a, b, count & 31); });
  lanewise("v_alignbyte_b32", [](u32 a, u32 b, u32 count) { return funnel(a, b, count % 4 * 8); });
  define("v_perm_b32", permute_bytes);
  lanewise("v_bfrev_b32", [](u32 a) { return __builtin_bitreverse32(a); });
  lanewise("v_bcnt_u32_b32", [](u32 a, u32 b) { return __builtin_popcount(a) + b; });
  lanewise("v_ffbh_u32", [](u32 a) -> i32 { return a ? __builtin_clz(a) : -1; });
  lanewise("v_ffbl_b32", [](u32 a) -> i32 { return a ? __builtin_ctz(a) : -1; });
  lanewise("v_ffbh_i32", [](i32 a) { return a == 0 || a == -1 ? -1 : __builtin_clrsb(a) + 1; });
  lanewise("v_prng_b32", [](u32 a) { return a << 1 ^ (a >> 31 ? 197 : 0); });
  define("v_bitop3_b32", truth_table<u32>);
  define("v_bitop3_b16", truth_table<u16>).keeps_other_half = true;
}

}  // namespace

void define_integer() {
  define_bit_operations();
  define_additions();
  define_products();
  define_reductions();
  define_shifts<u16>("16");
  define_shifts<u32>("32");
  define_shifts<u64>("64");
  define_ordering<u16>("u16");
  define_ordering<i16>("i16");
  define_ordering<u32>("u32");
  define_ordering<i32>("i32");
}

}  // namespace emulator
