#include "isa/access.h"

namespace emulator {
namespace {

const char* verb_of(const Access& access) {
  if (access.motion == Motion::Atomic) return "atomic update";
  return access.motion == Motion::Store ? "write" : "read";
}

// The lanes whose bytes are not all within the range.
u64 lanes_outside(const Range& range, const Addresses& addresses, u32 bytes) {
  if (range.end - range.begin < bytes) return kAllLanes;
  // All sound addresses are far below 2^63, so a difference's sign tells the order.
  const u64 first = range.begin, last = range.end - bytes;
  alignas(32) i32 flags[kLanes];
  EACH_LANE(lane) flags[lane] = ((addresses[lane] - first) | (last - addresses[lane])) >> 32;
  return lane_mask(flags);
}

void note_read(Wave& wave, u64 address) {
  if (address == wave.recent_reads[0] || address == wave.recent_reads[1]) {
    ++wave.repeated_reads;
    return;
  }
  wave.repeated_reads = 0;
  wave.recent_reads[1] = wave.recent_reads[0];
  wave.recent_reads[0] = address;
}

void require_within(Wave& wave, const Access& access, const Addresses& addresses, u64 lanes,
                    u32 size, const char* kind, const char* owner) {
  const u64 outside = lanes & lanes_outside({0, size}, addresses, access.bytes);
  if (!outside) return;
  const int lane = first_lane(outside);
  fail(wave, kind, lane, "%s of %d bytes at offset %d of %s %u bytes", verb_of(access),
       access.bytes, i32(addresses[lane]), owner, size);
}

void require_aligned(Wave& wave, const Access& access, const Addresses& addresses, u64 lanes) {
  for_lanes(lanes, [&](int lane) {
    if (addresses[lane] % access.bytes == 0) return;
    fail(wave, "misaligned-atomic", lane, "the address of an atomic update is no multiple of %d",
         access.bytes);
  });
}

u8* host(u64 address) { return reinterpret_cast<u8*>(address); }

template <class Visit>
void for_all_or_some(u64 lanes, Visit visit) {
  if (lanes != kAllLanes) return for_lanes(lanes, visit);
#pragma clang loop vectorize(disable) unroll_count(4)
  for (int lane = 0; lane < kLanes; ++lane) visit(lane);
}

template <int kWords, bool kStores>
void move_words(u32 (*registers)[kLanes], const Addresses& addresses, u64 lanes) {
  for_all_or_some(lanes, [&](int lane) {
    u8* place = host(addresses[lane]);
#pragma unroll
    for (int word = 0; word < kWords; ++word) {
      if (kStores) {
        store(place + 4 * word, registers[word][lane]);
      } else {
        registers[word][lane] = load<u32>(place + 4 * word);
      }
    }
  });
}

template <bool kStores>
void move_words(int bytes, u32 (*registers)[kLanes], const Addresses& addresses, u64 lanes) {
  constexpr decltype(&move_words<1, kStores>) kBySize[] = {
      move_words<1, kStores>, move_words<2, kStores>, move_words<3, kStores>,
      move_words<4, kStores>};
  kBySize[bytes / 4 - 1](registers, addresses, lanes);
}

u32 load_narrow(const Access& access, const u8* place) {
  if (access.bytes == 1) return access.is_signed ? load<i8>(place) : load<u8>(place);
  return access.is_signed ? load<i16>(place) : load<u16>(place);
}

// With ECC on, as it always is on these chips, a load into one half clears the other.
void load_narrow(const Access& access, u32* values, const Addresses& addresses, u64 lanes) {
  const u32 kept = access.half == Select::Whole ? ~0u : 0xffff;
  const int shift = access.half == Select::HighHalf ? 16 : 0;
  for_lanes(lanes, [&](int lane) {
    values[lane] = (load_narrow(access, host(addresses[lane])) & kept) << shift;
  });
}

void store_narrow(const Access& access, const u32* values, const Addresses& addresses, u64 lanes) {
  const int shift = access.half == Select::HighHalf ? 16 : 0;
  for_lanes(lanes, [&](int lane) {
    if (access.bytes == 1) {
      store<u8>(host(addresses[lane]), values[lane] >> shift);
    } else {
      store<u16>(host(addresses[lane]), values[lane] >> shift);
    }
  });
}

// Only one workgroup at a time does this to global memory, so the host needs no atomics.
bool update_each(Wave& wave, const Access& access, const Addresses& addresses, u64 lanes,
                 const Registers& registers) {
  const bool wide = access.bytes == 8;
  bool changed = false;
  for_lanes(lanes, [&](int lane) {
    const auto value_in = [&](int first) -> u64 {
      if (first < 0) return 0;
      return wave.v[first][lane] | (wide ? u64{wave.v[first + 1][lane]} << 32 : 0);
    };
    u8* place = host(addresses[lane]);
    const u64 old = wide ? load<u64>(place) : load<u32>(place);
    const u64 fresh = access.update(old, value_in(registers.data), value_in(registers.second_data));
    changed |= fresh != old;
    wide ? store<u64>(place, fresh) : store<u32>(place, fresh);
    if (registers.result < 0) return;
    wave.v[registers.result][lane] = old;
    if (wide) wave.v[registers.result + 1][lane] = old >> 32;
  });
  if (changed && registers.result >= 0) wave.repeated_reads = 0;
  return changed;
}

bool returns_data(const Wave& wave, const Access& access) {
  return access.motion != Motion::Store && wave.current->operands[kResult];
}

}  // namespace

void locate_global(Wave& wave, const Access& access, Addresses& addresses, u64 lanes) {
  if (!lanes) return;
  if (access.motion == Motion::Atomic || wave.current->coherent) await_turn(wave);
  for (u64 unchecked = lanes; unchecked;) {
    const int lane = first_lane(unchecked);
    Range* recent = wave.recent_ranges;
    if (!recent[0].holds(addresses[lane], access.bytes)) {
      std::swap(recent[0], recent[1]);
      if (!recent[0].holds(addresses[lane], access.bytes)) {
        recent[0] = require_allocation(wave, lane, verb_of(access), addresses[lane], access.bytes);
      }
    }
    unchecked &= lanes_outside(recent[0], addresses, access.bytes);
  }
  if (access.motion == Motion::Atomic) require_aligned(wave, access, addresses, lanes);
  if (returns_data(wave, access)) {
    wave.read_global = true;
    note_read(wave, addresses[first_lane(lanes)]);
  }
  if (wave.observed) observe_global(wave, access, addresses, lanes);
}

void locate_scratch(Wave& wave, const Access& access, Addresses& addresses, u64 lanes) {
  require_within(wave, access, addresses, lanes, wave.scratch_bytes, "scratch-out-of-bounds",
                 "a thread's stack of");
  if (wave.observed) observe_scratch(wave, access, addresses, lanes);
  for_all_or_some(lanes, [&](int lane) {
    addresses[lane] += reinterpret_cast<u64>(wave.scratch) + u64{wave.scratch_bytes} * lane;
  });
}

void locate_lds(Wave& wave, const Access& access, Addresses& addresses, u64 lanes,
                const Operand& data) {
  if (!lanes) return;
  require_within(wave, access, addresses, lanes, wave.lds_bytes, "lds-out-of-bounds",
                 "the workgroup's LDS of");
  if (access.motion == Motion::Atomic) require_aligned(wave, access, addresses, lanes);
  if (returns_data(wave, access)) note_read(wave, addresses[first_lane(lanes)]);
  if (wave.observed) observe_lds(wave, access, addresses, lanes, data);
  const u64 base = reinterpret_cast<u64>(wave.lds);
  if (lanes == kAllLanes) {
    EACH_LANE(lane) addresses[lane] += base;
  } else {
    for_lanes(lanes, [&](int lane) { addresses[lane] += base; });
  }
}

bool transfer(Wave& wave, const Access& access, const Addresses& addresses, u64 lanes,
              const Registers& registers) {
  if (access.motion == Motion::Atomic)
    return update_each(wave, access, addresses, lanes, registers);
  const bool narrow = access.bytes < 4;
  if (access.motion == Motion::Store) {
    u32(*data)[kLanes] = &wave.v[registers.data];
    narrow ? store_narrow(access, *data, addresses, lanes)
           : move_words<true>(access.bytes, data, addresses, lanes);
    return lanes != 0;
  }
  u32(*result)[kLanes] = &wave.v[registers.result];
  narrow ? load_narrow(access, *result, addresses, lanes)
         : move_words<false>(access.bytes, result, addresses, lanes);
  return false;
}

}  // namespace emulator
