"""Choose the kernels that serve a request."""

import functools
from typing import Literal, get_args

from fa4port.attention import triton_launch
from fa4port.attention.device import Device, current_device
from fa4port.attention.launch import Backend
from fa4port.attention.libraries import KernelLibrary
from fa4port.attention.request import DTYPES, HEAD_DIM_STEP, Request
from fa4port.attention.tensors import BadArgument
from fa4port.cute.variant import Variant
from fa4port.manifest.attention import kernel_head_dim
from fa4port.profile.baseline import read_speed
from fa4port.progress import note
from fa4port.routes.kernels import KernelSet

BackendName = Literal["auto", "native", "ck", "upstream", "triton"]
BACKENDS = get_args(BackendName)
ROLLBACK_RATIO = 0.9


def choose_backend(name: BackendName, request: Request) -> Backend:
    if name not in BACKENDS:
        raise BadArgument(f"unknown backend {name!r}; the backends are {', '.join(BACKENDS)}")
    if name == "auto" and not request.is_quantized and _rolls_back(current_device()):
        name = "triton"
    if name == "triton":
        return triton_launch.triton_backend(request)
    if name == "upstream":
        return KernelLibrary(_upstream_variant(request))
    return _library("ck" if name == "ck" else "native", request)


@functools.lru_cache(maxsize=8)
def _rolls_back(device: Device) -> bool:
    """Whether Triton should stand in for the native kernels. It is decided, and said, once."""
    speed = read_speed(device.target.name)
    if speed is None or speed.ratio >= ROLLBACK_RATIO:
        return False
    finding = (
        f"`fa4port profile` found the native kernels at {speed.ratio:.1%} of the FA-2 baseline "
        f"({'measured' if speed.measured else 'modelled'}, case {speed.case}), "
        f"under {ROLLBACK_RATIO:.0%}"
    )
    if not triton_launch.is_installed():
        note(f"{finding}; keeping them, as Triton is not installed")
        return False
    note(f'{finding}; using the Triton kernel instead (backend="native" keeps them)')
    return True


def _library(route: Literal["native", "ck"], request: Request) -> KernelLibrary:
    """One library serves all the head sizes that share its kernels."""
    operands = request.operands
    size = kernel_head_dim(operands.width)
    widths = range(HEAD_DIM_STEP, size + 1, HEAD_DIM_STEP)
    head_dims = tuple(width for width in widths if kernel_head_dim(width) == size)
    dtypes = ((DTYPES[operands.q.dtype], DTYPES[operands.k.dtype]),)
    return KernelLibrary(KernelSet("fa4port_attend", dtypes, head_dims, route=route))


def _upstream_variant(request: Request) -> Variant:
    operands, scoring = request.operands, request.scoring
    queries, keys = request.sequences.queries, request.sequences.keys
    if request.is_quantized:
        raise BadArgument("upstream's sm_80 kernel takes float16 and bfloat16, without descales")
    if scoring.scale <= 0:
        raise BadArgument("upstream's kernel needs a positive softmax_scale")
    if keys.pages is None and (queries.bounds is None) != (keys.bounds is None):
        raise BadArgument('backend="upstream" takes both cu_seqlens_q and cu_seqlens_k, or neither')
    left, right = scoring.window
    return Variant(
        dtype=DTYPES[operands.q.dtype],
        head_dim=operands.width,
        gqa=operands.heads_q // operands.heads_kv,
        causal=right == 0,
        left=left >= 0,
        right=right > 0,
        softcap=scoring.softcap,
        varlen=queries.bounds is not None,
        seqlens_k=keys.lengths is not None,
        paged=keys.pages is not None,
    )
