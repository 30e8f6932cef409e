// The scalar ALU.
#include "isa/lanes.h"

namespace emulator {
namespace {

struct WithScc {
  u32 value;
  bool scc;
};

enum class Scc { Keep, NonZero };

// A lambda that returns bool is a comparison: it has no result operand and sets only SCC.
template <Scc kScc, class Function, class R, class... Sources>
Handler handler_of(R (Function::*)(Sources...) const) {
  return [](Wave& wave, const Instruction& instruction) {
    constexpr bool kCompares = std::is_same_v<R, bool>;
    const Operand* sources = instruction.operands + !kCompares;
    const R result = [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return Function{}(read_scalar<Sources>(wave, sources[kIndex])...);
    }(std::index_sequence_for<Sources...>{});
    if constexpr (kCompares) {
      wave.scc = result;
    } else if constexpr (std::is_same_v<R, WithScc>) {
      write_scalar(wave, instruction.operands[0], result.value);
      wave.scc = result.scc;
    } else {
      write_scalar(wave, instruction.operands[0], result);
      if (kScc == Scc::NonZero) wave.scc = result != 0;
    }
  };
}

template <class Function>
Definition& scalar(Name name, Function) {
  return define(name, handler_of<Scc::Keep>(&Function::operator()));
}

template <class Function>
void testing(Name name, Function) {
  define(name, handler_of<Scc::NonZero>(&Function::operator()));
}

WithScc carried(u64 exact) { return {u32(exact), exact >> 32 != 0}; }
WithScc overflowed(i64 exact) { return {u32(exact), exact != i32(exact)}; }

template <int kSign>
void with_carry(Wave& wave, const Instruction& instruction) {
  const u64 a = read_scalar<u32>(wave, instruction.operands[1]);
  const u64 b = read_scalar<u32>(wave, instruction.operands[2]);
  const WithScc result = carried(a + kSign * (b + wave.scc));
  write_scalar(wave, instruction.operands[0], result.value);
  wave.scc = result.scc;
}

template <class T>
void select(Wave& wave, const Instruction& instruction) {
  const Operand& chosen = instruction.operands[wave.scc ? 1 : 2];
  write_scalar(wave, instruction.operands[0], read_scalar<T>(wave, chosen));
}

template <class T, bool kResultIsIndexed>
void move_relative(Wave& wave, const Instruction& instruction) {
  Operand result = instruction.operands[0], source = instruction.operands[1];
  Operand& indexed = kResultIsIndexed ? result : source;
  // Out of range, a write is dropped and a read takes the first register.
  const u64 first = u64{indexed.first} + wave.s[kM0];
  const bool in_range = first + indexed.count <= kVcc;
  indexed.first = in_range ? first : 0;
  if (in_range || !kResultIsIndexed) write_scalar(wave, result, read_scalar<T>(wave, source));
}

template <class Function, bool kSavesOld = true>
void update_exec(Wave& wave, const Instruction& instruction) {
  const u64 old = wave.exec();
  const u64 exec = Function{}(read_scalar<u64>(wave, instruction.operands[1]), old);
  write_scalar(wave, instruction.operands[0], kSavesOld ? old : exec);
  wave.set_pair(kExec, exec);
  wave.scc = exec != 0;
}

template <class Function>
void logic(const char* name, Function) {
  testing({"s_", name, "_b32"}, [](u32 a, u32 b) -> u32 { return Function{}(a, b); });
  testing({"s_", name, "_b64"}, Function{});
  define({"s_", name, "_saveexec_b64"}, update_exec<Function>);
}

void define_logic() {
  const auto and_not_first = [](u64 a, u64 b) { return ~a & b; };
  const auto and_not_second = [](u64 a, u64 b) { return a & ~b; };
  const auto or_not_first = [](u64 a, u64 b) { return ~a | b; };
  logic("and", [](u64 a, u64 b) { return a & b; });
  logic("or", [](u64 a, u64 b) { return a | b; });
  logic("xor", [](u64 a, u64 b) { return a ^ b; });
  logic("nand", [](u64 a, u64 b) { return ~(a & b); });
  logic("nor", [](u64 a, u64 b) { return ~(a | b); });
  logic("xnor", [](u64 a, u64 b) { return ~(a ^ b); });
  logic("orn2", [](u64 a, u64 b) { return a | ~b; });
  logic("andn2", and_not_second);
  define("s_andn1_saveexec_b64", update_exec<decltype(and_not_first)>);
  define("s_orn1_saveexec_b64", update_exec<decltype(or_not_first)>);
  define("s_andn1_wrexec_b64", update_exec<decltype(and_not_first), false>);
  define("s_andn2_wrexec_b64", update_exec<decltype(and_not_second), false>);
}

template <class T>
T quads_with_a_bit(T bits) {
  T quads = 0;
  for (u32 quad = 0; quad < 2 * sizeof(T); ++quad) quads |= T((bits >> 4 * quad & 15) != 0) << quad;
  return quads;
}

// Each of the low bits, `copies` times over.
u64 replicated(u64 bits, int copies) {
  u64 result = 0;
  for (int bit = 0; bit < 64; ++bit) result |= (bits >> bit / copies & 1) << bit;
  return result;
}

template <class U>
void define_bit_operations(const char* size) {
  using S = std::make_signed_t<U>;
  static constexpr u32 kTop = 8 * sizeof(U) - 1;
  scalar({"s_mov_b", size}, [](U a) { return a; });
  define({"s_cselect_b", size}, select<U>);
  define({"s_cmov_b", size}, select<U>).accumulates = true;
  define({"s_movrels_b", size}, move_relative<U, false>);
  define({"s_movreld_b", size}, move_relative<U, true>);
  testing({"s_not_b", size}, [](U a) { return ~a; });
  testing({"s_lshl_b", size}, [](U a, u32 count) { return a << (count & kTop); });
  testing({"s_lshr_b", size}, [](U a, u32 count) { return a >> (count & kTop); });
  testing({"s_ashr_i", size}, [](S a, u32 count) { return a >> (count & kTop); });
  testing({"s_bfe_u", size},
          [](U a, u32 at) { return extract_bits(a, at & kTop, at >> 16 & 127); });
  testing({"s_bfe_i", size},
          [](S a, u32 at) { return extract_bits(a, at & kTop, at >> 16 & 127); });
  scalar({"s_bfm_b", size},
         [](u32 width, u32 at) { return ((U{1} << (width & kTop)) - 1) << (at & kTop); });
  scalar({"s_brev_b", size}, [](U a) -> U { return __builtin_bitreverse64(a) >> (63 - kTop); });
  testing({"s_bcnt0_i32_b", size}, [](U a) -> u32 { return __builtin_popcountll(U(~a)); });
  testing({"s_bcnt1_i32_b", size}, [](U a) -> u32 { return __builtin_popcountll(a); });
  scalar({"s_ff0_i32_b", size}, [](U a) -> i32 { return __builtin_ffsll(U(~a)) - 1; });
  scalar({"s_ff1_i32_b", size}, [](U a) -> i32 { return __builtin_ffsll(a) - 1; });
  scalar({"s_flbit_i32_b", size},
         [](U a) -> i32 { return a ? __builtin_clzll(a) - (63 - kTop) : -1; });
  scalar(kTop == 31 ? "s_flbit_i32" : "s_flbit_i32_i64", [](S a) -> i32 {
    return a == 0 || a == -1 ? -1 : __builtin_clrsbll(a) + 1 - (63 - kTop);
  });
  scalar({"s_bitset0_b", size}, [](u32 bit, U old) {
    return old & ~(U{1} << (bit & kTop));
  }).accumulates = true;
  scalar({"s_bitset1_b", size}, [](u32 bit, U old) {
    return old | U{1} << (bit & kTop);
  }).accumulates = true;
  scalar({"s_bitcmp0_b", size}, [](U a, u32 bit) -> bool { return !(a >> (bit & kTop) & 1); });
  scalar({"s_bitcmp1_b", size}, [](U a, u32 bit) -> bool { return a >> (bit & kTop) & 1; });
  testing({"s_quadmask_b", size}, [](U a) { return quads_with_a_bit(a); });
  testing({"s_wqm_b", size}, [](U a) -> U { return replicated(quads_with_a_bit(a), 4); });
}

template <class T, class Compare>
void compare_with_immediate(Wave& wave, const Instruction& instruction) {
  const T immediate = std::is_signed_v<T> ? instruction.offset : u16(instruction.offset);
  wave.scc = Compare{}(read_scalar<T>(wave, instruction.operands[0]), immediate);
}

template <class Compare>
void comparison(const char* name, Compare) {
  scalar({"s_cmp_", name, "_i32"}, [](i32 a, i32 b) { return Compare{}(a, b); });
  scalar({"s_cmp_", name, "_u32"}, [](u32 a, u32 b) { return Compare{}(a, b); });
  define({"s_cmpk_", name, "_i32"}, compare_with_immediate<i32, Compare>);
  define({"s_cmpk_", name, "_u32"}, compare_with_immediate<u32, Compare>);
}

void define_scalar_comparisons() {
  comparison("eq", [](i64 a, i64 b) { return a == b; });
  comparison("lg", [](i64 a, i64 b) { return a != b; });
  comparison("gt", [](i64 a, i64 b) { return a > b; });
  comparison("ge", [](i64 a, i64 b) { return a >= b; });
  comparison("lt", [](i64 a, i64 b) { return a < b; });
  comparison("le", [](i64 a, i64 b) { return a <= b; });
  scalar("s_cmp_eq_u64", [](u64 a, u64 b) { return a == b; });
  scalar("s_cmp_lg_u64", [](u64 a, u64 b) { return a != b; });
}

void define_immediates() {
  define("s_movk_i32", [](Wave& wave, const Instruction& instruction) {
    wave.s[instruction.operands[0].first] = instruction.offset;
  });
  define("s_cmovk_i32", [](Wave& wave, const Instruction& instruction) {
    if (wave.scc) wave.s[instruction.operands[0].first] = instruction.offset;
  });
  define("s_mulk_i32", [](Wave& wave, const Instruction& instruction) {
    wave.s[instruction.operands[0].first] *= instruction.offset;
  });
  define("s_addk_i32", [](Wave& wave, const Instruction& instruction) {
    u32& value = wave.s[instruction.operands[0].first];
    const WithScc sum = overflowed(i64{i32(value)} + instruction.offset);
    value = sum.value;
    wave.scc = sum.scc;
  });
}

void define_arithmetic() {
  scalar("s_add_u32", [](u32 a, u32 b) { return carried(u64{a} + b); });
  scalar("s_sub_u32", [](u32 a, u32 b) { return carried(u64{a} - b); });
  scalar("s_add_i32", [](i32 a, i32 b) { return overflowed(i64{a} + b); });
  scalar("s_sub_i32", [](i32 a, i32 b) { return overflowed(i64{a} - b); });
  define("s_addc_u32", with_carry<1>);
  define("s_subb_u32", with_carry<-1>);
  scalar("s_lshl1_add_u32", [](u32 a, u32 b) { return carried((u64{a} << 1) + b); });
  scalar("s_lshl2_add_u32", [](u32 a, u32 b) { return carried((u64{a} << 2) + b); });
  scalar("s_lshl3_add_u32", [](u32 a, u32 b) { return carried((u64{a} << 3) + b); });
  scalar("s_lshl4_add_u32", [](u32 a, u32 b) { return carried((u64{a} << 4) + b); });
  scalar("s_min_i32", [](i32 a, i32 b) { return WithScc{u32(smaller(a, b)), a < b}; });
  scalar("s_max_i32", [](i32 a, i32 b) { return WithScc{u32(larger(a, b)), a > b}; });
  scalar("s_min_u32", [](u32 a, u32 b) { return WithScc{smaller(a, b), a < b}; });
  scalar("s_max_u32", [](u32 a, u32 b) { return WithScc{larger(a, b), a > b}; });
  scalar("s_mul_i32", [](u32 a, u32 b) { return a * b; });
  scalar("s_mul_hi_u32", [](u32 a, u32 b) -> u32 { return u64{a} * b >> 32; });
  scalar("s_mul_hi_i32", [](i32 a, i32 b) -> i32 { return i64{a} * b >> 32; });
  testing("s_abs_i32", [](i32 a) { return a < 0 ? -a : a; });
  testing("s_absdiff_i32", [](i32 a, i32 b) { return a - b < 0 ? b - a : a - b; });
  scalar("s_sext_i32_i8", [](u32 a) -> i32 { return i8(a); });
  scalar("s_sext_i32_i16", [](u32 a) -> i32 { return i16(a); });
  scalar("s_pack_ll_b32_b16", [](u32 a, u32 b) { return pack_halves(a, b); });
  scalar("s_pack_lh_b32_b16", [](u32 a, u32 b) { return pack_halves(a, b >> 16); });
  scalar("s_pack_hh_b32_b16", [](u32 a, u32 b) { return pack_halves(a >> 16, b >> 16); });
  scalar("s_bitreplicate_b64_b32", [](u32 a) { return replicated(a, 2); });
}

}  // namespace

void define_scalar() {
  define_logic();
  define_bit_operations<u32>("32");
  define_bit_operations<u64>("64");
  define_scalar_comparisons();
  define_immediates();
  define_arithmetic();
}

}  // namespace emulator
