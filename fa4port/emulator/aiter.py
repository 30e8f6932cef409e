"""Launch AITER's hand-written attention kernels: the emulator's proof, and a yardstick of speed."""

import math
import struct
from typing import Literal

import ml_dtypes
import numpy as np

from fa4port.emulator.device import Device, DeviceArray
from fa4port.errors import BadInput
from fa4port.toolchain.aiter import ensure_aiter

HEAD_DIM = 128
ROWS_PER_TILE = 256
THREADS = 512
ARGUMENT_SLOT = 16

Rounding = Literal["rtne", "rtna", "rtz"]


def aiter_attention(
    device: Device,
    q: np.ndarray,
    k: np.ndarray,
    v: np.ndarray,
    *,
    causal: bool = False,
    rounding: Rounding = "rtne",
) -> tuple[np.ndarray, np.ndarray]:
    """Attend over bf16 tensors of shape (batch, seqlen, heads, 128); return (out, lse).

    The mask is aligned bottom-right. `rounding`, to bf16, is a choice on gfx942 only.
    """
    if any(x.dtype != ml_dtypes.bfloat16 or x.shape[3:] != (HEAD_DIM,) for x in (q, k, v)):
        raise BadInput("AITER's kernel takes bf16 tensors of shape (batch, seqlen, heads, 128)")
    target = device.session.target.name
    variant = "fwd_hd128_bf16" + ("_causal" if causal else "")
    if target == "gfx942":
        variant += f"_{rounding}"
    folder = ensure_aiter() / "hsa" / target / "fmha_v3_fwd" / ("MI300" * (target == "gfx942"))
    if not folder.is_dir():
        raise BadInput(f"AITER has no attention kernel for {target}")
    name = f"fmha_{variant}"
    function = device.load((folder / f"{variant}.co").read_bytes(), f"_ZN5aiter{len(name)}{name}E")

    batch, seqlen, heads, _ = q.shape
    out = device.upload(np.full_like(q, np.nan))
    lse = device.upload(np.full((batch, heads, seqlen), np.nan, np.float32))
    arguments = _arguments(out, *map(device.upload, (q, k, v)), lse=lse, causal=causal)
    # A causal workgroup takes one short and one long tile.
    tiles = math.ceil(seqlen / ROWS_PER_TILE / (2 if causal else 1))
    device.launch(function, (tiles, heads, batch), (THREADS, 1, 1), arguments)
    return device.download(out), device.download(lse)


def _arguments(out: DeviceArray, *inputs: DeviceArray, lse: DeviceArray, causal: bool) -> bytes:
    """AITER's `fmha_fwd_v3_args`, in which every member has 16 bytes to itself."""
    q, k, v = inputs
    _, seqlen, heads, _ = q.shape
    q_token, *q_others = _strides(q)
    # AITER's own choice of how workgroups are dealt to heads.
    order = 3 if causal and (heads % 8 or seqlen > 16384) else 5
    members = [
        *(array.address for array in (out, q, k, v, lse)),
        int.from_bytes(struct.pack("<f", HEAD_DIM**-0.5), "little"),
        *(seqlen, q_token, ROWS_PER_TILE * q_token, *q_others),
        heads // k.shape[2],
        *_strides(k),
        order,
        True,  # store the LSE
        *(k.shape[1], HEAD_DIM, HEAD_DIM, heads),
        *_strides(v),
        *_strides(out),
        *(0, 0),  # no variable lengths
        seqlen * lse.dtype.itemsize,
        *(0, 0),  # and so no padded ones
    ]
    return b"".join(member.to_bytes(ARGUMENT_SLOT, "little") for member in members)


def _strides(array: DeviceArray) -> tuple[int, int, int]:
    """In bytes, between tokens, heads and batches."""
    _, seqlen, heads, width = array.shape
    head = width * array.dtype.itemsize
    return heads * head, head, seqlen * heads * head
