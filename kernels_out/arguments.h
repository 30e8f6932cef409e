// Host-side checks of the entry points' arguments: pointers, then shapes, types and values.
#pragma once

#include <math.h>

#include "fa4.h"

namespace fa4 {

constexpr int kMaxGridExtent = 65535;  // of batch and heads, which index a grid's y and z
constexpr int kMaxLength = 1 << 29;    // keeps sums of positions and windows inside an int

inline bool is_aligned_tensor(const void* pointer) {
  return pointer != nullptr && reinterpret_cast<uintptr_t>(pointer) % 16 == 0;
}

inline bool in_range(int64_t value, int64_t lowest, int64_t highest) {
  return lowest <= value && value <= highest;
}

inline bool is_16_bit(int dtype) { return dtype == FA4_FP16 || dtype == FA4_BF16; }

inline int page_size_of(const Fa4DecodeParams& params) {
  return params.page_size == 0 ? FA4_DEFAULT_PAGE_SIZE : params.page_size;
}

template <typename Params>
Fa4Status check_shared_fields(const Params& p, bool dtypes_are_supported) {
  if (!in_range(p.batch, 1, kMaxGridExtent) || !in_range(p.heads_q, 1, kMaxGridExtent) ||
      p.heads_kv < 1 || p.heads_q % p.heads_kv != 0 ||
      !in_range(int64_t{p.seqlen_q} * p.heads_q, 0, kMaxLength)) {
    return FA4_BAD_SHAPE;
  }
  if (!dtypes_are_supported || (p.head_dim != 64 && p.head_dim != 128 && p.head_dim != 256)) {
    return FA4_UNSUPPORTED;
  }
  if (!isfinite(p.softmax_scale) || p.softmax_scale <= 0 || !isfinite(p.softcap) || p.softcap < 0) {
    return FA4_BAD_VALUE;
  }
  return FA4_OK;
}

inline Fa4Status check_arguments(const Fa4PrefillParams* params) {
  if (params == nullptr) return FA4_BAD_POINTER;
  const Fa4PrefillParams& p = *params;
  const bool varlen = p.cu_seqlens_q != nullptr;
  if (!is_aligned_tensor(p.q) || !is_aligned_tensor(p.k) || !is_aligned_tensor(p.v) ||
      !is_aligned_tensor(p.out) || varlen != (p.cu_seqlens_k != nullptr)) {
    return FA4_BAD_POINTER;
  }
  if (!in_range(p.seqlen_k, 0, kMaxLength) || (varlen && (p.total_q < 0 || p.total_k < 0))) {
    return FA4_BAD_SHAPE;
  }
  return check_shared_fields(p, is_16_bit(p.dtype) || p.dtype == FA4_FP8_E4M3);
}

inline Fa4Status check_arguments(const Fa4DecodeParams* params) {
  if (params == nullptr) return FA4_BAD_POINTER;
  const Fa4DecodeParams& p = *params;
  if (!is_aligned_tensor(p.q) || !is_aligned_tensor(p.k_cache) || !is_aligned_tensor(p.v_cache) ||
      !is_aligned_tensor(p.out) || p.block_table == nullptr || p.seqlens_k == nullptr ||
      (p.num_splits > 1 && !is_aligned_tensor(p.workspace))) {
    return FA4_BAD_POINTER;
  }
  if (p.page_size < 0 || !in_range(int64_t{p.pages_per_seq} * page_size_of(p), 1, kMaxLength) ||
      !in_range(p.num_splits, 1, FA4_MAX_SPLITS)) {
    return FA4_BAD_SHAPE;
  }
  const bool cache_is_supported = p.kv_dtype == p.dtype || p.kv_dtype == FA4_FP8_E4M3;
  return check_shared_fields(p, is_16_bit(p.dtype) && cache_is_supported);
}

}  // namespace fa4
