// One warp for each query row, and one key at a time: simple, and far from fast.
#include "sdpa.h"

namespace {

constexpr int kWarp = 32;
constexpr int kMostPerLane = 4;

// The softmax of one query over the keys that it is shown.
struct Row {
  float query[kMostPerLane] = {};
  float output[kMostPerLane] = {};
  float maximum = -INFINITY;
  float sum = 0;
  int dim;

  template <typename T>
  __device__ Row(const T* source, int dim, float scale) : dim(dim) {
    for (int i = 0; i * kWarp < dim; ++i) query[i] = float(source[column(i)]) * scale;
  }

  __device__ static int column(int i) { return i * kWarp + threadIdx.x; }

  template <typename T>
  __device__ void attend(const T* key, const T* value) {
    float score = 0;
    for (int i = 0; i * kWarp < dim; ++i) score += query[i] * float(key[column(i)]);
    for (int mask = kWarp / 2; mask > 0; mask /= 2) score += __shfl_xor_sync(~0u, score, mask);
    const float raised = fmaxf(maximum, score);
    const float keep = expf(maximum - raised);
    const float weight = expf(score - raised);
    for (int i = 0; i * kWarp < dim; ++i) {
      output[i] = output[i] * keep + weight * float(value[column(i)]);
    }
    sum = sum * keep + weight;
    maximum = raised;
  }

  template <typename T>
  __device__ void store(T* target) const {
    for (int i = 0; i * kWarp < dim; ++i) target[column(i)] = T(sum > 0 ? output[i] / sum : 0.0f);
  }
};

__global__ void forward_kernel(__half* output, float* log2_sums, const __half* query,
                               const __half* key, const __half* value, int keys, int dim,
                               bool causal) {
  const size_t index = size_t(blockIdx.y) * gridDim.x + blockIdx.x;
  Row row(query + index * dim, dim, 1 / sqrtf(dim));
  const int visible = causal ? min(keys, int(blockIdx.x) + 1) : keys;
  for (int token = 0; token < visible; ++token) {
    const size_t offset = (size_t(blockIdx.y) * keys + token) * dim;
    row.attend(key + offset, value + offset);
  }
  row.store(output + index * dim);
  if (threadIdx.x == 0) log2_sums[index] = row.maximum / logf(2) + log2f(row.sum);
}

__global__ void decode_kernel(__nv_bfloat16* output, const __nv_bfloat16* query, BlockCache cache,
                              int context, float scale) {
  const size_t index = size_t(blockIdx.y) * gridDim.x + blockIdx.x;
  const int kv_head = blockIdx.x / (gridDim.x / cache.kv_heads);
  const size_t half_block = cache.kv_heads * kBlockTokens * kCacheDim;
  const int length = cache.lengths[blockIdx.y];
  Row row(query + index * kCacheDim, kCacheDim, scale);
  for (int token = context > 0 ? max(length - context, 0) : 0; token < length; ++token) {
    const int block = cache.tables[blockIdx.y * cache.table_width + token / kBlockTokens];
    const int slot = kv_head * kBlockTokens + token % kBlockTokens;
    const __nv_bfloat16* key = cache.data + 2 * block * half_block + slot * kCacheDim;
    row.attend(key, key + half_block);
  }
  row.store(output + index * kCacheDim);
}

}  // namespace

cudaError_t sdpa::forward(__half* output, float* log2_sums, const __half* query, const __half* key,
                          const __half* value, int batch, int heads, int queries, int keys, int dim,
                          Mask mask, float dropout, cudaStream_t stream) {
  if (dropout != 0 || (dim != 64 && dim != 96)) return cudaErrorNotSupported;
  forward_kernel<<<dim3(queries, batch * heads), kWarp, 0, stream>>>(
      output, log2_sums, query, key, value, keys, dim, mask == Mask::causal);
  return cudaGetLastError();
}

extern "C" void decode_step(__nv_bfloat16* output, const __nv_bfloat16* query, BlockCache cache,
                            int sequences, int heads, int context, float temperature) {
  const float scale = 1 / (temperature * sqrtf(kCacheDim));
  decode_kernel<<<dim3(heads, sequences), kWarp>>>(output, query, cache, context, scale);
  cudaDeviceSynchronize();
}
