// Instructions on pairs of values, and those that mix 16-bit and 32-bit floats.
#include "isa/lanes.h"

namespace emulator {
namespace {

constexpr const char* kPackedOpcodes[][2] = {
    {"v_pk_add_f16", "v_add_f16"},           {"v_pk_mul_f16", "v_mul_f16"},
    {"v_pk_fma_f16", "v_fma_f16"},           {"v_pk_min_f16", "v_min_f16"},
    {"v_pk_max_f16", "v_max_f16"},           {"v_pk_minimum3_f16", "v_minimum3_f16"},
    {"v_pk_maximum3_f16", "v_maximum3_f16"}, {"v_pk_add_f32", "v_add_f32"},
    {"v_pk_mul_f32", "v_mul_f32"},           {"v_pk_fma_f32", "v_fma_f32"},
    {"v_pk_add_i16", "v_add_i16"},           {"v_pk_sub_i16", "v_sub_i16"},
    {"v_pk_mad_i16", "v_mad_i16"},           {"v_pk_min_i16", "v_min_i16"},
    {"v_pk_max_i16", "v_max_i16"},           {"v_pk_add_u16", "v_add_u16"},
    {"v_pk_sub_u16", "v_sub_u16"},           {"v_pk_mad_u16", "v_mad_u16"},
    {"v_pk_min_u16", "v_min_u16"},           {"v_pk_max_u16", "v_max_u16"},
    {"v_pk_mul_lo_u16", "v_mul_lo_u16"},     {"v_pk_lshlrev_b16", "v_lshlrev_b16"},
    {"v_pk_lshrrev_b16", "v_lshrrev_b16"},   {"v_pk_ashrrev_i16", "v_ashrrev_i16"}};

// Each source gives one word of the result, chosen by op_sel alone.
void move_pair(Wave& wave, const Instruction& instruction) {
  const Source<u32> low(wave, half_operand(instruction, 1, false, true));
  const Source<u32> high(wave, half_operand(instruction, 2, false, true));
  write_each<u64>(wave, instruction, [&](int lane) { return low[lane] | u64{high[lane]} << 32; });
}

void widen_f16(const Wave& wave, const Operand& operand, f32* values, bool flush) {
  const Source<f16> halves(wave, operand, flush);
  EACH_LANE(lane) values[lane] = halves[lane];
}

void widen_bf16(const Wave& wave, Operand operand, f32* values, bool flush) {
  if (operand.kind == Operand::Kind::Float) operand.word >>= 16;
  const Source<u16> halves(wave, operand, flush);
  EACH_LANE(lane) values[lane] = from_bf16(halves[lane]);
}

// op_sel_hi says which sources are f16.
template <class T>
void mixed_multiply_add(Wave& wave, const Instruction& instruction) {
  alignas(32) f32 sources[3][kLanes];
  for (int source = 0; source < 3; ++source) {
    const Operand& operand = instruction.operands[1 + source];
    if (instruction.op_sel_hi >> source & 1) {
      widen_f16(wave, operand, sources[source], wave.flushes_sources<f16>());
    } else {
      gather(wave, operand, sources[source], wave.flushes_sources<f32>());
    }
  }
  write_each<T>(wave, instruction, [&](int lane) {
    return T(__builtin_fmaf(sources[0][lane], sources[1][lane], sources[2][lane]));
  });
}

void mixed_into_high_half(Wave& wave, const Instruction& instruction) {
  Instruction high = instruction;
  high.operands[0].select = Select::HighHalf;
  mixed_multiply_add<f16>(wave, high);
}

template <auto kWiden>
void dot_product(Wave& wave, const Instruction& instruction) {
  alignas(32) f32 a[2][kLanes], b[2][kLanes];
  const bool flush = wave.chip == Chip::Gfx90a;
  for (int upper = 0; upper < 2; ++upper) {
    kWiden(wave, half_operand(instruction, 1, upper), a[upper], flush);
    kWiden(wave, half_operand(instruction, 2, upper), b[upper], flush);
  }
  const Source<f32> c(wave, half_operand(instruction, 3, false));
  write_each<f32>(wave, instruction, [&](int lane) -> f32 {
    return f64{a[0][lane]} * b[0][lane] + f64{a[1][lane]} * b[1][lane] + c[lane];
  });
}

Definition& float_opcode(const char* name, Handler handler) {
  Definition& definition = define(name, handler);
  definition.clamps = definition.keeps_other_half = true;
  return definition;
}

}  // namespace

void define_packed() {
  for (const auto& [packed, single] : kPackedOpcodes) define(packed, nullptr).each_half = single;
  Definition& accumulate = define("v_pk_fmac_f16", nullptr);
  accumulate.each_half = "v_fma_f16";
  accumulate.accumulates = true;
  define("v_pk_mov_b32", move_pair);
  float_opcode("v_fma_mix_f32", mixed_multiply_add<f32>);
  float_opcode("v_fma_mixlo_f16", mixed_multiply_add<f16>);
  float_opcode("v_fma_mixhi_f16", mixed_into_high_half);
  float_opcode("v_dot2_f32_f16", dot_product<widen_f16>);
  float_opcode("v_dot2_f32_bf16", dot_product<widen_bf16>);
  float_opcode("v_dot2c_f32_f16", dot_product<widen_f16>).accumulates = true;
  float_opcode("v_dot2c_f32_bf16", dot_product<widen_bf16>).accumulates = true;
}

}  // namespace emulator
