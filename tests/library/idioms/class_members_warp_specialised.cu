// Producer and consumer warps in a templated class, a 2D block, and a kernel launched by pointer.
#include <cstdint>
#include <cstdio>
#include <vector>

namespace demo::detail {
template <int Id, int Threads>
struct NamedBarrier {
  static __device__ __forceinline__ void sync() {
    asm volatile("bar.sync %0, %1;" : : "n"(Id), "n"(Threads) : "memory");
  }

  static __device__ __forceinline__ void arrive() {
    asm volatile("barrier.arrive %0, %1;" : : "r"(Id), "r"(Threads) : "memory");
  }
};

struct Coordinates {
  unsigned lane = threadIdx.x;
  unsigned warp;

  __device__ Coordinates() : warp(threadIdx.y) {}

  __device__ unsigned flat(unsigned width = blockDim.x) const { return warp * width + lane; }
};
}  // namespace demo::detail

using namespace demo::detail;
#define TID (threadIdx.x + threadIdx.y * blockDim.x)

template <typename T>
__global__ void __launch_bounds__(128, 1) pipeline(T* out, int rounds) {
  __shared__ T slot[32];
  Coordinates at;
  auto twice = [&](T v) { return v * 2 + T(TID); };
  T total = 0;
  if (at.warp == 0) {
    for (int r = 0; r < rounds; ++r) {
      slot[at.lane] = T(r * 100 + at.lane + blockIdx.x);
      NamedBarrier<1, 64>::arrive();
      NamedBarrier<2, 64>::sync();
    }
  } else if (at.warp == 1) {
    for (int r = 0; r < rounds; ++r) {
      NamedBarrier<1, 64>::sync();
      total += twice(slot[31 - at.lane]);
      NamedBarrier<2, 64>::arrive();
    }
  } else
    total = __shfl_up_sync(~0u, T(at.flat()), 3) + blockDim.x * blockDim.y;
  __syncthreads();
  out[blockIdx.x * 128 + at.flat()] = total;
}

__global__ void plain(int* out, int n) { out[TID] += n + Coordinates().flat(); }

int main() {
  int* d;
  cudaMalloc((void**)&d, 256 * sizeof(int));
  void (*kernels[])(int*, int) = {pipeline<int>, plain};
  for (auto k : kernels) k<<<k == plain ? 1 : 2, dim3(32, 4)>>>(d, 5);
  std::vector<int> h(256);
  cudaMemcpy(h.data(), d, 1024, cudaMemcpyDefault);
  for (int i = 0; i < 256; i += 9) printf("%d ", h[i]);
  printf("\n%s\n", cudaGetErrorName(cudaGetLastError()));
}
