// DPP, SDWA and packed instructions. Each wraps a plain one that works on hidden registers.
#include "isa/lanes.h"

namespace emulator {
namespace {

constexpr u8 kNoSource = 255;

Operand hidden(int first, const Operand& original = {}) {
  return {.kind = Operand::Kind::Vector,
          .count = larger<u8>(original.count, 1),
          .negate = original.negate,
          .absolute = original.absolute,
          .first = u16(first)};
}

void run(Wave& wave, const Instruction& instruction) { instruction.execute(wave, instruction); }

void unknown(Wave& wave, const Instruction& instruction) {
  fail(wave, "unknown-instruction", kNoLane, "the emulator does not implement %s",
       instruction.name);
}

void with_dpp(Wave& wave, const Instruction& instruction) {
  const Operand& source = instruction.operands[instruction.result_count];
  const u64 exec = wave.exec();
  u64 valid = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    const u8 from = instruction.lane_map[lane];
    const bool present = from != kNoSource && exec >> from & 1;
    valid |= u64{present} << lane;
    for (int word = 0; word < source.count; ++word) {
      wave.v[kHiddenSources + word][lane] = present ? wave.v[source.first + word][from] : 0;
    }
  }
  wave.set_pair(kExec, exec & instruction.enabled_lanes & (instruction.bound_ctrl ? exec : valid));
  run(wave, *instruction.inner);
  wave.set_pair(kExec, exec);
}

struct BitField {
  explicit BitField(Select select) {
    const bool is_byte = select <= Select::Byte3;
    width = is_byte ? 8 : 16;
    offset = width * (int(select) - int(is_byte ? Select::Byte0 : Select::LowHalf));
  }
  int offset, width;
};

void extract_source(const Wave& wave, Operand operand, u32* values) {
  const BitField field(operand.select);
  const int unused = 32 - field.width, above = unused - field.offset;
  const u32 kept = operand.sign_extend ? ~0u : ~0u >> unused;
  operand.negate = operand.absolute = false;
  const Source<i32> whole(wave, operand);
  EACH_LANE(lane) values[lane] = whole[lane] << above >> unused & kept;
}

void insert_result(Wave& wave, const Instruction& instruction) {
  using UnusedBits = Fields::UnusedBits;
  const BitField field(instruction.operands[0].select);
  const int unused = 32 - field.width;
  const u32 inside = ~0u >> unused << field.offset;
  const u32 written = instruction.unused_bits == UnusedBits::SignExtend ? ~0u : inside;
  const u32 kept = instruction.unused_bits == UnusedBits::Preserve ? ~inside : 0;
  u32* target = wave.v[instruction.operands[0].first];
  u32* values = wave.v[kHiddenResults];
  EACH_LANE(lane) {
    const u32 extended = i32(values[lane] << unused) >> unused;
    values[lane] = (extended << field.offset & written) | (target[lane] & kept);
  }
  write_lanes(target, values, wave.exec());
}

void with_sdwa(Wave& wave, const Instruction& instruction) {
  for (int source = 0; source < 2; ++source) {
    const Operand& operand = instruction.operands[instruction.result_count + source];
    if (operand.select != Select::Whole) {
      extract_source(wave, operand, wave.v[kHiddenSources + source]);
    }
  }
  run(wave, *instruction.inner);
  if (instruction.operands[0].select != Select::Whole) insert_result(wave, instruction);
}

void both_halves(Wave& wave, const Instruction& instruction) {
  run(wave, instruction.inner[0]);
  run(wave, instruction.inner[1]);
}

void both_halves_then_merge(Wave& wave, const Instruction& instruction) {
  both_halves(wave, instruction);
  const Operand& result = instruction.operands[0];
  u32* low = wave.v[kHiddenResults];
  const u32* high = wave.v[kHiddenResults + 1];
  if (result.count == 2) {
    write_lanes(wave.v[result.first + 1], high, wave.exec());
  } else {
    EACH_LANE(lane) low[lane] = pack_halves(low[lane], high[lane]);
  }
  write_lanes(wave.v[result.first], low, wave.exec());
}

// Whether the definition has a meaning for the instruction's modifiers.
bool bind_plain(Instruction& instruction, const Definition& definition) {
  instruction.definition = &definition;
  instruction.execute = definition.execute;
  const bool saturates = instruction.clamp && definition.saturating_loop;
  instruction.loop = saturates ? definition.saturating_loop : definition.loop;
  return !instruction.clamp || saturates || definition.clamps;
}

bool bind_packed(Instruction& instruction, Instruction halves[2]) {
  const Operand& result = instruction.operands[0];
  const bool wide = result.count == 2;
  bool in_place = wide;
  for (int upper = 0; upper < 2; ++upper) {
    Instruction& half = halves[upper] = instruction;
    for (int slot = 1; slot < instruction.operand_count; ++slot) {
      const Operand& source = half.operands[slot] = half_operand(instruction, slot, upper, wide);
      if (upper && source.is_vector() && source.first == result.first) in_place = false;
    }
    if (!bind_plain(half, *find_definition(instruction.definition->each_half))) return false;
  }
  for (int upper = 0; upper < 2; ++upper) {
    halves[upper].operands[0] = hidden((in_place ? result.first : kHiddenResults) + upper);
  }
  instruction.inner = halves;
  instruction.execute = in_place ? both_halves : both_halves_then_merge;
  return true;
}

void wrap(Instruction& instruction, Instruction& inner) {
  inner = instruction;
  instruction.inner = &inner;
  Operand* sources = &inner.operands[inner.result_count];
  if (instruction.form == Fields::Form::Dpp) {
    instruction.execute = with_dpp;
    sources[0] = hidden(kHiddenSources, sources[0]);
    return;
  }
  instruction.execute = with_sdwa;
  for (int source = 0; source < 2; ++source) {
    if (sources[source].select == Select::Whole) continue;
    sources[source] = hidden(kHiddenSources + source, sources[source]);
  }
  if (inner.operands[0].select != Select::Whole) inner.operands[0] = hidden(kHiddenResults);
}

void apply_op_sel(Instruction& instruction) {
  constexpr int kSlotOfBit[] = {1, 2, 3, 0};
  for (int bit = 0; bit < 4; ++bit) {
    if (instruction.op_sel >> bit & 1) {
      instruction.operands[kSlotOfBit[bit]].select = Select::HighHalf;
    }
  }
}

}  // namespace

