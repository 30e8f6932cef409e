// Cooperative groups beyond plain tiles: partitions, tiles of several warps, the grid, copies.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <cuda/atomic>

#include "rows.cuh"

namespace cg = cooperative_groups;
using namespace cooperative_groups;

template <class Group>
__device__ void collectives(Rows& rows, const Group& group, int value) {
  put(group.thread_rank() + 1000 * group.size());
  put(group.meta_group_rank() + 1000 * group.meta_group_size());
  put(group.shfl(value, group.size() / 2));
  put((group.any(value % 50 == 0) != 0) + 2 * (group.all(value % 50) != 0));
  put(cg::reduce(group, value, less<int>())); put(cg::reduce(group, value, bit_xor<int>()));
  put(cg::inclusive_scan(group, value)); put(cg::exclusive_scan(group, value, plus<int>()));
}

template <class Group>
__device__ void within_warp(Rows& rows, const Group& group, int value) {
  collectives(rows, group, value);
  put(group.shfl_up(value, 2)); put(group.shfl_down(value, 1));
  put(group.ballot(value & 4)); put(group.match_any(value % 3));
}

__device__ int sum_through_memory(thread_group group, int* scratch, int value) {
  for (int distance = group.size() / 2; distance > 0; distance /= 2) {
    scratch[group.thread_rank()] = value;
    group.sync();
    if (group.thread_rank() < distance) value += scratch[group.thread_rank() + distance];
    sync(group);
  }
  return value;
}

__global__ void partitions(Table* table) {
  __shared__ int scratch[COLUMNS];
  const thread_block block = this_thread_block();
  const int t = block.thread_rank(), value = scramble(t) % 1000;
  Rows rows{table, t};
  put(block.thread_index().y + 100 * block.dim_threads().x);
  const thread_block_tile<32> warp = tiled_partition<32>(block);
  within_warp(rows, tiled_partition<4>(warp), value);
  within_warp(rows, labeled_partition(warp, value % 5), value);
  within_warp(rows, binary_partition(tiled_partition<16>(block), value > 300), value);
  put(reduce(warp, 1.0f / (1 + value), plus<float>())); put(inclusive_scan(warp, 1.0 / (1 + value)));
  put(invoke_one_broadcast(warp, [](int x) { return x + 1; }, t / 32));
  collectives(rows, tiled_partition<128>(block), value);
  collectives(rows, tiled_partition<64>(tiled_partition<128>(block)), value);
  put(sum_through_memory(block, scratch, value));
  put(sum_through_memory(tiled_partition(block, 8), scratch + t / 8 * 8, value));
}

// NVIDIA does not promise which lanes coalesce, so only the total is compared.
__device__ int tickets;
__global__ void aggregated_tickets(Table* table) {
  __shared__ int taken[COLUMNS], total;
  Rows rows{table, int(threadIdx.x)};
  taken[threadIdx.x] = total = 0;
  __syncthreads();
  if (scramble(threadIdx.x) % 3 == 0) {
    const coalesced_group active = coalesced_threads();
    int first = 0;
    if (active.thread_rank() == 0) first = atomicAdd(&tickets, active.size());
    atomicAdd(&taken[active.shfl(first, 0) + active.thread_rank()], 1);
  }
  cuda::atomic_ref<int, cuda::thread_scope_block> sum(total);
  reduce_update_async(tiled_partition<32>(this_thread_block()), sum, int(threadIdx.x), plus<int>());
  __syncthreads();
  put(taken[threadIdx.x]); put(total);
}

__device__ int ring[COLUMNS];
__global__ void whole_grid(Table* table) {
  __shared__ int copied[64];
  grid_group grid = this_grid();
  const int t = grid.thread_rank();
  Rows rows{table, t};
  put(grid.size() + 1000 * grid.block_rank());
  int value = t;
  for (int round = 1; round <= 3; round++) {
    ring[t] = value;
    grid.sync();
    value = 3 * value + ring[(t + 70 * round) % COLUMNS];
    grid.sync();
  }
  put(value);
  memcpy_async(this_thread_block(), copied, ring + 1 + blockIdx.x, 63 * sizeof(int));
  wait(this_thread_block());
  put(copied[t % 63]);
}

int main(int argc, char**) {
  is_verbose = argc > 1;
  report("partitions", [](Table* table) { partitions<<<1, dim3(16, 16)>>>(table); });
  report("tickets", [](Table* table) { aggregated_tickets<<<1, COLUMNS>>>(table); });
  report("grid", [](Table* table) {
    void* arguments[] = {&table};
    CHECK(cudaLaunchCooperativeKernel((void*)whole_grid, dim3(2, 2), 64, arguments));
  });
}
