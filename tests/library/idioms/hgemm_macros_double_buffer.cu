// A double-buffered half GEMM whose PTX is all in macros.
// tol: 2e-3
#include <cuda_fp16.h>
#include <cuda_runtime_api.h>
#include <stdint.h>
#include <stdio.h>
#define STR_(x) #x
#define STR(x) STR_(x)
#define CP_ASYNC_CG(dst, src, bytes)                                                        \
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], %2;\n" ::"r"(dst), "l"(src), \
               "n"(bytes))
#define COMMIT asm volatile("cp.async.commit_group;\n" ::)
#define WAIT(n) asm volatile("cp.async.wait_group " STR(n) ";\n" ::)
#define LDMATRIX_X4(R0, R1, R2, R3, addr)                                           \
  asm volatile("ldmatrix.sync.aligned.x4.m8n8.shared.b16 {%0, %1, %2, %3}, [%4];\n" \
               : "=r"(R0), "=r"(R1), "=r"(R2), "=r"(R3)                             \
               : "r"(addr))
#define LDMATRIX_X2_T(R0, R1, addr)                                               \
  asm volatile("ldmatrix.sync.aligned.x2.trans.m8n8.shared.b16 {%0, %1}, [%2];\n" \
               : "=r"(R0), "=r"(R1) /* outputs */                                 \
               : "r"(addr))
#define HMMA(D, A, B)                                                                                       \
  asm volatile(                                                                                             \
      "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3, %4, %5}, {%6, %7}, {%0, %1};\n" \
      : "+r"(D[0]), "+r"(D[1])                                                                              \
      : "r"(A[0]), "r"(A[1]), "r"(A[2]), "r"(A[3]), "r"(B[0]), "r"(B[1]))
#define LDST32(v) (reinterpret_cast<half2*>(&(v))[0])

__device__ inline uint32_t smem_u32(const void* p) {
  uint32_t a;
  asm("{.reg .u64 t;\n cvta.to.shared.u64 t, %1;\n cvt.u32.u64 %0, t;}\n" : "=r"(a) : "l"(p));
  return a;
}

template <const int K>
__global__ void gemm(const half* A, const half* B, half* C) {
  __shared__ __align__(128) half sa[2][48][16], sb[2][16][8];
  const int t = threadIdx.x, w = t / 32, l = t % 32;
  uint32_t c[2] = {0, 0};
  auto load = [&](int k) {
    CP_ASYNC_CG(smem_u32(&sa[k & 1][t / 2][t % 2 * 8]), &A[t / 2 * K + k * 16 + t % 2 * 8], 16);
    if (t < 16)
      CP_ASYNC_CG((uint32_t)__cvta_generic_to_shared(sb[k & 1][t]), &B[(k * 16 + t) * 8], 16);
    COMMIT;
  };
  load(0);
  for (int k = 0; k < K / 16; ++k) {
    if (k + 1 < K / 16) {
      load(k + 1);
      WAIT(1);
    } else
      WAIT(0);
    __syncthreads();
    uint32_t a[4], b[2];
    LDMATRIX_X4(a[0], a[1], a[2], a[3], smem_u32(&sa[k & 1][w * 16 + l % 16][l / 16 * 8]));
    LDMATRIX_X2_T(b[0], b[1], smem_u32(sb[k & 1][l % 16]));
#if defined(__CUDA_ARCH__) && (__CUDA_ARCH__ >= 800)
    HMMA(c, a, b);
#endif
    __syncthreads();
  }
  LDST32(C[(w * 16 + l / 4) * 8 + l % 4 * 2]) = LDST32(c[0]);
  LDST32(C[(w * 16 + l / 4 + 8) * 8 + l % 4 * 2]) = LDST32(c[1]);
}

int main() {
  half *A, *B, *C;
  cudaMallocManaged(&A, 48 * 64 * 2);
  cudaMallocManaged(&B, 64 * 8 * 2);
  cudaMallocManaged(&C, 48 * 8 * 2);
  for (int i = 0; i < 48 * 64; ++i) A[i] = (i * 7 % 13 - 6) / 8.0;
  for (int i = 0; i < 64 * 8; ++i) B[i] = (half)((i * 5 % 11 - 5) * 0.25f);
  gemm<64><<<1, 96>>>(A, B, C);
  cudaDeviceSynchronize();
  for (int i = 0; i < 384; i += 11) printf("%.4f\n", float(C[i]));
}
