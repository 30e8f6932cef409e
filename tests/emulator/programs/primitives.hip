// rocPRIM's warp and block algorithms, which are built on DPP, against the standard library's.
#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "checks.h"

// rocPRIM 6.4 does not know gfx950, whose atomics are gfx942's.
#include <rocprim/config.hpp>
#if defined(__gfx950__) && HIP_VERSION_MAJOR < 7
#define ROCPRIM_TARGET_CDNA3 1
#endif

#include <rocprim/block/block_radix_sort.hpp>
#include <rocprim/block/block_reduce.hpp>
#include <rocprim/block/block_scan.hpp>
#include <rocprim/warp/warp_reduce.hpp>
#include <rocprim/warp/warp_scan.hpp>
#include <rocprim/warp/warp_sort.hpp>

constexpr int kThreads = 256;

template <class T>
struct Results {
  T sums[kThreads], prefixes[kThreads], sorted[kThreads];
};

template <class T, int kWidth>
__global__ __launch_bounds__(kThreads) void per_warp(const T* in, Results<T>* out) {
  using Reduce = rocprim::warp_reduce<T, kWidth, true>;
  using Scan = rocprim::warp_scan<T, kWidth>;
  __shared__ typename Reduce::storage_type reduce_storage[kThreads / kWidth];
  __shared__ typename Scan::storage_type scan_storage[kThreads / kWidth];
  const int thread = threadIdx.x;
  T value = in[thread];
  Reduce().reduce(value, out->sums[thread], reduce_storage[thread / kWidth]);
  Scan().inclusive_scan(value, out->prefixes[thread], scan_storage[thread / kWidth]);
  rocprim::warp_sort<T, kWidth>().sort(value);
  out->sorted[thread] = value;
}

template <class T>
__global__ __launch_bounds__(kThreads) void per_block(const T* in, Results<T>* out) {
  T values[] = {in[threadIdx.x]}, sum;
  rocprim::block_reduce<T, kThreads>().reduce(values[0], sum);
  if (threadIdx.x == 0) out->sums[0] = sum;
  rocprim::block_scan<T, kThreads>().inclusive_scan(values[0], out->prefixes[threadIdx.x]);
  rocprim::block_radix_sort<T, kThreads, 1>().sort(values);
  out->sorted[threadIdx.x] = values[0];
}

// The values are multiples of 1/8 at most, so their sums are exact in any order.
template <class T>
void check(void (*kernel)(const T*, Results<T>*), int width) {
  T* in = shared_array<T>(kThreads);
  Results<T>* out = shared_array<Results<T>>(1);
  std::mt19937 random(width);
  std::generate_n(in, kThreads, [&] { return T((int(random() % 20000) - 10000) / 8.0); });
  kernel<<<1, kThreads>>>(in, out);
  OK(hipDeviceSynchronize());
  for (int first = 0; first < kThreads; first += width) {
    std::vector<double> expected(in + first, in + first + width), prefixes(width);
    std::partial_sum(expected.begin(), expected.end(), prefixes.begin());
    std::sort(expected.begin(), expected.end());
    CHECK(out->sums[first] == prefixes.back());
    CHECK(std::equal(prefixes.begin(), prefixes.end(), out->prefixes + first));
    CHECK(std::equal(expected.begin(), expected.end(), out->sorted + first));
  }
}

template <class T>
void check_type() {
  check<T>(per_warp<T, 64>, 64);
  check<T>(per_warp<T, 32>, 32);
  check<T>(per_warp<T, 8>, 8);
  check<T>(per_block<T>, kThreads);
}

int main() {
  check_type<int>();
  check_type<float>();
  check_type<double>();
  return finish();
}
