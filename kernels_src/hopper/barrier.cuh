// mbarriers, and the ring of tiles that they guard between a producer and its consumers.
#pragma once

#include "../common/ptx.cuh"

namespace fa4 {

struct Mbarrier {
  uint64_t state;

  __device__ __forceinline__ uint32_t address() const { return shared_address(&state); }

  __device__ __forceinline__ void init(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address()), "r"(arrivals)
                 : "memory");
  }

  __device__ __forceinline__ void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address()) : "memory");
  }

  // The phase ends only when asynchronous copies have also delivered this many bytes.
  __device__ __forceinline__ void arrive_and_expect(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address()),
                 "r"(bytes)
                 : "memory");
  }

  __device__ __forceinline__ void wait(int parity) {
    asm volatile(
        "{\n"
        ".reg .pred done;\n"
        "retry:\n"
        "mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
        "@!done bra retry;\n"
        "}" ::"r"(address()),
        "r"(parity)
        : "memory");
  }
};

// Tile number `index` lives in stage index % kStages.
template <typename Tile, int kStages>
struct alignas(1024) Ring {  // the swizzle pattern repeats every 1,024 bytes of address
  Tile tiles[kStages];
  Mbarrier full[kStages];
  Mbarrier empty[kStages];

  __device__ __forceinline__ void init(int consumer_warps) {
    for (int stage = 0; stage < kStages; ++stage) {
      full[stage].init(1);
      empty[stage].init(consumer_warps);
    }
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }

  __device__ __forceinline__ Tile& tile(unsigned index) { return tiles[index % kStages]; }

  // Producer: waits for a free stage, and returns the barrier on which its copies must complete.
  __device__ __forceinline__ Mbarrier& acquire(unsigned index) {
    empty[index % kStages].wait((index / kStages + 1) % 2);  // passes at once on the first lap
    full[index % kStages].arrive_and_expect(sizeof(Tile));
    return full[index % kStages];
  }

  __device__ __forceinline__ Tile& wait(unsigned index) {
    full[index % kStages].wait(index / kStages % 2);
    return tile(index);
  }

  __device__ __forceinline__ void release(unsigned index) {
    if (lane_index() == 0) empty[index % kStages].arrive();
  }
};

// Two warpgroups take turns at the tensor cores, so that the softmax of one runs beside the
// products of the other. Named barrier 1 + g is the turn of warpgroup g.
struct PingPong {
  static constexpr int kThreads = 256;
  int warpgroup;

  __device__ __forceinline__ void wait_turn() const {
    asm volatile("bar.sync %0, %1;" ::"r"(1 + warpgroup), "n"(kThreads) : "memory");
  }

  __device__ __forceinline__ void pass_turn() const {
    asm volatile("bar.arrive %0, %1;" ::"r"(2 - warpgroup), "n"(kThreads) : "memory");
  }
};

}  // namespace fa4
