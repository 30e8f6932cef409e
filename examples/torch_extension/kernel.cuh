// RMS normalisation: one block a row, with a reduction that counts on 32-lane warps.
#pragma once

#include <cuda_runtime.h>

constexpr int kThreads = 128;
constexpr int kWarps = kThreads / 32;

__device__ inline float warp_sum(float value) {
  for (int distance = 16; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(0xffffffff, value, distance);
  }
  return value;
}

template <typename T>
__global__ void rms_norm_kernel(const T* x, const T* weight, T* out, int width, float epsilon) {
  __shared__ float warp_sums[kWarps];
  const int lane = threadIdx.x % 32;
  const size_t row = size_t(blockIdx.x) * width;

  float squares = 0.0f;
  for (int column = threadIdx.x; column < width; column += kThreads) {
    const float value = x[row + column];
    squares += value * value;
  }
  squares = warp_sum(squares);
  if (lane == 0) warp_sums[threadIdx.x / 32] = squares;
  __syncthreads();

  const float total = warp_sum(lane < kWarps ? warp_sums[lane] : 0.0f);
  const float scale = rsqrtf(total / width + epsilon);
  for (int column = threadIdx.x; column < width; column += kThreads) {
    out[row + column] = T(float(x[row + column]) * scale * float(weight[column]));
  }
}
