// cuda::atomic, cuda::barrier, cuda::pipeline and cuda::std.
#include <cooperative_groups.h>

#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda/std/array>
#include <cuda/std/bit>
#include <cuda/std/cmath>
#include <cuda/std/limits>
#include <cuda/std/span>
#include <cuda/std/tuple>
#include <cuda/std/type_traits>
#include <cuda/std/utility>

#include "rows.cuh"

namespace cg = cooperative_groups;
using BlockBarrier = cuda::barrier<cuda::thread_scope_block>;

__device__ int source[8 * COLUMNS];
__device__ cuda::atomic<unsigned long long, cuda::thread_scope_device> wide_total;

__global__ void atomics(Table* table) {
  __shared__ cuda::atomic<int, cuda::thread_scope_block> counter;
  __shared__ float sum, largest;
  const int t = threadIdx.x;
  Rows rows{table, t};
  for (int i = t; i < 8 * COLUMNS; i += COLUMNS) source[i] = scramble(i) % 1000;
  if (t == 0) counter = 5, sum = 0, largest = -1;
  __syncthreads();
  counter++;
  counter.fetch_sub(t, cuda::memory_order_relaxed);
  wide_total ^= uint64_t(scramble(t)) << 16;
  cuda::atomic_ref<float, cuda::thread_scope_block>(sum).fetch_add(0.5f * t);
  cuda::atomic_ref<float, cuda::thread_scope_block>(largest).fetch_max(source[t]);
  cuda::atomic_thread_fence(cuda::std::memory_order_seq_cst, cuda::thread_scope_device);
  __syncthreads();
  put(counter.load()); put(wide_total.load(cuda::std::memory_order_acquire)); put(sum); put(largest);
  int own = t, expected = t % 2 ? t : -1;
  __shared__ int cells[COLUMNS];
  cells[t] = own;
  put(cuda::std::atomic_ref<int>(cells[t]).compare_exchange_strong(expected, 77));
  put(expected + 1000 * cells[t]);
}

// Even warps produce for their odd neighbours; then half of the block leaves.
__global__ void barriers(Table* table) {
  __shared__ BlockBarrier filled, drained;
  __shared__ int slots[COLUMNS];
  const auto block = cg::this_thread_block();
  const int t = threadIdx.x;
  Rows rows{table, t};
  if (t == 0) init(&filled, block.size()), init(&drained, block.size());
  block.sync();
  int value = 0;
  for (int round = 0; round < 3; round++) {
    if (t / 32 % 2 == 0) {
      drained.arrive_and_wait();
      cuda::memcpy_async(&slots[t], &source[round * COLUMNS + t], sizeof(int), filled);
      (void)filled.arrive();
    } else {
      (void)drained.arrive();
      filled.wait(filled.arrive());
      value = 3 * value + slots[t - 32];
    }
  }
  put(value);
  block.sync();
  if (t >= COLUMNS / 2) return drained.arrive_and_drop();
  slots[t] = t * t;
  drained.arrive_and_wait();
  put(slots[t ^ 99]);
  drained.arrive_and_wait();
}

__global__ void pipelines(Table* table) {
  __shared__ alignas(16) int stages[2][COLUMNS];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> unified_state, split_state;
  const auto block = cg::this_thread_block();
  const int t = threadIdx.x;
  Rows rows{table, t};
  int value = 0;

  auto unified = cuda::make_pipeline(block, &unified_state);
  for (int fetched = 0, used = 0; used < 5; used++) {
    for (; fetched < 5 && fetched < used + 2; fetched++) {
      unified.producer_acquire();
      cuda::memcpy_async(block, stages[fetched % 2], source + fetched * COLUMNS,
                         cuda::aligned_size_t<16>(sizeof stages[0]), unified);
      unified.producer_commit();
    }
    unified.consumer_wait();
    value = 3 * value + stages[used % 2][t ^ 200];
    unified.consumer_release();
  }
  put(value);

  const auto role = t < 32 ? cuda::pipeline_role::producer : cuda::pipeline_role::consumer;
  auto split = cuda::make_pipeline(block, &split_state, role);
  for (int step = 0; step < 5; step++) {
    if (t < 32) {
      split.producer_acquire();
      cuda::memcpy_async(&stages[step % 2][t], &source[step * 99 + t], sizeof(int), split);
      split.producer_commit();
    } else {
      split.consumer_wait();
      value = 5 * value + stages[step % 2][t % 31];
      split.consumer_release();
    }
  }
  put(value);
  block.sync();

  cuda::pipeline<cuda::thread_scope_thread> own = cuda::make_pipeline();
  own.producer_acquire();
  cuda::memcpy_async(&stages[0][t], &source[7 * t], sizeof(int), own);
  own.producer_commit();
  cuda::pipeline_consumer_wait_prior<0>(own);
  put(stages[0][t]);
}

__global__ void standard(Table* table) {
  const unsigned x = scramble(threadIdx.x) >> threadIdx.x % 32;
  Rows rows{table, int(threadIdx.x)};
  cuda::std::array<unsigned, 4> array{x, 1, 2, ~x};
  cuda::std::swap(array[0], array[2]);
  cuda::std::span<unsigned> span(array);
  put(span.subspan(1, 2).back() + span.size());
  const auto [first, second] = cuda::std::make_pair(x, 2.5f);
  put(cuda::std::get<1>(cuda::std::make_tuple(first, first * second)));
  put(cuda::std::popcount(x) + 100 * cuda::std::countl_zero(x) + 10000 * cuda::std::countr_one(x));
  put(cuda::std::bit_floor(x)); put(cuda::std::bit_ceil(x / 2)); put(cuda::std::rotr(x, 7));
  put(cuda::std::bit_cast<int>(cuda::std::numeric_limits<float>::lowest()));
  put(cuda::std::floor(cuda::std::sqrt(float(x % 9999)))); put(cuda::std::is_same_v<int, int32_t>);
}

int main(int argc, char**) {
  is_verbose = argc > 1;
  report("atomics", [](Table* table) { atomics<<<1, COLUMNS>>>(table); });
  report("barriers", [](Table* table) { barriers<<<1, COLUMNS>>>(table); });
  report("pipelines", [](Table* table) { pipelines<<<1, COLUMNS>>>(table); });
  report("standard", [](Table* table) { standard<<<1, COLUMNS>>>(table); });
  cuda::std::atomic<int> on_host(40);
  printf("host %d\n", on_host += 2);
}
