// Runs generated functions on the host and on the GPU, and compares every variable's bits.
// The helpers here keep the generated code free of undefined and unspecified behaviour.
#pragma once

#include <limits>
#include <random>
#include <type_traits>

#include "checks.h"

#define BOTH __host__ __device__ inline

using i8 = int8_t;
using u8 = uint8_t;
using i16 = int16_t;
using u16 = uint16_t;
using i32 = int32_t;
using u32 = uint32_t;
using i64 = int64_t;
using u64 = uint64_t;
using f16 = _Float16;
using f32 = float;
using f64 = double;
template <class T>
using Pair = T __attribute__((ext_vector_type(2)));

#ifdef __HIP_DEVICE_COMPILE__
using bf16 = __bf16;
#else
// On x86, __bf16 needs a recent libgcc and may keep more precision than the type has.
struct bf16 {
  __host__ __device__ explicit bf16(f32 x) {
    const u32 wide = __builtin_bit_cast(u32, x);
    bits = x != x ? 0x7fc0 : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
  }
  __host__ __device__ operator f32() const { return __builtin_bit_cast(f32, u32{bits} << 16); }
  u16 bits;
};
#endif

constexpr int kWords = 32, kThreads = 128, kUniformRuns = 8;

template <class T>
constexpr bool kIsFloat = !std::is_integral_v<T>;
template <class T>
using Bits = std::conditional_t<sizeof(T) == 2, u16, std::conditional_t<sizeof(T) == 4, u32, u64>>;

// The sign and payload of a NaN differ between machines. On floats, the compiler may drop this.
template <class T>
BOTH Bits<T> canonical(Bits<T> bits) {
  const auto infinity = __builtin_bit_cast(Bits<T>, T(__builtin_inff()));
  return Bits<T>(bits << 1) > Bits<T>(infinity << 1) ? Bits<T>(-1) >> 1 : bits;
}

template <class T>
BOTH T from_bits(u64 bits) {
  if constexpr (kIsFloat<T>) {
    return __builtin_bit_cast(T, canonical<T>(bits));
  } else {
    return std::is_same_v<T, bool> ? bits & 1 : T(bits);
  }
}

template <class T>
BOTH u64 to_bits(T x) {
  if constexpr (kIsFloat<T>) {
    return canonical<T>(__builtin_bit_cast(Bits<T>, x));
  } else {
    return x;
  }
}

// Half of the floats are of ordinary size, and the rest are any bits at all.
template <class T>
BOTH T input(u64 bits) {
  if (kIsFloat<T> && bits >> 61 & 1) return T(i16(bits) / 256.0f);
  return from_bits<T>(bits);
}

template <class To, class From>
BOTH To convert(From x) {
  if constexpr (kIsFloat<From> && !kIsFloat<To> && !std::is_same_v<To, bool>) {
    using Limits = std::numeric_limits<To>;
    return f64(x) > f64(Limits::min()) - 1 && f64(x) < f64(Limits::max()) ? To(x) : To(0);
  } else if constexpr (std::is_same_v<To, bf16> || std::is_same_v<From, bf16>) {
    return To(f32(x));
  } else {
    return To(x);
  }
}

template <class T>
BOTH T divisor(T x) {
  return x == 0 || x == T(-1) ? 3 : x;
}

template <class T>
BOTH T multiply_high(T a, T b) {
  using Wide = std::conditional_t<std::is_signed_v<T>, __int128, unsigned __int128>;
  return Wide(a) * b >> 8 * sizeof(T);
}

// fmin and fmax may give either zero.
template <class T>
BOTH T positive_zero(T x) {
  return x == T(0) ? T(0) : x;
}

template <class T>
BOTH T join(Pair<T> pair) {
  return T(pair.x - pair.y);
}

template <class T>
__host__ __device__ __attribute__((noinline)) T called(T a, T b, bool first) {
  return first ? a : T(a - b);
}

using Function = void(const u64* in, u64* out);

template <Function function>
__global__ void per_thread(const u64* in, u64* out) {
  function(in + threadIdx.x * kWords, out + threadIdx.x * kWords);
}

// The same inputs in all lanes bring out the scalar instructions.
template <Function function>
__global__ void per_block(const u64* __restrict__ in, u64* __restrict__ out) {
  function(in + blockIdx.x * kWords, out + blockIdx.x * kWords);
}

inline u64 awkward_bits(std::mt19937_64& random) {
  const u64 bits = random(), power = u64{1} << bits % 64;
  const u64 choices[] = {bits, bits, bits, bits, bits % 40, -(bits % 40), power, power - 1};
  return choices[random() % std::size(choices)];
}

template <Function function>
void compare(int seed) {
  static u64* in = shared_array<u64>(kThreads * kWords);
  static u64* out = shared_array<u64>(kThreads * kWords);
  std::mt19937_64 random(seed);
  for (int word = 0; word < kThreads * kWords; ++word) in[word] = awkward_bits(random);
  for (const int runs : {kThreads, kUniformRuns}) {
    memset(out, 0, sizeof(u64) * kThreads * kWords);
    if (runs == kThreads) {
      per_thread<function><<<1, runs>>>(in, out);
    } else {
      per_block<function><<<runs, 1>>>(in, out);
    }
    OK(hipDeviceSynchronize());
    for (int run = 0; run < runs; ++run) {
      u64 expected[kWords] = {};
      function(in + run * kWords, expected);
      for (int word = 0; word < kWords; ++word) {
        if (out[run * kWords + word] == expected[word]) continue;
        printf("seed %d, run %d of %d, variable %d: GPU %#lx, host %#lx\n", seed, run, runs, word,
               out[run * kWords + word], expected[word]);
        return;
      }
    }
  }
}
