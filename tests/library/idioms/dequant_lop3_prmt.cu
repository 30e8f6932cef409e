// int4 and int8 dequantisation tricks, carry chains and predicated accesses.
#include <cuda_fp16.h>
#include <cstdint>
#include <cstdio>

template <int lut>
__device__ inline int lop3(int a, int b, int c) {
  int r;
  asm volatile("lop3.b32 %0, %1, %2, %3, %4;\n" : "=r"(r) : "r"(a), "r"(b), "r"(c), "n"(lut));
  return r;
}

template <class T, int n>
struct Vec {
  T e[n];

  __device__ T& operator[](int i) { return e[i]; }
};

__device__ inline void cp_pred(void* s, const void* g, bool pred) {
  const int BYTES = 16;
  uint32_t smem = static_cast<uint32_t>(__cvta_generic_to_shared(s));
  asm volatile(
      "{\n"
      "   .reg .pred p;\n"
      "   setp.ne.b32 p, %0, 0;\n"
      "   @p cp.async.cg.shared.global [%1], [%2], %3;\n"
      "}\n" ::"r"((int)pred),
      "r"(smem), "l"(g), "n"(BYTES));
}

__global__ void k(const uint4* in, uint32_t* out) {
  __shared__ uint4 s[64];
  int t = threadIdx.x;
  s[t] = make_uint4(1, 2, 3, 4);
  cp_pred(s + t, in + t, t % 3);
  asm volatile("cp.async.wait_all;");
  __syncthreads();
  uint4 q = s[63 - t];
  uint32_t* o = out + t * 12;
  int lo = lop3<(0xf0 & 0xcc) | 0xaa>(q.x, 0x000f000f, 0x64006400);
  const int SUB = 0x64086408;
  Vec<half2, 2> f;
  f[0] = __hsub2(*reinterpret_cast<half2*>(&lo), *reinterpret_cast<const half2*>(&SUB));
  o[0] = reinterpret_cast<uint32_t&>(f[0]);
  static constexpr uint32_t mask = 0x5250, magic = 0x64646464;
  asm volatile("prmt.b32 %0,%1,%2,%3;\n" : "=r"(o[1]) : "r"(q.y), "n"(magic), "n"(mask));
  asm volatile("sub.f16x2 %0, %1, %2;\n" : "=r"(o[1]) : "r"(o[1]), "r"(0x64806480));
  __asm__ __volatile__("add.cc.u32 %0, %2, %3;\n\taddc.u32 %1, %4, 0;"
                       : "=r"(o[2]), "=r"(o[3])
                       : "r"(q.x), "r"(q.y), "r"(q.z));
  asm("mad.lo.cc.u32 %0, %1, %2, %3;" : "=r"(o[4]) : "r"(q.x), "r"(q.w), "r"(q.z));
  asm("madc.hi.u32 %0, %1, %2, 0;" : "=r"(o[5]) : "r"(q.x), "r"(q.w));
  asm(R"({
    .reg .b16 a, b; .reg .f32 x;
    mov.b32 {a, b}, %1;  // split
    cvt.f32.f16 x, b; mul.f32 x, x, 0f3FC00000; cvt.rni.sat.s8.f32 %0, x;
  })"
      : "=r"(o[6])
      : "r"(o[1]));
  asm("{ .reg .pred p; .reg .u32 r; shfl.sync.up.b32 r|p, %1, 3, 0, 0xffffffff; @p add.u32 r, r, %1; mov.u32 %0, r; }"
      : "=r"(o[7])
      : "r"(q.w));
  asm("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p; }" : "=r"(o[8]));
  asm("redux.sync.max.s32 %0, %1, 0xffffffff;" : "=r"(o[9]) : "r"(q.z));
  unsigned short e;
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(e) : "f"(t * 9.7f), "f"(-0.01f * t));
  o[10] = e;
  asm volatile(
      "{ .reg .pred p; mov.u32 %0, 0;\nLOOP:\n add.u32 %0, %0, 7; setp.lt.u32 p, %0, %1; @p bra LOOP; }"
      : "=r"(o[11])
      : "r"(t));
}

int main() {
  uint32_t *in, *out;
  cudaMallocManaged(&in, 1024);
  cudaMallocManaged(&out, 64 * 48);
  for (uint32_t i = 0, x = 1; i < 256; ++i) in[i] = x = x * 1664525 + 1013904223;
  k<<<1, 64>>>((uint4*)in, out);
  cudaDeviceSynchronize();
  for (int j = 0; j < 12; ++j) {
    uint32_t h = 0;
    for (int t = 0; t < 64; ++t) h = h * 31 + out[t * 12 + j];
    printf("%d %08x\n", j, h);
  }
}
