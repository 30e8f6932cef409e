#include "runtime/unwritten.h"

#include <algorithm>
#include <initializer_list>

#include "isa/lanes.h"

namespace emulator {
namespace {

bool is_like(const Instruction& instruction, std::initializer_list<const char*> parts) {
  return std::ranges::any_of(parts, [&](auto part) { return strstr(instruction.name, part); });
}

}  // namespace

void UnwrittenValues::add(int vector_register, const Taint& taint) {
  vectors_[vector_register] = vectors_[vector_register] | taint;
}

Taint UnwrittenValues::follow(const Wave& wave) {
  const Definition& definition = *wave.current->definition;
  if (definition.access.motion != Access::Motion::None || definition.queue == Queue::Scalar) {
    return follow_memory(wave);
  }
  return wave.current->name[0] == 's' ? follow_scalar(wave) : follow_vector(wave);
}

Taint UnwrittenValues::follow_memory(const Wave& wave) {
  const Instruction& instruction = *wave.current;
  const u64 lanes = instruction.definition->queue == Queue::Scalar ? kAllLanes : wave.exec();
  const Taint used = lanes_of_operands(instruction, kAddress) & lanes;
  set(instruction.operands[kResult], {}, lanes);
  return used;
}

Taint UnwrittenValues::follow_scalar(const Wave& wave) {
  const Instruction& instruction = *wave.current;
  const Operand* operands = instruction.operands;
  if (is_like(instruction, {"s_cbranch_scc"})) return scc_;
  if (is_like(instruction, {"s_cbranch_vcc"})) return scalar_bits(kVcc, 2);
  if (is_like(instruction, {"s_movrel", "s_set_gpr_idx_on"})) return anywhere();
  if (is_like(instruction, {"exec_b64"})) {
    const bool narrows = is_like(instruction, {"s_and_"});
    const Taint used = bits_of(operands[1]) & (narrows ? wave.exec() : kAllLanes);
    scc_ = {};
    set(operands[0], {});
    return used;
  }
  if (is_like(instruction, {"s_cselect_"})) {
    return set(operands[0], scc_ | bits_of(operands[wave.scc ? 1 : 2]));
  }
  if (is_like(instruction, {"s_mov_"})) return set(operands[0], bits_of(operands[1]));
  if (const auto masked = masked_bits(wave)) {
    scc_ = masked->everywhere();
    return set(operands[0], *masked);
  }
  const bool reads_result = is_like(instruction, {"s_addk_", "s_mulk_", "s_cmov", "s_bitset"});
  Taint taint = lanes_of_operands(instruction, reads_result ? 0 : instruction.result_count);
  if (is_like(instruction, {"s_addc_", "s_subb_", "s_cmov", "s_getreg_"})) taint = taint | scc_;
  // The list may lack an instruction that sets SCC, which then stays in doubt.
  const bool compares = is_like(instruction, {"s_cmp", "s_bitcmp"});
  scc_ = compares || is_like(instruction, {"s_add", "s_sub", "s_xor_"}) ? taint : taint | scc_;
  if (compares) return {};
  return instruction.result_count ? set(operands[0], taint) : taint;
}

// A sure 0 decides an AND, and a sure 1 an OR.
std::optional<Taint> UnwrittenValues::masked_bits(const Wave& wave) const {
  const Instruction& instruction = *wave.current;
  const bool is_or = is_like(instruction, {"s_or_", "s_orn2_"});
  if (!is_or && !is_like(instruction, {"s_and_", "s_andn2_"})) return std::nullopt;
  const auto letting_through = [&](int slot) {
    const Operand& operand = instruction.operands[slot];
    const bool is_wide = instruction.operands[0].count == 2;
    const u64 value = is_wide ? read_scalar<u64>(wave, operand) : read_scalar<u32>(wave, operand);
    const bool is_negated = slot == 2 && is_like(instruction, {"n2_"});
    return (is_or == is_negated ? value : ~value) | bits_of(operand).bits;
  };
  return (bits_of(instruction.operands[1]) & letting_through(2)) |
         (bits_of(instruction.operands[2]) & letting_through(1));
}

Taint UnwrittenValues::follow_vector(const Wave& wave) {
  const Instruction& instruction = *wave.current;
  const Operand* operands = instruction.operands;
  const bool is_plain = instruction.form == Fields::Form::Plain;
  const bool reads_result = !is_plain || operands[0].select != Select::Whole ||
                            instruction.definition->keeps_other_half ||
                            is_like(instruction, {"swap", "writelane", "_sr_"});
  Taint taint = is_plain && is_like(instruction, {"v_cndmask_"})
                    ? selected_lanes(wave)
                    : lanes_of_operands(instruction, reads_result ? 0 : instruction.result_count);
  if (is_like(instruction, {"v_div_fmas_"})) taint = taint | scalar_bits(kVcc, 2);
  const bool crosses_lanes =
      instruction.form == Fields::Form::Dpp || is_like(instruction, {"lane", "mfma", "ds_"});
  taint = crosses_lanes ? taint.everywhere() : taint & wave.exec();
  if (!operands[0] || is_like(instruction, {"v_cmpx_"})) return taint;
  Taint used;
  for (int slot = 0; slot < instruction.result_count; ++slot) {
    used = used | set(operands[slot], taint, wave.exec());
  }
  return used;
}

Taint UnwrittenValues::selected_lanes(const Wave& wave) const {
  const Operand* operands = wave.current->operands;
  const u64 mask = read_scalar<u64>(wave, operands[3]);
  return (lanes_of(operands[1]) & ~mask) | (lanes_of(operands[2]) & mask) | bits_of(operands[3]);
}

Taint UnwrittenValues::scalar_bits(int first, int count) const {
  Taint all;
  for (int word = 0; word < count; ++word) {
    const Taint& taint = scalars_[first + word];
    all = all | Taint{taint.bits << word % 2 * 32, taint.read};
  }
  return all;
}

Taint UnwrittenValues::bits_of(const Operand& operand) const {
  return scalar_bits(operand.first, operand.kind == Operand::Kind::Scalar ? operand.count : 0);
}

Taint UnwrittenValues::lanes_of(const Operand& operand) const {
  if (!operand.is_vector()) return bits_of(operand).everywhere();
  Taint all;
  for (int word = 0; word < operand.count; ++word) all = all | vectors_[operand.first + word];
  return all;
}

Taint UnwrittenValues::lanes_of_operands(const Instruction& instruction, int first_slot) const {
  Taint all;
  for (int slot = first_slot; slot < instruction.operand_count; ++slot) {
    all = all | lanes_of(instruction.operands[slot]);
  }
  return all;
}

Taint UnwrittenValues::anywhere() const {
  Taint all = scalar_bits(0, kScalarRegisters);
  for (const Taint& taint : vectors_) all = all | taint;
  return all;
}

Taint UnwrittenValues::set(const Operand& result, const Taint& taint, u64 lanes) {
  const bool is_scalar = result.kind == Operand::Kind::Scalar;
  for (int word = 0; word < result.count; ++word) {
    const int at = result.first + word;
    if (result.is_vector()) vectors_[at] = taint | (vectors_[at] & ~lanes);
    if (is_scalar) scalars_[at] = {u32(taint.bits >> word % 2 * 32), taint.read};
  }
  return is_scalar && result.first >= kM0 ? bits_of(result) : Taint{};
}

}  // namespace emulator
