"""Triton's kernels for gfx942 and gfx950, unchanged, against float64."""

import ml_dtypes
import numpy as np
import pytest

from fa4port.emulator import Options
from fa4port.emulator.device import open_device
from fa4port.targets import get_target

pytestmark = [pytest.mark.heavy, pytest.mark.parametrize("target", ["gfx942", "gfx950"])]

WAVES = 4
TYPES = {
    "fp16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "fp32": np.float32,
    "i8": np.int8,
    "i32": np.int32,
    "fp8e4b8": ml_dtypes.float8_e4m3fnuz,
    "fp8e4nv": ml_dtypes.float8_e4m3fn,
}
# The k of the 32x32 MFMA that Triton picks. Its 16x16 one has twice as much.
DEPTHS = {
    "gfx942": {"fp16": 8, "bf16": 8, "fp32": 2, "fp8e4b8": 16, "i8": 16},
    "gfx950": {"fp16": 16, "bf16": 16, "fp32": 2, "fp8e4nv": 64, "i8": 32},
}
TRITON_NAMES = {np.dtype(dtype): name for name, dtype in TYPES.items()}


def launch(toolchain, target, name, programs, arrays, size, constants, **options):
    """The last array after the launch, and the opcodes that ran."""
    triton = pytest.importorskip("triton", reason="Triton is not installed")
    from emulator import triton_kernels
    from triton.backends.compiler import GPUTarget

    kernel = getattr(triton_kernels, name)
    kinds = [f"*{TRITON_NAMES[array.dtype]}" for array in arrays]
    kinds += ["i32", *["constexpr"] * len(constants)]
    aligned = range(len(arrays) + (size % 16 == 0))
    hints = {(index,): [["tt.divisibility", 16]] for index in aligned}
    signature = dict(zip(kernel.arg_names, kinds, strict=True))
    source = triton.compiler.ASTSource(kernel, signature, constants, hints)
    compiled = triton.compile(source, GPUTarget("hip", target, 64), {"num_warps": WAVES, **options})
    with open_device(toolchain, get_target(target), Options(sanitize=True, profile=True)) as device:
        uploaded = [device.upload(array) for array in arrays]
        function = device.load(compiled.asm["hsaco"], compiled.name)
        shape = (programs, 1, 1), (64 * WAVES, 1, 1)
        device.launch(function, *shape, [*uploaded, np.int32(size)], compiled.metadata.shared)
        assert list(map(str, device.session.faults())) == []
        (ran,) = device.session.launches()
        return device.download(uploaded[-1]), set(ran.profile.executions_by_opcode())


@pytest.mark.parametrize("side", [16, 32])
@pytest.mark.parametrize("kind", ["fp16", "bf16", "fp32", "fp8", "i8"])
def test_matmul(toolchain, target, kind, side):
    if kind == "fp8":
        kind = {"gfx942": "fp8e4b8", "gfx950": "fp8e4nv"}[target]
    random = np.random.default_rng(0)
    rows, columns, depth = 128, 64, 384
    scale = 30 if kind == "i8" else 1
    a = (scale * random.standard_normal((rows, depth))).astype(TYPES[kind])
    b = (scale * random.standard_normal((depth, columns))).astype(TYPES[kind])
    c = np.zeros((rows, columns), np.int32 if kind == "i8" else np.float32)
    tile = {"M": 64, "N": columns, "K": 32 if kind == "fp32" else 128}
    product, opcodes = launch(
        toolchain, target, "matmul", 2, [a, b, c], depth, tile, matrix_instr_nonkdim=side
    )
    np.testing.assert_allclose(product, a.astype("f8") @ b.astype("f8"), rtol=0, atol=2e-4)
    (mfma,) = (name for name in opcodes if name.startswith("v_mfma"))
    assert f"_{side}x{side}x{DEPTHS[target][kind] * 32 // side}_" in mfma


def test_softmax(toolchain, target):
    x = 5 * np.random.default_rng(0).standard_normal((6, 781), np.float32)
    y, opcodes = launch(
        toolchain, target, "softmax", 6, [x, np.zeros_like(x)], 781, {"BLOCK": 1024}
    )
    assert "v_readlane_b32" in opcodes
    weights = np.exp(x.astype(np.float64))
    np.testing.assert_allclose(y, weights / weights.sum(axis=1, keepdims=True), rtol=1e-5)


def test_scan(toolchain, target):
    x = np.random.default_rng(0).random((6, 781), np.float32)
    y, _ = launch(toolchain, target, "scan", 6, [x, np.zeros_like(x)], 781, {"BLOCK": 1024})
    np.testing.assert_allclose(y, x.astype(np.float64).cumsum(axis=1), rtol=1e-6)
