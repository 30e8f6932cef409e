// Warp-specialised prefill for Hopper. One warpgroup feeds K and V through TMA; two others take 64
// query rows each through wgmma, and overlap the softmax of a tile with P V of the tile before.
#include "../arguments.h"
#include "../common/launch.cuh"
#include "../common/mask.cuh"
#include "../common/query_rows.cuh"
#include "../common/softmax.cuh"
#include "tma.cuh"
#include "wgmma.cuh"

namespace fa4 {
namespace {

constexpr int kGroupWarps = 4;
constexpr int kConsumerWarps = 2 * kGroupWarps;
constexpr int kThreads = (kGroupWarps + kConsumerWarps) * kWarpSize;
constexpr int kRows = kConsumerWarps * kFragmentRows;
constexpr int kKeys = 128;
constexpr int kStages = 2;
constexpr int kProducerRegisters = 24;
constexpr int kConsumerRegisters = 240;

template <int kHeadDim>
struct HopperStorage {
  Ring<SharedTile<kKeys, kHeadDim>, kStages> k;
  Ring<SharedTile<kKeys, kHeadDim>, kStages> v;
  SharedTile<kRows, kHeadDim> q;
};

struct TensorMaps {
  CUtensorMap k;
  CUtensorMap v;
};

template <int kHeadDim>
__device__ __forceinline__ void produce(HopperStorage<kHeadDim>& shared, const TensorMaps& maps,
                                        const Fa4PrefillParams& p, KeyRange range) {
  const bool varlen = p.cu_seqlens_k != nullptr;
  const int batch = varlen ? 0 : block_sequence();
  const int first_token = varlen ? p.cu_seqlens_k[block_sequence()] : 0;
  for (int tile = 0, key = range.begin; key < range.end; ++tile, key += kKeys) {
    const int token = first_token + key;
    tma_load(shared.k.tile(tile), shared.k.acquire(tile), maps.k, block_kv_head(), token, batch);
    tma_load(shared.v.tile(tile), shared.v.acquire(tile), maps.v, block_kv_head(), token, batch);
  }
}

// One warp's 16 rows. The four warps of a warpgroup run in step.
template <typename Element, int kHeadDim>
struct Consumer {
  using Tile = SharedTile<kKeys, kHeadDim>;

  HopperStorage<kHeadDim>& shared;
  int first_row;
  Mask mask;
  ScoreScale scale;
  Fragment<kHeadDim> output = {};
  OnlineSoftmax softmax = {};
  Fragment<kKeys> scores = {};
  uint32_t queries[kHeadDim / 16][4] = {};
  uint32_t weights[kKeys / 16][4] = {};

  __device__ __forceinline__ void run(KeyRange range, int tile_row, PingPong turns) {
#pragma unroll
    for (int step = 0; step < kHeadDim / 16; ++step) {
      shared.q.read_queries(queries[step], tile_row, step);
    }
    const KeyRange unmasked = mask.seen_by_all(first_row, first_row + kFragmentRows - 1);
    const int tiles = ceil_div(range.end - range.begin, kKeys);
    if (turns.warpgroup == 1) turns.pass_turn();

    start_scores(shared.k.wait(0));
    wgmma_wait<0>(scores);
    shared.k.release(0);
    weigh(range.begin, unmasked);
    round_weights();
    shared.v.wait(0);

    for (int tile = 1; tile < tiles; ++tile) {
      const Tile& keys = shared.k.wait(tile);
      turns.wait_turn();
      start_scores(keys);
      start_output(shared.v.tile(tile - 1));
      turns.pass_turn();

      wgmma_wait<1>(scores);
      shared.k.release(tile);
      weigh(range.begin + tile * kKeys, unmasked);

      // Waiting here, a step early, keeps ptxas from hoisting the next wait above the softmax.
      pin(scores);
      shared.v.wait(tile);
      wgmma_wait<0>(output);
      shared.v.release(tile - 1);
      round_weights();
      softmax.correct(output);
    }

    if (turns.warpgroup == 0) turns.wait_turn();  // takes the last turn that was passed
    start_output(shared.v.tile(tiles - 1));
    wgmma_wait<0>(output);
  }

 private:
  __device__ __forceinline__ void start_scores(const Tile& keys) {
    wgmma_fence();
#pragma unroll
    for (int step = 0; step < kHeadDim / 16; ++step) {
      const int offset = step / 4 * Tile::kPanelBytes + step % 4 * 32;
      wgmma<Element, false>(scores, queries[step], matrix_descriptor(keys, offset), step > 0);
    }
    wgmma_commit();
  }

