// Every WMMA shape and element type: the product, and which lane holds which element.
#include <cuda_bf16.h>
#include <mma.h>

#include "rows.cuh"

using namespace nvcuda::wmma;

template <class Fragment>
__device__ uint64_t held_by_lane(const Fragment& fragment) {
  uint64_t checksum = 0;
  for (int i = 0; i < fragment.num_storage_elements; i++) {
    checksum = checksum << 8 ^ checksum >> 55 ^ bits_of(fragment.x[i]);
  }
  return checksum;
}

// Three warps, so that the last has a wavefront to itself.
template <int M, int N, int K, class T, class Stored, class Sum, class LayoutA, class LayoutB>
__global__ void product(Table* table) {
  constexpr int stride = K > 32 ? K : 32;
  __shared__ __align__(32) Stored a[40 * 32], b[40 * 32];
  __shared__ __align__(32) Sum c[3][32 * 32];
  const int t = threadIdx.x, warp = t / 32;
  Rows rows{table, t};
  for (int i = t; i < 40 * 32; i += 96) {
    const auto fill = [](uint32_t bits) {
      if constexpr (std::is_integral_v<Stored>) return Stored(bits);
      else return Stored(float(bits % 16) - 7);
    };
    a[i] = fill(scramble(i));
    b[i] = fill(scramble(~i));
  }
  for (int i = t % 32; i < 32 * 32; i += 32) c[warp][i] = Sum(float(i % 251));
  __syncthreads();

  fragment<matrix_a, M, N, K, T, LayoutA> left;
  fragment<matrix_b, M, N, K, T, LayoutB> right;
  fragment<accumulator, M, N, K, Sum> sum;
  load_matrix_sync(left, a + 32 * warp, stride);
  load_matrix_sync(right, b + 64 * warp, stride);
  load_matrix_sync(sum, c[warp], 32, mem_col_major);
  put(held_by_lane(left)); put(held_by_lane(right)); put(held_by_lane(sum));
  if constexpr (K == 128) bmma_sync(sum, left, right, sum, experimental::bmmaBitOpAND);
  else mma_sync(sum, left, right, sum);
  store_matrix_sync(c[warp], sum, 32, mem_row_major);
  __syncwarp();
  uint64_t checksum = 0;
  for (int i = t % 32; i < 32 * 32; i += 32) checksum = 31 * checksum + bits_of(double(c[warp][i]) + 0.5);
  put(checksum);
  if constexpr (std::is_same_v<T, precision::tf32>) put(__float_to_tf32(from_bits<float>(scramble(t) << 9)));
}

#define PRODUCT(...) \
  report(#__VA_ARGS__, [](Table* table) { product<__VA_ARGS__><<<1, 96>>>(table); })

int main(int argc, char**) {
  is_verbose = argc > 1;
  using bf16 = __nv_bfloat16;
  namespace narrow = experimental::precision;
  PRODUCT(16, 16, 16, half, half, half, row_major, row_major);
  PRODUCT(16, 16, 16, half, half, float, col_major, col_major);
  PRODUCT(32, 8, 16, half, half, float, row_major, col_major);
  PRODUCT(8, 32, 16, half, half, float, row_major, col_major);
  PRODUCT(8, 32, 16, half, half, half, col_major, row_major);
  PRODUCT(16, 16, 16, bf16, bf16, float, row_major, col_major);
  PRODUCT(32, 8, 16, bf16, bf16, float, col_major, row_major);
  PRODUCT(8, 32, 16, bf16, bf16, float, row_major, row_major);
  PRODUCT(16, 16, 16, int8_t, int8_t, int, row_major, col_major);
  PRODUCT(32, 8, 16, uint8_t, uint8_t, int, col_major, col_major);
  PRODUCT(8, 32, 16, int8_t, int8_t, int, row_major, row_major);
  PRODUCT(16, 16, 8, precision::tf32, float, float, row_major, col_major);
  PRODUCT(8, 8, 4, double, double, double, col_major, row_major);
  PRODUCT(8, 8, 32, narrow::s4, int, int, row_major, col_major);
  PRODUCT(8, 8, 128, narrow::b1, unsigned, int, row_major, col_major);
}
