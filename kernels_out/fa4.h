// FlashAttention-4's forward pass: out = softmax(softmax_scale * Q K^T) V.
//
// Tensors are dense, row-major and on the device. Query head h reads KV head
// h / (heads_q / heads_kv). Masks are aligned bottom-right: query i stands at key position
// p = i + seqlen_k - seqlen_q and sees the keys from p - window_left to p + window_right.
// A query that sees no key gets output 0 and LSE -inf.
#pragma once
#include "fa4port/runtime.h"

#include <hip/hip_runtime.h>
#include <stddef.h>
#include <stdint.h>

enum Fa4Dtype { FA4_FP16 = 0, FA4_BF16 = 1, FA4_FP8_E4M3 = 2 };

// What the entry points return. After a bad argument nothing has been launched or written.
enum Fa4Status {
  FA4_OK = 0,
  // The parameters or a required tensor is null, or q, k, v, out or workspace is not 16-byte
  // aligned.
  FA4_BAD_POINTER = 1,
  // A size is out of range, or heads_kv does not divide heads_q.
  FA4_BAD_SHAPE = 2,
  // A head size other than 64, 128 and 256, or a data type that the entry point does not take.
  FA4_UNSUPPORTED = 3,
  // softmax_scale is not finite and positive, or softcap is not finite and at least 0.
  FA4_BAD_VALUE = 4,
  FA4_LAUNCH_FAILED = 5,
};

enum { FA4_DEFAULT_PAGE_SIZE = 16, FA4_MAX_SPLITS = 128 };

// With cu_seqlens, the (batch, seqlen) axes below become one axis of total_q or total_k tokens,
// and lse is (heads_q, total_q).
typedef struct Fa4PrefillParams {
  const void* q;                // (batch, seqlen_q, heads_q, head_dim)
  const void* k;                // (batch, seqlen_k, heads_kv, head_dim)
  const void* v;                // like k
  void* out;                    // like q; bf16 when the inputs are FP8
  float* lse;                   // (batch, heads_q, seqlen_q), natural logarithm; may be null
  const int32_t* cu_seqlens_q;  // (batch + 1) running token counts; give both or neither
  const int32_t* cu_seqlens_k;
  const float* q_descale;  // (batch, heads_kv) factors on the stored values; null means 1
  const float* k_descale;
  const float* v_descale;
  int32_t batch;
  int32_t seqlen_q;  // may be 0; with cu_seqlens, the longest sequence
  int32_t seqlen_k;
  int32_t total_q;  // read only with cu_seqlens
  int32_t total_k;
  int32_t heads_q;
  int32_t heads_kv;
  int32_t head_dim;
  int32_t dtype;        // Fa4Dtype of q, k and v
  int32_t causal;       // not 0: window_right is taken as 0
  int32_t window_left;  // negative: no limit
  int32_t window_right;
  float softmax_scale;
  float softcap;  // above 0: each scaled score s becomes softcap * tanh(s / softcap)
} Fa4PrefillParams;

// Key j of sequence b is token j % page_size of page block_table[b][j / page_size].
typedef struct Fa4DecodeParams {
  const void* q;               // (batch, seqlen_q, heads_q, head_dim)
  const void* k_cache;         // (pages, page_size, heads_kv, head_dim)
  const void* v_cache;         // like k_cache
  void* out;                   // like q
  float* lse;                  // (batch, heads_q, seqlen_q), natural logarithm; may be null
  const int32_t* block_table;  // (batch, pages_per_seq)
  const int32_t* seqlens_k;    // (batch) keys in the cache, from 0 to pages_per_seq * page_size
  const float* k_descale;      // (batch, heads_kv) factors on the stored values; null means 1
  const float* v_descale;
  float* workspace;  // fa4_decode_workspace_bytes() of scratch; may be null with one split
  int32_t batch;
  int32_t seqlen_q;  // 1, or a few for speculative decoding
  int32_t heads_q;
  int32_t heads_kv;
  int32_t head_dim;
  int32_t page_size;  // any positive size; 0 means FA4_DEFAULT_PAGE_SIZE
  int32_t pages_per_seq;
  int32_t num_splits;   // blocks that share one sequence's keys, from 1 to FA4_MAX_SPLITS
  int32_t dtype;        // of q and out: FA4_FP16 or FA4_BF16
  int32_t kv_dtype;     // of the cache: dtype or FA4_FP8_E4M3
  int32_t causal;       // not 0: window_right is taken as 0
  int32_t window_left;  // negative: no limit
  int32_t window_right;
  float softmax_scale;
  float softcap;  // above 0: each scaled score s becomes softcap * tanh(s / softcap)
} Fa4DecodeParams;

// Each split leaves head_dim partial outputs and one partial LSE for every query row.
static inline size_t fa4_decode_workspace_bytes(const Fa4DecodeParams* params) {
  const size_t rows = (size_t)params->batch * params->seqlen_q * params->heads_q;
  return rows * params->num_splits * (params->head_dim + 1) * sizeof(float);
}

#ifdef __cplusplus
extern "C" {
#endif

// Prefill with mma.sync, for sm_80 and later.
int fa4_prefill(const Fa4PrefillParams* params, hipStream_t stream);

// The same function with wgmma and TMA, for sm_90a.
int fa4_prefill_hopper(const Fa4PrefillParams* params, hipStream_t stream);

// Attention of a few new tokens over a paged KV cache, for sm_80 and later.
int fa4_decode(const Fa4DecodeParams* params, hipStream_t stream);

#ifdef __cplusplus
}
#endif
