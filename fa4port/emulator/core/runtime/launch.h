// One launch of a kernel: what the program asked for, and what every wave starts from.
#pragma once

#include "runtime/program.h"

namespace emulator {

constexpr u32 kMaxThreads = 1024;
constexpr u32 kWavesPerComputeUnit = 32;

struct Extent {
  u32 x, y, z;

  u64 volume() const { return u64{x} * y * z; }
  Extent position_of(u64 index) const {
    return {u32(index % x), u32(index / x % y), u32(index / x / y)};
  }
};

struct Launch {
  const Kernel* kernel;
  Extent grid, block;
  u32 dynamic_lds_bytes;
  // For kernels whose stack the compiler could not size.
  u32 stack_limit;
  bool cooperative;
  // The explicit ones, at their offsets.
  std::vector<u8> arguments;

  u32 lds_bytes() const { return kernel->descriptor.lds_bytes + dynamic_lds_bytes; }
  u32 scratch_bytes() const {
    return kernel->descriptor.scratch_bytes + (kernel->uses_dynamic_stack ? stack_limit : 0);
  }
  int waves_per_workgroup() const { return (block.volume() + kLanes - 1) / kLanes; }
};

// How many such workgroups fit on a compute unit at once.
u32 occupancy(const Kernel& kernel, u32 threads, u64 dynamic_lds_bytes);

// Lays out the arguments and the dispatch packet. They last until the next call.
struct Segments {
  u8* arguments;
  u8* packet;
};
Segments prepare_segments(const Launch& launch);

// Sets the registers as the hardware does when it starts a wave.
void start_wave(Wave& wave, const Launch& launch, const Segments& segments, Extent workgroup);

}  // namespace emulator
