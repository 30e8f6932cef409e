// The checks that --sanitize adds, for one workgroup: LDS that nothing wrote, races on LDS, and
// results used before their s_waitcnt.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <vector>

#include "runtime/launch.h"
#include "runtime/session.h"
#include "runtime/unwritten.h"

namespace emulator {

// The first fault of each kind at each instruction, with the index of its workgroup.
using Findings = std::map<std::pair<u32, std::string_view>, std::pair<u64, Fault>>;

class Sanitizer {
 public:
  void start(const Launch& launch, u64 workgroup);
  void before(const Wave& wave);
  void after(const Wave& wave);
  void on_wait(const Wave& wave, u32 vector_count, u32 lds_count);
  void on_lds(const Wave& wave, const Access& access, const Addresses& addresses, u64 lanes,
              const Operand& data);
  void on_global(const Wave& wave, const Access& access, u64 lanes);
  void on_scratch(const Wave& wave, const Access& access, const Addresses& addresses, u64 lanes);
  void on_barrier();

  Findings findings;

 private:
  static constexpr int kMaxWaves = kMaxThreads / kLanes;
  enum Counter : u8 { kVectorCounter, kLdsCounter, kScalarCounter, kCounters };

  // A register's load is the `number`th operation of its counter.
  struct Pending {
    u32 number, address;
    Counter counter;
  };

  struct WaveState {
    // A vector clock: how many LDS accesses of each wave are known to lie in this one's past.
    std::array<u32, kMaxWaves> clock;
    u32 issued[kCounters], completed[kCounters];
    Pending scalars[kScalarRegisters], vectors[kVectorRegisters];
    // Of the current instruction.
    u64 lds_lanes;
    int result_words;  // that its earlier accesses have filled
    std::unique_ptr<UnwrittenValues> unwritten;
  };

  struct Touch {
    u32 time = 0;  // 0 for never
    u32 address = 0;
    u8 wave = 0;
  };

  struct Byte {
    Touch write, reads[2];   // the latest reads of two different waves
    u32 direct_load = 0;     // its number, if the write was a load straight to LDS
    u32 unwritten_read = 0;  // the read of unwritten LDS that its value depends on
    bool shared = false;     // waves use it to communicate: by atomics, or by writing one value
  };

  void check_ready(const Wave& wave, const Operand& operand, bool is_loaded_in_order);
  void read(const Wave& wave, int lane, u32 offset, int bytes);
  void write(const Wave& wave, int lane, u32 offset, bool same_value);
  void update(const Wave& wave, int lane, u32 offset, int bytes);
  void check_written(const Wave& wave, int lane, u32 offset, int bytes);
  void follow_unwritten(const Wave& wave, int lane, int word, u32 read);
  void report_unwritten(const Wave& wave, u32 read);
  bool is_ordered(const Wave& wave, const Touch& earlier) const;
  void acquire(const Wave& wave, const Touch& write);
  Touch now(const Wave& wave) const;
  void report_race(const Wave& wave, int lane, u32 offset, const char* verb, const char* other_verb,
                   const Touch& other);
  bool is_new(const Wave& wave, const char* kind) const;
  void report(const Wave& wave, const char* kind, int lane, const std::string& message);

  u64 workgroup_;
  std::vector<WaveState> waves_;
  std::vector<Byte> bytes_;
  std::map<u32, Fault> unwritten_reads_;  // the first at each instruction
};

}  // namespace emulator
