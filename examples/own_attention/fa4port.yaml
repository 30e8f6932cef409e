version: 1

attention:
  - entry: sdpa::forward
    route: native
    head_dims: [64, 96]
    roles:
      q: query
      k: key
      v: value
      out: output
      lse: log2_sums
      lse_base2: true
      stream: stream
      dtype: fp16
      batch: batch
      heads_q: heads
      seqlen_q: queries
      seqlen_k: keys
      head_dim: dim
      q_layout: bhsd
      k_layout: bhsd
      causal: mask == Mask::causal
      mask_top_left: true
    checks:
      - require: dropout == 0
    returns:
      ok: cudaSuccess
      unsupported: cudaErrorNotSupported
      error: cudaErrorInvalidValue

  - entry: decode_step
    route: native
    head_dims: [128]
    synchronize: true
    tuning: {threads: 128, page_size: 8}
    roles:
      q: query
      k: cache.data
      v: cache.data + cache.kv_heads * kBlockTokens * kCacheDim
      out: output
      dtype: bf16
      batch: sequences
      heads_q: heads
      heads_kv: cache.kv_heads
      seqlen_q: 1
      seqlen_k: cache.table_width * kBlockTokens
      head_dim: kCacheDim
      k_layout:
        batch: 2 * cache.kv_heads * kBlockTokens * kCacheDim
        head: kBlockTokens * kCacheDim
        token: kCacheDim
      block_table: cache.tables
      block_table_stride: cache.table_width
      seqlens_k: cache.lengths
      window_left: context - 1
      softmax_scale: 1 / (temperature * sqrtf(kCacheDim))

x-forward: &forward
  call: sdpa::forward
  args:
    output: {dtype: float16, shape: [2, 2, $queries, $dim], role: output}
    log2_sums: {dtype: float32, shape: [2, 2, $queries], role: output}
    query: {dtype: float16, shape: [2, 2, $queries, $dim]}
    key: {dtype: float16, shape: [2, 2, $keys, $dim]}
    value: {dtype: float16, shape: [2, 2, $keys, $dim]}
    batch: 2
    heads: 2
    queries: $queries
    keys: $keys
    dim: $dim
    mask: $mask
    dropout: $dropout

x-decode: &decode
  call: decode_step
  args:
    output: {dtype: bfloat16, shape: [3, 6, 128], role: output}
    query: {dtype: bfloat16, shape: [3, 6, 128]}
    cache:
      data: {dtype: bfloat16, shape: [390, 2, 2, 8, 128]}
      tables: {dtype: int32, shape: [3, 130], fill: permutation}
      lengths: {dtype: int32, values: [1037, 0, 45]}
      table_width: 130
      kv_heads: 2
    sequences: 3
    heads: 6
    context: $context
    temperature: 0.7

cases:
  - {<<: *forward, name: full, let: {queries: 40, keys: 150, dim: 64, mask: 0, dropout: 0}}
  - {<<: *forward, name: causal, let: {queries: 70, keys: 100, dim: 96, mask: 1, dropout: 0}}
  - {<<: *forward, name: few_keys, let: {queries: 60, keys: 20, dim: 64, mask: 1, dropout: 0}}
  - <<: *forward
    name: dropout
    let: {queries: 4, keys: 4, dim: 64, mask: 0, dropout: 0.1}
    returns: 801  # cudaErrorNotSupported
  - {<<: *decode, name: decode, let: {context: 0}}
  - {<<: *decode, name: decode_context, let: {context: 100}}
