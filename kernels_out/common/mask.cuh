// Which keys a query sees, and so which tiles a block visits and which of them need masking.
#pragma once

#include <math.h>

#include "fragment.cuh"

namespace fa4 {

__host__ __device__ constexpr int ceil_div(int a, int b) { return (a + b - 1) / b; }

struct KeyRange {
  int begin;
  int end;

  __device__ __forceinline__ bool empty() const { return begin >= end; }

  __device__ __forceinline__ bool contains(int first_key, int count) const {
    return begin <= first_key && first_key + count <= end;
  }

  // One of `splits` parts, cut at whole tiles.
  __device__ __forceinline__ KeyRange split(int index, int splits, int tile_keys) const {
    const int part = ceil_div(ceil_div(max(end - begin, 0), tile_keys), splits) * tile_keys;
    return {begin + index * part, min(end, begin + (index + 1) * part)};
  }
};

// Rows are packed as in QueryRows: row r belongs to token r / group.
struct Mask {
  int group;
  int seqlen_k;
  int begin_of_token_0;  // both move one key per token, before they are clamped to the sequence
  int end_of_token_0;

  template <typename Params>
  __device__ __forceinline__ Mask(const Params& p, int seqlen_q, int keys)
      : group(p.heads_q / p.heads_kv), seqlen_k(keys) {
    const int left = p.window_left < 0 ? keys : min(p.window_left, keys);
    const int right = p.window_right < 0 ? seqlen_q : min(p.window_right, seqlen_q);
    const int diagonal = keys - seqlen_q;
    begin_of_token_0 = diagonal - left;
    end_of_token_0 = diagonal + (p.causal ? 0 : right) + 1;
  }

  __device__ __forceinline__ KeyRange seen_by(int row) const {
    const int token = row / group;
    return {max(begin_of_token_0 + token, 0), min(end_of_token_0 + token, seqlen_k)};
  }

  __device__ __forceinline__ KeyRange seen_by_any(int first_row, int last_row) const {
    return {seen_by(first_row).begin, seen_by(last_row).end};
  }

  __device__ __forceinline__ KeyRange seen_by_all(int first_row, int last_row) const {
    return {seen_by(last_row).begin, seen_by(first_row).end};
  }

  template <int kKeys>
  __device__ __forceinline__ void apply(Fragment<kKeys>& scores, int first_row,
                                        int first_key) const {
    const int lane_key = first_key + fragment_column(0, 0);
    const KeyRange seen[2] = {seen_by(first_row + fragment_row(0)),
                              seen_by(first_row + fragment_row(1))};
    scores.for_each([&](float& score, int half, int n, int i) {
      const int column = 8 * n + i % 2;  // counted from lane_key, which makes it a constant
      const bool visible =
          column >= seen[half].begin - lane_key && column < seen[half].end - lane_key;
      score = visible ? score : -INFINITY;
    });
  }
};

}  // namespace fa4
