// Tiles of K and V through the tensor memory accelerator.
#pragma once

#include <cuda.h>

#include "../common/shared_tile.cuh"
#include "../fa4.h"
#include "barrier.cuh"

namespace fa4 {

using TensorMapEncoder = decltype(&cuTensorMapEncodeTiled);

// Asking the runtime for the driver's function spares users from linking with -lcuda.
inline TensorMapEncoder find_tensor_map_encoder() {
  constexpr int kApiVersion = 12000;
  void* function = nullptr;
  cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, kApiVersion,
                                   cudaEnableDefault);
  return reinterpret_cast<TensorMapEncoder>(function);
}

// Describes K or V as (batch, tokens, heads, head_dim), to be read in panels of `tile_keys` tokens
// of one head. Tokens past the end read as 0. Packed sequences count as a batch of one.
inline bool encode_tensor_map(CUtensorMap& map, const void* tensor, const Fa4PrefillParams& p,
                              int tile_keys) {
  static const TensorMapEncoder encode = find_tensor_map_encoder();
  if (encode == nullptr) return false;
  const bool varlen = p.cu_seqlens_k != nullptr;
  const cuuint64_t extents[4] = {cuuint64_t(p.head_dim), cuuint64_t(p.heads_kv),
                                 cuuint64_t(varlen ? p.total_k : p.seqlen_k),
                                 cuuint64_t(varlen ? 1 : p.batch)};
  const cuuint64_t head_bytes = 2 * extents[0];
  const cuuint64_t byte_strides[3] = {head_bytes, head_bytes * extents[1],
                                      head_bytes * extents[1] * extents[2]};
  const cuuint32_t box[4] = {kPanelColumns, 1, cuuint32_t(tile_keys), 1};
  const cuuint32_t element_strides[4] = {1, 1, 1, 1};
  return encode(&map, CU_TENSOR_MAP_DATA_TYPE_UINT16, 4, const_cast<void*>(tensor), extents,
                byte_strides, box, element_strides, CU_TENSOR_MAP_INTERLEAVE_NONE,
                CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS;
}

template <int kKeys, int kHeadDim>
__device__ __forceinline__ void tma_load(SharedTile<kKeys, kHeadDim>& tile, Mbarrier& barrier,
                                         const CUtensorMap& map, int head, int token, int batch) {
#pragma unroll
  for (int panel = 0; panel < kHeadDim / kPanelColumns; ++panel) {
    const uint32_t destination = shared_address(tile.bytes) + panel * tile.kPanelBytes;
    asm volatile(
        "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes "
        "[%0], [%1, {%3, %4, %5, %6}], [%2];" ::"r"(destination),
        "l"(&map), "r"(barrier.address()), "r"(panel * kPanelColumns), "r"(head), "r"(token),
        "r"(batch)
        : "memory");
  }
}

}  // namespace fa4