  __device__ __forceinline__ void start_output(const Tile& values) {
    wgmma_fence();
#pragma unroll
    for (int step = 0; step < kKeys / 16; ++step) {
      const int offset = 16 * step * Tile::kRowBytes;
      wgmma<Element, true>(output, weights[step], matrix_descriptor(values, offset), true);
    }
    wgmma_commit();
  }

  __device__ __forceinline__ void weigh(int first_key, KeyRange unmasked) {
    scale.apply_softcap(scores);
    if (!unmasked.contains(first_key, kKeys)) mask.apply(scores, first_row, first_key);
    softmax.raise_maximum(scores, scale.to_log2);
    softmax.exponentiate(scores);
  }

  __device__ __forceinline__ void round_weights() {
#pragma unroll
    for (int step = 0; step < kKeys / 16; ++step) scores.to_operand<Element>(weights[step], step);
  }
};

template <typename Element, int kHeadDim>
__global__ void __launch_bounds__(kThreads, 1)
    hopper_kernel(const Fa4PrefillParams p, const __grid_constant__ TensorMaps maps) {
  extern __shared__ __align__(1024) char hopper_shared_memory[];
  auto& shared = *reinterpret_cast<HopperStorage<kHeadDim>*>(hopper_shared_memory);

  const int block_row = (gridDim.x - 1 - blockIdx.x) * kRows;  // the longest rows start first
  const QueryRows rows(p, p.cu_seqlens_q, p.total_q);
  if (block_row >= rows.count()) return;
  const Mask mask(p, rows.tokens.length, TokenSpan(p.cu_seqlens_k, p.seqlen_k).length);
  const KeyRange range = mask.seen_by_any(block_row, min(block_row + kRows, rows.count()) - 1);

  if (threadIdx.x == 0) {
    shared.k.init(kConsumerWarps);
    shared.v.init(kConsumerWarps);
  }
  __syncthreads();

  // The shuffle tells the compiler that the value is the same in all lanes.
  const int consumer_warp = __shfl_sync(kFullMask, warp_index(), 0) - kGroupWarps;
  if (consumer_warp < 0) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kProducerRegisters));
    if (threadIdx.x == 0) produce(shared, maps, p, range);
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kConsumerRegisters));
    const int tile_row = consumer_warp * kFragmentRows;
    const int first_row = block_row + tile_row;
    rows.load<Element, kFragmentRows>(shared.q, tile_row, first_row, {p.q, false});
    Consumer<Element, kHeadDim> warp{shared, first_row, mask, prefill_score_scale(p)};
    cp_async_wait_all();
    __syncwarp();
    if (!range.empty()) warp.run(range, tile_row, PingPong{consumer_warp / kGroupWarps});

    float lse[2];
    warp.softmax.finish(warp.output, block_descale(p.v_descale, p.heads_kv), lse);
    rows.store<Element>(shared.q, tile_row, first_row, warp.output, lse, p);
  }
}

template <typename Element, int kHeadDim>
struct HopperLauncher {
  static cudaError_t launch(const Fa4PrefillParams& params, cudaStream_t stream) {
    if constexpr (kHeadDim > 128) {
      return cudaErrorNotSupported;  // Q and O alone would fill a consumer's registers
    } else {
      TensorMaps maps;
      if (!encode_tensor_map(maps.k, params.k, params, kKeys) ||
          !encode_tensor_map(maps.v, params.v, params, kKeys)) {
        return cudaErrorInvalidValue;
      }
      constexpr int kSharedBytes = sizeof(HopperStorage<kHeadDim>);
      const auto kernel = hopper_kernel<Element, kHeadDim>;
      const cudaError_t error =
          cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kSharedBytes);
      if (error != cudaSuccess) return error;
      kernel<<<row_block_grid(params, kRows), kThreads, kSharedBytes, stream>>>(params, maps);
      return cudaGetLastError();
    }
  }
};

// TMA cannot widen FP8 or describe an empty tensor.
bool suits_hopper_kernel(const Fa4PrefillParams& p) {
  const int keys = p.cu_seqlens_k != nullptr ? p.total_k : p.seqlen_k;
  return is_16_bit(p.dtype) && p.head_dim <= 128 && keys > 0;
}

}  // namespace
}  // namespace fa4

extern "C" int fa4_prefill_hopper(const Fa4PrefillParams* params, cudaStream_t stream) {
  const Fa4Status status = fa4::check_arguments(params);
  if (status != FA4_OK) return status;
  if (!fa4::suits_hopper_kernel(*params)) return fa4_prefill(params, stream);
  return fa4::dispatch<fa4::HopperLauncher>(*params, stream);
}
