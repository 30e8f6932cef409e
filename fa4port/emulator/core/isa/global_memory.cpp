// Global, flat, scratch, buffer and scalar memory instructions.
#include <initializer_list>

#include "isa/access.h"

namespace emulator {
namespace {

Registers registers_of(const Instruction& instruction) {
  const Access& access = instruction.definition->access;
  const Operand& data = instruction.operands[kData];
  const int words = access.bytes / 4;
  const bool has_pair = access.motion == Motion::Atomic && data.count > words;
  // A load to LDS goes through hidden registers.
  const int result = access.motion == Motion::LoadToLds
                         ? kHiddenSources
                         : first_or_none(instruction.operands[kResult]);
  return {result, first_or_none(data), has_pair ? data.first + words : -1};
}

// Each lane's data goes to its own slot from M0 on, whatever its address was.
void begin_delivery(Wave& wave, const Instruction& instruction) {
  const u8 bytes = larger<u8>(instruction.definition->access.bytes, 4);
  const u32 m0 = wave.s[kM0] & (wave.chip == Chip::Gfx950 ? 0x3ffff : 0xffff);
  const u32 start = m0 + instruction.offset, stride = bytes > 4 ? 16 : 4;
  alignas(32) Addresses addresses;
  EACH_LANE(lane) addresses[lane] = start + lane * stride;
  locate_lds(wave, {Motion::Store, bytes}, addresses, wave.exec(), Operand{});
  land_deliveries(wave, kMostVectorOperations);
  LdsDelivery& delivery = wave.deliveries[wave.deliveries_begun++ % kMostVectorOperations];
  delivery.number = wave.vector_operations;
  delivery.start = start;
  delivery.stride = stride;
  delivery.words = bytes / 4;
  delivery.lanes = wave.exec();
  memcpy(delivery.data, wave.v[kHiddenSources], bytes * kLanes);
}

template <Handler kAccess>
void vector_operation(Wave& wave, const Instruction& instruction) {
  ++wave.vector_operations;
  kAccess(wave, instruction);
  if (instruction.definition->access.motion == Motion::LoadToLds) begin_delivery(wave, instruction);
}

void full_addresses(const Wave& wave, const Instruction& instruction, Addresses& addresses) {
  const Operand &vector = instruction.operands[kAddress], &base = instruction.operands[kBase];
  const u32 *low = wave.v[vector.first], *high = wave.v[vector.first + 1];
  const u64 start = i64{instruction.offset} + read_scalar<u64>(wave, base);
  if (base) {
    EACH_LANE(lane) addresses[lane] = start + low[lane];
  } else {
    EACH_LANE(lane) addresses[lane] = start + (low[lane] | u64{high[lane]} << 32);
  }
}

void global_access(Wave& wave, const Instruction& instruction) {
  const Access& access = instruction.definition->access;
  alignas(32) Addresses addresses;
  full_addresses(wave, instruction, addresses);
  locate_global(wave, access, addresses, wave.exec());
  wave.wrote_global |= transfer(wave, access, addresses, wave.exec(), registers_of(instruction));
}

void flat_access(Wave& wave, const Instruction& instruction) {
  const Access& access = instruction.definition->access;
  alignas(32) Addresses addresses;
  full_addresses(wave, instruction, addresses);
  alignas(32) i32 in_lds[kLanes], in_scratch[kLanes];
  EACH_LANE(lane) {
    const u32 aperture = addresses[lane] >> 32;
    in_lds[lane] = aperture == kLdsAperture ? -1 : 0;
    in_scratch[lane] = aperture == kScratchAperture ? -1 : 0;
    addresses[lane] &= ~(u64(in_lds[lane] | in_scratch[lane]) << 32);
  }
  const u64 lds = lane_mask(in_lds) & wave.exec(), scratch = lane_mask(in_scratch) & wave.exec();
  const u64 global = wave.exec() & ~lds & ~scratch;
  const Registers registers = registers_of(instruction);
  if (global) {
    locate_global(wave, access, addresses, global);
    wave.wrote_global |= transfer(wave, access, addresses, global, registers);
  }
  if (lds) {
    locate_lds(wave, access, addresses, lds, instruction.operands[kData]);
    wave.wrote_lds |= transfer(wave, access, addresses, lds, registers);
  }
  if (scratch) {
    locate_scratch(wave, access, addresses, scratch);
    transfer(wave, access, addresses, scratch, registers);
  }
}

void access_stack(Wave& wave, const Instruction& instruction, u32 start) {
  const Access& access = instruction.definition->access;
  const Source<u32> offsets(wave, instruction.operands[kAddress]);
  start += instruction.offset;
  alignas(32) Addresses addresses;
  EACH_LANE(lane) addresses[lane] = start + offsets[lane];
  locate_scratch(wave, access, addresses, wave.exec());
  transfer(wave, access, addresses, wave.exec(), registers_of(instruction));
}

void scratch_access(Wave& wave, const Instruction& instruction) {
  access_stack(wave, instruction, read_scalar<u32>(wave, instruction.operands[kBase]));
}

struct Buffer {
  explicit Buffer(const u32* words)
      : base(load<u64>(words) & 0xffffffffffff),
        stride(words[1] >> 16 & 0x3fff),
        records(words[2]),
        swizzled(words[1] >> 31),
        adds_lane(words[3] >> 23 & 1) {}
  u64 base;
  u32 stride, records;
  bool swizzled, adds_lane;
};

// How many bytes lie between each lane's address and the buffer's end, up to 16.
void buffer_addresses(const Wave& wave, const Instruction& instruction, const Buffer& buffer,
                      Addresses& addresses, i32* room) {
  const Operand& vector = instruction.operands[kAddress];
  const u32* indices = wave.v[vector.first];
  const u32* offsets = wave.v[vector.first + instruction.idxen];
  const u32 offset_mask = instruction.offen ? ~0u : 0, offset = instruction.offset;
  const u64 scalar = read_scalar<u32>(wave, instruction.operands[kScalarOffset]);
  const u64 base = buffer.base + scalar;
  const u32 size = buffer.records - smaller<u64>(scalar, buffer.records);
  EACH_LANE(lane) {
    const u32 position = (offsets[lane] & offset_mask) + offset;
    addresses[lane] = base + position;
    room[lane] = smaller(size - smaller(position, size), 16u);
  }
  if (!buffer.stride || !(instruction.idxen || buffer.adds_lane)) return;
  for (int lane = 0; lane < kLanes; ++lane) {
    const u32 index = instruction.idxen ? indices[lane] : lane;
    addresses[lane] += u64{index} * buffer.stride;
    room[lane] = !instruction.idxen || index < buffer.records ? 16 : 0;
  }
}

// Out of range, loads give 0 and stores are dropped, word by word.
void buffer_access(Wave& wave, const Instruction& instruction) {
  const Buffer buffer(&wave.s[instruction.operands[kBase].first]);
  if (buffer.swizzled && buffer.adds_lane) {
    // gfx90a's stack. Its scalar offsets count the bytes of all lanes.
    const u32 scalar = read_scalar<u32>(wave, instruction.operands[kScalarOffset]);
    return access_stack(wave, instruction, u32(buffer.base + scalar) / kLanes);
  }
  alignas(32) Addresses addresses;
  alignas(32) i32 room[kLanes], flags[kLanes];
  buffer_addresses(wave, instruction, buffer, addresses, room);
  const auto lanes_with_room = [&](i32 bytes) {
    EACH_LANE(lane) flags[lane] = bytes - 1 - room[lane];
    return lane_mask(flags) & wave.exec();
  };
  Access access = instruction.definition->access;
  const Registers registers = registers_of(instruction);
  const int words = (access.bytes + 3) / 4;
  u64 done = 0;
  for (int kept = words; kept >= 0 && done != wave.exec(); --kept) {
    if (kept < words) access.bytes = access.motion == Motion::Atomic ? 0 : 4 * kept;
    const u64 lanes = lanes_with_room(access.bytes) & ~done;
    done |= lanes;
    if (access.bytes) {
      locate_global(wave, access, addresses, lanes);
      wave.wrote_global |= transfer(wave, access, addresses, lanes, registers);
    }
    for (int word = (access.bytes + 3) / 4; word < words && registers.result >= 0; ++word) {
      for_lanes(lanes, [&](int lane) { wave.v[registers.result + word][lane] = 0; });
    }
  }
}

// The compiler widens scalar loads where alignment makes that safe, so only the start is checked.
// Allocations end in enough padding.
void load_scalars(Wave& wave, const Operand& result, u64 address, u32 words) {
  address &= ~u64{3};
  Range* recent = wave.recent_ranges;
  if (words && !recent[0].holds(address, 1) && !recent[1].holds(address, 1)) {
    recent[1] = require_allocation(wave, kNoLane, "scalar read", address, 1);
  }
  for (u32 word = 0; word < result.count; ++word) {
    wave.s[result.first + word] = word < words ? reinterpret_cast<const u32*>(address)[word] : 0;
  }
}

i64 scalar_offset(const Wave& wave, const Instruction& instruction) {
  const Operand& operand = instruction.operands[2];
  const bool in_register = operand.kind == Operand::Kind::Scalar;
  return instruction.offset + (in_register ? i64{wave.s[operand.first]} : i64{i32(operand.word)});
}

void scalar_load(Wave& wave, const Instruction& instruction) {
  const u64 address = wave.pair(instruction.operands[1].first) + scalar_offset(wave, instruction);
  load_scalars(wave, instruction.operands[0], address, instruction.operands[0].count);
}

void scalar_buffer_load(Wave& wave, const Instruction& instruction) {
  const Buffer buffer(&wave.s[instruction.operands[1].first]);
  const i64 offset = scalar_offset(wave, instruction);
  const i64 room = i64{buffer.records} * larger(buffer.stride, 1u) - offset;
  const u32 words = smaller<i64>(larger<i64>(room / 4, 0), instruction.operands[0].count);
  load_scalars(wave, instruction.operands[0], buffer.base + offset, words);
}

void in_every_space(const char* operation, const char* size, const Access& access) {
  const struct {
    const char* prefix;
    Handler handler;
    Queue queue;
  } spaces[] = {{"global_", vector_operation<global_access>, Queue::Vector},
                {"flat_", vector_operation<flat_access>, Queue::Flat},
                {"scratch_", vector_operation<scratch_access>, Queue::Vector},
                {"buffer_", vector_operation<buffer_access>, Queue::Vector}};
  for (const auto& space : spaces) {
    Definition& definition = define({space.prefix, operation, size}, space.handler);
    definition.access = access;
    definition.queue = space.queue;
  }
}

void define_load(const char* size, u8 bytes, bool is_signed = false) {
  in_every_space("load_", size, {Motion::Load, bytes, is_signed});
  in_every_space("load_lds_", size, {Motion::LoadToLds, bytes, is_signed});
}

void define_loads_and_stores() {
  const char* const word_sizes[] = {"dword", "dwordx2", "dwordx3", "dwordx4"};
  for (u8 bytes = 4; const char* size : word_sizes) {
    define_load(size, bytes);
    in_every_space("store_", size, {Motion::Store, bytes});
    bytes += 4;
  }
  define_load("ubyte", 1);
  define_load("sbyte", 1, true);
  define_load("ushort", 2);
  define_load("sshort", 2, true);
  in_every_space("store_", "byte", {Motion::Store, 1});
  in_every_space("store_", "short", {Motion::Store, 2});
  in_every_space("store_", "byte_d16_hi", {Motion::Store, 1, false, Select::HighHalf});
  in_every_space("store_", "short_d16_hi", {Motion::Store, 2, false, Select::HighHalf});
  for (const Select half : {Select::LowHalf, Select::HighHalf}) {
    const char* suffix = half == Select::LowHalf ? "_d16" : "_d16_hi";
    in_every_space("load_ubyte", suffix, {Motion::Load, 1, false, half});
    in_every_space("load_sbyte", suffix, {Motion::Load, 1, true, half});
    in_every_space("load_short", suffix, {Motion::Load, 2, false, half});
  }
}

template <class U>
void define_integer_atomics(const char* size) {
  using S = std::make_signed_t<U>;
  in_every_space("atomic_swap", size, atomic<U, update::Exchange>());
  in_every_space("atomic_add", size, atomic<U, update::Add>());
  in_every_space("atomic_sub", size, atomic<U, update::Subtract>());
  in_every_space("atomic_smin", size, atomic<S, update::Minimum>());
  in_every_space("atomic_umin", size, atomic<U, update::Minimum>());
  in_every_space("atomic_smax", size, atomic<S, update::Maximum>());
  in_every_space("atomic_umax", size, atomic<U, update::Maximum>());
  in_every_space("atomic_and", size, atomic<U, update::And>());
  in_every_space("atomic_or", size, atomic<U, update::Or>());
  in_every_space("atomic_xor", size, atomic<U, update::Xor>());
  in_every_space("atomic_inc", size, atomic<U, update::Increment>());
  in_every_space("atomic_dec", size, atomic<U, update::Decrement>());
  in_every_space("atomic_cmpswap", size, atomic(sizeof(U), [](u64 old, u64 fresh, u64 expected) {
                   return old == expected ? fresh : old;
                 }));
}

}  // namespace

void land_deliveries(Wave& wave, u32 outstanding) {
  for (; wave.deliveries_landed != wave.deliveries_begun; ++wave.deliveries_landed) {
    const LdsDelivery& delivery = wave.deliveries[wave.deliveries_landed % kMostVectorOperations];
    if (wave.vector_operations - delivery.number < outstanding) return;
    for (u32 word = 0; word < delivery.words; ++word) {
      u8* first = wave.lds + delivery.start + 4 * word;
      const u32 stride = delivery.stride, *data = delivery.data[word];
      for_lanes(delivery.lanes, [=](int lane) { store(first + lane * stride, data[lane]); });
    }
    wave.wrote_lds = true;
  }
}

void define_global_memory() {
  define_loads_and_stores();
  define_integer_atomics<u32>("");
  define_integer_atomics<u64>("_x2");
  in_every_space("atomic_add", "_f32", atomic<f32, update::Add>());
  in_every_space("atomic_add", "_f64", atomic<f64, update::Add>());
  in_every_space("atomic_min", "_f64", atomic<f64, update::FloatMinimum>());
  in_every_space("atomic_max", "_f64", atomic<f64, update::FloatMaximum>());
  in_every_space("atomic_pk_add", "_f16", atomic(4, update::add_halves<from_f16, to_f16>));
  in_every_space("atomic_pk_add", "_bf16", atomic(4, update::add_halves<from_bf16, to_bf16>));
  for (const char* size : {"", "x2", "x4", "x8", "x16"}) {
    define({"s_load_dword", size}, scalar_load).queue = Queue::Scalar;
    define({"s_buffer_load_dword", size}, scalar_buffer_load).queue = Queue::Scalar;
  }
}

}  // namespace emulator
