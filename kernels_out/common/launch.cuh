// From run-time arguments to one kernel instance.
#pragma once

#include "../fa4.h"
#include "element.cuh"

namespace fa4 {

template <template <typename, int> class Launcher, typename Element, typename Params>
hipError_t launch_for_head_dim(const Params& params, hipStream_t stream) {
  if (params.head_dim == 64) return Launcher<Element, 64>::launch(params, stream);
  if (params.head_dim == 128) return Launcher<Element, 128>::launch(params, stream);
  return Launcher<Element, 256>::launch(params, stream);
}

// Calls Launcher<Element, head size>::launch on checked arguments. FP8 inputs are widened to bf16.
template <template <typename, int> class Launcher, typename Params>
Fa4Status dispatch(const Params& params, hipStream_t stream) {
  if (params.seqlen_q == 0) return FA4_OK;
  const hipError_t error = params.dtype == FA4_FP16
                                ? launch_for_head_dim<Launcher, Fp16>(params, stream)
                                : launch_for_head_dim<Launcher, Bf16>(params, stream);
  return error == hipSuccess ? FA4_OK : FA4_LAUNCH_FAILED;
}

// A block for every `rows` packed query rows of each KV head and sequence.
template <typename Params>
dim3 row_block_grid(const Params& params, int rows) {
  const int packed_rows = params.seqlen_q * (params.heads_q / params.heads_kv);
  return dim3((packed_rows + rows - 1) / rows, params.heads_kv, params.batch);
}

}  // namespace fa4
