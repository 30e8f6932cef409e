// wmma with element access and mixed shapes, fed through cuda::barrier and memcpy_async.
// tol: 1e-4
#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda_bf16.h>
#include <mma.h>
#include <cstdio>
using namespace nvcuda;
namespace cg = cooperative_groups;
typedef wmma::fragment<wmma::accumulator, 32, 8, 16, float> Acc;

__global__ void k(const __nv_bfloat16* a, const __nv_bfloat16* b, float* c, float* t32) {
  __shared__ alignas(32) __nv_bfloat16 sa[32 * 16];
  __shared__ alignas(32) float sf[16 * 16];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> bar;
  auto block = cg::this_thread_block();
  if (block.thread_rank() == 0) init(&bar, block.size());
  block.sync();
  cuda::memcpy_async(block, sa, a, cuda::aligned_size_t<16>(sizeof sa), bar);
  for (int i = threadIdx.x; i < 256; i += blockDim.x) sf[i] = (i * 13 % 29) * 0.013f;
  bar.arrive_and_wait();
  const int warp = threadIdx.x / warpSize;
  if (warp != 1) {
    wmma::fragment<wmma::matrix_a, 32, 8, 16, __nv_bfloat16, wmma::col_major> fa;
    wmma::fragment<wmma::matrix_b, 32, 8, 16, __nv_bfloat16, wmma::row_major> fb;
    Acc acc;
    wmma::fill_fragment(acc, 1.f);
    wmma::load_matrix_sync(fa, sa, 32);
    wmma::load_matrix_sync(fb, b + warp * 128, 8);
    for (int i = 0; i <= warp; ++i) wmma::mma_sync(acc, fa, fb, acc);
    for (auto& x : acc.x) x = fmaxf(x, -0.5f);
    wmma::store_matrix_sync(c + warp * 256, acc, 32, wmma::mem_col_major);
  } else {
    using namespace wmma;
    fragment<matrix_a, 16, 16, 8, precision::tf32, row_major> fa;
    fragment<matrix_b, 16, 16, 8, precision::tf32, col_major> fb;
    fragment<accumulator, 16, 16, 8, float> acc;
    load_matrix_sync(acc, sf, 16, mem_row_major);
    load_matrix_sync(fa, sf, 16);
    load_matrix_sync(fb, sf + 8, 16);
    for (int i = 0; i < fa.num_elements; ++i) fa.x[i] = __float_to_tf32(fa.x[i]);
    mma_sync(acc, fa, fb, acc);
    store_matrix_sync(t32, acc, 16, mem_row_major);
  }
}

int main() {
  __nv_bfloat16 *a, *b;
  float* c;
  cudaMallocManaged(&a, 1024);
  cudaMallocManaged(&b, 1024);
  cudaMallocManaged(&c, 4096);
  for (int i = 0; i < 512; ++i) {
    a[i] = __float2bfloat16((i % 17 - 8) * 0.1f);
    b[i] = (i % 7 - 3) * 0.3f;
  }
  k<<<1, 96>>>(a, b, c, c + 256);
  cudaDeviceSynchronize();
  for (int i = 0; i < 768; i += 19) printf("%.5f\n", c[i]);
}
