// A swizzled tile of 16-bit elements in shared memory, and its copies from global memory.
#pragma once

#include "ptx.cuh"

namespace fa4 {

constexpr int kChunkElements = 8;  // a chunk is 16 bytes: one access, or one row of an 8x8 matrix
constexpr int kPanelColumns = 64;

// A global tensor whose last axis is the head size.
struct GlobalTensor {
  const void* data;
  bool is_fp8;
};

// Columns are stored in panels of 64, so that a panel's row fills the 32 banks once. Its chunks are
// permuted by the row number, which frees ldmatrix of conflicts and is TMA's 128-byte swizzle.
template <int kRows, int kColumns>
struct SharedTile {
  static constexpr int kChunks = kColumns / kChunkElements;
  static constexpr int kRowBytes = 128;
  static constexpr int kPanelBytes = kRows * kRowBytes;

  alignas(16) char bytes[kRows * kColumns * 2];

  static __device__ __forceinline__ int offset(int row, int chunk) {
    return chunk / 8 * kPanelBytes + row * kRowBytes + ((chunk ^ row) & 7) * 16;
  }

  __device__ __forceinline__ uint4& chunk_at(int row, int chunk) {
    return *reinterpret_cast<uint4*>(bytes + offset(row, chunk));
  }

  // Each of these reads the 16x16 block at (first_row, 16 * step); first_row is a multiple of 16.
  __device__ __forceinline__ void read_queries(uint32_t (&a)[4], int first_row, int step) const {
    ldmatrix_x4(a, block_address(first_row, step, lane_index() % 16, lane_index() / 16));
  }

  // b[0..1] is the B operand of the first 8 keys and b[2..3] that of the others.
  __device__ __forceinline__ void read_keys(uint32_t (&b)[4], int first_row, int step) const {
    const int lane = lane_index();
    ldmatrix_x4(b, block_address(first_row, step, lane % 8 + lane / 16 * 8, lane / 8 % 2));
  }

  // b[0..1] is the B operand of the first 8 columns and b[2..3] that of the others.
  __device__ __forceinline__ void read_values(uint32_t (&b)[4], int first_row, int step) const {
    ldmatrix_x4_trans(b, block_address(first_row, step, lane_index() % 16, lane_index() / 16));
  }

  // The calling warp fills kCount rows from first_row on. The i-th of them is row source_row(i) of
  // the tensor. They have arrived after cp_async_wait_all() and a barrier.
  template <typename Element, int kCount, typename SourceRow>
  __device__ __forceinline__ void fill(int first_row, GlobalTensor tensor, SourceRow source_row) {
    if (tensor.is_fp8) {
      widen_rows<Element, kCount>(first_row, static_cast<const uint4*>(tensor.data), source_row);
    } else {
      copy_rows<kCount>(first_row, static_cast<const uint4*>(tensor.data), source_row);
    }
  }

 private:
  // Equals offset(first_row + row, 2 * step + chunk), arranged so that unrolled loops need only
  // four address registers.
  __device__ __forceinline__ uint32_t block_address(int first_row, int step, int row,
                                                    int chunk) const {
    const int in_panel = offset(row, chunk) ^ (step % 4 * 32);
    return shared_address(bytes) + in_panel + first_row * kRowBytes + step / 4 * kPanelBytes;
  }

  // Eight lanes take a row, one 128-byte line at a time.
  template <int kCount, typename SourceRow>
  __device__ __forceinline__ void copy_rows(int first_row, const uint4* source,
                                            SourceRow source_row) {
    const int chunk = lane_index() % 8;
#pragma unroll
    for (int pass = 0; pass < kCount / 4; ++pass) {
      const int row = 4 * pass + lane_index() / 8;
      const uint4* from = source + source_row(row) * kChunks + chunk;
      const uint32_t to = shared_address(bytes) + first_row * kRowBytes + offset(row, chunk);
#pragma unroll
      for (int panel = 0; panel < kColumns / kPanelColumns; ++panel) {
        cp_async_16(to + panel * kPanelBytes, from + 8 * panel);
      }
    }
  }

  // cp.async cannot convert, so FP8 passes through registers, 16 values at a time.
  template <typename Element, int kCount, typename SourceRow>
  __device__ __forceinline__ void widen_rows(int first_row, const uint4* source,
                                             SourceRow source_row) {
    constexpr int kLanesPerRow = kColumns / 16;
    constexpr int kRowsPerPass = kWarpSize / kLanesPerRow;
    constexpr int kPasses = kCount / kRowsPerPass;
    const int piece = lane_index() % kLanesPerRow;
    const int lane_row = lane_index() / kLanesPerRow;
    uint4 packed[kPasses];
#pragma unroll
    for (int pass = 0; pass < kPasses; ++pass) {
      packed[pass] = source[source_row(pass * kRowsPerPass + lane_row) * kLanesPerRow + piece];
    }
#pragma unroll
    for (int pass = 0; pass < kPasses; ++pass) {
      const int row = first_row + pass * kRowsPerPass + lane_row;
      chunk_at(row, 2 * piece) = widen<Element>(packed[pass].x, packed[pass].y);
      chunk_at(row, 2 * piece + 1) = widen<Element>(packed[pass].z, packed[pass].w);
    }
  }

  template <typename Element>
  static __device__ __forceinline__ uint4 widen(uint32_t low, uint32_t high) {
    return make_uint4(Element::from_e4m3(low & 0xffff), Element::from_e4m3(low >> 16),
                      Element::from_e4m3(high & 0xffff), Element::from_e4m3(high >> 16));
  }
};

}  // namespace fa4
