#include "runtime/workgroup.h"

#include <algorithm>
#include <cstdarg>
#include <numeric>
#include <utility>

namespace emulator {
namespace {

using State = Wave::State;

// A wave's turn lasts this many backward branches.
constexpr int kBranchesPerTurn = 1024;
// With a schedule seed, turns last a random number of instructions, below a random power of two.
constexpr int kLongestTurnBits = 11;
constexpr int kIdleRoundsBeforeLooking = 4;
constexpr u32 kRepeatsOfPolling = 256;
// LDS starts out with what the last kernel left: not zeros.
constexpr u8 kUnwrittenByte = 0x5a;

u64 mix(u64 hash, const void* bytes, size_t size) {
  const std::string_view text(static_cast<const char*>(bytes), size);
  return hash * 0x9e3779b97f4a7c15 + std::hash<std::string_view>{}(text);
}

}  // namespace

Workgroup::Workgroup(const Launch& launch, const Segments& segments, Grid& grid)
    : launch(launch),
      grid(grid),
      segments_(segments),
      waves_(new Wave[launch.waves_per_workgroup()]),
      finders_(launch.waves_per_workgroup()),
      lds_(launch.lds_bytes()),
      scratch_(u64{launch.scratch_bytes()} * kLanes * launch.waves_per_workgroup()) {
  if (settings().sanitize) sanitizer.emplace();
  if (settings().profile) profiler.emplace(launch);
  for (int position = 0; Wave& wave : waves()) {
    wave.group = this;
    wave.chip = settings().chip;
    wave.lds = lds_.data();
    wave.lds_bytes = launch.lds_bytes();
    wave.scratch_bytes = launch.scratch_bytes();
    wave.scratch = scratch_.data() + u64{wave.scratch_bytes} * kLanes * position;
    wave.observed = sanitizer || profiler;
    wave.index = position++;
  }
}

void Workgroup::start(u64 workgroup) {
  index = workgroup;
  has_turn = false;
  random_state_ = settings().seed * 0x2545f4914f6cdd1d + index;
  std::fill(lds_.begin(), lds_.end(), kUnwrittenByte);
  std::fill(scratch_.begin(), scratch_.end(), kUnwrittenByte);
  for (Wave& wave : waves()) start_wave(wave, launch, segments_, launch.grid.position_of(index));
  if (sanitizer) sanitizer->start(launch, index);
  if (profiler) profiler->start(index);
}

Workgroup::Outcome Workgroup::run() {
  wrote_memory = false;
  repeated_reads = 0;
  for (int idle_rounds = 0; !grid.is_abandoned();) {
    if (idle_rounds == 0) {
      read_global = false;
      std::fill(finders_.begin(), finders_.end(), CycleFinder{});
    }
    const bool changed = run_round();
    const auto ended = [](const Wave& wave) { return wave.state == State::Ended; };
    if (std::all_of(waves().begin(), waves().end(), ended)) break;
    // A loop that waits for another workgroup may well store to LDS and pass barriers.
    for (Wave& wave : waves()) {
      if (!has_turn || !wave.read_global || wave.repeated_reads < kRepeatsOfPolling) continue;
      repeated_reads = std::exchange(wave.repeated_reads, 0);
      return Outcome::Polling;
    }
    idle_rounds = release_barrier() || changed ? 0 : idle_rounds + 1;
    if (idle_rounds < kIdleRoundsBeforeLooking) continue;
    if (const auto stall = look_for_stall()) return *stall;
  }
  if (profiler) profiler->finish();
  return Outcome::Finished;
}

// Gives each wave a turn. Returns whether any changed memory that others can see, or ended.
bool Workgroup::run_round() {
  int order[kMaxThreads / kLanes];
  const int count = waves().size();
  std::iota(order, order + count, 0);
  for (int last = count - 1; settings().shuffle && last > 0; --last) {
    std::swap(order[last], order[random() % (last + 1)]);
  }
  bool changed = false;
  for (const int position : std::span(order, count)) {
    Wave& wave = waves_[position];
    wave.read_global = wave.wrote_global = wave.wrote_lds = false;
    if (wave.state == State::AtBarrier || wave.state == State::Ended) continue;
    run_wave(wave);
    changed |= wave.wrote_global || wave.wrote_lds || wave.state == State::Ended;
    wrote_global |= wave.wrote_global;
    wrote_memory |= wave.wrote_global || wave.wrote_lds;
    read_global |= wave.read_global;
  }
  return changed;
}

void Workgroup::run_wave(Wave& wave) {
  wave.state = State::Running;
  wave.branches_left = kBranchesPerTurn;
  if (wave.observed || settings().shuffle) return run_observed(wave);
  while (wave.state == State::Running) {
    const Instruction& instruction = *(wave.current = wave.next++);
    instruction.execute(wave, instruction);
  }
}

void Workgroup::run_observed(Wave& wave) {
  u64 steps = settings().shuffle ? 1 + random() % (2 << random() % kLongestTurnBits) : ~u64{0};
  for (; steps && wave.state == State::Running; --steps) {
    const Instruction& instruction = *(wave.current = wave.next++);
    const u64 lanes = wave.exec();
    if (sanitizer) sanitizer->before(wave);
    instruction.execute(wave, instruction);
    if (sanitizer) sanitizer->after(wave);
    if (profiler) profiler->after(wave, instruction, lanes);
  }
}

// s_barrier counts only the waves that have not ended.
bool Workgroup::release_barrier() {
  for (const Wave& wave : waves()) {
    if (wave.state != State::AtBarrier && wave.state != State::Ended) return false;
  }
  for (Wave& wave : waves()) {
    if (wave.state == State::AtBarrier) wave.state = State::Yielded;
  }
  if (sanitizer) sanitizer->on_barrier();
  return true;
}

std::optional<Workgroup::Outcome> Workgroup::look_for_stall() {
  bool all_cycle = true, all_wait = true;
  for (const Wave& wave : waves()) {
    if (wave.state == State::AtBarrier || wave.state == State::Ended) continue;
    CycleFinder& finder = finders_[wave.index];
    if (!finder.found) finder.see(fingerprint(wave));
    all_cycle &= finder.found;
    all_wait &= finder.found || wave.repeated_reads >= kRepeatsOfPolling;
  }
  if (!all_wait) return std::nullopt;
  for (Wave& wave : waves()) {
    repeated_reads = larger(repeated_reads, std::exchange(wave.repeated_reads, 0));
  }
  return all_cycle ? Outcome::Cycling : Outcome::Polling;
}

void Workgroup::CycleFinder::see(u64 state) {
  found = steps && state == remembered;
  if ((steps & (steps + 1)) == 0) remembered = state;
  ++steps;
}

u64 Workgroup::fingerprint(const Wave& wave) const {
  const Descriptor& descriptor = launch.kernel->descriptor;
  const u32 total = descriptor.vector_registers(), vgprs = smaller(descriptor.first_agpr(), total);
  u64 hash = mix(wave.next->address + (u64{wave.scc} << 32), wave.s, sizeof wave.s);
  hash = mix(hash, wave.v[0], vgprs * sizeof wave.v[0]);
  hash = mix(hash, wave.v[kFirstAgpr], smaller<u32>(total - vgprs, 256) * sizeof wave.v[0]);
  return mix(hash, wave.scratch, u64{wave.scratch_bytes} * kLanes) + wave.clock;
}

// SplitMix64.
u64 Workgroup::random() {
  u64 value = random_state_ += 0x9e3779b97f4a7c15;
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

Fault Workgroup::deadlock() const {
  const Wave *looping = nullptr, *blocked = nullptr;
  int blocked_count = 0;
  for (const Wave& wave : waves()) {
    if (wave.state == State::AtBarrier) {
      blocked = &wave;
      ++blocked_count;
    } else if (wave.state != State::Ended && !looping) {
      looping = &wave;
    }
  }
  const Wave& wave = looping ? *looping : *blocked;
  std::string message = "this wave loops, waiting for a change that no running wave will make";
  if (blocked) {
    message += format("; %d of %zu waves wait at the barrier at @%u@", blocked_count,
                      waves().size(), blocked->current->address);
  }
  if (wave.exec() != kAllLanes) {
    message +=
        format("; only %d of its lanes are in the loop, and the others cannot run until it ends",
               __builtin_popcountll(wave.exec()));
  }
  return Fault(wave, "deadlock", wave.exec() ? first_lane(wave.exec()) : kNoLane, message);
}

Fault::Fault(const Wave& wave, const char* kind, int lane, const std::string& message)
    : Fault(kind, message) {
  const Launch& launch = wave.group->launch;
  const Extent position = launch.grid.position_of(wave.group->index);
  event.text("code", launch.kernel->program->path).text("kernel", launch.kernel->name);
  event.number("address", wave.current->address).number("wave", wave.index);
  event.json("workgroup", json_list({position.x, position.y, position.z}));
  const u32* calls = wave.calls;
  event.json("calls", json_list({calls, calls + smaller(wave.call_depth, kRememberedCalls)}));
  if (lane != kNoLane) event.number("lane", lane);
}

void fail(const Wave& wave, const char* kind, int lane, const char* pattern, ...) {
  char message[512];
  va_list arguments;
  va_start(arguments, pattern);
  vsnprintf(message, sizeof message, pattern, arguments);
  va_end(arguments);
  throw Fault(wave, kind, lane, message);
}

const Instruction* instruction_at(const Wave& wave, u64 address) {
  return wave.group->launch.kernel->program->at(address);
}

void await_turn(Wave& wave) {
  Workgroup& group = *wave.group;
  if (!group.has_turn) group.grid.await_turn(group.index);
  group.has_turn = true;
}

bool pass_grid_barrier(Wave& wave, u32 members) {
  await_turn(wave);
  Grid& grid = wave.group->grid;
  if (!wave.awaited_generation) {
    wave.awaited_generation = grid.barrier_generation + 1;
    wave.wrote_global = true;
    if (++grid.barrier_arrivals == members) {
      grid.barrier_arrivals = 0;
      ++grid.barrier_generation;
    }
  }
  if (grid.barrier_generation < wave.awaited_generation) return false;
  wave.awaited_generation = 0;
  return true;
}

void observe_global(Wave& wave, const Access& access, const Addresses& addresses, u64 lanes) {
  if (wave.group->profiler) wave.group->profiler->on_global(access, addresses, lanes);
  if (wave.group->sanitizer) wave.group->sanitizer->on_global(wave, access, lanes);
}

void observe_scratch(Wave& wave, const Access& access, const Addresses& addresses, u64 lanes) {
  if (wave.group->profiler) wave.group->profiler->on_scratch(access, lanes);
  if (wave.group->sanitizer) wave.group->sanitizer->on_scratch(wave, access, addresses, lanes);
}

void observe_lds(Wave& wave, const Access& access, const Addresses& addresses, u64 lanes,
                 const Operand& data) {
  if (wave.group->profiler) wave.group->profiler->on_lds(access, addresses, lanes);
  if (wave.group->sanitizer) wave.group->sanitizer->on_lds(wave, access, addresses, lanes, data);
}

void observe_wait(Wave& wave, u32 vector_count, u32 lds_count) {
  if (wave.group->sanitizer) wave.group->sanitizer->on_wait(wave, vector_count, lds_count);
}

}  // namespace emulator
