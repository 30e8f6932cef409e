// Old-style reductions: volatile shared memory, templates on the block size, a last-block pattern.
#include <cuda.h>
#include <device_launch_parameters.h>
#include <iostream>
#include <numeric>
#include <vector>

template <class T>
struct SharedMemory {
  __device__ operator T*() {
    extern __shared__ __align__(16) unsigned char raw[];
    return reinterpret_cast<T*>(raw);
  }
};

__device__ unsigned int retired = 0;

template <unsigned B>
__device__ void warpReduce(volatile int* s, unsigned t) {
  int v = s[t];
  if (B >= 64) {
    v += s[t + 32];
    __syncwarp();
    s[t] = v;
    __syncwarp();
  }
#pragma unroll 5
  for (int o = 16; o; o >>= 1) {
    v += s[t + o];
    __syncwarp();
    s[t] = v;
    __syncwarp();
  }
}

template <unsigned B>
__global__ void reduce(const int* __restrict__ in, volatile int* part, int n) {
  int* s = SharedMemory<int>();
  __shared__ bool last;
  unsigned t = threadIdx.x;
  int sum = 0;
  for (int i = blockIdx.x * B + t; i < n; i += B * gridDim.x) sum += __ldg(in + i);
  s[t] = sum;
  __syncthreads();
  for (unsigned k = B / 2; k > 32; k >>= 1) {
    if (t < k) s[t] += s[t + k];
    __syncthreads();
  }
  if (t < warpSize) warpReduce<B>(s, t);
  if (t == 0) {
    part[blockIdx.x] = s[0];
    __threadfence();
    last = atomicInc(&retired, gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  if (last && t < 32) {
    int v = t < gridDim.x ? part[t] : 0;
    v = __reduce_add_sync(0xFFFFFFFFU, v);
    if (!t) {
      part[0] = v;
      retired = 0;
    }
  }
}

__global__ void compact(const int* in, int* out, int* count) {
  int v = in[blockIdx.x * blockDim.x + threadIdx.x];
  unsigned mask = __ballot_sync(-1, v % 3 == 0);
  if (v % 3) return;
  int lane = threadIdx.x & (warpSize - 1), leader = __ffs(mask) - 1, base;
  if (lane == leader) base = atomicAdd(count, __popc(mask));
  base = __shfl_sync(mask, base, leader);
  out[base + __popc(mask & ((1u << lane) - 1))] = v;
}

__global__ void spin(int* lock, int* counter) {
  if (threadIdx.x % 32 == 0) {
    while (atomicCAS(lock, 0, 1) != 0) {
    }
    __threadfence();
    *(volatile int*)counter += 1;
    __threadfence();
    atomicExch(lock, 0);
  }
}

int main() {
  std::vector<int> h(5120);
  std::iota(h.begin(), h.end(), -77);
  int *in, *part, *out;
  cudaMalloc(&in, 20480);
  cudaMalloc(&out, 20480);
  cudaMallocManaged(&part, 256);
  cudaMemcpy(in, h.data(), 20480, cudaMemcpyHostToDevice);
  reduce<256><<<7, 256, 1024>>>(in, part, 5000);
  cudaDeviceSynchronize();
  std::cout << part[0] << std::endl;
  reduce<1024><<<3, 1024, 4096>>>(in, part, 5120);
  cudaDeviceSynchronize();
  std::cout << part[0] << std::endl;
  part[0] = 0;
  cudaMemset(out, 0, 20480);
  compact<<<32, 160>>>(in, out, part);
  cudaMemcpy(h.data(), out, 20480, cudaMemcpyDeviceToHost);
  std::cout << part[0] << " " << std::accumulate(h.begin(), h.end(), 0) << "\n";
  part[0] = part[1] = 0;
  spin<<<3, 256>>>(part, part + 1);
  cudaDeviceSynchronize();
  std::cout << part[1] << "\n";
}
