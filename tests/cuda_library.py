"""Builds kernels_src with nvcc and calls it on PyTorch tensors."""

import ctypes
import subprocess
from pathlib import Path

import torch

SOURCES = Path(__file__).parents[1] / "kernels_src"
UNITS = ("prefill.cu", "decode.cu", "hopper/prefill_hopper.cu")
DTYPE_CODES = {torch.float16: 0, torch.bfloat16: 1, torch.float8_e4m3fn: 2}


def _fields(pointers, integers):
    return [
        *((name, ctypes.c_void_p) for name in pointers.split()),
        *((name, ctypes.c_int32) for name in f"{integers} causal window_left window_right".split()),
        ("softmax_scale", ctypes.c_float),
        ("softcap", ctypes.c_float),
    ]


class PrefillParams(ctypes.Structure):
    _fields_ = _fields(
        "q k v out lse cu_seqlens_q cu_seqlens_k q_descale k_descale v_descale",
        "batch seqlen_q seqlen_k total_q total_k heads_q heads_kv head_dim dtype",
    )


class DecodeParams(ctypes.Structure):
    _fields_ = _fields(
        "q k_cache v_cache out lse block_table seqlens_k k_descale v_descale workspace",
        "batch seqlen_q heads_q heads_kv head_dim page_size pages_per_seq num_splits "
        "dtype kv_dtype",
    )


class Call:
    """A prepared call of an entry point. `out` and `lse` hold NaN until it is made."""

    def __init__(self, function, params_type, *, causal=False, window=None, **fields):
        self.function = function
        self.fields = fields  # keeps the tensors alive
        self.out, self.lse = fields["out"], fields["lse"]
        *_, heads_q, head_dim = fields["q"].shape
        window_left, window_right = window or (-1, -1)
        self.params = params_type(
            heads_q=heads_q,
            head_dim=head_dim,
            dtype=DTYPE_CODES[fields["q"].dtype],
            causal=causal,
            window_left=window_left,
            window_right=window_right,
            softmax_scale=head_dim**-0.5,
            **{name: x.data_ptr() if torch.is_tensor(x) else x for name, x in fields.items()},
        )

    def __call__(self):
        stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
        status = self.function(ctypes.byref(self.params), stream)
        if status != 0:
            raise RuntimeError(f"{self.function.__name__} returned {status}")
        return self.out, self.lse


class Library:
    def __init__(self, folder, sources=SOURCES):
        path = Path(folder) / "libfa4.so"
        command = ["nvcc", "-std=c++17", "-O3", "-gencode=arch=compute_90a,code=sm_90a"]
        command += ["--threads=0", "-shared", "-Xcompiler=-fPIC", "-o", path]
        subprocess.run([*command, *(sources / unit for unit in UNITS)], check=True)
        self.library = ctypes.CDLL(str(path))

    def prefill(self, entry, q, k, v, **options):
        if "cu_seqlens_q" in options:
            lengths_q, lengths_k = options["cu_seqlens_q"].diff(), options["cu_seqlens_k"].diff()
            sizes = {
                "batch": len(lengths_q),
                "seqlen_q": int(lengths_q.max()),
                "seqlen_k": int(lengths_k.max()),
                "total_q": len(q),
                "total_k": len(k),
            }
        else:
            sizes = {"batch": len(q), "seqlen_q": q.shape[1], "seqlen_k": k.shape[1]}
        fields = {"q": q, "k": k, "v": v, "heads_kv": k.shape[-2], **_poisoned_outputs(q), **sizes}
        return Call(getattr(self.library, entry), PrefillParams, **fields, **options)

    def decode(self, q, k_cache, v_cache, block_table, seqlens_k, num_splits, **options):
        return Call(
            self.library.fa4_decode,
            DecodeParams,
            q=q,
            k_cache=k_cache,
            v_cache=v_cache,
            block_table=block_table,
            seqlens_k=seqlens_k,
            workspace=_poisoned((num_splits, *q.shape[:-1], q.shape[-1] + 1), torch.float32),
            batch=q.shape[0],
            seqlen_q=q.shape[1],
            page_size=k_cache.shape[1],
            heads_kv=k_cache.shape[2],
            pages_per_seq=block_table.shape[1],
            num_splits=num_splits,
            kv_dtype=DTYPE_CODES[k_cache.dtype],
            **_poisoned_outputs(q),
            **options,
        )


def _poisoned(shape, dtype):
    return torch.full(shape, torch.nan, dtype=dtype, device="cuda")


def _poisoned_outputs(q):
    *batch, tokens, heads, _ = q.shape
    out_dtype = torch.float16 if q.dtype == torch.float16 else torch.bfloat16
    return {
        "out": _poisoned(q.shape, out_dtype),
        "lse": _poisoned((*batch, heads, tokens), torch.float32),
    }
