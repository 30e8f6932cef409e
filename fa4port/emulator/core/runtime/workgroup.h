// One workgroup: its waves take turns on one host thread until they end or can only wait.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "runtime/profiler.h"
#include "runtime/sanitizer.h"

namespace emulator {

// What a workgroup needs of the launch that it belongs to.
class Grid {
 public:
  virtual void await_turn(u64 workgroup) = 0;
  virtual bool is_abandoned() const = 0;

  // gfx90a's grid-wide barrier.
  u64 barrier_generation = 1;
  u32 barrier_arrivals = 0;

 protected:
  ~Grid() = default;
};

class Workgroup {
 public:
  enum class Outcome {
    Finished,
    Polling,  // it keeps reading one place, though its registers change
    Cycling,  // it repeats itself exactly, so only another workgroup can help it
  };

  Workgroup(const Launch& launch, const Segments& segments, Grid& grid);
  void start(u64 index);
  Outcome run();
  Fault deadlock() const;

  const Launch& launch;
  Grid& grid;
  u64 index = 0;
  bool has_turn = false;
  bool wrote_global = false;  // since it was last cleared
  // Of the latest run().
  Outcome outcome = Outcome::Finished;
  bool wrote_memory = false, read_global = false;
  u32 repeated_reads = 0;  // of the wave with most
  std::optional<Sanitizer> sanitizer;
  std::optional<Profiler> profiler;

 private:
  // Finds a repeated state with constant memory, by Brent's method.
  struct CycleFinder {
    u64 steps = 0, remembered = 0;
    bool found = false;
    void see(u64 state);
  };

  std::span<Wave> waves() const { return {waves_.get(), finders_.size()}; }
  void run_wave(Wave& wave);
  void run_observed(Wave& wave);
  bool run_round();
  bool release_barrier();
  std::optional<Outcome> look_for_stall();
  u64 fingerprint(const Wave& wave) const;
  u64 random();

  Segments segments_;
  std::unique_ptr<Wave[]> waves_;
  std::vector<CycleFinder> finders_;
  std::vector<u8> lds_, scratch_;
  u64 random_state_ = 0;
};

}  // namespace emulator
