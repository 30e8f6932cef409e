// Each kernel reads LDS that nothing wrote. The argument says what becomes of the value.
#include <string>

#include "checks.h"

constexpr int kFilled = 40;

// Only the first kFilled words are written.
__device__ int from_tile(int index) {
  __shared__ int tile[64];
  if (threadIdx.x < kFilled) tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  int value = tile[index];  // the read
  asm volatile("" : "+v"(value));
  return value;
}

__global__ void masked(int* data, int length) {
  const float value = from_tile(threadIdx.x);
  data[threadIdx.x] = threadIdx.x < length ? value * value : 0;
}

__global__ void not_stored(int* data, int length) {
  const int value = from_tile(threadIdx.x);
  if (threadIdx.x < length) data[threadIdx.x] = value;
}

// The compiler reads `task.size` before it looks at `found`.
__global__ void hoisted(int* data, int length) {
  __shared__ struct { int size, start; } task;
  __shared__ bool is_small;
  if (threadIdx.x == 0) {
    bool found = false;
    for (int i = 0; i < length && !found; ++i) {
      if ((found = data[i] == 7)) task = {data[i + 1], i};
    }
    __builtin_amdgcn_wave_barrier();
    asm volatile("" ::: "memory");
    is_small = found && task.size < length;
  }
  __syncthreads();
  if (is_small) data[threadIdx.x] = task.start;
}

__global__ void half_of_a_pair(int* data, int length) {
  __shared__ int2 pairs[64];
  pairs[threadIdx.x].y = length;
  __syncthreads();
  int2 pair;
  const auto* place = (__attribute__((address_space(3))) int2*)&pairs[63 - threadIdx.x];
  asm volatile("ds_read2_b32 %0, %1 offset1:1\n s_waitcnt lgkmcnt(0)"  // the pair
               : "=v"(pair.data)
               : "v"(place)
               : "memory");
  data[threadIdx.x] = length == kFilled ? pair.y : pair.x;
}

// The rest use it in ways that no value of the filler would show in the output.

__global__ void compared(int* data, int) {
  if (from_tile(threadIdx.x) == 12345) data[0] = 1;
}

__global__ void selecting(int* data, int) {
  data[threadIdx.x] = from_tile(threadIdx.x) == 12345 ? 7 : 9;
}

__global__ void uniform(int* data, int length) {
  const int value = __builtin_amdgcn_readfirstlane(from_tile(length));
  if (value + length == 12345 && length > 0) data[threadIdx.x] = 1;
}

__global__ void shuffled(int* data, int) {
  const int value = __shfl_xor(from_tile(threadIdx.x), 63);
  if (threadIdx.x == 0) data[0] = min(value, 5);
}

__global__ void addressing(int* data, int) { data[from_tile(threadIdx.x) % 2] = 0; }

__global__ void multiplied(int* data, int) {
  using Sums = __attribute__((ext_vector_type(4))) float;
  const Sums sums = __builtin_amdgcn_mfma_f32_16x16x4f32(from_tile(threadIdx.x), 0, {}, 0, 0, 0);
  if (threadIdx.x == 0) data[0] = sums[0];
}

int main(int, char** argv) {
  int* data;
  OK(hipMalloc(&data, 128 * sizeof(int)));
  OK(hipMemset(data, 0, 128 * sizeof(int)));
  const std::string name = argv[1];
  const int length = atoi(argv[2]);
#define LAUNCH(kernel) \
  if (name == #kernel) kernel<<<1, 64>>>(data, length);
  LAUNCH(masked) LAUNCH(not_stored) LAUNCH(hoisted) LAUNCH(half_of_a_pair) LAUNCH(compared)
  LAUNCH(selecting) LAUNCH(uniform) LAUNCH(shuffled) LAUNCH(addressing) LAUNCH(multiplied)
  OK(hipDeviceSynchronize());
}
