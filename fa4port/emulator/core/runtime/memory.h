// The memory that kernels may touch. It is host memory, with unowned gaps in between.
#pragma once

#include <optional>

#include "isa/wave.h"

namespace emulator {

struct Allocation {
  enum class Kind : u8 {
    Device,
    Pinned,
    Managed,
    Registered,  // the program's own memory
    Image,       // a code object's code and variables
    Internal,    // arguments and the runtime's buffers
  };

  u64 address, size;
  Kind kind;
  u32 flags = 0;
  bool freed = false;

  u8* bytes() const { return reinterpret_cast<u8*>(address); }
  Range range() const { return {address, address + size}; }
};

constexpr u64 kAllocationAlignment = 4096;

// Zeroed. Null if the device or the host has no room.
u8* allocate(u64 size, Allocation::Kind kind, u32 flags = 0, u64 alignment = kAllocationAlignment);
// Throws a Fault where `allocate` would give null.
u8* allocate_internal(u64 size, Allocation::Kind kind = Allocation::Kind::Internal);
// False if it overlaps memory that is already known.
bool register_host_memory(void* address, u64 size, u32 flags);
// A freed address is not handed out again soon, so that later use of it can be named.
void release(const void* address);
void release_program_allocations();
std::optional<Allocation> live_allocation_at(const void* address);
// Whether the address is in an allocation, live or freed, or in the gap around one.
bool is_reserved(const void* address);

u64 device_bytes_in_use();
u64 peak_device_bytes();
void reset_peak();

}  // namespace emulator
