#include "runtime/memory.h"

#include <sys/mman.h>

#include <deque>
#include <map>
#include <mutex>
#include <vector>

#include "runtime/session.h"

namespace emulator {
namespace {

using Kind = Allocation::Kind;

// On each side of an allocation. It costs address space, not memory.
constexpr u64 kGap = 1 << 20;
constexpr size_t kMostQuarantined = 8192;
constexpr u64 kMostQuarantinedBytes = u64{64} << 30;

struct Block : Allocation {
  void* mapping;
  u64 mapped_bytes;
};

struct Heap {
  std::mutex mutex;
  std::map<u64, Block> blocks;
  std::deque<u64> quarantine;
  u64 quarantined_bytes = 0, in_use = 0, peak = 0;

  // The block that starts at or before the address.
  Block* at_or_before(u64 address) {
    const auto after = blocks.upper_bound(address);
    return after == blocks.begin() ? nullptr : &std::prev(after)->second;
  }
};

Heap& heap() {
  static Heap& only = *new Heap;
  return only;
}

bool on_device(Kind kind) { return kind == Kind::Device || kind == Kind::Managed; }

void trim_quarantine(Heap& heap) {
  while (heap.quarantine.size() > kMostQuarantined ||
         heap.quarantined_bytes > kMostQuarantinedBytes) {
    const Block oldest = heap.blocks.extract(heap.quarantine.front()).mapped();
    heap.quarantine.pop_front();
    heap.quarantined_bytes -= oldest.mapped_bytes;
    munmap(oldest.mapping, oldest.mapped_bytes);
  }
}

// Where a stray address lies, in words that do not change from run to run.
std::string describe_stray(Heap& heap, u64 address) {
  const Block* below = heap.at_or_before(address);
  if (below && address < below->address + below->size + kGap) {
    return format("at offset %lu of an allocation of %lu bytes", address - below->address,
                  below->size);
  }
  const Block* above = heap.at_or_before(address + kGap);
  if (above && above != below) {
    return format("at offset -%lu of an allocation of %lu bytes", above->address - address,
                  above->size);
  }
  if (address < kGap) return format("at offset %lu from a null pointer", address);
  return "far from all device memory; is it a pointer to host memory?";
}

}  // namespace

u8* allocate(u64 size, Kind kind, u32 flags, u64 alignment) {
  const std::lock_guard lock(heap().mutex);
  if (size >= u64{1} << 46) return nullptr;
  // Managed variables are allocated before main(), and before a session may be attached.
  if (kind == Kind::Device && heap().in_use + size > settings().memory_bytes) return nullptr;
  const u64 mapped_bytes = size + 2 * kGap + alignment;
  void* mapping = mmap(nullptr, mapped_bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  if (size < kGap) madvise(mapping, mapped_bytes, MADV_NOHUGEPAGE);
  const u64 address = (reinterpret_cast<u64>(mapping) + kGap + alignment - 1) & -alignment;
  heap().blocks[address] = {{address, size, kind, flags}, mapping, mapped_bytes};
  if (on_device(kind)) heap().in_use += size;
  if (kind == Kind::Device && heap().in_use > heap().peak) {
    Event("peak").number("peak", heap().in_use).write();
  }
  heap().peak = larger(heap().peak, heap().in_use);
  return reinterpret_cast<u8*>(address);
}

u8* allocate_internal(u64 size, Kind kind) {
  u8* bytes = allocate(size, kind);
  if (!bytes) throw Fault("out-of-memory", "the host has no memory left for the emulator");
  return bytes;
}

bool register_host_memory(void* start, u64 size, u32 flags) {
  const std::lock_guard lock(heap().mutex);
  const u64 address = reinterpret_cast<u64>(start);
  const Block* last = heap().at_or_before(address + size - 1);
  if (last && last->address + last->size > address) return false;
  heap().blocks[address] = {{address, size, Kind::Registered, flags}, nullptr, 0};
  return true;
}

void release(const void* start) {
  const std::lock_guard lock(heap().mutex);
  const auto found = heap().blocks.find(reinterpret_cast<u64>(start));
  if (found == heap().blocks.end() || found->second.freed) return;
  Block& block = found->second;
  if (block.kind == Kind::Registered) {
    heap().blocks.erase(found);
    return;
  }
  block.freed = true;
  if (on_device(block.kind)) heap().in_use -= block.size;
  madvise(block.mapping, block.mapped_bytes, MADV_DONTNEED);
  heap().quarantine.push_back(block.address);
  heap().quarantined_bytes += block.mapped_bytes;
  trim_quarantine(heap());
}

void release_program_allocations() {
  std::vector<const void*> owned;
  for (const auto& [address, block] : heap().blocks) {
    if (block.kind == Kind::Device || block.kind == Kind::Pinned) owned.push_back(block.bytes());
  }
  for (const void* address : owned) release(address);
}

std::optional<Allocation> live_allocation_at(const void* place) {
  const std::lock_guard lock(heap().mutex);
  const u64 address = reinterpret_cast<u64>(place);
  const Block* block = heap().at_or_before(address);
  if (!block || block->freed || !block->range().holds(address, 1)) return std::nullopt;
  return *block;
}

bool is_reserved(const void* place) {
  const std::lock_guard lock(heap().mutex);
  const u64 address = reinterpret_cast<u64>(place);
  for (const u64 nearby : {address, address + kGap}) {
    const Block* block = heap().at_or_before(nearby);
    if (block && address - reinterpret_cast<u64>(block->mapping) < block->mapped_bytes) return true;
  }
  return false;
}

Range require_allocation(const Wave& wave, int lane, const char* verb, u64 address, u32 bytes) {
  const std::lock_guard lock(heap().mutex);
  const Block* block = heap().at_or_before(address);
  if (!block || !block->range().holds(address, bytes)) {
    fail(wave, "global-out-of-bounds", lane, "%s of %u bytes %s", verb, bytes,
         describe_stray(heap(), address).c_str());
  }
  if (block->freed) {
    fail(wave, "use-after-free", lane,
         "%s of %u bytes at offset %lu of a freed allocation of %lu bytes", verb, bytes,
         address - block->address, block->size);
  }
  return block->range();
}

u64 device_bytes_in_use() { return heap().in_use; }
u64 peak_device_bytes() { return heap().peak; }
void reset_peak() { heap().peak = 0; }

}  // namespace emulator
