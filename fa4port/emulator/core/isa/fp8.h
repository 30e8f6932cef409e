// The 8-bit floats: FNUZ on gfx942, OCP on gfx950. "fp8" is e4m3 and "bf8" is e5m2.
#pragma once

#include "isa/wave.h"

namespace emulator {

enum Fp8Kind { kFp8, kBf8 };

class Fp8Format {
 public:
  static const Fp8Format& of(Chip chip, Fp8Kind kind);

  f32 decode(u8 code) const { return values_[code]; }
  // To nearest, ties to even. Too large a value becomes the largest only if it `saturates`.
  u8 encode(f32 x, bool saturates) const;
  // Rounds away from zero with a chance equal to the fraction lost.
  u8 encode_stochastic(f32 x, u32 random, bool saturates) const;

 private:
  Fp8Format(int fraction_bits, bool fnuz);
  f64 step_at(f32 x) const;
  u8 encode_rounded(f32 x, f64 magnitude, bool saturates) const;

  int fraction_bits_, bias_;
  bool fnuz_, has_infinity_;
  u8 largest_code_;
  f32 values_[256];
};

}  // namespace emulator
