#include "runtime/sanitizer.h"

namespace emulator {
namespace {

using Motion = Access::Motion;

// A wave stalls rather than have more operations outstanding than its counters hold.
constexpr u32 kMostLdsOperations = 15;

bool stores_same_value(const Wave& wave, const Access& access, const Operand& data, int lane,
                       u32 offset, int byte) {
  if (!data) return false;
  const int shift = 8 * (byte % 4) + (access.half == Select::HighHalf ? 16 : 0);
  return u8(wave.v[data.first + byte / 4][lane] >> shift) == wave.lds[offset + byte];
}

}  // namespace

void Sanitizer::start(const Launch& launch, u64 workgroup) {
  workgroup_ = workgroup;
  waves_.clear();
  waves_.resize(launch.waves_per_workgroup());
  unwritten_reads_.clear();
  bytes_.assign(launch.lds_bytes(), {});
}

void Sanitizer::before(const Wave& wave) {
  const Instruction& instruction = *wave.current;
  const Queue queue = instruction.definition->queue;
  for (int slot = 0; slot < instruction.operand_count; ++slot) {
    const bool loads =
        slot == 0 && (queue == Queue::Vector || queue == Queue::Lds || queue == Queue::Flat);
    check_ready(wave, instruction.operands[slot], loads);
  }
  WaveState& state = waves_[wave.index];
  state.lds_lanes = state.result_words = 0;
  if (!state.unwritten) return;
  if (const Taint used = state.unwritten->follow(wave)) report_unwritten(wave, used.read);
}

void Sanitizer::check_ready(const Wave& wave, const Operand& operand, bool is_loaded_in_order) {
  const bool is_vector = operand.is_vector();
  if (is_loaded_in_order || (!is_vector && operand.kind != Operand::Kind::Scalar)) return;
  const WaveState& state = waves_[wave.index];
  // A packed instruction may name a pair and read only one of the two.
  const Instruction& instruction = *wave.current;
  int first = operand.first, last = operand.first + operand.count - 1;
  const int slot = &operand - instruction.operands;
  if (operand.count == 2 && slot > 0 && std::string_view(instruction.name).starts_with("v_pk_")) {
    const int low = half_operand(instruction, slot, false, true).first;
    const int high = half_operand(instruction, slot, true, true).first;
    first = smaller(low, high), last = larger(low, high);
  }
  for (int index = first; index <= last; ++index) {
    const Pending& load = is_vector ? state.vectors[index] : state.scalars[index];
    if (load.number <= state.completed[load.counter] || !is_new(wave, "missing-wait")) continue;
    const char file = !is_vector ? 's' : index < kFirstAgpr ? 'v' : 'a';
    report(wave, "missing-wait", wave.exec() ? first_lane(wave.exec()) : kNoLane,
           format("%c%d is used before an s_waitcnt for its load at @%u@", file, index % kFirstAgpr,
                  load.address));
  }
}

void Sanitizer::after(const Wave& wave) {
  const Instruction& instruction = *wave.current;
  const Queue queue = instruction.definition->queue;
  if (queue == Queue::None) return;
  WaveState& state = waves_[wave.index];
  if (queue == Queue::Vector || queue == Queue::Flat) ++state.issued[kVectorCounter];
  if (queue == Queue::Lds || queue == Queue::Flat) ++state.issued[kLdsCounter];
  if (queue == Queue::Scalar) ++state.issued[kScalarCounter];
  const bool from_lds = queue == Queue::Lds || (queue == Queue::Flat && state.lds_lanes);
  const Counter counter = queue == Queue::Scalar ? kScalarCounter
                          : from_lds             ? kLdsCounter
                                                 : kVectorCounter;
  const Operand& result = instruction.operands[kResult];
  Pending* registers = result.is_vector() ? state.vectors : state.scalars;
  for (int index = result.first; index < result.first + result.count; ++index) {
    registers[index] = {state.issued[counter], instruction.address, counter};
  }
  on_wait(wave, kMostVectorOperations, kMostLdsOperations);
}

// Vector and LDS operations complete in order. Scalar loads do not, so only a wait for 0 counts.
void Sanitizer::on_wait(const Wave& wave, u32 vector_count, u32 lds_count) {
  WaveState& state = waves_[wave.index];
  const auto leave = [&](Counter counter, u32 outstanding) {
    const u32 finished = state.issued[counter] - smaller(outstanding, state.issued[counter]);
    state.completed[counter] = larger(state.completed[counter], finished);
  };
  leave(kVectorCounter, vector_count);
  leave(kLdsCounter, lds_count);
  if (lds_count == 0) leave(kScalarCounter, 0);
}

void Sanitizer::on_lds(const Wave& wave, const Access& access, const Addresses& addresses,
                       u64 lanes, const Operand& data) {
  ++waves_[wave.index].clock[wave.index];
  waves_[wave.index].lds_lanes = lanes;
  for_lanes(lanes, [&](int lane) {
    const u32 offset = addresses[lane];
    if (access.motion == Motion::Load) return read(wave, lane, offset, access.bytes);
    if (access.motion == Motion::Atomic) return update(wave, lane, offset, access.bytes);
    bool same_value = true;
    for (int byte = 0; byte < access.bytes && same_value; ++byte) {
      same_value = stores_same_value(wave, access, data, lane, offset, byte);
    }
    const auto* unwritten = data ? waves_[wave.index].unwritten.get() : nullptr;
    for (int byte = 0; byte < access.bytes; ++byte) {
      write(wave, lane, offset + byte, same_value);
      bytes_[offset + byte].unwritten_read =
          unwritten ? unwritten->read_behind(data.first + byte / 4, lane) : 0;
    }
  });
  waves_[wave.index].result_words += access.bytes / 4;
}

void Sanitizer::on_global(const Wave& wave, const Access& access, u64 lanes) {
  const auto& unwritten = waves_[wave.index].unwritten;
  if (!unwritten || access.motion != Motion::Store) return;
  const Taint stored = unwritten->lanes_of(wave.current->operands[kData]) & lanes;
  if (stored) report_unwritten(wave, stored.read);
}

void Sanitizer::on_scratch(const Wave& wave, const Access& access, const Addresses& addresses,
                           u64 lanes) {
  const auto& unwritten = waves_[wave.index].unwritten;
  if (unwritten) unwritten->follow_scratch(wave, access, addresses, lanes);
}

void Sanitizer::on_barrier() {
  std::array<u32, kMaxWaves> latest{};
  for (size_t index = 0; index < waves_.size(); ++index) latest[index] = waves_[index].clock[index];
  for (WaveState& state : waves_) state.clock = latest;
}

// By words, since a copy of a struct also reads its padding.
void Sanitizer::check_written(const Wave& wave, int lane, u32 offset, int bytes) {
  for (int start = 0; start < bytes; start += 4) {
    bool written = false;
    for (int byte = start; byte < smaller(start + 4, bytes); ++byte) {
      const Byte& each = bytes_[offset + byte];
      written |= each.write.time != 0;
      if (each.unwritten_read) follow_unwritten(wave, lane, start / 4, each.unwritten_read);
    }
    if (written) continue;
    const u32 address = wave.current->address;
    if (!unwritten_reads_.contains(address)) {
      const auto what = format("read of LDS offset %u, which nothing has written", offset + start);
      unwritten_reads_.try_emplace(address, wave, "lds-uninitialized", lane, what);
    }
    follow_unwritten(wave, lane, start / 4, address);
  }
}

void Sanitizer::follow_unwritten(const Wave& wave, int lane, int word, u32 read) {
  const Instruction& instruction = *wave.current;
  if (instruction.definition->access.motion == Motion::Atomic) return report_unwritten(wave, read);
  WaveState& state = waves_[wave.index];
  if (!state.unwritten) state.unwritten = std::make_unique<UnwrittenValues>();
  const Operand& result = instruction.operands[kResult];
  const Taint taint{u64{1} << lane, read};
  if (!strstr(instruction.name, "_tr_")) {
    return state.unwritten->add(result.first + state.result_words + word, taint);
  }
  for (int index = 0; index < result.count; ++index) {
    state.unwritten->add(result.first + index, taint.everywhere());
  }
}

void Sanitizer::report_unwritten(const Wave& wave, u32 read) {
  if (findings.contains({read, "lds-uninitialized"})) return;
  Fault fault = unwritten_reads_.at(read);
  fault.event.text("sequel", format("; it takes effect at @%u@", wave.current->address));
  findings.try_emplace({read, "lds-uninitialized"}, workgroup_, fault);
}

void Sanitizer::read(const Wave& wave, int lane, u32 offset, int bytes) {
  check_written(wave, lane, offset, bytes);
  const Touch touch = now(wave);
  for (u32 at = offset; at < offset + bytes; ++at) {
    Byte& byte = bytes_[at];
    const bool in_flight = byte.direct_load > waves_[byte.write.wave].completed[kVectorCounter];
    if (in_flight && is_new(wave, "missing-wait")) {
      report(wave, "missing-wait", lane,
             format("LDS offset %u is read before an s_waitcnt for its load at @%u@", at,
                    byte.write.address));
    }
    if (byte.shared || wave.current->polls) {
      acquire(wave, byte.write);
      continue;
    }
    if (!is_ordered(wave, byte.write)) report_race(wave, lane, at, "read", "write", byte.write);
    if (byte.reads[0].wave != wave.index) byte.reads[1] = byte.reads[0];
    byte.reads[0] = touch;
  }
}

void Sanitizer::write(const Wave& wave, int lane, u32 offset, bool same_value) {
  Byte& byte = bytes_[offset];
  const bool unordered = !is_ordered(wave, byte.write);
  const bool harmless = same_value && byte.write.time;
  if (!harmless) {
    if (unordered && !byte.shared) report_race(wave, lane, offset, "write", "write", byte.write);
    for (const Touch& read : byte.reads) {
      if (!is_ordered(wave, read)) report_race(wave, lane, offset, "write", "read", read);
    }
  }
  const bool direct = wave.current->definition->access.motion == Motion::LoadToLds;
  byte.write = now(wave);
  byte.direct_load = direct ? waves_[wave.index].issued[kVectorCounter] + 1 : 0;
  byte.shared = harmless && (unordered || byte.shared);
}

// An atomic update passes on everything that its wave has done and seen.
void Sanitizer::update(const Wave& wave, int lane, u32 offset, int bytes) {
  if (!strstr(wave.current->name, "xchg") && !strstr(wave.current->name, "_swap")) {
    check_written(wave, lane, offset, bytes);
  }
  for (u32 at = offset; at < offset + bytes; ++at) {
    Byte& byte = bytes_[at];
    // A plain zero may be a lock's release.
    if (!byte.shared && !wave.current->operands[kResult] && !is_ordered(wave, byte.write)) {
      report_race(wave, lane, at, "atomic update", "write", byte.write);
    }
    acquire(wave, byte.write);
    byte = {.write = now(wave), .shared = true};
  }
}

bool Sanitizer::is_ordered(const Wave& wave, const Touch& earlier) const {
  return earlier.time <= waves_[wave.index].clock[earlier.wave];
}

// Takes what the writer knows now for what it knew then, which can only hide races.
void Sanitizer::acquire(const Wave& wave, const Touch& write) {
  if (is_ordered(wave, write)) return;
  auto& clock = waves_[wave.index].clock;
  for (int other = 0; other < kMaxWaves; ++other) {
    const u32 known = other == write.wave ? write.time : waves_[write.wave].clock[other];
    clock[other] = larger(clock[other], known);
  }
}

Sanitizer::Touch Sanitizer::now(const Wave& wave) const {
  return {waves_[wave.index].clock[wave.index], wave.current->address, u8(wave.index)};
}

void Sanitizer::report_race(const Wave& wave, int lane, u32 offset, const char* verb,
                            const char* other_verb, const Touch& other) {
  if (!is_new(wave, "lds-race")) return;
  report(wave, "lds-race", lane,
         format("%s of LDS offset %u with no barrier since wave %d's %s at @%u@", verb, offset,
                other.wave, other_verb, other.address));
}

bool Sanitizer::is_new(const Wave& wave, const char* kind) const {
  return !findings.contains({wave.current->address, kind});
}

void Sanitizer::report(const Wave& wave, const char* kind, int lane, const std::string& message) {
  findings.try_emplace({wave.current->address, kind}, workgroup_, Fault(wave, kind, lane, message));
}

}  // namespace emulator
