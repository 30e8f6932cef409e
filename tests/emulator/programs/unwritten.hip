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

// One lane reads an unwritten word. If it is lane 40, that goes to lanes 41, 32 and 8.
__global__ void exchanged(int* data, int length) {
  int value = from_tile(threadIdx.x == length - 1 ? kFilled : 0);
  value = __builtin_amdgcn_update_dpp(0, value, 0xb1, 15, 15, false);
  value = __builtin_amdgcn_ds_swizzle(value, 9 << 10 | 31);
  value = __builtin_amdgcn_ds_bpermute(4 * (threadIdx.x ^ 40), value);
  data[0] = __builtin_amdgcn_readlane(value, 8);
}

__global__ void packed(int* data, int length) {
  using Pair = __attribute__((ext_vector_type(2))) float;
  Pair pair = {float(from_tile(kFilled)), float(length)};
  asm("v_pk_mul_f32 %0, %0, %0 op_sel:[1,1] op_sel_hi:[0,0]" : "+v"(pair));
  data[threadIdx.x] = length == kFilled ? pair.x : pair.y;
}

__global__ void stacked(int* data, int length) {
  int words[4] = {};
  auto* stack = (volatile __attribute__((address_space(5))) int*)words;
  stack[length % 2] = from_tile(threadIdx.x);
  data[threadIdx.x] = stack[1];
}

__global__ void passed_on(int* data, int length) {
  __shared__ int reversed[64];
  reversed[63 - threadIdx.x] = from_tile(threadIdx.x) + 1;
  __syncthreads();
  const int value = reversed[threadIdx.x];
  if (63 - threadIdx.x < length) data[threadIdx.x] = value;
}

// Rows of A, or columns of B, from the 8th on are unwritten.
template <int kSide, bool kInA>
__global__ void edge(int* data, int length) {
  using Sums = __attribute__((ext_vector_type(kSide * kSide / 64))) float;
  const float value = from_tile(kFilled - 8 + threadIdx.x % kSide);
  const float a = kInA ? value : 1, b = kInA ? 1 : value;
  Sums sums = {};
  if constexpr (kSide == 16) sums = __builtin_amdgcn_mfma_f32_16x16x4f32(a, b, sums, 0, 0, 0);
  if constexpr (kSide == 32) sums = __builtin_amdgcn_mfma_f32_32x32x2f32(a, b, sums, 0, 0, 0);
#pragma unroll
  for (int i = 0; i < kSide * kSide / 64; ++i) {
    const int row = i / 4 * 8 + threadIdx.x / kSide * 4 + i % 4, column = threadIdx.x % kSide;
    if ((kInA ? row : column) < length - kFilled + 8) data[threadIdx.x] = sums[i];
  }
}

// Four products at once, of which the last has unwritten rows or columns.
template <bool kInA>
__global__ void blocks(int* data, int length) {
  using Sums = __attribute__((ext_vector_type(16))) float;
  const float value = from_tile(threadIdx.x < 48 ? 0 : kFilled);
  const Sums sums =
      __builtin_amdgcn_mfma_f32_16x16x1f32(kInA ? value : 1, kInA ? 1 : value, {}, 0, 0, 0);
  data[threadIdx.x] = length == kFilled ? sums[0] + sums[11] : sums[12];
}

constexpr auto rows_of_blocks = blocks<true>, columns_of_blocks = blocks<false>;
constexpr auto rows_of_16 = edge<16, true>, columns_of_16 = edge<16, false>;
constexpr auto rows_of_32 = edge<32, true>, columns_of_32 = edge<32, false>;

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
  LAUNCH(exchanged) LAUNCH(passed_on) LAUNCH(rows_of_16) LAUNCH(rows_of_32) LAUNCH(columns_of_16)
  LAUNCH(columns_of_32) LAUNCH(packed) LAUNCH(stacked) LAUNCH(rows_of_blocks)
  LAUNCH(columns_of_blocks)
  OK(hipDeviceSynchronize());
}
