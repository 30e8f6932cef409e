// The number types that lanes hold.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

namespace emulator {

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;
using i8 = int8_t;
using i16 = int16_t;
using i32 = int32_t;
using i64 = int64_t;
using f16 = _Float16;
using f32 = float;
using f64 = double;

template <class To, class From>
constexpr To bit_cast(From value) {
  return __builtin_bit_cast(To, value);
}

template <class T>
T load(const void* place) {
  T value;
  memcpy(&value, place, sizeof value);
  return value;
}

template <class T>
void store(void* place, T value) {
  memcpy(place, &value, sizeof value);
}

template <class T>
constexpr T smaller(T a, T b) {
  return a < b ? a : b;
}

template <class T>
constexpr T larger(T a, T b) {
  return a > b ? a : b;
}

template <class T>
using Bits = std::conditional_t<sizeof(T) == 2, u16, std::conditional_t<sizeof(T) == 4, u32, u64>>;

template <class T>
constexpr bool kIsFloat = std::is_same_v<T, f16> || std::is_floating_point_v<T>;

template <class T>
constexpr Bits<T> kSignBit = Bits<T>{1} << (8 * sizeof(T) - 1);

template <class T>
constexpr T kLowest = std::is_signed_v<T> ? T(u64{1} << (8 * sizeof(T) - 1)) : T{0};

template <class T>
constexpr T kHighest = T(~kLowest<T>);

template <class T>
constexpr T saturate(i64 value) {
  return T(smaller<i64>(larger<i64>(value, kLowest<T>), kHighest<T>));
}

// The fields of an IEEE float.
template <class T>
struct Ieee {
  static constexpr int kFraction = sizeof(T) == 2 ? 10 : sizeof(T) == 4 ? 23 : 52;
  static constexpr Bits<T> kSmallestNormal = Bits<T>{1} << kFraction;
  static constexpr Bits<T> kInfinity = kSignBit<T> - kSmallestNormal;
  static constexpr Bits<T> kQuiet = kSmallestNormal / 2;
  static constexpr int kBias = kInfinity >> (kFraction + 1);
};

template <class T>
constexpr Bits<T> magnitude_bits(T x) {
  return bit_cast<Bits<T>>(x) & ~kSignBit<T>;
}

template <class T>
constexpr int exponent_field(T x) {
  return magnitude_bits(x) >> Ieee<T>::kFraction;
}

template <class T>
constexpr bool is_negative(T x) {
  return bit_cast<Bits<T>>(x) & kSignBit<T>;
}

template <class T>
constexpr bool is_nan(T x) {
  return magnitude_bits(x) > Ieee<T>::kInfinity;
}

template <class T>
constexpr bool is_infinite(T x) {
  return magnitude_bits(x) == Ieee<T>::kInfinity;
}

template <class T>
constexpr bool is_finite(T x) {
  return magnitude_bits(x) < Ieee<T>::kInfinity;
}

template <class T>
constexpr bool is_signalling(T x) {
  return is_nan(x) && !(magnitude_bits(x) & Ieee<T>::kQuiet);
}

template <class T>
constexpr T quieted(T x) {
  return bit_cast<T>(Bits<T>(bit_cast<Bits<T>>(x) | Ieee<T>::kQuiet));
}

template <class T>
constexpr T flushed(T x) {
  const auto bits = bit_cast<Bits<T>>(x);
  return bit_cast<T>(Bits<T>(bits & Ieee<T>::kInfinity ? bits : bits & kSignBit<T>));
}

// The `clamp` modifier: into [0, 1], and NaN to 0.
template <class T>
constexpr T clamped(T x) {
  return x > T(0) ? smaller(x, T(1)) : T(0);
}

// IEEE 754-2008's minNum and maxNum, with -0 below +0.
template <bool kMaximum, class T>
constexpr T extreme(T a, T b) {
  const bool a_is_lower = a < b || (a == b && is_negative(a));
  T result = a_is_lower == kMaximum ? b : a;
  result = is_nan(a) ? b : is_nan(b) ? a : result;
  return is_signalling(a) ? quieted(a) : is_signalling(b) ? quieted(b) : result;
}

constexpr f32 from_bf16(u32 bits) { return bit_cast<f32>(bits << 16); }

constexpr u16 to_bf16(f32 x) {
  const u32 bits = bit_cast<u32>(x);
  return is_nan(x) ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

constexpr f32 from_f16(u32 bits) { return bit_cast<f16>(u16(bits)); }

constexpr u16 to_f16(f32 x) { return bit_cast<u16>(f16(x)); }

constexpr u32 pack_halves(u16 low, u16 high) { return low | u32{high} << 16; }

// `width` bits of `value` from bit `offset` up, sign-extended if T is signed.
template <class T>
constexpr T extract_bits(T value, u32 offset, u32 width) {
  constexpr u32 kSize = 8 * sizeof(T);
  const u32 unused = (kSize - smaller(width, kSize)) % kSize;
  return width ? T(Bits<T>(value >> offset) << unused) >> unused : 0;
}

}  // namespace emulator
