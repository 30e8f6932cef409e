// Device-wide CUB and Thrust, block primitives, and libcu++.
#include <cub/cub.cuh>
#include <cuda/atomic>
#include <cuda/std/array>
#include <cuda/std/limits>
#include <cuda/std/tuple>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <thrust/sequence.h>
#include <thrust/transform.h>
#include <cstdio>

struct Mix {
  __host__ __device__ int operator()(int x) const { return x * 7919 % 1009; }
};

__global__ void top(const int* in, int* out, int* total) {
  using Reduce = cub::BlockReduce<cub::KeyValuePair<int, int>, 96>;
  using Scan = cub::WarpScan<int>;
  __shared__ typename Reduce::TempStorage r;
  __shared__ typename Scan::TempStorage s[3];
  int v = in[threadIdx.x], sum, all;
  Scan(s[threadIdx.x / 32]).ExclusiveSum(v, sum, all);
  auto best = Reduce(r).Reduce(cub::KeyValuePair<int, int>(threadIdx.x, v), cub::ArgMax());
  cuda::std::array<int, 2> both{sum, all};
  auto [a, b] = cuda::std::make_tuple(both[0], both[1]);
  out[threadIdx.x] = threadIdx.x ? a + b : best.key + (cuda::std::numeric_limits<short>::max)();
  cuda::atomic_ref<int, cuda::thread_scope_device>(*total).fetch_add(v, cuda::memory_order_relaxed);
}

int main() {
  thrust::device_vector<int> v(3000), o(3000), t(1);
  thrust::sequence(v.begin(), v.end());
  thrust::transform(v.begin(), v.end(), v.begin(), Mix());
  top<<<1, 96>>>(v.data().get(), thrust::raw_pointer_cast(o.data()), t.data().get());
  thrust::host_vector<int> h = o;
  printf("%d %d %d %d %d\n", h[0], h[31], h[33], h[95], (int)t[0]);
  size_t bytes = 0;
  void* temp = nullptr;
  cub::DeviceScan::InclusiveSum(temp, bytes, v.data().get(), o.data().get(), 3000);
  cudaMalloc(&temp, bytes);
  cub::DeviceScan::InclusiveSum(temp, bytes, v.data().get(), o.data().get(), 3000);
  printf("%d %d\n", (int)o[2999], thrust::reduce(v.begin(), v.end()));
}
