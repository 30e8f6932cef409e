// The Ampere instructions that have no CUDA C++ spelling.
#pragma once
#include "../fa4port/ptx/matrix.h"
#include "../fa4port/ptx/real.h"
#include "../fa4port/runtime.h"

#include <hip/hip_runtime.h>
#include <stdint.h>

namespace fa4 {

constexpr int kWarpSize = 32;
constexpr unsigned kFullMask = 0xffffffffu;

__device__ __forceinline__ int lane_index() { return threadIdx.x % kWarpSize; }

__device__ __forceinline__ int warp_index() { return threadIdx.x / kWarpSize; }

__device__ __forceinline__ uint32_t shared_address(const void* pointer) {
  return static_cast<uint32_t>(fa4port::cvta_generic_to_shared(pointer));
}

__device__ __forceinline__ void cp_async_16(uint32_t destination, const void* source) {
  fa4port::ptx::cp_async(fa4port::ptx::shared(destination), fa4port::ptx::global(source), 16);
}

__device__ __forceinline__ void cp_async_wait_all() {
  fa4port::ptx::cp_async_commit_group();
  fa4port::ptx::cp_async_wait_group(0);
}

__device__ __forceinline__ void ldmatrix_x4(uint32_t (&r)[4], uint32_t address) {
  fa4port::ptx::tie(r[0], r[1], r[2], r[3]) =
      fa4port::ptx::ldmatrix<4>(fa4port::ptx::shared(address));
}

__device__ __forceinline__ void ldmatrix_x4_trans(uint32_t (&r)[4], uint32_t address) {
  fa4port::ptx::tie(r[0], r[1], r[2], r[3]) =
      fa4port::ptx::ldmatrix<4, fa4port::ptx::trans>(fa4port::ptx::shared(address));
}

__device__ __forceinline__ float exp2_hardware(float x) {
  float y;
  y = fa4port::ptx::ex2<float, fa4port::ptx::approx | fa4port::ptx::ftz>(x);
  return y;
}

}  // namespace fa4
