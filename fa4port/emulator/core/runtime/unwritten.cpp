#include "runtime/unwritten.h"

#include <algorithm>
#include <bit>
#include <initializer_list>

#include "isa/lanes.h"

namespace emulator {
namespace {

bool is_like(const Instruction& instruction, std::initializer_list<const char*> parts) {
  return std::ranges::any_of(parts, [&](auto part) { return strstr(instruction.name, part); });
}

// One that the emulator lacks has no map.
bool is_dpp(const Instruction& instruction) {
  return instruction.form == Fields::Form::Dpp && instruction.lane_map;
}

bool writes_a_part(const Instruction& instruction) {
  if (instruction.operands[0].select != Select::Whole || is_like(instruction, {"_sr_"}))
    return true;
  // The 32-bit forms share the definitions of the 16-bit ones.
  const bool is_word = is_like(instruction, {"_f32", "_i32", "_u32"});
  return instruction.definition->keeps_other_half && (!is_word || is_like(instruction, {"v_cvt_"}));
}

// Each lane gets that of the lane which `source_of` gives, if there is such a lane.
template <class Source>
Taint pulled(const Taint& taint, Source source_of) {
  u64 bits = 0;
  for (int lane = 0; taint && lane < kLanes; ++lane) {
    const u32 source = source_of(lane);
    if (source < kLanes) bits |= (taint.bits >> source & 1) << lane;
  }
  return {bits, taint.read};
}

// Each lane gets those of all lanes that are a multiple of `side` away.
Taint folded(Taint taint, int side) {
  for (int shift = side; shift < kLanes; shift *= 2) taint.bits |= std::rotl(taint.bits, shift);
  return taint;
}

u64 written_lanes(const Wave& wave) {
  const Instruction& instruction = *wave.current;
  if (!is_dpp(instruction)) return wave.exec();
  const Taint with_source = pulled({wave.exec()}, [&](int to) { return instruction.lane_map[to]; });
  return wave.exec() & instruction.enabled_lanes &
         (instruction.bound_ctrl ? kAllLanes : with_source.bits);
}

}  // namespace

u32 UnwrittenValues::read_behind(int vector_register, int lane) const {
  return vectors_[vector_register].bits >> lane & 1 ? vectors_[vector_register].read : 0;
}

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

// What becomes of a store's data depends on where it lands, which only running it tells.
Taint UnwrittenValues::follow_memory(const Wave& wave) {
  const Instruction& instruction = *wave.current;
  const Definition& definition = *instruction.definition;
  const u64 lanes = definition.queue == Queue::Scalar ? kAllLanes : wave.exec();
  Taint used = lanes_of(instruction.operands[kAddress]);
  if (definition.access.motion != Access::Motion::Store) {
    used = lanes_of_operands(instruction, kAddress);
  } else if (definition.queue != Queue::Lds) {
    used = used | lanes_of_operands(instruction, kBase);
  }
  set(instruction.operands[kResult], {}, lanes);
  return used & lanes;
}

void UnwrittenValues::follow_scratch(const Wave& wave, const Access& access,
                                     const Addresses& addresses, u64 lanes) {
  const bool stores = access.motion == Access::Motion::Store;
  const int first = wave.current->operands[stores ? kData : kResult].first;
  scratch_.resize(u64{wave.scratch_bytes} * kLanes);
  for_lanes(lanes, [&](int lane) {
    u32* reads = &scratch_[u64{wave.scratch_bytes} * lane + addresses[lane]];
    for (int byte = 0; byte < access.bytes; ++byte) {
      if (stores) reads[byte] = read_behind(first + byte / 4, lane);
      if (!stores && reads[byte]) add(first + byte / 4, {u64{1} << lane, reads[byte]});
    }
  });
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
  if (is_like(instruction, {"v_mfma_"})) return follow_product(instruction);
  if (instruction.definition->each_half && operands[0].count == 2) return follow_pair(wave);
  const Taint taint = computed_lanes(wave);
  if (!operands[0] || is_like(instruction, {"v_cmpx_"})) return taint & wave.exec();
  if (is_like(instruction, {"v_readlane_", "v_readfirstlane_"})) return set(operands[0], taint);
  if (is_like(instruction, {"v_writelane_"})) {
    const u64 lane = u64{1} << read_scalar<u32>(wave, operands[2]) % kLanes;
    return set(operands[0], taint & lane, lane) | bits_of(operands[2]);
  }
  const u64 written = written_lanes(wave);
  Taint used;
  for (int slot = 0; slot < instruction.result_count; ++slot) {
    used = used | set(operands[slot], taint & written, written);
  }
  return used;
}

Taint UnwrittenValues::computed_lanes(const Wave& wave) const {
  const Instruction& instruction = *wave.current;
  const Operand* operands = instruction.operands;
  const int first = instruction.result_count;
  const auto mapped = [&](int lane) { return instruction.lane_map[lane]; };
  if (is_like(instruction, {"ds_swizzle_"})) return pulled(lanes_of(operands[1]), mapped);
  if (is_like(instruction, {"ds_bpermute_"})) {
    const u32* addresses = wave.v[operands[kAddress].first];
    const auto addressed = [&](int lane) {
      return (addresses[lane] + instruction.offset) / 4 % 64;
    };
    return pulled(lanes_of(operands[kData]) & wave.exec(), addressed) |
           lanes_of(operands[kAddress]);
  }
  if (is_like(instruction, {"v_readfirstlane_"})) {
    return (lanes_of(operands[1]) & (wave.exec() ? wave.exec() & -wave.exec() : 1)).everywhere();
  }
  if (is_like(instruction, {"v_readlane_"})) {
    const u64 lane = u64{1} << read_scalar<u32>(wave, operands[2]) % kLanes;
    return ((lanes_of(operands[1]) & lane) | bits_of(operands[2])).everywhere();
  }
  if (is_like(instruction, {"swap", "ds_"})) return lanes_of_operands(instruction, 0).everywhere();
  if (instruction.form == Fields::Form::Plain && is_like(instruction, {"v_cndmask_"})) {
    return selected_lanes(wave);
  }
  Taint taint = lanes_of(operands[first]);
  if (is_dpp(instruction)) taint = pulled(taint, mapped);
  if (writes_a_part(instruction)) taint = taint | lanes_of(operands[0]);
  if (is_like(instruction, {"v_div_fmas_"})) taint = taint | scalar_bits(kVcc, 2);
  return taint | lanes_of_operands(instruction, first + 1);
}

// The compiler packs unrelated floats into one instruction.
Taint UnwrittenValues::follow_pair(const Wave& wave) {
  const Instruction& instruction = *wave.current;
  Taint halves[2];
  for (int upper = 0; upper < 2; ++upper) {
    for (int slot = 1; slot < instruction.operand_count; ++slot) {
      Operand half = half_operand(instruction, slot, upper, true);
      half.count = 1;
      halves[upper] = halves[upper] | (lanes_of(half) & wave.exec());
    }
  }
  Taint* results = vectors_ + instruction.operands[0].first;
  for (int upper = 0; upper < 2; ++upper)
    results[upper] = halves[upper] | (results[upper] & ~wave.exec());
  return {};
}

// A row of A reaches only that row of the result, and a column of B that column: see matrix.cpp.
Taint UnwrittenValues::follow_product(const Instruction& instruction) {
  const Operand &d = instruction.operands[0], &c = instruction.operands[3];
  if (instruction.cbsz || instruction.blgp || is_like(instruction, {"f64", "scale"})) {
    return set(d, lanes_of_operands(instruction, 1).everywhere());
  }
  const int side = atoi(instruction.name + strlen("v_mfma_f32_"));
  const int all_rows = d.count * kLanes / side;  // of all blocks
  const Taint rows = folded(lanes_of(instruction.operands[1]), all_rows);
  const Taint columns = folded(lanes_of(instruction.operands[2]), all_rows);
  Taint sums[32];
  for (int index = 0; index < d.count; ++index) {
    const auto row = [&](int lane) { return (index / 4 * kLanes + lane) / side * 4 + index % 4; };
    const auto column = [&](int lane) { return row(lane) / side * side + lane % side; };
    const Taint added = c.is_vector() ? vectors_[c.first + index] : lanes_of(c);
    sums[index] = pulled(rows, row) | pulled(columns, column) | added;
  }
  std::copy_n(sums, d.count, vectors_ + d.first);
  return {};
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
