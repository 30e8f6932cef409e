"""How fast the emulator runs AITER's attention kernel, beside the same attention in NumPy.

python benchmarks/emulator_speed.py
"""

import multiprocessing
import resource
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import ml_dtypes
import numpy as np

from fa4port import processes
from fa4port.emulator import Options, runtime_library
from fa4port.emulator.aiter import HEAD_DIM, aiter_attention
from fa4port.emulator.device import open_device
from fa4port.targets import get_target
from fa4port.toolchain import ensure_toolchain

REPEATS = 15
LARGEST_ERROR = 4e-3


def inputs(heads: int, tokens: int) -> list[np.ndarray]:
    random = np.random.default_rng(0)
    shape = (1, tokens, heads, HEAD_DIM)
    return [random.standard_normal(shape, np.float32).astype(ml_dtypes.bfloat16) for _ in "qkv"]


def numpy_attention(q: np.ndarray, k: np.ndarray, v: np.ndarray) -> np.ndarray:
    """On float32 arrays of shape (heads, tokens, 128), in place where it can be."""
    scores = (q * np.float32(HEAD_DIM**-0.5)) @ k.swapaxes(1, 2)
    scores -= scores.max(axis=2, keepdims=True)
    np.exp(scores, out=scores)
    return scores @ v / scores.sum(axis=2, keepdims=True)


def emulated_attention(tensors: list[np.ndarray], threads: int) -> np.ndarray:
    with open_device(ensure_toolchain(), get_target("gfx942"), Options(threads=threads)) as device:
        return aiter_attention(device, *tensors)[0]


def median_seconds(*works: Callable[[], object]) -> list[float]:
    """The works take turns, so that a change in the machine's speed reaches them all."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(REPEATS):
        for work, taken in zip(works, times, strict=True):
            start = time.perf_counter()
            work()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken) for taken in times]


def long_head(cores: int) -> tuple[float, float]:
    """Its seconds, and the peak memory of this process in megabytes."""
    tensors = inputs(1, 8192)
    start = time.perf_counter()
    emulated_attention(tensors, cores)
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def main() -> None:
    runtime_library(ensure_toolchain())
    cores = processes.available_cores()
    # First and in a fresh process, so that NumPy's scores do not count towards its memory.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        long_seconds, megabytes = pool.submit(long_head, cores).result()

    tensors = inputs(4, 2048)
    by_head = [np.ascontiguousarray(x[0].swapaxes(0, 1), np.float32) for x in tensors]
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        on_one, on_two, seconds, side_by_side = median_seconds(
            *(partial(emulated_attention, tensors, threads) for threads in (1, 2, cores)),
            # Two runs that share nothing show how much the machine's second core can give.
            lambda: list(pool.map(emulated_attention, [tensors] * 2, [1] * 2)),
        )
    # Last, since its BLAS threads go on spinning after a call.
    (numpy_seconds,) = median_seconds(partial(numpy_attention, *by_head))
    out, expected = emulated_attention(tensors, cores), numpy_attention(*by_head)
    error = np.abs(out[0].swapaxes(0, 1).astype(np.float32) - expected).max()
    if not error < LARGEST_ERROR:
        raise SystemExit(f"the emulated result is wrong by {error}")

    ratio, speedup = seconds / numpy_seconds, on_one / on_two
    print(f"4 heads of 2,048 tokens on {cores} cores, median of {REPEATS}")
    print(f"  float32 NumPy  {numpy_seconds:.3f} s")
    print(f"  emulator       {seconds:.3f} s, {ratio:.1f} times as long (at most 10)")
    print(f"  2 cores are {speedup:.2f} times as fast as 1 (at least 1.7)")
    print(f"  2 separate processes do {2 * on_one / side_by_side:.2f} times the work of 1")
    print("1 head of 8,192 tokens")
    print(f"  {long_seconds:.1f} s (under 30) and {megabytes:.0f} MB (under 1,000)")


if __name__ == "__main__":
    main()
