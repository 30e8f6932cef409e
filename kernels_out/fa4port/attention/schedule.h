// The order of instructions in the main loops. Nothing here changes a result.
#pragma once

#include "numbers.h"

namespace fa4port::attention {

// The compiler moves no instruction across this point.
FA4PORT_DEVICE void pin_order() { __builtin_amdgcn_sched_barrier(0); }

// A kernel with over 256 registers has its accumulators in AGPRs. Without this mark around a rare
// change to one, the compiler copies it out and back in every iteration.
template <bool kHasMatrixRegisters>
FA4PORT_DEVICE void keep_in_matrix_registers([[maybe_unused]] Accumulator& tile) {
#if defined(__HIP_DEVICE_COMPILE__)
  if constexpr (kHasMatrixRegisters) asm volatile("" : "+a"(tile));
#endif
}

// The side job of a product that has none.
struct Idle {
  FA4PORT_DEVICE void operator()(int) const {}
};

// Calls use(i, read(i)) for each i, with the LDS reads running ahead to hide their latency.
// side_job(i) is other work for the time that the matrix unit is busy with step i.
template <int kCount, typename Read, typename Use, typename SideJob>
FA4PORT_DEVICE void with_operands(Read read, Use use, SideJob side_job) {
  constexpr int kAhead = kCount < 3 ? kCount : 3;
  Chunk operands[kCount];
#pragma unroll
  for (int index = 0; index < kAhead; ++index) operands[index] = read(index);
#pragma unroll
  for (int index = 0; index < kCount; ++index) {
    pin_order();
    if (index + kAhead < kCount) operands[index + kAhead] = read(index + kAhead);
    use(index, operands[index]);
    side_job(index);
  }
  pin_order();
}

}  // namespace fa4port::attention
