// One step of inference: prefill a prompt, then decode its last token again from a paged cache.
// Both must give the same row.
#include "fa4port/nvcc.h"
#include "fa4port/half.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "fa4.h"

namespace {

constexpr int kPages = 6;
constexpr int kTokens = kPages * FA4_DEFAULT_PAGE_SIZE;
constexpr int kHeads = 4;  // all over one KV head
constexpr int kHeadDim = 64;
constexpr int kTokenElements = kHeads * kHeadDim;

void check(int status, const char* what) {
  if (status == 0) return;
  std::fprintf(stderr, "%s failed with status %d\n", what, status);
  std::exit(1);
}

template <typename T>
class DeviceArray {
 public:
  explicit DeviceArray(size_t count) : count_(count) {
    check(hipMalloc(&data_, count * sizeof(T)), "cudaMalloc");
  }
  explicit DeviceArray(const std::vector<T>& host) : DeviceArray(host.size()) {
    check(hipMemcpy(data_, host.data(), count_ * sizeof(T), hipMemcpyHostToDevice), "upload");
  }
  DeviceArray(const DeviceArray&) = delete;
  ~DeviceArray() { check(hipFree(data_), "cudaFree"); }

  T* data() const { return data_; }

  std::vector<T> download() const {
    std::vector<T> host(count_);
    check(hipMemcpy(host.data(), data_, count_ * sizeof(T), hipMemcpyDeviceToHost), "download");
    return host;
  }

 private:
  T* data_ = nullptr;
  size_t count_;
};

// Uniform in [-2, 2), from a linear congruential generator.
std::vector<__half> random_values(size_t count, uint32_t state) {
  std::vector<__half> values(count);
  for (__half& value : values) {
    state = state * 1664525u + 1013904223u;
    value = fa4port::float2half((state >> 22) / 256.0f - 2.0f);
  }
  return values;
}

template <typename Params>
Params causal_params() {
  Params params = {};
  params.batch = 1;
  params.heads_q = kHeads;
  params.heads_kv = 1;
  params.head_dim = kHeadDim;
  params.dtype = FA4_FP16;
  params.causal = 1;
  params.window_left = -1;
  params.softmax_scale = 1.0f / std::sqrt(float{kHeadDim});
  return params;
}

}  // namespace

int main() {
  const DeviceArray<__half> q(random_values(kTokens * kTokenElements, 1));
  const DeviceArray<__half> k(random_values(kTokens * kHeadDim, 2));
  const DeviceArray<__half> v(random_values(kTokens * kHeadDim, 3));
  const DeviceArray<__half> prefill_out(kTokens * kTokenElements), decode_out(kTokenElements);
  const DeviceArray<float> prefill_lse(kHeads * kTokens), decode_lse(kHeads);

  auto prefill = causal_params<Fa4PrefillParams>();
  prefill.q = q.data();
  prefill.k = k.data();
  prefill.v = v.data();
  prefill.out = prefill_out.data();
  prefill.lse = prefill_lse.data();
  prefill.seqlen_q = prefill.seqlen_k = kTokens;
  check(fa4_prefill(&prefill, nullptr), "fa4_prefill");

  // The last token sees every key, so the order of the pages does not matter.
  const DeviceArray<int32_t> block_table(std::vector<int32_t>{3, 0, 5, 1, 4, 2});
  const DeviceArray<int32_t> seqlens_k(std::vector<int32_t>{kTokens});
  auto decode = causal_params<Fa4DecodeParams>();
  decode.q = q.data() + (kTokens - 1) * kTokenElements;
  decode.k_cache = k.data();
  decode.v_cache = v.data();
  decode.out = decode_out.data();
  decode.lse = decode_lse.data();
  decode.block_table = block_table.data();
  decode.seqlens_k = seqlens_k.data();
  decode.seqlen_q = 1;
  decode.pages_per_seq = kPages;
  decode.num_splits = 2;
  decode.kv_dtype = FA4_FP16;
  const DeviceArray<float> workspace(fa4_decode_workspace_bytes(&decode) / sizeof(float));
  decode.workspace = workspace.data();
  check(fa4_decode(&decode, nullptr), "fa4_decode");

  const std::vector<float> all_lse = prefill_lse.download(), last_lse = decode_lse.download();
  for (int head = 0; head < kHeads; ++head) {
    std::printf("head %d: LSE %.6f from prefill, %.6f from decode\n", head,
                all_lse[(head + 1) * kTokens - 1], last_lse[head]);
  }
  const std::vector<__half> all_out = prefill_out.download(), last_out = decode_out.download();
  const bool agree = std::equal(
      last_out.begin(), last_out.end(), all_out.end() - kTokenElements,
      [](__half a, __half b) { return std::fabs(fa4port::half2float(a) - fa4port::half2float(b)) < 2e-3f; });
  std::printf("outputs %s\n", agree ? "agree" : "differ");
  return agree ? 0 : 1;
}
