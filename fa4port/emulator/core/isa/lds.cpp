// Instructions on the local data share.
#include <initializer_list>

#include "isa/access.h"

namespace emulator {
namespace {

void locate(Wave& wave, const Instruction& instruction, u32 offset, const Operand& data,
            Addresses& addresses) {
  if (instruction.gds) fail(wave, "unknown-instruction", kNoLane, "the emulator has no GDS");
  const Operand& vector = instruction.operands[kAddress];
  const u32* starts = wave.v[vector.first];
  if (vector) {
    EACH_LANE(lane) addresses[lane] = starts[lane] + offset;
  } else {
    // The `addtid` forms.
    EACH_LANE(lane) addresses[lane] = u16(wave.s[kM0]) + offset + 4 * lane;
  }
  locate_lds(wave, instruction.definition->access, addresses, wave.exec(), data);
}

void single_access(Wave& wave, const Instruction& instruction) {
  const Operand* operands = instruction.operands;
  alignas(32) Addresses addresses;
  locate(wave, instruction, instruction.offset, operands[kData], addresses);
  wave.wrote_lds |= transfer(wave, instruction.definition->access, addresses, wave.exec(),
                             {first_or_none(operands[kResult]), first_or_none(operands[kData]),
                              first_or_none(operands[kSecondData])});
}

// Two accesses, whose offsets count units of `variant` elements.
void paired_access(Wave& wave, const Instruction& instruction) {
  const Access& access = instruction.definition->access;
  const Operand* operands = instruction.operands;
  const u32 unit = access.bytes * instruction.definition->variant;
  const u32 offsets[] = {u32(instruction.offset), instruction.second_offset};
  alignas(32) Addresses addresses[2];
  for (int part = 0; part < 2; ++part) {
    locate(wave, instruction, offsets[part] * unit, operands[kData + part], addresses[part]);
  }
  for (int part = 0; part < 2; ++part) {
    const int result = operands[kResult] ? operands[kResult].first + part * access.bytes / 4 : -1;
    const Registers registers{result, first_or_none(operands[kData + part]), -1};
    wave.wrote_lds |= transfer(wave, access, addresses[part], wave.exec(), registers);
  }
}

// Each 16 lanes read a matrix of 16 columns, row after row, and each gets a column.
template <class Element>
void transposed_read(Wave& wave, const Instruction& instruction) {
  constexpr int kRows = 8 / sizeof(Element), kColumns = 16;
  if (wave.exec() != kAllLanes) {
    fail(wave, "inactive-lanes", first_lane(~wave.exec()), "%s needs all 64 lanes active",
         instruction.name);
  }
  alignas(32) Addresses addresses;
  locate(wave, instruction, instruction.offset, Operand{}, addresses);
  Element matrices[kLanes / kColumns][kRows][kColumns];
  for (int lane = 0; lane < kLanes; ++lane) {
    memcpy(reinterpret_cast<u8*>(matrices) + 8 * lane, reinterpret_cast<u8*>(addresses[lane]), 8);
  }
  write_each<u64>(wave, instruction, [&](int lane) {
    u64 column = 0;
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      column |= u64{matrices[lane / kColumns][row][lane % kColumns]} << 8 * sizeof(Element) * row;
    }
    return column;
  });
}

// gfx90a's grid-wide barrier. The wave repeats the instruction until it may pass.
void grid_barrier(Wave& wave, const Instruction& instruction) {
  if (!wave.exec()) return;
  const u32 others = wave.v[instruction.operands[kAddress].first][first_lane(wave.exec())];
  wave.read_global = true;
  if (pass_grid_barrier(wave, others + 1)) return;
  wave.next = wave.current;
  wave.state = Wave::State::Yielded;
}

void lds(Name name, const Access& access, Handler handler = single_access, u32 variant = 0) {
  Definition& definition = define(name, handler, variant);
  definition.access = access;
  definition.queue = Queue::Lds;
}

void paired(const char* operation, const char* suffix, const Access& access) {
  lds({"ds_", operation, "2", suffix}, access, paired_access, 1);
  lds({"ds_", operation, "2st64", suffix}, access, paired_access, 64);
}

void define_reads_and_writes() {
  const char* const word_sizes[] = {"_b32", "_b64", "_b96", "_b128"};
  for (u8 bytes = 4; const char* size : word_sizes) {
    lds({"ds_read", size}, {Motion::Load, bytes});
    lds({"ds_write", size}, {Motion::Store, bytes});
    if (bytes <= 8) paired("read", size, {Motion::Load, bytes});
    if (bytes <= 8) paired("write", size, {Motion::Store, bytes});
    bytes += 4;
  }
  for (const Select half : {Select::Whole, Select::LowHalf, Select::HighHalf}) {
    const char* suffix = half == Select::Whole ? "" : half == Select::LowHalf ? "_d16" : "_d16_hi";
    lds({"ds_read_u8", suffix}, {Motion::Load, 1, false, half});
    lds({"ds_read_i8", suffix}, {Motion::Load, 1, true, half});
    lds({"ds_read_u16", suffix}, {Motion::Load, 2, false, half});
    lds({"ds_read_i16", suffix}, {Motion::Load, 2, true, half});
    lds({"ds_write_b8", suffix}, {Motion::Store, 1, false, half});
    lds({"ds_write_b16", suffix}, {Motion::Store, 2, false, half});
  }
  lds("ds_read_addtid_b32", {Motion::Load, 4});
  lds("ds_write_addtid_b32", {Motion::Store, 4});
  lds("ds_read_b64_tr_b16", {Motion::Load, 8}, transposed_read<u16>);
  lds("ds_read_b64_tr_b8", {Motion::Load, 8}, transposed_read<u8>);
}

void atomic_opcodes(const char* operation, const char* type, const char* size, Access access) {
  lds({"ds_", operation, "_", type, size}, access);
  lds({"ds_", operation, "_rtn_", type, size}, access);
}

template <class T>
u64 store_if_equal(u64 old, u64 expected, u64 fresh) {
  return bit_cast<T>(Bits<T>(old)) == bit_cast<T>(Bits<T>(expected)) ? fresh : old;
}

template <class U, class F>
void define_atomics(const char* size) {
  using S = std::make_signed_t<U>;
  atomic_opcodes("add", "u", size, atomic<U, update::Add>());
  atomic_opcodes("sub", "u", size, atomic<U, update::Subtract>());
  atomic_opcodes("rsub", "u", size, atomic<U, update::SubtractFrom>());
  atomic_opcodes("inc", "u", size, atomic<U, update::Increment>());
  atomic_opcodes("dec", "u", size, atomic<U, update::Decrement>());
  atomic_opcodes("min", "u", size, atomic<U, update::Minimum>());
  atomic_opcodes("max", "u", size, atomic<U, update::Maximum>());
  atomic_opcodes("min", "i", size, atomic<S, update::Minimum>());
  atomic_opcodes("max", "i", size, atomic<S, update::Maximum>());
  atomic_opcodes("and", "b", size, atomic<U, update::And>());
  atomic_opcodes("or", "b", size, atomic<U, update::Or>());
  atomic_opcodes("xor", "b", size, atomic<U, update::Xor>());
  atomic_opcodes("wrxchg", "b", size, atomic<U, update::Exchange>());
  atomic_opcodes("cmpst", "b", size, atomic(sizeof(U), store_if_equal<U>));
  atomic_opcodes("mskor", "b", size, atomic(sizeof(U), [](u64 old, u64 cleared, u64 set) {
                   return (old & ~cleared) | set;
                 }));
  atomic_opcodes("add", "f", size, atomic<F, update::Add>());
  atomic_opcodes("min", "f", size, atomic<F, update::FloatMinimum>());
  atomic_opcodes("max", "f", size, atomic<F, update::FloatMaximum>());
  atomic_opcodes("cmpst", "f", size, atomic(sizeof(F), store_if_equal<F>));
}

}  // namespace

void define_lds() {
  define_reads_and_writes();
  define_atomics<u32, f32>("32");
  define_atomics<u64, f64>("64");
  atomic_opcodes("pk_add", "f", "16", atomic(4, update::add_halves<from_f16, to_f16>));
  atomic_opcodes("pk_add", "bf", "16", atomic(4, update::add_halves<from_bf16, to_bf16>));
  lds("ds_gws_barrier", {}, grid_barrier);
}

}  // namespace emulator
