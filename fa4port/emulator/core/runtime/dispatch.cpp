// Workgroups run in parallel, yet the result is that of running them in order.
//
// Host threads take batches of consecutive workgroups. The earliest unfinished batch has the turn,
// and only it may do what other workgroups can notice: atomics, coherent accesses, host calls and
// faults. A workgroup that waits for a later one is parked, and the turn moves on. Parked ones run
// round-robin once the GPU would be full, or when none is left to start.
#include "runtime/dispatch.h"

#include <atomic>
#include <cfenv>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "runtime/memory.h"
#include "runtime/workgroup.h"

namespace emulator {
namespace {

using Outcome = Workgroup::Outcome;

constexpr u64 kBatchesPerThread = 32;
// How often a wave may read the same place, with nothing written, before that is a deadlock.
constexpr u64 kMostFruitlessReads = 1 << 21;

struct Abandoned {};

// The calling program may have changed the rounding mode or turned denormals off.
class DefaultArithmetic {
 public:
  DefaultArithmetic() {
    fegetenv(&saved_);
    fesetenv(FE_DFL_ENV);
  }
  ~DefaultArithmetic() { fesetenv(&saved_); }

 private:
  fenv_t saved_;
};

class Dispatcher final : Grid {
 public:
  explicit Dispatcher(const Launch& launch)
      : launch_(launch),
        segments_(prepare_segments(launch)),
        workgroups_(launch.grid.volume()),
        batch_size_(larger<u64>(workgroups_ / (settings().threads * kBatchesPerThread), 1)),
        finished_((workgroups_ + batch_size_ - 1) / batch_size_) {
    if (settings().profile) profile_.emplace(launch);
  }

  void run() {
    const DefaultArithmetic arithmetic;
    std::vector<std::jthread> helpers(smaller<u64>(settings().threads, finished_.size()) - 1);
    for (std::jthread& helper : helpers) helper = std::jthread([this] { work(); });
    work();
    helpers.clear();
    try {
      if (!failure_) run_parked(0);
    } catch (const Fault&) {
      failure_ = std::current_exception();
    }
    for (std::unique_ptr<Workgroup>& group : parked_) {
      if (group) retire(*group);
    }
    report_findings();
    if (failure_) std::rethrow_exception(failure_);
    report_launch();
  }

 private:
  void await_turn(u64 workgroup) override {
    std::unique_lock lock(mutex_);
    turn_moved_.wait(lock, [&] { return abandoned_ || turn_ >= workgroup / batch_size_; });
    if (abandoned_) throw Abandoned{};
  }

  bool is_abandoned() const override { return abandoned_; }

  void work() {
    std::unique_ptr<Workgroup> group;
    u64 batch = 0;
    try {
      try {
        while (!abandoned_ && (batch = next_batch_++) < finished_.size()) run_batch(batch, group);
      } catch (const std::exception&) {
        throw Fault("out-of-memory", "the host has no memory left for the workgroups");
      }
    } catch (const Fault&) {
      abandon(batch);
    } catch (const Abandoned&) {
    }
    if (group) retire(*group);
  }

  void run_batch(u64 batch, std::unique_ptr<Workgroup>& group) {
    const u64 end = smaller((batch + 1) * batch_size_, workgroups_);
    for (u64 index = batch * batch_size_; index < end && !abandoned_; ++index) {
      if (!group)
        group = std::make_unique<Workgroup>(launch_, segments_, static_cast<Grid&>(*this));
      group->start(index);
      if (!run_once(*group)) park(std::move(group));
    }
    const std::lock_guard lock(mutex_);
    finished_[batch] = true;
    while (turn_ < finished_.size() && finished_[turn_]) ++turn_;
    turn_moved_.notify_all();
  }

  // Returns whether the workgroup has finished.
  bool run_once(Workgroup& group) {
    group.wrote_global = false;
    for (u64 fruitless_reads = 0; (group.outcome = group.run()) != Outcome::Finished;) {
      if (group.read_global) return false;
      // It waits for itself alone.
      fruitless_reads = group.wrote_memory ? 0 : fruitless_reads + group.repeated_reads;
      if (group.outcome == Outcome::Cycling || fruitless_reads > kMostFruitlessReads) {
        throw group.deadlock();
      }
    }
    return true;
  }

  void park(std::unique_ptr<Workgroup> group) {
    await_turn(group->index);
    group->has_turn = true;
    parked_.push_back(std::move(group));
    const u32 per_unit =
        occupancy(*launch_.kernel, launch_.block.volume(), launch_.dynamic_lds_bytes);
    run_parked(larger(per_unit, 1u) * settings().compute_units - 1);
  }

  void run_parked(size_t until_count) {
    for (u64 fruitless_reads = 0; parked_.size() > until_count;) {
      bool progress = false, all_cycle = true;
      u32 repeated_reads = 0;
      for (std::unique_ptr<Workgroup>& group : parked_) {
        const bool finished = run_once(*group);
        progress |= finished || group->wrote_global;
        all_cycle &= group->outcome == Outcome::Cycling;
        repeated_reads = larger(repeated_reads, group->repeated_reads);
        if (finished) retire(*std::exchange(group, nullptr));
      }
      std::erase(parked_, nullptr);
      fruitless_reads += repeated_reads;
      if (progress) {
        fruitless_reads = 0;
      } else if (all_cycle || fruitless_reads > kMostFruitlessReads) {
        throw parked_.front()->deadlock();
      }
    }
  }

  // The earliest workgroup's fault is the one to report.
  void abandon(u64 batch) {
    std::unique_lock lock(mutex_);
    turn_moved_.wait(lock, [&] { return abandoned_ || turn_ >= batch; });
    if (!abandoned_) failure_ = std::current_exception();
    abandoned_ = true;
    turn_moved_.notify_all();
  }

  void retire(Workgroup& group) {
    const std::lock_guard lock(mutex_);
    if (group.profiler) profile_->merge(std::move(*group.profiler));
    if (!group.sanitizer) return;
    for (const auto& [key, finding] : group.sanitizer->findings) {
      auto& earliest = findings_.try_emplace(key, finding).first->second;
      if (finding.first < earliest.first) earliest = finding;
    }
  }

  void report_findings() const {
    for (const auto& [key, finding] : findings_) finding.second.event.write();
  }

  void report_launch() const {
    const Extent &grid = launch_.grid, &block = launch_.block;
    Event event("launch");
    event.text("code", launch_.kernel->program->path).text("kernel", launch_.kernel->name);
    event.json("grid", json_list({grid.x, grid.y, grid.z}));
    event.json("block", json_list({block.x, block.y, block.z}));
    event.number("lds", launch_.lds_bytes()).number("peak", peak_device_bytes());
    if (profile_) profile_->describe(event);
    event.write();
  }

  const Launch& launch_;
  const Segments segments_;
  const u64 workgroups_, batch_size_;
  std::atomic<u64> next_batch_ = 0;
  std::atomic<bool> abandoned_ = false;

  std::mutex mutex_;
  std::condition_variable turn_moved_;
  std::vector<bool> finished_;
  u64 turn_ = 0;
  std::exception_ptr failure_;
  Findings findings_;
  std::optional<Profiler> profile_;

  // Only the thread that has the turn touches these.
  std::vector<std::unique_ptr<Workgroup>> parked_;
};

}  // namespace

void dispatch(const Launch& launch) { Dispatcher(launch).run(); }

}  // namespace emulator
