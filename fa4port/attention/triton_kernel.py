"""Attention's forward pass in Triton. Parameters are named after the members of `Problem`."""

import triton
import triton.language as tl

LOG2_E = tl.constexpr(1.4426950408889634)
LN_2 = tl.constexpr(0.6931471805599453)
# Weights reach 2^15, not 1: gfx90a's MFMA would drop fp16 weights below 2^-14.
CEILING = tl.constexpr(15.0)


@triton.jit  # type: ignore[untyped-decorator]
def attention_forward(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    lse: tl.tensor,
    cu_seqlens_q: tl.tensor,
    cu_seqlens_k: tl.tensor,
    seqlens_k: tl.tensor,
    block_table: tl.tensor,
    q_batch: tl.tensor,
    q_token: tl.tensor,
    q_head: tl.tensor,
    k_batch: tl.tensor,
    k_token: tl.tensor,
    k_head: tl.tensor,
    v_batch: tl.tensor,
    v_token: tl.tensor,
    v_head: tl.tensor,
    out_batch: tl.tensor,
    out_token: tl.tensor,
    out_head: tl.tensor,
    lse_batch: tl.tensor,
    lse_head: tl.tensor,
    seqlen_q: tl.tensor,
    seqlen_k: tl.tensor,
    heads_q: tl.tensor,
    heads_kv: tl.tensor,
    head_dim: tl.tensor,
    page_size: tl.tensor,
    block_table_stride: tl.tensor,
    window_left: tl.tensor,
    window_right: tl.tensor,
    softmax_scale: tl.tensor,
    softcap: tl.tensor,
    TILE_ROWS: tl.constexpr,
    TILE_KEYS: tl.constexpr,
    TILE_WIDTH: tl.constexpr,
    PAGED: tl.constexpr,
) -> None:
    """One program takes a tile of rows. Row r is query head r % group of token r // group."""
    kv_head = tl.program_id(0)
    first_row = tl.program_id(1) * TILE_ROWS
    batch = tl.program_id(2)
    group = heads_q // heads_kv
    first_query, queries = _extent(cu_seqlens_q, batch, seqlen_q)
    first_key, keys = _extent(cu_seqlens_k, batch, seqlen_k)
    if _is_given(seqlens_k):
        keys = tl.load(seqlens_k + batch)
    if first_row >= queries * group:
        return

    rows = first_row + tl.arange(0, TILE_ROWS)
    tokens = first_query + rows // group
    heads = kv_head * group + rows % group
    columns = tl.arange(0, TILE_WIDTH)[None, :]
    is_row = rows < queries * group
    is_element = is_row[:, None] & (columns < head_dim)
    q_rows = q + batch * q_batch + tokens * q_token + heads * q_head
    q_tile = tl.load(q_rows[:, None] + columns, is_element, other=0.0)

    # Masks are aligned bottom-right.
    shift = keys - queries
    first_position = first_row // group + shift
    last_position = tl.minimum((first_row + TILE_ROWS - 1) // group + shift, keys - 1)
    begins, ends = _visible(rows // group + shift, keys, window_left, window_right)
    first_visible, all_see_to = _visible(first_position, keys, window_left, window_right)
    all_see_from, last_end = _visible(last_position, keys, window_left, window_right)

    peak = tl.full([TILE_ROWS], -float("inf"), tl.float32)
    total = tl.zeros([TILE_ROWS], tl.float32)
    weighted = tl.zeros([TILE_ROWS, TILE_WIDTH], tl.float32)
    for start in range(first_visible, last_end, TILE_KEYS):
        indices = start + tl.arange(0, TILE_KEYS)
        is_key = indices < last_end
        if PAGED:
            entries = block_table + batch * block_table_stride + indices // page_size
            pages, slots = tl.load(entries, is_key, other=0), indices % page_size
        else:
            pages, slots = batch, first_key + indices
        is_stored = is_key[:, None] & (columns < head_dim)
        k_rows = k + pages * k_batch + slots * k_token + kv_head * k_head
        k_tile = tl.load(k_rows[:, None] + columns, is_stored, other=0.0)
        v_rows = v + pages * v_batch + slots * v_token + kv_head * v_head
        v_tile = tl.load(v_rows[:, None] + columns, is_stored, other=0.0)

        scores = tl.dot(q_tile, tl.trans(k_tile)) * softmax_scale
        if softcap > 0:
            scores = softcap * _tanh(scores / softcap)
        if start < all_see_from or start + TILE_KEYS > all_see_to:
            is_visible = (indices[None, :] >= begins[:, None]) & (indices[None, :] < ends[:, None])
            scores = tl.where(is_visible, scores, -float("inf"))

        new_peak = tl.maximum(peak, tl.max(scores, 1))
        offset = tl.where(new_peak == -float("inf"), 0.0, new_peak)
        weights = tl.exp2((scores - offset[:, None]) * LOG2_E + CEILING)
        rescale = tl.exp2((peak - offset) * LOG2_E)
        total = total * rescale + tl.sum(weights, 1)
        weighted = tl.dot(weights.to(v_tile.dtype), v_tile, weighted * rescale[:, None])
        peak = new_peak

    # A row that sees no key gets output 0, and LSE -inf from its peak.
    total = tl.where(total == 0, 1.0, total)
    out_rows = out + batch * out_batch + tokens * out_token + heads * out_head
    tl.store(out_rows[:, None] + columns, weighted * (1 / total)[:, None], is_element)
    if _is_given(lse):
        log_total = (tl.log2(total) - CEILING) * LN_2
        tl.store(lse + batch * lse_batch + heads * lse_head + tokens, peak + log_total, is_row)


@triton.jit  # type: ignore[untyped-decorator]
def _is_given(pointer: tl.tensor) -> tl.tensor:
    return pointer.to(tl.int64) != 0


@triton.jit  # type: ignore[untyped-decorator]
def _extent(cu_seqlens: tl.tensor, batch: tl.tensor, seqlen: tl.tensor) -> tl.tuple:
    """A sequence's first token and its length."""
    first = 0
    if _is_given(cu_seqlens):
        first = tl.load(cu_seqlens + batch)
        seqlen = tl.load(cu_seqlens + batch + 1) - first
    return first, seqlen


@triton.jit  # type: ignore[untyped-decorator]
def _visible(position: tl.tensor, keys: tl.tensor, left: tl.tensor, right: tl.tensor) -> tl.tuple:
    """The first key that a query sees, and the one after its last."""
    begin = tl.where(left < 0, 0, tl.maximum(position - left, 0))
    end = tl.where(right < 0, keys, tl.minimum(position + right + 1, keys))
    return begin, end


@triton.jit  # type: ignore[untyped-decorator]
def _tanh(x: tl.tensor) -> tl.tensor:
    """Near 0 the exponential form cancels, so the series takes over there."""
    far = 1 - 2 / (tl.exp2(2 * LOG2_E * x) + 1)
    y = x * x
    near = x + x * y * (-1 / 3 + y * (2 / 15 + y * (-17 / 315 + y * (62 / 2835))))
    return tl.where(y < 0.09, near, far)
