// Templated kernels over float, half and bfloat16, with packed loads and a block reduction.
// tol: 1e-2
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <math_constants.h>
#include <cfloat>
#include <cstdio>
#include <type_traits>
namespace cg = cooperative_groups;

template <class E>
struct alignas(16) Packed {
  static constexpr size_t size = sizeof(int4) / sizeof(E);
  Packed() = default;

  __device__ explicit Packed(int4 bits) { memcpy(&payload, &bits, sizeof bits); }

  __device__ E& operator[](int i) { return payload[i]; }

  __device__ int4 bits() const {
    int4 b;
    memcpy(&b, &payload, sizeof b);
    return b;
  }

  E payload[size];
};
template <class T>
struct Pair;

template <>
struct Pair<half> {
  using type = half2;
};

template <>
struct Pair<nv_bfloat16> {
  using type = nv_bfloat162;
};

struct Stats {
  float sum, squares;
};

template <class T>
__global__ void norm(const T* x, T* y, __nv_fp8_e4m3* q, float* peak) {
  auto block = cg::this_thread_block();
  cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
  __shared__ Stats partial[32];
  size_t at = (block.group_index().x * block.size() + block.thread_rank()) * Packed<T>::size;
  Packed<T> p{__ldcs(reinterpret_cast<const int4*>(x + at))};
  Stats s{};
  for (int i = 0; i < p.size; ++i) {
    s.sum += (float)p[i];
    s.squares += (float)(p[i] * p[i]);
  }
  s = cg::reduce(warp, s,
                 [](Stats a, Stats b) { return Stats{a.sum + b.sum, a.squares + b.squares}; });
  if (warp.thread_rank() == 0) partial[warp.meta_group_rank()] = s;
  block.sync();
  s = warp.thread_rank() < warp.meta_group_size() ? partial[warp.thread_rank()] : Stats{0, 0};
  float n = block.size() * p.size, mean = cg::reduce(warp, s.sum, cg::plus<float>{}) / n;
  float r = rsqrtf(cg::reduce(warp, s.squares, cg::plus<float>()) / n - mean * mean + FLT_EPSILON),
        m = -CUDART_INF_F;
  for (int i = 0; i < p.size; ++i) {
    p[i] = static_cast<T>((static_cast<float>(p[i]) - mean) * r);
    q[at + i] = __nv_fp8_e4m3(x[at + i]);
    m = max(m, abs((float)p[i]));
  }
  if constexpr (!std::is_same_v<T, float>) {
    using T2 = typename Pair<T>::type;
    T2* two = reinterpret_cast<T2*>(&p);
    two[0] = __hfma2(two[0], T2{T(0.5f), T(2)}, __shfl_xor_sync(0xffffffff, two[1], 1));
    two[1] = __hmax2(two[1] - two[0], h2exp(-__habs2(two[0])));
    two[2].x += two[2].y > T(0) ? T(1) : -two[2].y;
  }
  __stcs(reinterpret_cast<int4*>(y + at), p.bits());
  atomicMax((int*)peak, __float_as_int(m));
}

template <class T>
void run() {
  T *x, *y;
  __nv_fp8_e4m3* q;
  float* peak;
  int n = 2 * 96 * Packed<T>::size;
  cudaMallocManaged(&x, n * sizeof(T));
  cudaMallocManaged(&y, n * sizeof(T));
  cudaMallocManaged(&q, n);
  cudaMallocManaged(&peak, 4);
  *peak = 0;
  for (int i = 0; i < n; ++i) x[i] = T(float(i * 37 % 101) / 16 - 3);
  norm<<<2, 96>>>(x, y, q, peak);
  cudaDeviceSynchronize();
  for (int i = 0; i < n; i += 97) printf("%.3f %d ", float(y[i]), q[i].__x);
  printf("%.3f\n", *peak);
}

int main() {
  run<float>();
  run<__half>();
  run<__nv_bfloat16>();
}