Operand half_operand(const Instruction& instruction, int slot, bool upper, bool wide) {
  Operand operand = instruction.operands[slot];
  const bool high = (upper ? instruction.op_sel_hi : instruction.op_sel) >> (slot - 1) & 1;
  operand.negate ^= (upper ? instruction.neg_hi : instruction.neg_lo) >> (slot - 1) & 1;
  operand.select = high && !wide ? Select::HighHalf : Select::Whole;
  if (high && wide) {
    ++operand.first;
    operand.word = operand.kind == Operand::Kind::Integer ? operand.wide >> 32 : 0;
  }
  return operand;
}

int bind(Instruction& instruction, Instruction spare[2]) {
  static const Definition kUnknown{.execute = unknown};
  const Definition* definition = find_definition(instruction.name);
  if (definition) {
    if (definition->accumulates) {
      Operand& accumulator = instruction.operands[instruction.operand_count++];
      accumulator = instruction.operands[0];
      accumulator.select = Select::Whole;
    }
    apply_op_sel(instruction);
    const bool known = bind_plain(instruction, *definition);
    const bool plain = instruction.form == Fields::Form::Plain;
    if (definition->each_half) {
      if (plain && bind_packed(instruction, spare)) return 2;
    } else if (known) {
      if (!plain) wrap(instruction, spare[0]);
      return !plain;
    }
  }
  bind_plain(instruction, kUnknown);
  return 0;
}

}  // namespace emulator
