// CUB's warp and block collectives, with every kind of argument that they take.
#include <cub/cub.cuh>
#include <cuda/functional>

#include "rows.cuh"

using namespace cub;

// Composing affine maps does not commute, so any change of order shows.
struct Affine {
  unsigned scale, shift;
};
struct Compose {
  __device__ Affine operator()(const Affine& a, const Affine& b) const {
    return {a.scale * b.scale, a.shift * b.scale + b.shift};
  }
};

struct RunningTotal {
  int total;
  __device__ int operator()(int block_total) {
    total += block_total;
    return total - block_total;
  }
};

template <int Width>
__device__ void in_warps(Rows& rows, int value) {
  __shared__ typename WarpReduce<float, Width>::TempStorage reduce_storage[COLUMNS / Width];
  __shared__ typename WarpScan<int, Width>::TempStorage scan_storage[COLUMNS / Width];
  WarpReduce<float, Width> reduce(reduce_storage[rows.column / Width]);
  WarpScan<int, Width> scan(scan_storage[rows.column / Width]);
  const bool is_first = rows.column % Width == 0, is_head = is_first || value % 4 == 0;
  const float sum = reduce.Sum(1.0f / (1 + value)), some = reduce.Sum(float(value), Width - 3);
  const float segment = reduce.HeadSegmentedSum(float(value), is_head);
  put(is_first ? sum : 0); put(is_first ? some : 0); put(is_head ? segment : 0);
  int result, total;
  scan.InclusiveSum(value, result, total);
  put(result); put(total);
  scan.ExclusiveScan(value, result, 500, cuda::maximum<>{}, total);
  put(result); put(total); put(scan.Broadcast(value, 5));
  put(ShuffleUp<Width>(value, 2, 0, FULL)); put(ShuffleDown<Width>(value, 3, Width - 1, FULL));
}

template <int X, int Y>
__global__ void collectives(Table* table) {
  const int t = threadIdx.y * X + threadIdx.x, value = scramble(t) % 1000;
  Rows rows{table, t};
  if constexpr (X * Y % 32 == 0) {
    in_warps<32>(rows, value);
    in_warps<8>(rows, value);
  }
  const float sum = BlockReduce<float, X, BLOCK_REDUCE_WARP_REDUCTIONS, Y>().Sum(1.0f / (1 + value));
  put(t == 0 ? sum : 0);

  using MapScan = BlockScan<Affine, X, BLOCK_SCAN_WARP_SCANS, Y>;
  __shared__ typename MapScan::TempStorage map_storage;
  Affine maps[2] = {{2u * value + 1, 7}, {3, unsigned(t)}}, whole;
  MapScan(map_storage).ExclusiveScan(maps, maps, Affine{5, 1}, Compose(), whole);
  put(maps[0]); put(maps[1]); put(whole);

  using Scan = BlockScan<int, X, BLOCK_SCAN_RAKING, Y>;
  __shared__ typename Scan::TempStorage storage;
  RunningTotal running{10};
  for (int tile = 0; tile < 2; tile++) {
    int items[3] = {value, tile, -t}, single;
    Scan(storage).InclusiveSum(items, items, running);
    __syncthreads();
    Scan(storage).ExclusiveSum(value, single, running);
    __syncthreads();
    put(items[0]); put(items[2]); put(single);
  }
}

__device__ int numbers[3 * 96];

__global__ void transfers(Table* table) {
  using Load = BlockLoad<int, 96, 3, BLOCK_LOAD_WARP_TRANSPOSE>;
  using Store = BlockStore<int, 96, 3, BLOCK_STORE_STRIPED>;
  using Exchange = BlockExchange<int, 96, 3>;
  __shared__ union {
    Load::TempStorage load;
    Store::TempStorage store;
    Exchange::TempStorage exchange;
  } storage;
  const int t = threadIdx.x;
  Rows rows{table, t};
  int items[3] = {t, 1000 + t, 2000 + t}, ranks[3] = {287 - t, t, 96 + t};
  const auto put_items = [&] {
    put(items[0] + 10000ll * items[1] + 100000000ll * items[2]);
    __syncthreads();
  };
  Store(storage.store).Store(numbers, items, 280);
  __syncthreads();
  Load(storage.load).Load(numbers, items, 200, -1);
  put_items();
  Exchange(storage.exchange).BlockedToWarpStriped(items, items);
  put_items();
  Exchange(storage.exchange).StripedToBlocked(items);
  put_items();
  Exchange(storage.exchange).ScatterToBlocked(items, ranks);
  put_items();
  LoadDirectWarpStriped(t, numbers, items);
  put_items();
  LoadDirectStriped<96>(t, numbers, items, 250, 9);
  put_items();
}

int main(int argc, char**) {
  is_verbose = argc > 1;
  report("32x5", [](Table* table) { collectives<32, 5><<<1, dim3(32, 5)>>>(table); });
  report("75", [](Table* table) { collectives<75, 1><<<1, 75>>>(table); });
  report("transfers", [](Table* table) { transfers<<<1, 96>>>(table); });
}
