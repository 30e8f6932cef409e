// PTX's integer arithmetic, where C++ has no operator with the same result.
#pragma once

#include <limits>

#include "../integer.h"
#include "registers.h"

namespace fa4port::ptx {

template <class T>
using Unsigned = std::make_unsigned_t<T>;

// A type that holds any product of two T.
template <class T>
using Wide =
    std::conditional_t<std::is_signed_v<T>, std::conditional_t<sizeof(T) == 8, __int128_t, int64_t>,
                       std::conditional_t<sizeof(T) == 8, __uint128_t, uint64_t>>;

template <class To, class From>
__device__ inline To saturate(From value) {
  using Limits = std::numeric_limits<To>;
  if (value < 0)
    return static_cast<int64_t>(value) < int64_t{Limits::min()} ? Limits::min() : value;
  return static_cast<uint64_t>(value) > uint64_t{Limits::max()} ? Limits::max() : value;
}

__device__ inline int32_t add_sat(int32_t a, int32_t b) {
  return saturate<int32_t>(int64_t{a} + b);
}
__device__ inline int32_t sub_sat(int32_t a, int32_t b) {
  return saturate<int32_t>(int64_t{a} - b);
}

__device__ inline uint32_t add_pairs(uint32_t a, uint32_t b) {
  return join<uint32_t>(vec<uint16_t>(a + b, (a >> 16) + (b >> 16)));
}
__device__ inline uint32_t sub_pairs(uint32_t a, uint32_t b) {
  return join<uint32_t>(vec<uint16_t>(a - b, (a >> 16) - (b >> 16)));
}

template <class T>
__device__ inline Wide<T> mul_wide(T a, T b) {
  return Wide<T>{a} * b;
}
template <class T>
__device__ inline T mul_lo(T a, T b) {
  return mul_wide(a, b);
}
template <class T>
__device__ inline T mul_hi(T a, T b) {
  return mul_wide(a, b) >> 8 * sizeof(T);
}

template <class T>
__device__ inline Wide<T> mul24_wide(T a, T b) {
  return mul_wide<T>(T(Unsigned<T>(a) << 8) >> 8, T(Unsigned<T>(b) << 8) >> 8);
}
template <class T>
__device__ inline T mul24_lo(T a, T b) {
  return mul24_wide(a, b);
}
template <class T>
__device__ inline T mul24_hi(T a, T b) {
  return mul24_wide(a, b) >> 16;
}

template <class T, Modifiers M = 0>
__device__ inline T add_carry(T a, T b, bool& carry) {
  const T partial = a + b, sum = partial + ((M & carry_in) && carry);
  if (M & carry_out) carry = partial < a || sum < partial;
  return sum;
}

// The hardware subtracts by adding the complement, so the flag is set when nothing was borrowed.
template <class T, Modifiers M = 0>
__device__ inline T sub_carry(T a, T b, bool& carry) {
  bool flag = (M & carry_in) ? carry : true;
  const T difference = add_carry<T, carry_in | carry_out>(a, ~b, flag);
  if (M & carry_out) carry = flag;
  return difference;
}

template <class T, Modifiers M = 0>
__device__ inline T mad_lo_carry(T a, T b, T c, bool& carry) {
  return add_carry<Unsigned<T>, M>(mul_lo(a, b), c, carry);
}
template <class T, Modifiers M = 0>
__device__ inline T mad_hi_carry(T a, T b, T c, bool& carry) {
  return add_carry<Unsigned<T>, M>(mul_hi(a, b), c, carry);
}

// Division by zero gives all ones on NVIDIA GPUs, and must not be undefined here.
template <class T>
__device__ inline T quotient(T a, T b) {
  if (std::is_signed_v<T> && b == T(-1)) return -Unsigned<T>(a);
  return b == 0 ? T(-1) : a / b;
}
template <class T>
__device__ inline T remainder(T a, T b) {
  if (std::is_signed_v<T> && b == T(-1)) return 0;
  return b == 0 ? T(-1) : a % b;
}

template <class T, Modifiers M, bool kLarger>
__device__ inline Bits<T> extreme_integer(Bits<T> a, Bits<T> b) {
  auto result = split<Element<T>>(a);
#pragma unroll
  for (int i = 0; i < Traits<T>::count; i++) {
    const Element<T> other = split<Element<T>>(b).at[i];
    if (kLarger ? other > result.at[i] : other < result.at[i]) result.at[i] = other;
    if ((M & relu) && result.at[i] < 0) result.at[i] = 0;
  }
  return join<Bits<T>>(result);
}
template <class T, Modifiers M = 0>
__device__ inline Bits<T> smaller(Bits<T> a, Bits<T> b) {
  return extreme_integer<T, M, false>(a, b);
}
template <class T, Modifiers M = 0>
__device__ inline Bits<T> larger(Bits<T> a, Bits<T> b) {
  return extreme_integer<T, M, true>(a, b);
}

template <class T>
__device__ inline T absolute(T a) {
  return a < 0 ? -Unsigned<T>(a) : a;
}

template <class T>
__device__ inline T sad(T a, T b, T c) {
  return Unsigned<T>(c) + (a < b ? Unsigned<T>(b) - a : Unsigned<T>(a) - b);
}

template <class T>
using ByteOf = std::conditional_t<std::is_signed_v<T>, int8_t, uint8_t>;
template <class T>
using HalfOf = std::conditional_t<std::is_signed_v<T>, int16_t, uint16_t>;

template <class A, class B>
__device__ inline uint32_t dp4a(uint32_t a, uint32_t b, uint32_t c) {
  return detail::dot_with_bytes<ByteOf<A>, ByteOf<B>>(a, b, 0, c);
}
template <class A, class B>
__device__ inline uint32_t dp2a_lo(uint32_t a, uint32_t b, uint32_t c) {
  return detail::dot_with_bytes<HalfOf<A>, ByteOf<B>>(a, b, 0, c);
}
template <class A, class B>
__device__ inline uint32_t dp2a_hi(uint32_t a, uint32_t b, uint32_t c) {
  return detail::dot_with_bytes<HalfOf<A>, ByteOf<B>>(a, b, 2, c);
}

}  // namespace fa4port::ptx
