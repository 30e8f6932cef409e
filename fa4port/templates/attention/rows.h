// Query rows in and output rows out. In the products a lane holds a piece of one row, which
// would touch 32 cache lines an instruction, so rows pass through LDS, 64 columns at a time.
#pragma once

#include "wave.h"

namespace fa4port::attention {

constexpr int kPanelChunks = 8;
constexpr int kPanelColumns = kPanelChunks * kChunk;
constexpr int kRowsPerPass = kLanes / kPanelChunks;

// One wavefront's scratch: a panel of 16-bit queries, or of 32-bit outputs.
using RowPanel = SwizzledTile<kWaveRows, 2 * kPanelChunks>;

template <typename T>
FA4PORT_DEVICE T read_global(const void* tensor, int64_t byte_offset) {
  return *reinterpret_cast<const T*>(static_cast<const char*>(tensor) + byte_offset);
}

template <typename Element>
FA4PORT_DEVICE Chunk read_query_chunk(const Problem& p, int64_t offset) {
  if (p.dtype == FA4PORT_DTYPE_FP8) return widen<Element>(read_global<FP8::Raw>(p.q, offset));
  return read_global<Chunk>(p.q, 2 * offset);
}

template <typename Wave>
FA4PORT_DEVICE void load_queries(Wave& wave, const Sequence& sequence, int first_row,
                                 RowPanel& scratch) {
  constexpr int kPanels = Wave::kHeadDim / kPanelColumns;
  constexpr int kPasses = kWaveRows / kRowsPerPass;
  const Problem& p = sequence.problem;
  const int line = lane_id() / kPanelChunks;
  const int chunk = lane_id() % kPanelChunks;

  Chunk loaded[kPanels][kPasses] = {};
#pragma unroll
  for (int pass = 0; pass < kPasses; ++pass) {
    const int row = first_row + pass * kRowsPerPass + line;
    const int64_t offset = sequence.row_offset(p.q_strides, row);
#pragma unroll
    for (int panel = 0; panel < kPanels; ++panel) {
      const int column = panel * kPanelColumns + chunk * kChunk;
      if (row < sequence.rows() && column < int(p.head_dim)) {
        loaded[panel][pass] = read_query_chunk<typename Wave::Element>(p, offset + column);
      }
    }
  }
#pragma unroll
  for (int panel = 0; panel < kPanels; ++panel) {
#pragma unroll
    for (int pass = 0; pass < kPasses; ++pass) {
      scratch.at(pass * kRowsPerPass + line, chunk) = loaded[panel][pass];
    }
    wave_sync();
#pragma unroll
    for (int step = 0; step < kPanelChunks / 2; ++step) {
      wave.queries[panel * kPanelChunks / 2 + step] = scratch.operand(0, step);
    }
    wave_sync();
  }
}

template <typename Element>
FA4PORT_DEVICE Chunk narrow(Vector<float, kChunk> values) {
  return {Element::pack(values[0], values[1]), Element::pack(values[2], values[3]),
          Element::pack(values[4], values[5]), Element::pack(values[6], values[7])};
}

FA4PORT_DEVICE void write_output_chunk(void* tensor, int dtype, int64_t offset,
                                       Vector<float, kChunk> values) {
  if (dtype == FA4PORT_DTYPE_FP32) {
    auto* halves = reinterpret_cast<Vector<float, 4>*>(static_cast<float*>(tensor) + offset);
    halves[0] = values.lo;
    halves[1] = values.hi;
    return;
  }
  auto* chunk = reinterpret_cast<Chunk*>(static_cast<uint16_t*>(tensor) + offset);
  *chunk = dtype == FA4PORT_DTYPE_FP16 ? narrow<F16>(values) : narrow<BF16>(values);
}

FA4PORT_DEVICE void write_lse(const Sequence& sequence, int row, float lse_base2) {
  const Problem& p = sequence.problem;
  if (!p.lse) return;
  p.lse[sequence.row_offset(p.lse_strides, row)] = p.lse_base2 ? lse_base2 : lse_base2 * kLn2;
}

// Normalises the rows and calls write(row, column, chunk) for each chunk that exists.
// Returns the base-2 LSE of this lane's row.
template <typename Wave, typename Write>
FA4PORT_DEVICE float finish_rows(const Wave& wave, const Sequence& sequence, int first_row,
                                 RowPanel& scratch, Write write) {
  using Floats = Vector<float, 4>;
  const float sum = wave.softmax.sum + from_other_half(wave.softmax.sum);
  const float factor = sum == 0 ? 0.0f : sequence.descale(sequence.problem.v_descale) / sum;
#pragma unroll
  for (int panel = 0; panel < Wave::kHeadDim / kPanelColumns; ++panel) {
#pragma unroll
    for (int index = 0; index < 4; ++index) {
      const Vector<float, kChunk> values = wave.output_chunk(panel, index) * factor;
      const int chunk = 4 * lane_half() + index;
      scratch.at(lane_line(), chunk) = bits_as<Chunk>(values.lo);
      scratch.at(lane_line(), chunk + kPanelChunks) = bits_as<Chunk>(values.hi);
    }
    wave_sync();
    const int chunk = lane_id() % kPanelChunks;
    const int column = panel * kPanelColumns + chunk * kChunk;
#pragma unroll
    for (int pass = 0; pass < kWaveRows / kRowsPerPass; ++pass) {
      const int line = pass * kRowsPerPass + lane_id() / kPanelChunks;
      if (first_row + line >= sequence.rows() || column >= int(sequence.problem.head_dim)) continue;
      Vector<float, kChunk> values;
      values.lo = bits_as<Floats>(scratch.at(line, chunk));
      values.hi = bits_as<Floats>(scratch.at(line, chunk + kPanelChunks));
      write(first_row + line, column, values);
    }
    wave_sync();
  }
  return wave.softmax.offset + __builtin_amdgcn_logf(sum);
}

FA4PORT_DEVICE bool owns_row(const Sequence& sequence, int first_row) {
  return lane_id() < kWaveRows && first_row + lane_id() < sequence.rows();
}

template <typename Wave>
FA4PORT_DEVICE void store_rows(const Wave& wave, const Sequence& sequence, int first_row,
                               RowPanel& scratch) {
  const Problem& p = sequence.problem;
  const auto write = [&](int row, int column, Vector<float, kChunk> values) {
    const int64_t offset = sequence.row_offset(p.out_strides, row) + column;
    write_output_chunk(p.out, p.out_dtype, offset, values);
  };
  const float lse = finish_rows(wave, sequence, first_row, scratch, write);
  if (owns_row(sequence, first_row)) write_lse(sequence, first_row + lane_id(), lse);
}

}  // namespace fa4port::attention
