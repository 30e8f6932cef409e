// Warp primitives at their edges, odd blocks, barriers in branches, cache hints and atomics.
#include <cuda_awbarrier_primitives.h>
#include <cuda_fp16.h>

#include "rows.cuh"

__device__ int rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }

__global__ void shuffles(Table* table) {
  Rows rows{table, rank()};
  const int lane = rank() % warpSize, value = scramble(rank());
  for (int width = 1; width <= 32; width *= 2) {
    put(__shfl_sync(FULL, value, lane * 7 - 40, width));
    put(__shfl_up_sync(FULL, value, 33 + lane % 5, width));
    put(__shfl_down_sync(FULL, value, lane % 19, width));
    put(__shfl_xor_sync(FULL, value, 9, width));
  }
  put(__shfl_xor_sync(FULL, value, 4, 8)); put(__shfl_xor_sync(FULL, value, 16, 8));
  put(__shfl_sync(FULL, (signed char)value, 3)); put(__shfl_down_sync(FULL, size_t(value) << 20, 8));
  put(__uni_sync(FULL, rank() < 40)); put(__match_any_sync(FULL, value % 3 * 0.5));
  const unsigned thirds = __match_any_sync(FULL, lane % 3);
  put(__reduce_add_sync(thirds, value)); put(__reduce_min_sync(thirds, unsigned(value)));
  int all_equal;
  put(__match_all_sync(thirds, rank() / 48, &all_equal)); put(all_equal);
}

// The last warp is not full.
__global__ void odd_block(Table* table) {
  Rows rows{table, rank()};
  const int threads = blockDim.x * blockDim.y * blockDim.z, left = threads - rank() / 32 * 32;
  const unsigned members = left >= 32 ? FULL : (1u << left) - 1;
  const dim3 shape = blockDim, place = threadIdx;
  put(place.x + 100 * place.y + 10000 * place.z); put(shape.x + 100 * shape.y + 10000 * shape.z);
  put(__ballot_sync(members, rank() % 3)); put(__reduce_max_sync(members, rank()));
  put(__syncthreads_count(rank() % 5)); put(__syncthreads_count(1));
  put(__syncthreads_and(rank() < threads)); put(__syncthreads_or(rank() == threads - 1));
}

// Neighbouring warps meet at different __syncthreads.
__global__ void barrier_in_branches(Table* table) {
  __shared__ int board[COLUMNS];
  const int t = threadIdx.x;
  Rows rows{table, t};
  if (t / 32 % 2 == 0) {
    board[t] = scramble(t);
    __syncthreads();
    put(board[t + 32]);
  } else {
    board[t] = -t;
    __syncthreads();
    put(board[t - 32] + 1);
  }
}

// Each warp waits for its neighbour, the upper one first.
__global__ void mbarrier_relay(Table* table) {
  __shared__ __mbarrier_t barriers[COLUMNS / 32];
  __shared__ int baton[32];
  const int t = threadIdx.x, warp = t / 32;
  Rows rows{table, t};
  if (t % 32 == 0) __mbarrier_init(&barriers[warp], 32);
  if (t < 32) baton[t] = t;
  __syncthreads();
  while (warp + 1 < COLUMNS / 32 && !__mbarrier_test_wait_parity(&barriers[warp + 1], 0)) {
  }
  put(baton[t % 32] = 3 * baton[t % 32] + warp);
  __mbarrier_arrive(&barriers[warp]);
}

struct Memory {
  float4 vectors[COLUMNS];
  __half halves[COLUMNS];
  char bytes[COLUMNS];
  unsigned short claims[COLUMNS];
  long long bits;
  unsigned wrapped;
  float2 pair;
};
__device__ Memory memory;

__global__ void hints_and_atomics(Table* table) {
  __shared__ int staged[COLUMNS];
  const int t = threadIdx.x, other = t ^ 77;
  Rows rows{table, t};
  __stcs(&memory.vectors[t], make_float4(t, 1, 2, -t));
  __stwt(&memory.halves[t], __int2half_rn(t));
  __stcg(&memory.bytes[t], char(t / 2));
  staged[t] = 5 * t;
  put(atomicCAS(&memory.claims[t], (unsigned short)0, (unsigned short)(t + 1)));
  atomicXor(&memory.bits, 1ll * scramble(t) << 20);
  atomicInc_system(&memory.wrapped, 99u);
  atomicMax_block(&staged[t], 600);
  atomicAdd(&memory.pair, make_float2(t, 0.5f));
  __threadfence();
  __nanosleep(100);
  __syncthreads();
  put(__ldcg(&memory.vectors[other]).w); put(__ldlu(&memory.vectors[other]).x);
  put(__half2float(__ldcv(&memory.halves[other]))); put(__ldcs(&memory.bytes[other]));
  put(__ldca(&memory.claims[other])); put(memory.bits); put(memory.wrapped); put(memory.pair);
  const uint32_t address = __cvta_generic_to_shared(staged);
  put(*static_cast<int*>(__cvta_shared_to_generic(address + 4 * other)));
  put(__isShared(staged) + 2 * __isGlobal(staged) + 4 * __isGlobal(table));
}

int main(int argc, char**) {
  is_verbose = argc > 1;
  report("shuffles", [](Table* table) { shuffles<<<1, dim3(4, 8, 3)>>>(table); });
  report("odd_block", [](Table* table) { odd_block<<<1, dim3(7, 5, 3)>>>(table); });
  report("tiny_block", [](Table* table) { odd_block<<<1, 5>>>(table); });
  report("branches", [](Table* table) { barrier_in_branches<<<1, COLUMNS>>>(table); });
  report("relay", [](Table* table) { mbarrier_relay<<<1, COLUMNS>>>(table); });
  report("memory", [](Table* table) { hints_and_atomics<<<1, COLUMNS>>>(table); });
}
