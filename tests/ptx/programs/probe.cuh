// Runs a kernel on edge cases and random values, and prints a checksum for each result it records.
// With any argument the program prints every value, which shows where two platforms differ.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <cstdio>
#include <cstring>

constexpr int kThreads = 512, kBlock = 128, kMaxRows = 400, kNameLength = 96;

// Three operands of each type. Threads 0 to 255 get every pair of 16 edge cases as the first two.
struct Inputs {
  uint64_t l[3];
  double d[3];
  uint32_t r[3], f16x2[3], bf16x2[3];
  float f[3];
};

struct Results {
  Inputs inputs[kThreads];
  uint64_t values[kMaxRows][kThreads];
  char names[kMaxRows][kNameLength];
};

__device__ __noinline__ void record(Results* results, int thread, int row, const char* name,
                                    uint64_t bits) {
  results->values[row][thread] = bits;
  for (int i = 0; thread == 0 && i < kNameLength - 1 && name[i]; i++) {
    results->names[row][i] = name[i];
  }
}

struct Probe {
  Results* results;
  int thread, row = 0;

  __device__ Probe(Results* all) : results(all), thread(blockIdx.x * kBlock + threadIdx.x) {}
  __device__ Inputs inputs() const { return results->inputs[thread]; }
  __device__ void put(const char* name, uint64_t x) { record(results, thread, row++, name, x); }
  __device__ void put(const char* name, uint32_t x) { put(name, uint64_t{x}); }
  __device__ void put(const char* name, uint16_t x) { put(name, uint64_t{x}); }
  // PTX leaves the payload of a NaN open.
  __device__ void put(const char* name, float x) { put(name, x != x ? ~0u : __float_as_uint(x)); }
  __device__ void put(const char* name, double x) {
    put(name, x != x ? ~uint64_t{0} : static_cast<uint64_t>(__double_as_longlong(x)));
  }
};

inline uint64_t random_bits() {
  static uint64_t state = 2024;
  state = state * 6364136223846793005ull + 1442695040888963407ull;
  return state ^ state >> 29;
}

// A float of the given layout: edge case number `edge`, or a random one if that is negative.
inline uint64_t float_bits(int edge, int exponent_bits, int mantissa_bits) {
  const uint64_t unit = 1ull << mantissa_bits, sign = unit << exponent_bits;
  const uint64_t infinity = sign - unit, one = infinity / 2 & infinity;
  const uint64_t edges[] = {0, sign, 1, sign + unit - 1, unit, one, sign + one, one + 1,
                            one - unit, one + unit / 2, sign + one + unit + unit / 4,
                            infinity - 1, sign + infinity - 1, infinity, sign + infinity, sign - 1};
  if (edge >= 0) return edges[edge];
  const int spread = exponent_bits == 5 ? 24 : random_bits() % 4 ? 24 : 140;
  const uint64_t exponent = one + (random_bits() % spread - spread / 2) * unit;
  const uint64_t mantissa = random_bits() % unit & ~0ull << random_bits() % mantissa_bits;
  return (random_bits() & sign) | exponent | mantissa;
}

inline uint64_t integer_bits(int edge, int bits) {
  const uint64_t top = 1ull << (bits - 1);
  const uint64_t edges[] = {0,   1,       2,       7,     31,    32,         33,        64,
                            top, top - 1, top + 1, ~0ull, ~1ull, 0x00800080, 0x7fff8000, 0x105};
  return edge >= 0 ? edges[edge] : random_bits() >> random_bits() % 3 * 20;
}

inline Inputs make_inputs(int thread) {
  Inputs in;
  const int edges[] = {thread % 16, thread / 16, static_cast<int>(random_bits() % 16)};
  for (int i = 0; i < 3; i++) {
    const int edge = thread < 256 ? edges[i] : -1;
    const uint64_t single = float_bits(edge, 8, 23), twice = float_bits(edge, 11, 52);
    memcpy(&in.f[i], &single, sizeof(float));
    memcpy(&in.d[i], &twice, sizeof(double));
    in.r[i] = integer_bits(edge, 32);
    in.l[i] = integer_bits(edge, 64);
    in.f16x2[i] = float_bits(edge, 5, 10);
    in.f16x2[i] |= float_bits(-1, 5, 10) << 16;
    in.bf16x2[i] = float_bits(edge, 8, 7);
    in.bf16x2[i] |= float_bits(-1, 8, 7) << 16;
  }
  return in;
}

template <class Launch>
int run_probe(Launch launch, bool prints_all) {
  static Results host;
  memset(&host, 0, sizeof host);
  for (int thread = 0; thread < kThreads; thread++) host.inputs[thread] = make_inputs(thread);
  Results* device;
  if (cudaMalloc(&device, sizeof host) != cudaSuccess) return 1;
  if (cudaMemcpy(device, &host, sizeof host, cudaMemcpyHostToDevice) != cudaSuccess) return 1;
  launch(device);
  if (cudaMemcpy(&host, device, sizeof host, cudaMemcpyDeviceToHost) != cudaSuccess) return 1;
  for (int row = 0; host.names[row][0]; row++) {
    unsigned long long checksum = 0;
    printf("%s:", host.names[row]);
    for (unsigned long long value : host.values[row]) {
      checksum = (checksum ^ checksum >> 31) * 0x100000001b3ull + value;
      if (prints_all) printf(" %llx", value);
    }
    printf(" %016llx\n", checksum);
  }
  return 0;
}

#define RUN_PROBE(kernel) \
  run_probe([](Results* results) { kernel<<<kThreads / kBlock, kBlock>>>(results); }, argc > 1)

// The C++ type behind each constraint letter.
using type_h = uint16_t;
using type_r = uint32_t;
using type_l = uint64_t;
using type_f = float;
using type_d = double;

// Records one instruction. `out` and `in` are constraint letters, and `v` holds the sources.
#define PROBE(name, text, out, in, v)                                     \
  {                                                                       \
    type_##out result;                                                    \
    const type_##in first = v[0], second = v[1], third = v[2];            \
    asm(text : "=" #out(result) : #in(first), #in(second), #in(third));   \
    probe.put(name, result);                                              \
  }
#define UNARY(op, out, in, v) PROBE(op, op " %0, %1;", out, in, v)
#define BINARY(op, out, in, v) PROBE(op, op " %0, %1, %2;", out, in, v)
#define TERNARY(op, out, in, v) PROBE(op, op " %0, %1, %2, %3;", out, in, v)
#define BLOCK(text, out, in, v) PROBE(text, "{ .reg .pred p, q; " text " }", out, in, v)
