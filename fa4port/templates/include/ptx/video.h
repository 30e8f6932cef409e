// The parts of PTX's video instructions: selecting, saturating and merging fields of a word.
#pragma once

#include "bits.h"

namespace fa4port::ptx {

struct Field {
  uint32_t position, length;
};

template <class T>
__device__ inline int64_t field(uint32_t word, Field where) {
  return bfe<T>(word, where.position, where.length);
}

template <class T>
__device__ inline int64_t saturate_field(int64_t value, Field where) {
  const int64_t span = int64_t{1} << where.length, lowest = std::is_signed_v<T> ? -span / 2 : 0;
  return smaller<int64_t>(larger<int64_t>(value, lowest), lowest + span - 1);
}

__device__ inline uint32_t merge_field(int64_t value, uint32_t word, Field where) {
  return bfi<uint32_t>(value, word, where.position, where.length);
}

__device__ inline int64_t then_add(int64_t value, int64_t other) { return value + other; }
__device__ inline int64_t then_min(int64_t value, int64_t other) {
  return smaller<int64_t>(value, other);
}
__device__ inline int64_t then_max(int64_t value, int64_t other) {
  return larger<int64_t>(value, other);
}

// For each lane, a nibble that picks a field of {b, a}; and a bit for each lane that is written.
struct Selectors {
  uint32_t first, second, written;
};

template <int kLanes, class D, class A, class B, Modifiers M = 0, class Action>
__device__ inline uint32_t simd(uint32_t a, uint32_t b, uint32_t c, Selectors picks,
                                Action action) {
  constexpr uint32_t length = 32 / kLanes;
#pragma unroll
  for (uint32_t lane = 0; lane < kLanes; lane++) {
    if (!((picks.written >> lane) & 1)) continue;
    const uint32_t i = (picks.first >> 4 * lane) % 16, j = (picks.second >> 4 * lane) % 16;
    int64_t value = action(field<A>(i < kLanes ? a : b, {i % kLanes * length, length}),
                           field<B>(j < kLanes ? a : b, {j % kLanes * length, length}));
    if (M & sat) value = saturate_field<D>(value, {0, length});
    c = (M & accumulate) ? c + value : merge_field(value, c, {lane * length, length});
  }
  return c;
}

}  // namespace fa4port::ptx
