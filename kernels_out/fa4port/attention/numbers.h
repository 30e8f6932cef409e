// Element types and the matrix instruction.
#pragma once

#include <hip/hip_runtime.h>

#include <type_traits>

#if defined(__HIP_DEVICE_COMPILE__) && !defined(__gfx90a__) && !defined(__gfx942__) && \
    !defined(__gfx950__)
#error "fa4port's attention kernels need the MFMA instructions of gfx90a, gfx942 or gfx950"
#endif

#define FA4PORT_DEVICE __device__ __forceinline__

namespace fa4port::attention {

constexpr int kLanes = 64;
constexpr int kMmaSize = 32;  // rows and columns of one product
constexpr int kChunk = 8;     // elements that a lane moves at once

template <typename T, int kSize>
using Vector = T __attribute__((ext_vector_type(kSize)));

// Eight 16-bit elements. As an operand of `mma`, lanes i and i + 32 hold line i of a 32 x 16 tile.
using Chunk = Vector<uint32_t, 4>;

// A 32 x 32 tile. Lanes j and j + 32 hold column j, in runs of four rows.
using Accumulator = Vector<float, 16>;

FA4PORT_DEVICE int lane_id() { return threadIdx.x % kLanes; }
FA4PORT_DEVICE int lane_line() { return threadIdx.x % kMmaSize; }
FA4PORT_DEVICE int lane_half() { return lane_id() / kMmaSize; }
FA4PORT_DEVICE int wave_id() { return __builtin_amdgcn_readfirstlane(threadIdx.x / kLanes); }

// The row of an accumulator's element, less 4 * lane_half().
constexpr int accumulator_row(int element) { return element / 4 * 8 + element % 4; }

template <typename To, typename From>
FA4PORT_DEVICE To bits_as(From value) {
  return __builtin_bit_cast(To, value);
}

FA4PORT_DEVICE uint32_t low_halves(uint32_t a, uint32_t b) {
  return __builtin_amdgcn_perm(b, a, 0x05040100);
}

FA4PORT_DEVICE uint32_t high_halves(uint32_t a, uint32_t b) {
  return __builtin_amdgcn_perm(b, a, 0x07060302);
}

FA4PORT_DEVICE uint32_t from_lane(uint32_t value, int lane) {
  return __builtin_amdgcn_ds_bpermute(lane * 4, value);
}

FA4PORT_DEVICE int64_t from_lane(int64_t value, int lane) {
  const auto words = bits_as<Vector<uint32_t, 2>>(value);
  return bits_as<int64_t>(Vector<uint32_t, 2>{from_lane(words.x, lane), from_lane(words.y, lane)});
}

// The value in the other lane that holds this lane's column.
FA4PORT_DEVICE float from_other_half(float value) {
  return bits_as<float>(from_lane(bits_as<uint32_t>(value), lane_id() ^ kMmaSize));
}

// Orders a wavefront's own LDS accesses. The hardware keeps them in order; the compiler might not.
FA4PORT_DEVICE void wave_sync() {
  __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "wavefront");
  __builtin_amdgcn_wave_barrier();
}

struct Float16 {
  using Raw = Chunk;

  static FA4PORT_DEVICE uint32_t pack(float a, float b) {
    return bits_as<uint32_t>(Vector<_Float16, 2>{_Float16(a), _Float16(b)});
  }

  static FA4PORT_DEVICE uint32_t pack_weights(float a, float b) { return pack(a, b); }

  // c + a b^T
  static FA4PORT_DEVICE Accumulator mma(Chunk a, Chunk b, Accumulator c) {
    const auto x = bits_as<Vector<_Float16, 8>>(a);
    const auto y = bits_as<Vector<_Float16, 8>>(b);
#if defined(__gfx950__)
    return __builtin_amdgcn_mfma_f32_32x32x16_f16(x, y, c, 0, 0, 0);
#else
    c = __builtin_amdgcn_mfma_f32_32x32x8f16(x.lo, y.lo, c, 0, 0, 0);
    return __builtin_amdgcn_mfma_f32_32x32x8f16(x.hi, y.hi, c, 0, 0, 0);
#endif
  }
};

struct BFloat16 {
  using Raw = Chunk;

  static FA4PORT_DEVICE uint32_t pack(float a, float b) {
    return bits_as<uint32_t>(Vector<__bf16, 2>{__bf16(a), __bf16(b)});
  }

  // Before gfx950, rounding to even costs five instructions a value. Ties go up here, for one.
  // A NaN may be lost, but it reaches the output through the row's sum.
  static FA4PORT_DEVICE uint32_t pack_weights(float a, float b) {
#if defined(__gfx950__)
    return pack(a, b);
#else
    return high_halves(bits_as<uint32_t>(a) + 0x8000, bits_as<uint32_t>(b) + 0x8000);
#endif
  }

  static FA4PORT_DEVICE Accumulator mma(Chunk a, Chunk b, Accumulator c) {
#if defined(__gfx950__)
    using Operand = Vector<__bf16, 8>;
    return __builtin_amdgcn_mfma_f32_32x32x16_bf16(bits_as<Operand>(a), bits_as<Operand>(b), c, 0,
                                                   0, 0);
#else
    const auto x = bits_as<Vector<short, 8>>(a);
    const auto y = bits_as<Vector<short, 8>>(b);
    c = __builtin_amdgcn_mfma_f32_32x32x8bf16_1k(x.lo, y.lo, c, 0, 0, 0);
    return __builtin_amdgcn_mfma_f32_32x32x8bf16_1k(x.hi, y.hi, c, 0, 0, 0);
#endif
  }
};

// NVIDIA's e4m3 (OCP). It is only stored: gfx942's own FP8 instructions mean FNUZ.
struct Float8 {
  using Raw = Vector<uint32_t, 2>;

  // Decodes bytes 1 and 3, exactly.
  static FA4PORT_DEVICE Vector<_Float16, 2> decode(uint32_t bytes) {
    // With the sign in place and the rest one bit lower, the bits read as the value / 256.
    const auto shifted = bits_as<uint32_t>(bits_as<Vector<short, 2>>(bytes) >> 1);
    const auto small = bits_as<Vector<_Float16, 2>>(shifted & 0xbf80bf80);
    // Only the code for NaN overflows under this factor, and infinity times 0 is NaN.
    const Vector<_Float16, 2> overflow = small * _Float16(35840);
    return small * _Float16(256) + overflow * _Float16(0);
  }
};

template <typename Stored>
constexpr int kElementBytes = sizeof(typename Stored::Raw) / kChunk;

// Eight stored elements as eight of the type that the products use.
template <typename Element>
FA4PORT_DEVICE Chunk widen(Chunk raw) {
  return raw;
}

template <typename Element>
FA4PORT_DEVICE Chunk widen(Float8::Raw raw) {
  Chunk chunk;
#pragma unroll
  for (int pair = 0; pair < 4; ++pair) {
    const uint32_t selector = pair % 2 ? 0x030c020c : 0x010c000c;
    const auto values = Float8::decode(__builtin_amdgcn_perm(0, raw[pair / 2], selector));
    if constexpr (std::is_same_v<Element, Float16>) {
      chunk[pair] = bits_as<uint32_t>(values);
    } else {
      chunk[pair] =
          high_halves(bits_as<uint32_t>(float(values.x)), bits_as<uint32_t>(float(values.y)));
    }
  }
  return chunk;
}

}  // namespace fa4port::attention
