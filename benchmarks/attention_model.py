"""Compare the native, CK and AITER attention kernels under one cycle model, on gfx942.

Needs no GPU. The emulator runs one head, or part of one, and the model repeats those workgroups
to the whole shape. Exits with 1 if the native kernels miss a target.
"""

import sys
from dataclasses import dataclass
from functools import partial

import ml_dtypes
import numpy as np

from fa4port import emulator
from fa4port.attention import flash_attn_func, flash_attn_with_kvcache, use_device
from fa4port.emulator.aiter import HEAD_DIM, aiter_attention
from fa4port.emulator.device import open_device
from fa4port.profile.cases import CK_NAMESPACE, profile_launches
from fa4port.profile.machine import MACHINES
from fa4port.reports.screen import align
from fa4port.targets import TARGETS
from fa4port.toolchain import ensure_toolchain

TARGET = TARGETS["gfx942"]
PROFILING = emulator.Options(profile=True)
# What AMD reports that an MI300X sustains in a bf16 GEMM. The model takes the peak clock.
SUSTAINED_HERTZ = 1.207e9


@dataclass(frozen=True)
class Shape:
    batch: int
    heads: int
    tokens: int
    causal: bool
    # From the table in AITER's op_tests/cpp/mha/README.md: MI300X, bf16, 8 KV heads.
    published_tflops: float

    @property
    def emulated_queries(self):
        """Without a mask, every tile of queries does the same work."""
        return self.tokens if self.causal else 1024

    @property
    def copies(self):
        return self.batch * self.heads * self.tokens // self.emulated_queries

    @property
    def flops(self):
        """The useful ones, counted as AITER counts them."""
        return 4 * self.batch * self.heads * self.tokens**2 * HEAD_DIM / (2 if self.causal else 1)


SHAPES = (Shape(4, 64, 8192, False, 592.16), Shape(4, 32, 4096, True, 486.73))


def normal(seed, *shape):
    return (
        np.random.RandomState(seed).standard_normal((*shape, HEAD_DIM)).astype(ml_dtypes.bfloat16)
    )


def run_route(function, *tensors, **options):
    with use_device(TARGET.name, "emulator", PROFILING) as device:
        function(*tensors, **options)
        return device.session.launches()


def run_aiter(*tensors, **options):
    with open_device(ensure_toolchain(), TARGET, PROFILING) as device:
        aiter_attention(device, *tensors, **options)
        return device.session.launches()


def model_prefill(shape):
    q = normal(1, 1, shape.emulated_queries, 1)
    k, v = (normal(seed, 1, shape.tokens, 1) for seed in (2, 3))
    route = partial(run_route, flash_attn_func, return_lse=True)
    contenders = {
        "native": partial(route, backend="native"),
        "CK": partial(route, backend="ck"),
        # Ties away from zero, as the native kernel rounds its weights.
        "AITER": partial(run_aiter, rounding="rtna"),
    }
    kernels = {}
    for name, run in contenders.items():
        launches = run(q, k, v, causal=shape.causal)
        (kernels[name],) = profile_launches(launches, TARGET, shape.copies)
    assert CK_NAMESPACE in kernels["CK"].symbol
    return kernels


def show(shape, kernels):
    figures = {
        "modelled cycles": lambda k: f"{k.modelled.cycles:,}",
        "modelled TFLOP/s": lambda k: f"{shape.flops / k.modelled.seconds / 1e12:.0f}",
        "VGPRs + AGPRs": lambda k: f"{k.resources.vgprs} + {k.resources.agprs}",
        "spills": lambda k: str(k.resources.spills),
        "waves/SIMD": lambda k: f"{k.resources.occupancy.waves_per_simd:g}",
        "coalescing": lambda k: f"{k.counted.coalescing:.1%}",
        "LDS conflicts": lambda k: f"{k.counted.lds_conflicts:.1%}",
        "vector / matrix instructions": lambda k: (
            f"{k.counted.mix['vector'] / k.counted.mix['matrix']:.1f}"
        ),
    }
    rows = [["", *kernels]]
    rows += [[name, *map(figure, kernels.values())] for name, figure in figures.items()]
    models = [kernel.modelled for kernel in kernels.values()]
    for pipe in models[0].busy:
        rows.append([f"modelled {pipe} busy", *(f"{model.busy[pipe]:.0%}" for model in models)])
    for cause in models[0].waits:
        rows.append([f"modelled {cause} wait", *(f"{model.waits[cause]:.0%}" for model in models)])
    mask = "causal" if shape.causal else "no mask"
    print(f"\nbf16, d128, batch {shape.batch}, {shape.heads} heads, {shape.tokens} tokens, {mask}")
    print("\n".join(align(rows)))
    print(f"AITER's published speed is {shape.published_tflops:.0f} TFLOP/s. Modelled:")
    for hertz in (MACHINES[TARGET.name].hertz, SUSTAINED_HERTZ):
        tflops = shape.flops * hertz / kernels["AITER"].modelled.cycles / 1e12
        error = tflops / shape.published_tflops - 1
        print(f"  {tflops:.0f} TFLOP/s at {hertz / 1e6:.0f} MHz, off by {error:+.0%}")


def prefill_checks(kernels):
    native = kernels["native"]
    to_ck = native.modelled.cycles / kernels["CK"].modelled.cycles
    to_aiter = native.modelled.cycles / kernels["AITER"].modelled.cycles
    coalescing, conflicts = native.counted.coalescing, native.counted.lds_conflicts
    return {
        f"{native.resources.spills} spills (none)": native.resources.spills == 0,
        f"coalescing {coalescing:.1%} (over 95%)": coalescing > 0.95,
        f"LDS conflicts {conflicts:.1%} (under 2%)": conflicts < 0.02,
        f"modelled cycles {to_ck:.2f} of CK's (at most 1)": to_ck <= 1,
        f"modelled cycles {to_aiter:.2f} of AITER's (at most 1.2)": to_aiter <= 1.2,
    }


def decode_checks():
    """32 query heads over 8 KV heads, in shuffled pages of 16 tokens."""
    batch, tokens, page = 2, 4096, 16
    pages = batch * tokens // page
    k, v = (normal(seed, pages, page, 8) for seed in (2, 3))
    table = np.random.RandomState(4).permutation(pages).astype(np.int32).reshape(batch, -1)
    lengths = np.full(batch, tokens, np.int32)
    paging = {"cache_seqlens": lengths, "block_table": table, "num_splits": 1}
    q = normal(1, batch, 1, 32)
    launches = run_route(flash_attn_with_kvcache, q, k, v, backend="native", **paging)
    traffic = sum(launch.profile.total.global_bytes for launch in launches) / (k.nbytes + v.nbytes)
    # The rest is the queries, the outputs and the block table.
    return {f"decode moves {traffic:.3f} times its KV bytes (under 1.02)": 1 <= traffic < 1.02}


def report(checks):
    for description, met in checks.items():
        print(f"{'met   ' if met else 'MISSED'} {description}")
    return all(checks.values())


def main():
    met = []
    for shape in SHAPES:
        kernels = model_prefill(shape)
        show(shape, kernels)
        met.append(report(prefill_checks(kernels)))
    print()
    met.append(report(decode_checks()))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
