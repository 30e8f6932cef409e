// Counts what each instruction costs in memory traffic, and lists what one workgroup's waves run.
#pragma once

#include <vector>

#include "runtime/launch.h"
#include "runtime/session.h"

namespace emulator {

class Profiler {
 public:
  explicit Profiler(const Launch& launch);
  void start(u64 workgroup);
  void on_global(const Access& access, const Addresses& addresses, u64 lanes);
  void on_lds(const Access& access, const Addresses& addresses, u64 lanes);
  // Books the instruction that has just run with `lanes` active.
  void after(const Wave& wave, const Instruction& instruction, u64 lanes);

  void merge(Profiler&& other);
  void describe(Event& event) const;

 private:
  // As `Counters` and `Step` in reports.py.
  struct Counters {
    u64 executions, active_lanes, global_bytes, global_lines, lds_cycles, lds_conflict_cycles;
    void operator+=(const Counters& other);
  };
  struct Step {
    u32 instruction;
    u16 global_lines, lds_cycles;
  };

  const Launch& launch_;
  std::vector<Counters> counters_;
  Counters current_{};
  bool tracing_ = false;
  std::vector<std::vector<Step>> traces_;
};

}  // namespace emulator
