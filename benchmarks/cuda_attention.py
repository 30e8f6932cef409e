"""Time the CUDA kernels against PyTorch's flash backend and a device copy, in one run.

Needs a Hopper GPU, nvcc and PyTorch. Exits with 1 if a ratio misses its target.
"""

import statistics
import sys
import tempfile
from pathlib import Path

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from cuda_library import Library

TOKENS, HEADS_Q, HEADS_KV, HEAD_DIM = 4096, 32, 8, 128
PREFILL_BATCH, DECODE_BATCH = 4, 32
PAGE_SIZE, SPLITS = 16, 3
ROUNDS, CALLS_PER_ROUND = 15, 10


def median_seconds(functions):
    """Time the functions in alternation, so that all of them meet the same clocks and heat."""
    samples = {name: [] for name in functions}
    for _ in range(ROUNDS):
        for name, function in functions.items():
            start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            function()
            start.record()
            for _ in range(CALLS_PER_ROUND):
                function()
            stop.record()
            stop.synchronize()
            samples[name].append(start.elapsed_time(stop) / 1e3 / CALLS_PER_ROUND)
    return {name: statistics.median(times) for name, times in samples.items()}


def random_heads(*shape):
    return torch.randn(*shape, HEAD_DIM, dtype=torch.float16, device="cuda")


def flash_backend(q, k, v, causal):
    q, k, v = (x.transpose(1, 2) for x in (q, k, v))
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        out = scaled_dot_product_attention(q, k, v, is_causal=causal, enable_gqa=True)
    return out.transpose(1, 2)


def check(call, expected):
    torch.testing.assert_close(call()[0], expected, rtol=2e-3, atol=2e-3)


def prefill_teraflops(library):
    q = random_heads(PREFILL_BATCH, TOKENS, HEADS_Q)
    k, v = (random_heads(PREFILL_BATCH, TOKENS, HEADS_KV) for _ in "kv")
    calls = {"flash backend": lambda: flash_backend(q, k, v, causal=True)}
    for entry in ("fa4_prefill", "fa4_prefill_hopper"):
        calls[entry] = library.prefill(entry, q, k, v, causal=True)
        check(calls[entry], flash_backend(q, k, v, causal=True))
    flops = 4 * PREFILL_BATCH * HEADS_Q * TOKENS**2 * HEAD_DIM / 2  # half is masked
    return {name: flops / seconds / 1e12 for name, seconds in median_seconds(calls).items()}


def decode_gigabytes_per_second(library):
    pages = DECODE_BATCH * TOKENS // PAGE_SIZE
    q = random_heads(DECODE_BATCH, 1, HEADS_Q)
    caches = random_heads(2, pages, PAGE_SIZE, HEADS_KV)
    fp8_caches = caches.to(torch.float8_e4m3fn)
    table = torch.randperm(pages, dtype=torch.int32, device="cuda").view(DECODE_BATCH, -1)
    lengths = torch.full((DECODE_BATCH,), TOKENS, dtype=torch.int32, device="cuda")
    copy = torch.empty_like(caches)

    calls = {"copy": lambda: copy.copy_(caches)}
    moved = {"copy": 2 * caches.nbytes}  # read and written
    for name, stored in (("fa4_decode", caches), ("fa4_decode, FP8 cache", fp8_caches)):
        calls[name] = library.decode(q, *stored, table, lengths, SPLITS)
        moved[name] = stored.nbytes
        k, v = (cache.half()[table].flatten(1, 2) for cache in stored)
        check(calls[name], flash_backend(q, k, v, causal=False))
    return {name: moved[name] / seconds / 1e9 for name, seconds in median_seconds(calls).items()}


def report(rates, unit, baseline, targets):
    """Print each rate and its ratio to the baseline. Return whether all targets were met."""
    for name, rate in rates.items():
        target = f"  target {targets[name]:.2f}" if name in targets else ""
        print(f"{name:24}{rate:7.0f} {unit:9}{rate / rates[baseline]:5.2f}{target}")
    return all(rates[name] >= target * rates[baseline] for name, target in targets.items())


def main():
    torch.manual_seed(0)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    with tempfile.TemporaryDirectory() as folder:
        library = Library(folder)
    prefill_targets = {"fa4_prefill": 0.9, "fa4_prefill_hopper": 1.25}
    met = report(prefill_teraflops(library), "TFLOP/s", "flash backend", prefill_targets)
    met &= report(decode_gigabytes_per_second(library), "GB/s", "copy", {"fa4_decode": 0.7})
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
