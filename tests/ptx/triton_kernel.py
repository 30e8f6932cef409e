"""A Triton kernel with a pipelined matrix product and row reductions."""

import triton
import triton.language as tl


@triton.jit
def softmax_of_product(q, k, out, depth):
    rows, step = tl.arange(0, 64), tl.arange(0, 32)
    scores = tl.zeros((64, 64), tl.float32)
    for start in range(0, depth, 32):
        left = tl.load(q + rows[:, None] * depth + start + step[None, :])
        right = tl.load(k + rows[None, :] * depth + start + step[:, None])
        scores = tl.dot(left, right, scores)
    weights = tl.exp(scores - tl.max(scores, 1)[:, None])
    tl.store(out + rows[:, None] * 64 + rows[None, :], weights / tl.sum(weights, 1)[:, None])
