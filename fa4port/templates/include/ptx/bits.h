// PTX's logic, shifts and bit fields. Unlike C++'s, they are defined for any shift or position.
#pragma once

#include "integer.h"

namespace fa4port::ptx {

template <class T>
constexpr uint32_t width_of = 8 * sizeof(T);

template <class T>
__device__ inline T shl(T a, uint32_t amount) {
  return amount < width_of<T> ? a << amount : 0;
}
template <class T>
__device__ inline T shr(T a, uint32_t amount) {
  return amount < width_of<T> ? a >> amount : a < 0 ? -1 : 0;
}
template <class T>
__device__ inline T low_ones(uint32_t count) {
  return ~shl<T>(~T{0}, count);
}

template <Modifiers M>
__device__ inline uint32_t shf_l(uint32_t low, uint32_t high, uint32_t amount) {
  return (M & clamp) ? funnelshift_lc(low, high, amount) : funnelshift_l(low, high, amount);
}
template <Modifiers M>
__device__ inline uint32_t shf_r(uint32_t low, uint32_t high, uint32_t amount) {
  return (M & clamp) ? funnelshift_rc(low, high, amount) : funnelshift_r(low, high, amount);
}

// Bit 4a + 2b + c of `table` is the result for those input bits. A constant table folds away.
__device__ inline uint32_t lop3(uint32_t a, uint32_t b, uint32_t c, uint32_t table) {
  const auto entry = [=](int row) { return (table >> row) & 1 ? ~0u : 0u; };
  const auto pick = [](uint32_t by, uint32_t one, uint32_t zero) {
    return (by & (one ^ zero)) ^ zero;
  };
  return pick(a, pick(b, pick(c, entry(7), entry(6)), pick(c, entry(5), entry(4))),
              pick(b, pick(c, entry(3), entry(2)), pick(c, entry(1), entry(0))));
}

// A nibble with its top bit set fills its byte with the sign of the chosen byte.
__device__ inline uint32_t prmt(uint32_t a, uint32_t b, uint32_t nibbles) {
  const uint32_t bytes = byte_perm(a, b, nibbles & 0x7777);
  uint32_t replaced = 0;
#pragma unroll
  for (int i = 0; i < 4; i++) replaced |= (nibbles >> 4 * i) & 8 ? 0xffu << 8 * i : 0;
  const uint32_t signs = ((bytes >> 7) & 0x01010101) * 0xff;
  return (bytes & ~replaced) | (signs & replaced);
}

// Each named mode is four selectors, of which the last operand chooses one.
#define FA4PORT_PRMT_MODE(mode, selectors)                                          \
  __device__ inline uint32_t prmt_##mode(uint32_t a, uint32_t b, uint32_t choice) { \
    return byte_perm(a, b, static_cast<uint16_t>(selectors >> 16 * (choice % 4)));  \
  }
FA4PORT_PRMT_MODE(f4e, 0x6543'5432'4321'3210)
FA4PORT_PRMT_MODE(b4e, 0x0123'7012'6701'5670)
FA4PORT_PRMT_MODE(rc8, 0x3333'2222'1111'0000)
FA4PORT_PRMT_MODE(ecl, 0x3333'3222'3211'3210)
FA4PORT_PRMT_MODE(ecr, 0x3210'2210'1110'0000)
FA4PORT_PRMT_MODE(rc16, 0x3232'1010'3232'1010)
#undef FA4PORT_PRMT_MODE

template <class T>
__device__ inline uint32_t popc(T a) {
  return sizeof(T) == 4 ? fa4port::popc(a) : popcll(a);
}
template <class T>
__device__ inline uint32_t clz(T a) {
  return sizeof(T) == 4 ? fa4port::clz(a) : clzll(a);
}
template <class T>
__device__ inline T brev(T a) {
  return sizeof(T) == 4 ? __builtin_bitreverse32(a) : __builtin_bitreverse64(a);
}

// The highest bit that is not a sign bit.
template <class T, Modifiers M = 0>
__device__ inline uint32_t bfind(T a) {
  const uint32_t zeros = clz<Unsigned<T>>(a < 0 ? ~a : a);
  if (zeros == width_of<T>) return ~0u;
  return (M & shiftamt) ? zeros : width_of<T> - 1 - zeros;
}

// The 32-bit forms read only the low byte of a position or a length.
template <class T>
__device__ inline uint32_t field_operand(uint32_t value) {
  return sizeof(T) == 4 ? value & 0xff : value;
}

template <class T>
__device__ inline T bfe(T a, uint32_t position, uint32_t length) {
  length = field_operand<T>(length);
  if (length == 0) return 0;
  const uint32_t unused = length < width_of<T> ? width_of<T> - length : 0;
  return T(Unsigned<T>(shr(a, field_operand<T>(position))) << unused) >> unused;
}

template <class T>
__device__ inline T bfi(T field, T base, uint32_t position, uint32_t length) {
  position = field_operand<T>(position);
  const T mask = shl(low_ones<T>(field_operand<T>(length)), position);
  return (base & ~mask) | (shl(field, position) & mask);
}

template <class T, Modifiers M>
__device__ inline T bmsk(T position, uint32_t length) {
  return (M & clamp) ? shl(low_ones<T>(length), position)
                     : shl(low_ones<T>(length % 32), position % 32);
}

template <class T, Modifiers M>
__device__ inline T szext(T a, uint32_t length) {
  return (M & clamp) && length >= 32 ? a : bfe(a, 0, length % 32);
}

}  // namespace fa4port::ptx
