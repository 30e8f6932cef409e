// The order of instructions in the main loops. Nothing here changes a result.
#pragma once

#include "numbers.h"

namespace fa4port::attention {

// The compiler moves no instruction across this point.
FA4PORT_DEVICE void pin_order() { __builtin_amdgcn_sched_barrier(0); }

// Calls use(i, read(i)) for each i, with the LDS reads running ahead to hide their latency.
template <int kCount, typename Read, typename Use>
FA4PORT_DEVICE void with_operands(Read read, Use use) {
  constexpr int kAhead = kCount < 3 ? kCount : 3;
  Chunk operands[kCount];
#pragma unroll
  for (int index = 0; index < kAhead; ++index) operands[index] = read(index);
#pragma unroll
  for (int index = 0; index < kCount; ++index) {
    pin_order();
    if (index + kAhead < kCount) operands[index + kAhead] = read(index + kAhead);
    use(index, operands[index]);
  }
  pin_order();
}

}  // namespace fa4port::attention
