"""Ordinary Triton kernels. Its compiler decides which lane holds what."""

import triton
import triton.language as tl


@triton.jit
def matmul(a, b, c, depth, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    rows, columns, steps = tl.program_id(0) * M + tl.arange(0, M), tl.arange(0, N), tl.arange(0, K)
    total = tl.zeros((M, N), c.dtype.element_ty)
    for start in range(0, depth, K):
        left = tl.load(a + rows[:, None] * depth + start + steps[None, :])
        right = tl.load(b + (start + steps[:, None]) * N + columns[None, :])
        total = tl.dot(left, right, total, "ieee", out_dtype=c.dtype.element_ty)
    tl.store(c + rows[:, None] * N + columns[None, :], total)


@triton.jit
def softmax(x, y, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    places = tl.program_id(0) * width + columns
    row = tl.load(x + places, columns < width, -float("inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(y + places, weights / tl.sum(weights), columns < width)


@triton.jit
def scan(x, y, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    places = tl.program_id(0) * width + columns
    tl.store(y + places, tl.cumsum(tl.load(x + places, columns < width, 0)), columns < width)
