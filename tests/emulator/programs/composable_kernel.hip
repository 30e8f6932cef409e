// One ck_tile FMHA instance (fp16, head size 64, causal, two query heads to a KV head) against
// attention in double precision.
#define CK_TILE_FMHA_FWD_FAST_EXP2 1

#include <ck_tile/core.hpp>
#include <ck_tile/host/kernel_launch.hpp>
#include <ck_tile/ops/epilogue.hpp>
#include <ck_tile/ops/fmha.hpp>
#include <random>
#include <vector>

#include "checks.h"

using namespace ck_tile;

constexpr int kWidth = 64, kHeads = 2, kQueries = 150, kKeys = 200;
constexpr float kScale = 0.125f;

using Shape = TileFmhaShape<sequence<128, 64, 32, kWidth, 32, kWidth>, sequence<4, 1, 1>,
                            sequence<32, 32, 16>, sequence<4, 1, 1>, sequence<32, 32, 16>, true>;
using Traits = TileFmhaTraits<true, true, true, true, false, BlockAttentionBiasEnum::NO_BIAS, false,
                              /*LSE*/ true, false, false>;
using Problem =
    BlockFmhaPipelineProblem<half_t, half_t, half_t, float, float, half_t, uint8_t, float, half_t,
                             float, half_t, Shape, false, ComposedAttention<0, true>,
                             SimplifiedGenericAttentionMask<true>, false, Traits>;
using Kernel =
    FmhaFwdKernel<BlockFmhaPipelineQRKSVSAsync<Problem>,
                  Default2DEpilogue<Default2DEpilogueProblem<float, half_t, true, true>>>;

half_t* normal_rows(int rows) {
  static std::mt19937 random(1);
  half_t* values = shared_array<half_t>(rows * kWidth);
  std::generate_n(values, rows * kWidth, [] { return std::normal_distribution<float>()(random); });
  return values;
}

void check_row(const half_t* q, const half_t* k, const half_t* v, int keys, const half_t* out,
               float lse) {
  std::vector<double> sums(kWidth);
  double total = 0;
  for (int key = 0; key < keys; ++key) {
    double score = 0;
    for (int d = 0; d < kWidth; ++d) score += double(q[d]) * double(k[key * kWidth + d]);
    const double weight = std::exp(score * kScale);
    total += weight;
    for (int d = 0; d < kWidth; ++d) sums[d] += weight * double(v[key * kWidth + d]);
  }
  CHECK(std::abs(lse - std::log(total)) < 1e-5);
  for (int d = 0; d < kWidth; ++d) CHECK(std::abs(double(out[d]) - sums[d] / total) < 1e-3);
}

int main() {
  half_t *q = normal_rows(kHeads * kQueries), *k = normal_rows(kKeys), *v = normal_rows(kKeys);
  half_t* out = normal_rows(kHeads * kQueries);
  float* lse = shared_array<float>(kHeads * kQueries);
  Kernel::Kargs a = {};
  a.q_ptr = q, a.k_ptr = k, a.v_ptr = v, a.o_ptr = out, a.lse_ptr = lse;
  a.seqlen_q = a.nhead_stride_lse = kQueries;
  a.seqlen_k = kKeys;
  a.hdim_q = a.hdim_v = a.stride_q = a.stride_k = a.stride_v = a.stride_o = kWidth;
  a.num_head_q = a.nhead_ratio_qk = kHeads;
  a.nhead_stride_q = a.nhead_stride_o = kQueries * kWidth;
  a.scale_s = kScale * log2e_v<float>;
  a.window_size_left = -1;
  a.mask_type = GenericAttentionMaskEnum::MASK_FROM_BOTTOM_RIGHT;
  const dim3 grid = Kernel::GridSize(1, kHeads, kQueries, kWidth);
  make_kernel<Kernel::kBlockPerCu>(Kernel{}, grid, Kernel::BlockSize(), 0, a)(stream_config{});
  OK(hipDeviceSynchronize());
  for (int row = 0; row < kHeads * kQueries; ++row) {
    const int keys = row % kQueries + 1 + kKeys - kQueries;
    check_row(q + row * kWidth, k, v, keys, out + row * kWidth, lse[row]);
  }
  return finish();
}
