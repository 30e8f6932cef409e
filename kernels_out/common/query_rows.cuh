// The query rows of one sequence and one KV head, and where they lie in q, out and lse.
#pragma once
#include "../fa4port/warp.h"

#include "../fa4.h"
#include "fragment.cuh"
#include "shared_tile.cuh"
#include "softmax.cuh"

namespace fa4 {

// Grids are (row blocks, KV heads, batch).
__device__ __forceinline__ int block_kv_head() { return blockIdx.y; }

__device__ __forceinline__ int block_sequence() { return blockIdx.z; }

__device__ __forceinline__ float block_descale(const float* descale, int heads_kv) {
  return descale == nullptr ? 1.0f : descale[block_sequence() * heads_kv + block_kv_head()];
}

__device__ __forceinline__ ScoreScale prefill_score_scale(const Fa4PrefillParams& p) {
  const float q_descale = block_descale(p.q_descale, p.heads_kv);
  const float k_descale = block_descale(p.k_descale, p.heads_kv);
  return ScoreScale(p.softmax_scale * q_descale * k_descale, p.softcap);
}

struct TokenSpan {
  int64_t first;
  int length;

  __device__ __forceinline__ TokenSpan(const int32_t* cu_seqlens, int seqlen) {
    const int sequence = block_sequence();
    first = cu_seqlens == nullptr ? int64_t{sequence} * seqlen : cu_seqlens[sequence];
    length = cu_seqlens == nullptr ? seqlen : cu_seqlens[sequence + 1] - cu_seqlens[sequence];
  }
};

// The query heads that share a KV head are packed into the rows, head fastest, so that one pass
// over K and V serves them all.
struct QueryRows {
  TokenSpan tokens;
  int heads;
  int group;
  int64_t lse_of_head_0;
  int lse_head_stride;

  template <typename Params>
  __device__ __forceinline__ QueryRows(const Params& p, const int32_t* cu_seqlens, int total_q)
      : tokens(cu_seqlens, p.seqlen_q),
        heads(p.heads_q),
        group(p.heads_q / p.heads_kv),
        lse_of_head_0(cu_seqlens == nullptr ? tokens.first * heads : tokens.first),
        lse_head_stride(cu_seqlens == nullptr ? p.seqlen_q : total_q) {}

  __device__ __forceinline__ int count() const { return tokens.length * group; }

  __device__ __forceinline__ int head(int row) const {
    return block_kv_head() * group + row % group;
  }

  // Rows past the end repeat the last one, so loads need no guard.
  __device__ __forceinline__ int64_t tensor_row(int row) const {
    row = min(row, count() - 1);
    return (tokens.first + row / group) * heads + head(row);
  }

  __device__ __forceinline__ int64_t lse_index(int row) const {
    return lse_of_head_0 + int64_t{head(row)} * lse_head_stride + row / group;
  }

  // The calling warp loads kCount rows, from first_row on, to the tile's rows from tile_row on.
  template <typename Element, int kCount, typename Tile>
  __device__ __forceinline__ void load(Tile& tile, int tile_row, int first_row,
                                       GlobalTensor q) const {
    const int64_t lane_row = tensor_row(first_row + lane_index());
    tile.template fill<Element, kCount>(
        tile_row, q, [&](int row) { return fa4port::shfl_sync(kFullMask, lane_row, row); });
  }

  // The calling warp stores 16 finished rows. They pass through rows of the tile that no other
  // warp uses, so that they leave in whole cache lines.
  template <typename Element, int kHeadDim, typename Tile>
  __device__ __forceinline__ void store(Tile& tile, int tile_row, int first_row,
                                        const Fragment<kHeadDim>& output, const float (&lse)[2],
                                        const Fa4PrefillParams& p) const {
    const int lane = lane_index();
    fa4port::syncwarp();
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int row = fragment_row(half);
#pragma unroll
      for (int n = 0; n < Tile::kChunks; ++n) {
        uint32_t* pairs = reinterpret_cast<uint32_t*>(&tile.chunk_at(tile_row + row, n));
        pairs[lane % 4] = Element::pack(output.value[n][2 * half], output.value[n][2 * half + 1]);
      }
      if (p.lse != nullptr && lane % 4 == 0 && first_row + row < count()) {
        p.lse[lse_index(first_row + row)] = lse[half];
      }
    }
    fa4port::syncwarp();
    for (int row = lane / 8; row < kFragmentRows && first_row + row < count(); row += 4) {
      uint4* out = static_cast<uint4*>(p.out) + tensor_row(first_row + row) * Tile::kChunks;
#pragma unroll
      for (int panel = 0; panel < kHeadDim / kPanelColumns; ++panel) {
        const int chunk = 8 * panel + lane % 8;
        out[chunk] = tile.chunk_at(tile_row + row, chunk);
      }
    }
  }
};

}  // namespace fa4
