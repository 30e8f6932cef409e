// Decode over a paged KV cache. There are few query rows, so the keys are what is shared out: among
// the splits of a sequence, and within a block among its warps. The parts are merged by their LSE.
#include "fa4port/nvcc.h"
#include "fa4port/warp.h"
#include "arguments.h"
#include "common/launch.cuh"
#include "common/mainloop.cuh"
#include "common/query_rows.cuh"

namespace fa4 {
namespace {

constexpr int kWarps = 2;
constexpr int kThreads = kWarps * kWarpSize;

template <int kHeadDim>
struct DecodeShape {
  static constexpr int kWarpKeys = kHeadDim <= 128 ? 32 : 16;
  static constexpr int kKeys = kWarps * kWarpKeys;

  union Storage {
    Tiles<kFragmentRows, kKeys, kHeadDim> tiles;
    struct {
      float out[kFragmentRows][kWarps][kHeadDim];
      float lse[kFragmentRows][kWarps];
    } parts;
  };
};

// The keys and values of one sequence, found through its row of the block table.
template <typename Element>
struct PagedSource {
  GlobalTensor k;
  GlobalTensor v;
  const int32_t* pages;
  int page_size;
  int heads;

  // Each lane looks up one key. Keys from `end` on repeat the last one, so nothing is read from
  // the unused part of a page or of the table.
  template <int kKeys, int kHeadDim>
  __device__ __forceinline__ void load(SharedTile<kKeys, kHeadDim>& tile, GlobalTensor tensor,
                                       int first_key, int end) const {
    constexpr int kCount = kKeys / kWarps;
    const int tile_row = warp_index() * kCount;
    const int key = min(first_key + tile_row + lane_index() % kCount, end - 1);
    const int slot = pages[key / page_size] * page_size + key % page_size;
    tile.template fill<Element, kCount>(tile_row, tensor, [&](int row) {
      return int64_t{fa4port::shfl_sync(kFullMask, slot, row)} * heads + block_kv_head();
    });
  }
};

// Four neighbouring columns of one row's output, and that row's LSE.
struct Piece {
  float4 out;
  float lse;
};

// Normalised outputs over disjoint sets of keys: (rows, count, head_dim) and (rows, count).
struct Parts {
  float* out;
  float* lse;
  int count;
  int head_dim;

  __device__ __forceinline__ float4& at(int64_t row, int part, int column) const {
    return *reinterpret_cast<float4*>(out + (row * count + part) * head_dim + column);
  }

  __device__ __forceinline__ void store(int64_t row, int part, int column, Piece piece) const {
    at(row, part, column) = piece.out;
    if (column == 0) lse[row * count + part] = piece.lse;
  }

