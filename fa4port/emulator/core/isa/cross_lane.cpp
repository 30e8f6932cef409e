// Instructions that move values between lanes. DPP is in forms.cpp.
#include "isa/lanes.h"

namespace emulator {
namespace {

int chosen_lane(const Wave& wave, const Instruction& instruction) {
  return read_scalar<u32>(wave, instruction.operands[2]) % kLanes;
}

void read_lane(Wave& wave, const Instruction& instruction) {
  const Source<u32> values(wave, instruction.operands[1]);
  write_scalar(wave, instruction.operands[0], values[chosen_lane(wave, instruction)]);
}

void read_first_lane(Wave& wave, const Instruction& instruction) {
  const Source<u32> values(wave, instruction.operands[1]);
  write_scalar(wave, instruction.operands[0], values[wave.exec() ? first_lane(wave.exec()) : 0]);
}

void write_lane(Wave& wave, const Instruction& instruction) {
  const u32 value = read_scalar<u32>(wave, instruction.operands[1]);
  wave.v[instruction.operands[0].first][chosen_lane(wave, instruction)] = value;
}

template <int kFirstLane>
void count_lower_lanes(Wave& wave, const Instruction& instruction) {
  const Source<u32> masks(wave, instruction.operands[1]), addends(wave, instruction.operands[2]);
  write_each<u32>(wave, instruction, [&](int lane) {
    const u32 lower = ((u64{1} << lane) - 1) >> kFirstLane;
    return __builtin_popcount(masks[lane] & lower) + addends[lane];
  });
}

// Swaps the first operand's odd groups of `variant` lanes with the second's even groups.
// With no groups, it swaps the registers.
void swap_groups(Wave& wave, const Instruction& instruction) {
  const int group = instruction.definition->variant;
  u32* first = wave.v[instruction.operands[0].first];
  u32* second = wave.v[instruction.operands[1].first];
  alignas(32) u32 new_first[kLanes], new_second[kLanes];
  for (int lane = 0; lane < kLanes; ++lane) {
    new_first[lane] = (lane & group) == group ? second[lane ^ group] : first[lane];
    new_second[lane] = (lane & group) == 0 ? first[lane ^ group] : second[lane];
  }
  write_lanes(first, new_first, wave.exec());
  write_lanes(second, new_second, wave.exec());
}

// An inactive lane gives 0.
void pull(Wave& wave, const Instruction& instruction, const Operand& data, const u8* sources) {
  alignas(32) u32 offered[kLanes];
  if (wave.exec() != kAllLanes) memset(offered, 0, sizeof offered);
  write_lanes(offered, wave.v[data.first], wave.exec());
  Result<u32> result(wave, instruction);
  u32* values = result.data();
#pragma unroll 8
  for (int lane = 0; lane < kLanes; ++lane) values[lane] = offered[sources[lane]];
  result.commit();
}

void backward_permute(Wave& wave, const Instruction& instruction) {
  const u32* addresses = wave.v[instruction.operands[kAddress].first];
  const u32 offset = instruction.offset;
  alignas(32) u8 sources[kLanes];
  EACH_LANE(lane) sources[lane] = (addresses[lane] + offset) / 4 % kLanes;
  pull(wave, instruction, instruction.operands[kData], sources);
}

void swizzle(Wave& wave, const Instruction& instruction) {
  pull(wave, instruction, instruction.operands[1], instruction.lane_map);
}

// Of several lanes that push to one, the highest wins.
void forward_permute(Wave& wave, const Instruction& instruction) {
  const u32* addresses = wave.v[instruction.operands[kAddress].first];
  const u32* data = wave.v[instruction.operands[kData].first];
  alignas(32) u32 received[kLanes] = {};
  for_lanes(wave.exec(), [&](int lane) {
    received[(addresses[lane] + instruction.offset) / 4 % kLanes] = data[lane];
  });
  scatter(wave, instruction, received);
}

}  // namespace

void define_cross_lane() {
  define("v_readlane_b32", read_lane);
  define("v_readfirstlane_b32", read_first_lane);
  define("v_writelane_b32", write_lane);
  define("v_mbcnt_lo_u32_b32", count_lower_lanes<0>);
  define("v_mbcnt_hi_u32_b32", count_lower_lanes<32>);
  define("v_swap_b32", swap_groups, 0);
  define("v_permlane16_swap_b32", swap_groups, 16);
  define("v_permlane32_swap_b32", swap_groups, 32);
  define("ds_bpermute_b32", backward_permute).queue = Queue::Lds;
  define("ds_permute_b32", forward_permute).queue = Queue::Lds;
  define("ds_swizzle_b32", swizzle).queue = Queue::Lds;
}

}  // namespace emulator
