"""A score_mod and a mask_mod as a user of upstream FlashAttention-4 writes them."""

import cutlass
from cutlass import cute


@cute.jit
def alibi(scores, batch, head, q_idx, kv_idx, seqlen_info, aux_tensors):
    slope = cute.math.exp2(-(head.to(cutlass.Float32) + 1.0))
    return scores + slope * (kv_idx - q_idx).to(cutlass.Float32)


@cute.jit
def first_keys_or_past(batch, head, q_idx, kv_idx, seqlen_info, aux_tensors):
    return (kv_idx < 20) | (kv_idx <= q_idx)
