// A warp's 16 rows of scores or outputs, in the register layout that mma.sync and wgmma share.
#pragma once

#include "ptx.cuh"

namespace fa4 {

constexpr int kFragmentRows = 16;

// Each lane holds parts of two rows, called its halves, and shares them with the other three lanes
// of its quad. value[n][i] lies in half i / 2, at column fragment_column(n, i).
__device__ __forceinline__ int fragment_row(int half) { return lane_index() / 4 + 8 * half; }

__device__ __forceinline__ int fragment_column(int n, int i) {
  return 8 * n + 2 * (lane_index() % 4) + i % 2;
}

template <int kColumns>
struct Fragment {
  float value[kColumns / 8][4];

  // Calls visit(element, half, n, i) on everything that this lane holds.
  template <typename Visit>
  __device__ __forceinline__ void for_each(Visit visit) {
#pragma unroll
    for (int n = 0; n < kColumns / 8; ++n) {
#pragma unroll
      for (int i = 0; i < 4; ++i) visit(value[n][i], i / 2, n, i);
    }
  }

  __device__ __forceinline__ void scale_rows(const float (&factor)[2]) {
    for_each([&](float& element, int half, int, int) { element *= factor[half]; });
  }

  // Rounds columns [16 * step, 16 * step + 16) into the A operand of the next product.
  template <typename Element>
  __device__ __forceinline__ void to_operand(uint32_t (&operand)[4], int step) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const float* pair = &value[2 * step + i / 2][2 * (i % 2)];
      operand[i] = Element::pack(pair[0], pair[1]);
    }
  }
};

}  // namespace fa4
