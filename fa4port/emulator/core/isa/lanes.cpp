#include "isa/lanes.h"

#include <cfenv>

namespace emulator {
namespace {

constexpr int kHalfWave = kLanes / 2;

struct LaneBits {
  u32 of[kHalfWave];
  constexpr LaneBits() : of() {
    for (int lane = 0; lane < kHalfWave; ++lane) of[lane] = u32{1} << lane;
  }
};
constexpr LaneBits kLaneBits;

template <class B>
void read_register(const Wave& wave, const Operand& operand, B* bits) {
  const u32* low = wave.v[operand.first];
  if constexpr (sizeof(B) == 8) {
    const u32* high = wave.v[operand.first + 1];
    EACH_LANE(lane) bits[lane] = low[lane] | u64{high[lane]} << 32;
  } else {
    const int shift = sizeof(B) == 2 && operand.select == Select::HighHalf ? 16 : 0;
    EACH_LANE(lane) bits[lane] = low[lane] >> shift;
  }
}

template <class T>
void modify_floats(const Wave& wave, const Instruction& instruction, T* values) {
  if (instruction.output_scale) {
    const T factor = instruction.output_scale == 3 ? 0.5f : 2.0f * instruction.output_scale;
    EACH_LANE(lane) values[lane] *= factor;
  }
  if (instruction.clamp) {
    EACH_LANE(lane) values[lane] = clamped(values[lane]);
  }
  if (wave.flushes_results<T>()) {
    EACH_LANE(lane) values[lane] = flushed(values[lane]);
  }
}

void write_register(Wave& wave, const Instruction& instruction, const u16* bits) {
  const Operand& result = instruction.operands[0];
  u32* target = wave.v[result.first];
  const int shift = result.select == Select::HighHalf ? 16 : 0;
  const u32 kept = instruction.definition->keeps_other_half ? 0xffff0000u >> shift : 0;
  alignas(32) u32 words[kLanes];
  EACH_LANE(lane) words[lane] = (target[lane] & kept) | u32{bits[lane]} << shift;
  write_lanes(target, words, wave.exec());
}

void write_register(Wave& wave, const Instruction& instruction, const u32* bits) {
  write_lanes(wave.v[instruction.operands[0].first], bits, wave.exec());
}

void write_register(Wave& wave, const Instruction& instruction, const u64* bits) {
  alignas(32) u32 low[kLanes], high[kLanes];
  EACH_LANE(lane) {
    low[lane] = bits[lane];
    high[lane] = bits[lane] >> 32;
  }
  write_lanes(wave.v[instruction.operands[0].first], low, wave.exec());
  write_lanes(wave.v[instruction.operands[0].first + 1], high, wave.exec());
}

}  // namespace

template <class T>
void gather(const Wave& wave, const Operand& operand, T* values, bool flush) {
  using B = Bits<T>;
  B* bits = reinterpret_cast<B*>(values);
  const B kept = ~B(operand.absolute ? kSignBit<T> : 0);
  const B flipped = operand.negate ? kSignBit<T> : 0;
  if (operand.is_vector()) {
    read_register(wave, operand, bits);
    if (operand.absolute || operand.negate) {
      EACH_LANE(lane) bits[lane] = (bits[lane] & kept) ^ flipped;
    }
  } else {
    const B value = (scalar_bits<T>(wave, operand) & kept) ^ flipped;
    EACH_LANE(lane) bits[lane] = value;
  }
  if constexpr (kIsFloat<T>) {
    if (flush) {
      EACH_LANE(lane) values[lane] = flushed(values[lane]);
    }
  }
}

template <class T>
void scatter(Wave& wave, const Instruction& instruction, T* values) {
  if constexpr (kIsFloat<T>) modify_floats(wave, instruction, values);
  write_register(wave, instruction, reinterpret_cast<const Bits<T>*>(values));
}

#define LANE_TYPE(T)                                           \
  template void gather(const Wave&, const Operand&, T*, bool); \
  template void scatter(Wave&, const Instruction&, T*);
LANE_TYPE(u16)
LANE_TYPE(i16)
LANE_TYPE(f16)
LANE_TYPE(u32)
LANE_TYPE(i32)
LANE_TYPE(f32)
LANE_TYPE(u64)
LANE_TYPE(i64)
LANE_TYPE(f64)

void write_lanes(u32* to, const u32* from, u64 lanes) {
  if (lanes == kAllLanes) {
    __builtin_memcpy_inline(to, from, kLanes * sizeof(u32));
    return;
  }
  alignas(32) i32 active[kLanes];
  lane_flags(lanes, active);
  EACH_LANE(lane) to[lane] ^= (to[lane] ^ from[lane]) & active[lane];
}

u64 lane_mask(const i32* flags) {
  u32 low = 0, high = 0;
  for (int lane = 0; lane < kHalfWave; ++lane) {
    low |= flags[lane] >> 31 & kLaneBits.of[lane];
    high |= flags[kHalfWave + lane] >> 31 & kLaneBits.of[lane];
  }
  return low | u64{high} << 32;
}

void lane_flags(u64 mask, i32* flags) {
  const u32 low = mask, high = mask >> 32;
  for (int lane = 0; lane < kHalfWave; ++lane) {
    flags[lane] = low & kLaneBits.of[lane] ? -1 : 0;
    flags[kHalfWave + lane] = high & kLaneBits.of[lane] ? -1 : 0;
  }
}

void set_host_rounding(int rounding) {
  constexpr int kHostModes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  fesetround(kHostModes[rounding]);
}

}  // namespace emulator
