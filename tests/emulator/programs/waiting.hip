// Waves and workgroups that wait for each other. All of it is correct, so none of it may hang or
// raise an alarm.
#include <hip/hip_cooperative_groups.h>

#include "checks.h"

constexpr int kRounds = 5;

// Each wave waits for the next one, against the order in which they start.
__global__ void relay_through_lds(int* out) {
  __shared__ int turn, total;
  const int wave = threadIdx.x / 64;
  if (threadIdx.x == 0) turn = 3, total = 0;
  __syncthreads();
  if (threadIdx.x % 64) return;
  while (__atomic_load_n(&turn, __ATOMIC_ACQUIRE) != wave) continue;
  *out = total = 10 * total + wave + 1;
  __atomic_store_n(&turn, wave - 1, __ATOMIC_RELEASE);
}

__global__ void lock_in_lds(int* out) {
  __shared__ int lock, total;
  if (threadIdx.x == 0) lock = total = 0;
  __syncthreads();
  for (int round = 0; round < kRounds && threadIdx.x % 64 == 0; ++round) {
    while (atomicCAS(&lock, 0, 1)) continue;
    __threadfence_block();
    const int seen = total;
    __builtin_amdgcn_s_sleep(1);
    total = seen + 1;
    __threadfence_block();
    atomicExch(&lock, 0);
  }
  __syncthreads();
  *out = total;
}

// Each workgroup waits for the next one, in a loop that has barriers and counts its passes.
__global__ void relay_through_global(volatile int* done, int* passes) {
  __shared__ int finished;
  int count = 0;
  do {
    __syncthreads();
    if (threadIdx.x == 0) finished = *done;
    __syncthreads();
    ++count;
  } while (finished != gridDim.x - 1 - blockIdx.x);
  passes[blockIdx.x] = count;
  if (threadIdx.x == 0) *done = finished + 1;
}

__global__ void rotate_over_grid(int* values) {
  const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  for (int round = 0; round < kRounds; ++round) {
    const int taken = values[(grid.thread_rank() + 100) % grid.size()];
    grid.sync();
    values[grid.thread_rank()] = taken;
    grid.sync();
  }
}

// A long loop that stores nothing is no deadlock.
__global__ void compute_for_long(unsigned* out, int steps) {
  __shared__ volatile unsigned addend;
  addend = 1;
  unsigned state = 0;
  for (int step = 0; step < steps; ++step) state = 5 * state + addend;
  const long long start = clock64();
  while (clock64() - start < 100000000) continue;
  *out = state;
}

int main() {
  int* values = shared_array<int>(4096);
  relay_through_lds<<<1, 256>>>(values);
  lock_in_lds<<<1, 256>>>(values + 1);
  relay_through_global<<<20, 128>>>(values + 2, values + 100);
  compute_for_long<<<1, 64>>>(reinterpret_cast<unsigned*>(values + 3), 200000);
  OK(hipDeviceSynchronize());
  unsigned state = 0;
  for (int step = 0; step < 200000; ++step) state = 5 * state + 1;
  CHECK(values[0] == 4321 && values[1] == 4 * kRounds && values[2] == 20 && values[3] == state);

  for (int index = 0; index < 4096; ++index) values[index] = index;
  void* arguments[] = {&values};
  OK(hipLaunchCooperativeKernel(rotate_over_grid, 32, 128, arguments, 0, nullptr));
  OK(hipDeviceSynchronize());
  for (int index = 0; index < 4096; ++index) CHECK(values[index] == (index + 100 * kRounds) % 4096);
  return finish();
}
