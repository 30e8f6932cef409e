// Follows what one wave read from unwritten LDS through its registers. The read alone is no fault:
// compilers hoist loads above their conditions, and kernels read whole tiles and mask the edges.
// Only a selection or a mask clears a value, so in doubt it counts as used.
#pragma once

#include <optional>
#include <vector>

#include "isa/wave.h"

namespace emulator {

// The lanes of a vector, or the bits of a scalar, that depend on unwritten LDS.
struct Taint {
  u64 bits = 0;
  u32 read = 0;  // the address of one instruction that read it

  explicit operator bool() const { return bits; }
  Taint operator&(u64 mask) const { return {bits & mask, read}; }
  Taint operator|(Taint other) const { return {bits | other.bits, bits ? read : other.read}; }
  Taint everywhere() const { return {bits ? kAllLanes : 0, read}; }
};

class UnwrittenValues {
 public:
  void add(int vector_register, const Taint& taint);
  // The address of a read that the lane's value depends on, or 0.
  u32 read_behind(int vector_register, int lane) const;
  // Call it before the wave's current instruction runs. Returns what that lets take effect: in an
  // address, an atomic or control flow.
  Taint follow(const Wave& wave);
  void follow_scratch(const Wave& wave, const Access& access, const Addresses& addresses,
                      u64 lanes);
  Taint lanes_of(const Operand& operand) const;

 private:
  Taint follow_memory(const Wave& wave);
  Taint follow_scalar(const Wave& wave);
  Taint follow_vector(const Wave& wave);
  Taint follow_pair(const Wave& wave);
  Taint follow_product(const Instruction& instruction);
  Taint computed_lanes(const Wave& wave) const;
  Taint selected_lanes(const Wave& wave) const;
  std::optional<Taint> masked_bits(const Wave& wave) const;

  Taint scalar_bits(int first, int count) const;
  Taint bits_of(const Operand& operand) const;
  Taint lanes_of_operands(const Instruction& instruction, int first_slot) const;
  Taint anywhere() const;
  // Returns the taint if it reaches M0 or EXEC.
  Taint set(const Operand& result, const Taint& taint, u64 lanes = kAllLanes);

  Taint vectors_[kVectorRegisters], scalars_[kScalarRegisters], scc_;
  std::vector<u32> scratch_;  // the read behind each byte
};

}  // namespace emulator
