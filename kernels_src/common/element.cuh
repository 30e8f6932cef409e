// The two 16-bit types that the tensor cores multiply, handled as packed pairs.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <stdint.h>

namespace fa4 {

__device__ __forceinline__ __half2 widen_e4m3_pair(uint16_t bytes) {
  return __half2(__nv_cvt_fp8x2_to_halfraw2(bytes, __NV_E4M3));
}

struct Fp16 {
  static __device__ __forceinline__ uint32_t pack(float low, float high) {
    const __half2 pair = __floats2half2_rn(low, high);
    return reinterpret_cast<const uint32_t&>(pair);
  }

  static __device__ __forceinline__ uint32_t from_e4m3(uint16_t bytes) {
    const __half2 pair = widen_e4m3_pair(bytes);
    return reinterpret_cast<const uint32_t&>(pair);
  }

  // d (16x8) += a (16x16) * b (16x8)
  static __device__ __forceinline__ void mma(float (&d)[4], const uint32_t (&a)[4], uint32_t b0,
                                             uint32_t b1) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
  }
};

struct Bf16 {
  static __device__ __forceinline__ uint32_t pack(float low, float high) {
    const __nv_bfloat162 pair = __floats2bfloat162_rn(low, high);
    return reinterpret_cast<const uint32_t&>(pair);
  }

  // Every e4m3 value is exact in bf16, so the upper halves of the floats are the result.
  static __device__ __forceinline__ uint32_t from_e4m3(uint16_t bytes) {
    const float2 pair = __half22float2(widen_e4m3_pair(bytes));
    return __byte_perm(__float_as_uint(pair.x), __float_as_uint(pair.y), 0x7632);
  }

  static __device__ __forceinline__ void mma(float (&d)[4], const uint32_t (&a)[4], uint32_t b0,
                                             uint32_t b1) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
  }
};

}  // namespace fa4
