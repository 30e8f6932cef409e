// A small attention library, shaped like PyTorch's and vLLM's rather than FlashAttention's.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

namespace sdpa {

enum class Mask { none, causal };

// Tensors are (batch, heads, tokens, dim), and dim is 64 or 96. Query i of a causal call sees
// keys 0 to i. `log2_sums` is (batch, heads, queries), in base 2. Dropout is not implemented.
cudaError_t forward(__half* output, float* log2_sums, const __half* query, const __half* key,
                    const __half* value, int batch, int heads, int queries, int keys, int dim,
                    Mask mask, float dropout, cudaStream_t stream);

}  // namespace sdpa

// Keys and values in one array of (blocks, 2, kv_heads, 8, 128).
struct BlockCache {
  const __nv_bfloat16* data;
  const int* tables;   // (sequences, table_width)
  const int* lengths;  // (sequences)
  int table_width;
  int kv_heads;
};

constexpr int kBlockTokens = 8;
constexpr int kCacheDim = 128;

// One new token for each sequence, over its last `context` keys, or all of them if that is 0.
// `query` and `output` are (sequences, heads, 128). It returns when the output is complete.
extern "C" void decode_step(__nv_bfloat16* output, const __nv_bfloat16* query, BlockCache cache,
                            int sequences, int heads, int context, float temperature);
