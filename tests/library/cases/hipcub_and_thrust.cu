// The parts of CUB that hipCUB provides, and Thrust on rocThrust.
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>

#include <cub/cub.cuh>

#include "rows.cuh"

__global__ void sort_in_block(Table* table, int* sorted) {
  using Sort = cub::BlockRadixSort<int, 128, 2>;
  __shared__ Sort::TempStorage storage;
  Rows rows{table, int(threadIdx.x)};
  int keys[2] = {int(scramble(threadIdx.x)) % 5000, int(scramble(~threadIdx.x)) % 5000};
  Sort(storage).Sort(keys);
  cub::StoreDirectBlocked(threadIdx.x, sorted, keys);
  put(keys[0]); put(keys[1]);
}

int main(int argc, char**) {
  is_verbose = argc > 1;
  thrust::device_vector<int> sorted(256), total(1);
  int* keys = thrust::raw_pointer_cast(sorted.data());
  report("sort", [&](Table* table) { sort_in_block<<<1, 128>>>(table, keys); });

  void* scratch = nullptr;
  size_t bytes = 0;
  CHECK(cub::DeviceReduce::Sum(scratch, bytes, keys, total.data().get(), 200));
  CHECK(cudaMalloc(&scratch, bytes));
  CHECK(cub::DeviceReduce::Sum(scratch, bytes, keys, total.data().get(), 200));
  printf("cub %d\n", int(total[0]));
  printf("thrust %d\n", thrust::reduce(thrust::cuda::par.on(0), sorted.begin(), sorted.end()));
}
