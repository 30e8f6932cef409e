// The state of one wavefront, and what its instructions ask of the machine around it.
//
// Scalar registers have the hardware's numbers, so VCC, M0 and EXEC are among them. A vector
// register is 64 adjacent words, one for each lane. Device addresses are host addresses.
// Scratch is a block of bytes for each lane.
#pragma once

#include "isa/instruction.h"

namespace emulator {

constexpr int kLanes = 64;
constexpr u64 kAllLanes = ~u64{0};
constexpr int kVcc = 106, kM0 = 124, kExec = 126, kScalarRegisters = 128;
constexpr int kFirstAgpr = 256;
// Past the real registers: three sources and two results for wrapped instructions.
constexpr int kHiddenSources = 512, kHiddenResults = 515, kVectorRegisters = 517;
// The high words of flat addresses that mean LDS and scratch. No host address has them.
constexpr u32 kLdsAperture = 0x10000, kScratchAperture = 0x20000;

constexpr int kRememberedCalls = 16;

enum class Chip : u8 { Gfx90a, Gfx942, Gfx950 };

struct Range {
  u64 begin = 0, end = 0;

  bool holds(u64 address, u64 bytes) const {
    return address >= begin && address < end && bytes <= end - address;
  }
};

// A load straight to LDS. Its data lands as late as it may, at the s_waitcnt that covers it, so
// that a missing wait gives wrong results here too.
struct LdsDelivery {
  u32 number;  // among the wave's vector memory instructions
  u32 start, stride, words;
  u64 lanes;
  u32 data[4][kLanes];
};
constexpr u32 kMostVectorOperations = 63;

class Workgroup;

struct Wave {
  enum class State : u8 { Running, Yielded, AtBarrier, Ended };

  alignas(64) u32 v[kVectorRegisters][kLanes];
  u32 s[kScalarRegisters];
  bool scc;
  State state;
  Chip chip;
  u32 mode;
  u32 priority;  // from s_setprio; only read back, since the scheduler ignores it
  const Instruction* current;
  const Instruction* next;
  u64 image;  // where the code object is loaded
  u64 clock;
  // The addresses of the calls in progress, for reports. Deep recursion keeps the outermost.
  u32 calls[kRememberedCalls];
  int call_depth;

  Workgroup* group;
  int index;
  u8* lds;
  u32 lds_bytes;
  u8* scratch;
  u32 scratch_bytes;  // of one lane
  Range recent_ranges[2];
  bool observed;  // by the sanitizer or the profiler

  // What the scheduler goes by.
  int branches_left;
  u64 recent_reads[2];
  u32 repeated_reads;
  bool read_global, wrote_global, wrote_lds;
  u64 awaited_generation;  // of the grid-wide barrier; 0 while not waiting

  u32 vector_operations;
  u32 deliveries_begun, deliveries_landed;
  LdsDelivery deliveries[kMostVectorOperations];  // a ring

  u64 pair(int first) const { return load<u64>(&s[first]); }
  void set_pair(int first, u64 value) { store(&s[first], value); }
  u64 exec() const { return pair(kExec); }

  template <class T>
  int rounding() const {
    return mode >> (sizeof(T) == 4 ? 0 : 2) & 3;
  }
  template <class T>
  bool flushes_sources() const {
    return kIsFloat<T> && !(mode >> (sizeof(T) == 4 ? 4 : 6) & 1);
  }
  template <class T>
  bool flushes_results() const {
    return kIsFloat<T> && !(mode >> (sizeof(T) == 4 ? 5 : 7) & 1);
  }
  bool saturates_overflow() const { return mode >> 23 & 1; }
};

inline int first_lane(u64 lanes) { return __builtin_ctzll(lanes); }

template <class Visit>
void for_lanes(u64 lanes, Visit visit) {
  for (; lanes; lanes &= lanes - 1) visit(first_lane(lanes));
}

// Completes all but the wave's latest `outstanding` vector memory instructions.
void land_deliveries(Wave& wave, u32 outstanding);

// Each lane's address: first in its own address space, then in the host's.
using Addresses = u64[kLanes];

constexpr int kNoLane = -1;
// Ends the launch with a fault at the wave's current instruction.
[[noreturn]] __attribute__((format(printf, 4, 5))) void fail(const Wave& wave, const char* kind,
                                                             int lane, const char* format, ...);
// The live allocation that holds the bytes. Fails if none does.
Range require_allocation(const Wave& wave, int lane, const char* verb, u64 address, u32 bytes);
// Null if no instruction starts at that offset in the code object.
const Instruction* instruction_at(const Wave& wave, u64 address);
// Returns once every earlier workgroup has ended or stalled, which makes results repeatable.
void await_turn(Wave& wave);
void serve_host_calls(Wave& wave);
// Whether `members` waves have reached the grid-wide barrier since this wave first asked.
bool pass_grid_barrier(Wave& wave, u32 members);
void observe_global(Wave& wave, const Access& access, const Addresses& addresses, u64 lanes);
void observe_scratch(Wave& wave, const Access& access, const Addresses& addresses, u64 lanes);
void observe_lds(Wave& wave, const Access& access, const Addresses& addresses, u64 lanes,
                 const Operand& data);
void observe_wait(Wave& wave, u32 vector_count, u32 lds_count);

}  // namespace emulator
