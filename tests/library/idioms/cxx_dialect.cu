// Things that nvcc accepts.
#include <assert.h>
#include <stdio.h>
#include <algorithm>

struct Shape {
  __device__ virtual float area() const = 0;
};

struct Square : Shape {
  float s;

  __device__ Square(float s) : s(s) {}

  __device__ float area() const override { return s * s; }
};

__device__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }

__device__ __noinline__ float twice(float x) { return 2 * x; }

__device__ float (*table[])(float) = {twice};

inline __host__ __device__ float3 operator+(float3 a, float3 b) {
  return make_float3(a.x + b.x, a.y + b.y, a.z + b.z);
}

inline __host__ __device__ float4 operator*(const float4& a, float b) {
  return {a.x * b, a.y * b, a.z * b, a.w * b};
}

__host__ __device__ int where() {
#ifdef __CUDA_ARCH__
  return __CUDA_ARCH__ >= 700;
#else
  return 2;
#endif
}

template <typename F>
__global__ void each(F f) {
  f(threadIdx.x);
}

struct Fill {
  float* p;

  __device__ void operator()(int i) const { p[i] = i; }
};

extern "C" __global__ void k(float* out, unsigned n) {
  __shared__ float3 s[4];
  __shared__ dim3 where_from;
  Square q(3);
  Shape* p = &q;
  int* heap = (int*)malloc(8);
  heap[1] = 5;
  s[0] = float3{1, 2, 3} + make_float3(1, 1, 1);
  float4 z = {0};
  z.y = 2;
  z = z * 1.5f;
  out[0] = p->area() + fib(10) + table[0](s[0].z) + z.y + z.w + where() + heap[1];
  free(heap);
  out[1] = min(n, 7) + max(-1, 3) + umin(3u, n) + (float)llmax(1LL, 2LL) + __saturatef(1.5f) +
           fdividef(1, 4);
  out[2] = (int)(out[3] * 1e30f) / 1000 + (unsigned)(-out[3]) + (int)nanf("");
  out[4] = __byte_perm(0x11223344, 0x55667788, 0x0527) % 1000 + __clz(0) + __ffsll(0) +
           __mul24(0x1000003, 2) + (1 << (n + 20));
  float sn, cs;
  sincospif(0.5f, &sn, &cs);
  out[5] = sn + cs + powf(2, 3) + pow(2.f, 2) + normcdff(0) + rintf(2.5f);
  printf("%5.2f|%-4d|%llu|%c|%s|%#x\n", out[0], -3, 1ull << 40, 'x', "text", n);
}

int main() {
  float* d;
  cudaMallocManaged(&d, 64);
  each<<<1, 8>>>(Fill{d});
  ::k<<<dim3{1, 1, 1}, 1>>>(d, 20);
  cudaDeviceSynchronize();
  printf("%.2f %.2f %.2f %.2f %.2f %d %d\n", d[0], d[1], d[2], d[4], d[5], where(),
         max(1, 2) + (int)sizeof(float3) + (int)alignof(float4));
}
