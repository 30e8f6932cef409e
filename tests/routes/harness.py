"""Build a set of attention kernels and call it in the emulator, with NumPy arrays."""

import ctypes
from dataclasses import dataclass

import ml_dtypes
import numpy as np

from fa4port import emulator
from fa4port.routes.kernels import render_library
from fa4port.routes.problem import DtypeCode, Problem, Status, Strides
from fa4port.runners.call_worker import DEVICE_TO_HOST, HOST_TO_DEVICE, Runtime
from fa4port.targets import get_target
from fa4port.toolchain.aiter import composable_kernel_flags
from fa4port.toolchain.compiler import compile_object, link
from fa4port.verify.compare import Tolerance, compare
from fa4port.verify.tensors import poisoned

DTYPES = {
    "fp16": np.dtype(np.float16),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "fp8": np.dtype(ml_dtypes.float8_e4m3fn),
    "fp32": np.dtype(np.float32),
}
CODES = {dtype: DtypeCode[name.upper()] for name, dtype in DTYPES.items()}


@dataclass
class Result:
    status: Status
    out: np.ndarray
    lse: np.ndarray
    launches: list

    def assert_matches(self, out, lse):
        """By the rule that `verify` uses, under which NaN must meet NaN."""
        assert self.status == Status.OK
        for name, got, wanted in (("out", self.out, out), ("lse", self.lse, lse)):
            found = compare(name, got, wanted.astype(got.dtype), Tolerance())
            assert found.passed, (name, found.differing, found.worst_index, found.max_error)

    def ran(self, kernel):
        return any(kernel in launch.symbol for launch in self.launches)


class Library:
    def __init__(self, toolchain, folder, kernels, target="gfx942"):
        self.toolchain, self.name, self.target = toolchain, kernels.name, get_target(target)
        for name, text in render_library(kernels, self.target).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        flags = composable_kernel_flags(toolchain) if kernels.uses_ck else ["-Wall", "-Werror"]
        built = compile_object(toolchain, folder / f"{self.name}.hip", self.target, flags)
        inputs = [built.path, emulator.runtime_library(toolchain)]
        self.path = link(toolchain, inputs, f"lib{self.name}.so", shared=True).path

    def __call__(self, q, k, v, *, window=None, out_dtype=None, emulation=None, **members):
        """Tensors are (batch, tokens, heads, dim), or (tokens, heads, dim) with cu_seqlens.

        `members` are those of the problem; arrays among them are copied to the device.
        """
        out = poisoned(q.shape, DTYPES[out_dtype] if out_dtype else q.dtype)
        lse = poisoned((*q.shape[:-3], q.shape[-2], q.shape[-3]), DTYPES["fp32"])
        tensors = {"q": q, "k": k, "v": v, "out": out, "lse": lse}
        members = tensors | _describe(tensors, window or (-1, -1)) | members
        options = emulation or emulator.Options(sanitize=True)
        with emulator.session(self.toolchain, self.target, options) as session:
            runtime = Runtime(session.attach(), "hip")
            arrays = {name: x for name, x in members.items() if isinstance(x, np.ndarray)}
            addresses = {name: _upload(runtime, array) for name, array in arrays.items()}
            problem = Problem(**members | addresses)
            status = ctypes.CDLL(str(self.path))[self.name](ctypes.byref(problem), None)
            assert not session.faults(), str(session.faults()[0])
            for name in arrays.keys() & {"out", "lse"}:
                array = arrays[name]
                runtime.copy(array.ctypes.data, addresses[name], array.nbytes, DEVICE_TO_HOST)
            for address in addresses.values():
                runtime.call("Free", ctypes.c_void_p(address))
            return Result(Status(status), out, lse, session.launches())


def _describe(tensors, window):
    q, k = tensors["q"], tensors["k"]
    by_token = tensors | {"lse": tensors["lse"].swapaxes(-1, -2)[..., None]}
    return {f"{name}_strides": _strides(array) for name, array in by_token.items()} | {
        "batch": q.shape[0],
        "seqlen_q": q.shape[-3],
        "seqlen_k": k.shape[-3],
        "heads_q": q.shape[-2],
        "heads_kv": k.shape[-2],
        "head_dim": q.shape[-1],
        "dtype": CODES[q.dtype],
        "kv_dtype": CODES[k.dtype],
        "out_dtype": CODES[tensors["out"].dtype],
        "softmax_scale": q.shape[-1] ** -0.5,
        "window_left": window[0],
        "window_right": window[1],
        "descale_batch_stride": k.shape[-2],
        "descale_head_stride": 1,
    }


def _strides(array):
    steps = [0, *(stride // array.itemsize for stride in array.strides)]
    return Strides(*steps[-4:-1])


def _upload(runtime, array):
    """The array must fill its memory, in any order of axes."""
    address = runtime.allocate(array.nbytes)
    runtime.copy(address, array.ctypes.data, array.nbytes, HOST_TO_DEVICE)
    return address


def normal(seed, dtype, *shape, scale=1.0):
    values = np.random.RandomState(seed).standard_normal(shape) * scale
    return values.astype(np.float32).astype(DTYPES[dtype])


def inputs(dtype, dim, queries, keys, heads=(4, 2), batch=1, kv_dtype=None):
    kv = (kv_dtype or dtype, batch, keys, heads[1], dim)
    return normal(1, dtype, batch, queries, heads[0], dim), normal(2, *kv), normal(3, *kv)


def paged(k, v, lengths, page_size):
    """Shuffle dense K and V into pages. What a sequence does not use is NaN, or no valid page."""
    batch, keys, *row = k.shape
    width = -(-keys // page_size)
    table = np.random.RandomState(4).permutation(batch * width).astype(np.int32)
    table = table.reshape(batch, width)
    caches = [np.full((batch * width, page_size, *row), np.nan, k.dtype) for _ in "kv"]
    for index, length in enumerate(lengths):
        page, token = np.divmod(np.arange(length), page_size)
        for cache, dense in zip(caches, (k, v), strict=True):
            cache[table[index, page], token] = dense[index, :length]
        table[index, -(-length // page_size) :] = 2**30
    members = {
        "block_table": table,
        "seqlens_k": np.array(lengths, np.int32),
        "block_table_stride": width,
        "page_size": page_size,
        "seqlen_k": width * page_size,
    }
    return *caches, members
