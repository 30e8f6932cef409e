// What nvcc accepts and clang does not, or reads differently. Each check holds in CUDA.
#include <cstdio>
#include <cuda.h>
#include <cuda_runtime.h>

#define API(name) cuda##name

struct Tally {
  int count = 7;
};
struct Pair {
  int first, second;
};

__device__ Pair __shfl_xor_sync(unsigned mask, Pair pair, int lanes) {
  return {__shfl_xor_sync(mask, pair.first, lanes), __shfl_xor_sync(mask, pair.second, lanes)};
}
__device__ float atomicMax(float* address, float value) { return *address = value + 1; }
__device__ float2 operator*(float2 a, float2 b) { return {a.x * b.y, a.y * b.x}; }
__device__ unsigned first_of(uint3 index);
unsigned first_of(uint3 index) { return index.x; }

template <int>
__device__ float never_used(cudaTextureObject_t texture) {
  return tex1D<float>(texture, 0);
}

template <int>
__global__ void never_instantiated(int* out) {
  *out = never_declared[0];
}

struct Position {
  unsigned thread = threadIdx.x;
};

__global__ void __launch_bounds__(64, 2) check(int* failures, const __grid_constant__ Pair given) {
  __device__ __shared__ float largest;
  __shared__ __align__(16) Tally tallies[2], total;
  __shared__ dim3 shape;
  const int thread = Position().thread;
  if (thread % 32 == 0) tallies[thread / 32].count = thread;
  if (thread == 0) {
    total.count = 3;
    shape = blockDim;
    atomicMax(&largest, 4.0f);
  }
  asm volatile("bar.sync 1, 64;" ::: "memory");

  const float one = given.first;
  float4 zeros[2] = {0}, literal = {2}, named{one};
  const char narrowed[] = {thread};
  const Pair other = __shfl_xor_sync(~0u, Pair{thread, -thread}, 1);
#pragma unroll
  const bool holds[] = {
      tallies[1].count + total.count == 35 && shape.x == 64,
      largest == 5 && (float2{1, 2} * float2{3, 4}).x == 4,
      zeros[1].w == 0 && literal.x == 2 && literal.y == 0 && named.x == 1 && named.w == 0,
      narrowed[0] == first_of(threadIdx) && other.second == -(thread ^ 1),
  };
  for (int i = 0; i < 4; i++) atomicAdd(failures + i, !holds[i]);
  atomicAdd(failures + 4, 1);
}

bool failed(cudaError_t error) { return error != cudaSuccess; }
bool failed(CUresult error) { return error != CUDA_SUCCESS; }

void CUDART_CB unused_callback(void*) {}

int main() {
  int* counts;
  API(MallocManaged)(&counts, 5 * sizeof(int));
  API(Memset)(counts, 0, 5 * sizeof(int));
  check<< <1, 64>> >(counts, Pair{1, 2});
  if (failed(API(DeviceSynchronize)())) return 1;
  printf("failures %d %d %d %d threads %d\n", counts[0], counts[1], counts[2], counts[3], counts[4]);
}