  __device__ __forceinline__ Piece merge(int64_t row, int column) const {
    const float* row_lse = lse + row * count;
    float peak = -INFINITY;
    for (int part = 0; part < count; ++part) peak = fmaxf(peak, row_lse[part]);
    float4 sum = make_float4(0.0f, 0.0f, 0.0f, 0.0f);
    float total = 0.0f;
    for (int part = 0; part < count; ++part) {
      const float weight = row_lse[part] == -INFINITY ? 0.0f : expf(row_lse[part] - peak);
      const float4 value = at(row, part, column);
      sum.x += weight * value.x;
      sum.y += weight * value.y;
      sum.z += weight * value.z;
      sum.w += weight * value.w;
      total += weight;
    }
    const float factor = total == 0 ? 0.0f : 1.0f / total;
    return {make_float4(sum.x * factor, sum.y * factor, sum.z * factor, sum.w * factor),
            peak + logf(total)};
  }
};

__device__ __forceinline__ Parts split_parts(const Fa4DecodeParams& p) {
  const int64_t rows = int64_t{p.batch} * p.seqlen_q * p.heads_q;
  return {p.workspace, p.workspace + rows * p.num_splits * p.head_dim, p.num_splits, p.head_dim};
}

template <typename Element>
__device__ __forceinline__ void store_result(const Fa4DecodeParams& p, const QueryRows& rows,
                                             int row, int column, Piece piece) {
  static_cast<uint2*>(p.out)[(rows.tensor_row(row) * p.head_dim + column) / 4] =
      make_uint2(Element::pack(piece.out.x, piece.out.y), Element::pack(piece.out.z, piece.out.w));
  if (column == 0 && p.lse != nullptr) p.lse[rows.lse_index(row)] = piece.lse;
}

template <typename Element, int kHeadDim>
__global__ void __launch_bounds__(kThreads) decode_kernel(const Fa4DecodeParams p) {
  using Shape = DecodeShape<kHeadDim>;
  __shared__ typename Shape::Storage shared;

  const int split = blockIdx.x % p.num_splits;
  const int first_row = blockIdx.x / p.num_splits * kFragmentRows;
  const QueryRows rows(p, nullptr, 0);
  const int row_count = min(kFragmentRows, rows.count() - first_row);
  constexpr int kLoadRows = kFragmentRows / kWarps;
  const int load_row = warp_index() * kLoadRows;
  rows.load<Element, kLoadRows>(shared.tiles.q, load_row, first_row + load_row, {p.q, false});

  const bool is_fp8 = p.kv_dtype == FA4_FP8_E4M3;
  const int32_t* pages = p.block_table + int64_t{block_sequence()} * p.pages_per_seq;
  const PagedSource<Element> source{
      {p.k_cache, is_fp8}, {p.v_cache, is_fp8}, pages, p.page_size, p.heads_kv};
  const Mask mask(p, p.seqlen_q, p.seqlens_k[block_sequence()]);
  const ScoreScale scale(p.softmax_scale * block_descale(p.k_descale, p.heads_kv), p.softcap);
  WarpAttention<Element, kHeadDim, 1, Shape::kWarpKeys> warp{
      first_row, 0, warp_index() * Shape::kWarpKeys, mask, scale};
  const KeyRange range = mask.seen_by_any(first_row, first_row + row_count - 1);
  warp.run(shared.tiles, source, range.split(split, p.num_splits, Shape::kKeys));

  float lse[2];
  warp.softmax[0].finish(warp.output[0], block_descale(p.v_descale, p.heads_kv), lse);
  warp.output[0].for_each([&](float value, int half, int n, int i) {
    shared.parts.out[fragment_row(half)][warp_index()][fragment_column(n, i)] = value;
  });
  if (lane_index() % 4 == 0) {
    shared.parts.lse[fragment_row(0)][warp_index()] = lse[0];
    shared.parts.lse[fragment_row(1)][warp_index()] = lse[1];
  }
  __syncthreads();

  const Parts warp_parts{&shared.parts.out[0][0][0], &shared.parts.lse[0][0], kWarps, kHeadDim};
  for (int index = 4 * threadIdx.x; index < row_count * kHeadDim; index += 4 * kThreads) {
    const int row = index / kHeadDim;
    const int column = index % kHeadDim;
    const Piece piece = warp_parts.merge(row, column);
    if (p.num_splits == 1) {
      store_result<Element>(p, rows, first_row + row, column, piece);
    } else {
      split_parts(p).store(rows.tensor_row(first_row + row), split, column, piece);
    }
  }
}

// A block merges the splits of 4 * kThreads output elements.
template <typename Element>
__global__ void __launch_bounds__(kThreads) combine_kernel(const Fa4DecodeParams p) {
  const QueryRows rows(p, nullptr, 0);
  const int row = blockIdx.x * (4 * kThreads / p.head_dim) + 4 * threadIdx.x / p.head_dim;
  const int column = 4 * threadIdx.x % p.head_dim;
  if (row >= rows.count()) return;
  store_result<Element>(p, rows, row, column, split_parts(p).merge(rows.tensor_row(row), column));
}

template <typename Element, int kHeadDim>
struct DecodeLauncher {
  static hipError_t launch(const Fa4DecodeParams& params, hipStream_t stream) {
    dim3 grid = row_block_grid(params, kFragmentRows);
    grid.x *= params.num_splits;
    decode_kernel<Element, kHeadDim><<<grid, kThreads, 0, stream>>>(params);
    const hipError_t error = hipGetLastError();
    if (error != hipSuccess || params.num_splits == 1) return error;
    const dim3 combine_grid = row_block_grid(params, 4 * kThreads / kHeadDim);
    combine_kernel<Element><<<combine_grid, kThreads, 0, stream>>>(params);
    return hipGetLastError();
  }
};

}  // namespace
}  // namespace fa4

extern "C" int fa4_decode(const Fa4DecodeParams* params, hipStream_t stream) {
  const Fa4Status status = fa4::check_arguments(params);
  if (status != FA4_OK) return status;
  Fa4DecodeParams resolved = *params;
  resolved.page_size = fa4::page_size_of(resolved);
  return fa4::dispatch<fa4::DecodeLauncher>(resolved, stream);
}
