"""Every dense MFMA against the lane layouts of AMD's matrix instruction calculator."""

import functools
import re

import ml_dtypes
import numpy as np
import pytest
from emulator.assembly import Bench

# For each (side, blocks), the register and the lane of D[block][i][j].
RESULT_LAYOUTS = {
    (32, 1): lambda block, i, j: (4 * (i // 8) + i % 4, 32 * (i // 4) % 64 + j),
    (32, 2): lambda block, i, j: (16 * block + 4 * (i // 8) + i % 4, 32 * (i // 4) % 64 + j),
    (16, 1): lambda block, i, j: (i % 4, 16 * (i // 4) + j),
    (16, 4): lambda block, i, j: (4 * block + i % 4, 16 * (i // 4) + j),
    (4, 16): lambda block, i, j: (i, 4 * block + j),
}
F64_RESULT_LAYOUTS = {
    (16, 1): lambda block, i, j: (i // 4, 16 * (i % 4) + j),
    (4, 4): lambda block, i, j: (0 * i, 16 * (i % 4) + 4 * block + j),
}
TYPES = {"f32": "f4", "xf32": "f4", "f64": "f8", "f16": "f2", "i8": "i1", "i32": "i4"}
TYPES |= {"bf16": ml_dtypes.bfloat16}
FP8_TYPES = {
    "gfx942": {"fp8": ml_dtypes.float8_e4m3fnuz, "bf8": ml_dtypes.float8_e5m2fnuz},
    "gfx950": {"fp8": ml_dtypes.float8_e4m3fn, "bf8": ml_dtypes.float8_e5m2},
}
FP8_PAIRS = ("fp8_fp8", "fp8_bf8", "bf8_fp8", "bf8_bf8")
SHAPES_16_BIT = ("32x32x8", "16x16x16", "32x32x4_2b", "16x16x4_4b", "4x4x4_16b")
SHAPES_F32 = ("32x32x2", "16x16x4", "32x32x1_2b", "16x16x1_4b", "4x4x1_16b")
COMMON = [
    *(f"f32_{shape}_{kind}" for shape in SHAPES_16_BIT for kind in ("f16", "bf16")),
    *(f"f32_{shape}_f32" for shape in SHAPES_F32),
    *(f"i32_{shape}_i8" for shape in SHAPES_16_BIT[2:]),
    *("f64_16x16x4_f64", "f64_4x4x4_4b_f64"),
]
SINCE_GFX942 = [
    *(f"f32_{shape}_{kinds}" for shape in ("32x32x16", "16x16x32") for kinds in FP8_PAIRS),
    *("i32_32x32x16_i8", "i32_16x16x32_i8"),
]
OPCODES = {
    "gfx90a": [*COMMON, "i32_32x32x8_i8", "i32_16x16x16_i8"],
    "gfx942": [*COMMON, *SINCE_GFX942, "f32_32x32x4_xf32", "f32_16x16x8_xf32"],
    "gfx950": [
        *SINCE_GFX942,
        *(f"f32_{shape}_{kind}" for shape in ("32x32x16", "16x16x32") for kind in ("f16", "bf16")),
        *("i32_32x32x32_i8", "i32_16x16x64_i8"),
    ],
}
A, B, D = 32, 40, 0


class Product:
    """Small whole numbers, so that every format and every order of summing is exact."""

    def __init__(self, target, opcode):
        parts = re.fullmatch(r"(\w+?)_(\d+)x\d+x(\d+)(?:_(\d+)b)?_(\w+)", opcode)
        result, kinds = parts[1], parts[5].split("_")
        side, depth, blocks = int(parts[2]), int(parts[3]), int(parts[4] or 1)
        types = TYPES | FP8_TYPES.get(target, {})
        random = np.random.default_rng(0)
        self.a, self.b = random.integers(-4, 5, (2, blocks, side, depth))
        self.c = random.integers(-99, 99, (blocks, side, side))
        layouts = F64_RESULT_LAYOUTS if result == "f64" else RESULT_LAYOUTS
        self.layout, self.result_type = layouts[side, blocks], types[result]
        self.registers = {
            A: spread_input(self.a, types[kinds[0]]),
            B: spread_input(self.b, types[kinds[-1]]),
            D: self.spread_result(self.c),
        }
        if target == "gfx90a":
            opcode = re.sub(r"(_\d+b)?_(?=[a-z]+\d+$)", "", opcode) + "_1k" * ("bf16" in opcode)
        operands = [span(first, self.registers[first]) for first in (D, A, B, D)]
        self.text = f"v_mfma_{opcode} {', '.join(operands)}"

    def spread_result(self, matrices):
        lanes = np.zeros((64, matrices.size // 64), self.result_type)
        register, lane = self.layout(*np.indices(matrices.shape))
        lanes[lane, register] = matrices
        return lanes

    def expected(self, a=None, b=None):
        a, b = self.a if a is None else a, self.b if b is None else b
        return self.spread_result(a @ b.swapaxes(1, 2) + self.c).view(np.uint32)


def spread_input(matrices, dtype):
    """A[block][i][k], or B[block][k][j] given as [block][j][k]."""
    blocks, side, _ = matrices.shape
    run = matrices.size // 64
    lanes = np.zeros((64, run), dtype)
    block, i, k = np.indices(matrices.shape)
    lanes[side * blocks * (k // run) + side * block + i, k % run] = matrices
    return lanes


def span(first, lanes):
    return f"v[{first}:{first + lanes.nbytes // 256 - 1}]"


@functools.cache
def bench_for(toolchain, target):
    texts = [Product(target, opcode).text for opcode in OPCODES[target]]
    return Bench(toolchain, target, [f"s_mov_b64 exec, 1\n{text}" for text in texts])


@pytest.mark.parametrize(
    ("target", "opcode"), [(target, opcode) for target in OPCODES for opcode in OPCODES[target]]
)
def test_layout_in_all_lanes_whatever_exec_says(toolchain, target, opcode):
    product = Product(target, opcode)
    state = bench_for(toolchain, target).run(
        f"s_mov_b64 exec, 1\n{product.text}", product.registers
    )
    expected = product.expected()
    np.testing.assert_array_equal(state[:, : expected.shape[1]], expected)


def test_broadcast_modifiers(toolchain):
    product = Product("gfx942", "f32_16x16x4_4b_f16")
    a, b = product.a, product.b
    cases = {
        "cbsz:1 abid:1": product.expected(a=a[[1, 1, 3, 3]]),
        "cbsz:2 abid:2": product.expected(a=a[[2, 2, 2, 2]]),
        "blgp:1": product.expected(b=b[[0, 1, 0, 1]]),
        "blgp:2": product.expected(b=b[[2, 3, 2, 3]]),
        "blgp:3": product.expected(b=b[[1, 2, 3, 0]]),
        "blgp:6": product.expected(b=b[[2, 2, 2, 2]]),
    }
    bench = Bench(toolchain, "gfx942", [f"{product.text} {modifiers}" for modifiers in cases])
    for body, expected in zip(bench.bodies, cases.values(), strict=True):
        np.testing.assert_array_equal(bench.run(body, product.registers)[:, :16], expected, body)


def test_the_result_may_overlap_its_sources(toolchain):
    product = Product("gfx942", "f32_16x16x16_f16")
    body = "v_mfma_f32_16x16x16_f16 v[2:5], v[32:33], v[4:5], v[0:3]"
    state = Bench(toolchain, "gfx942", [body]).run(
        body, {**product.registers, 4: product.registers[B]}
    )
    np.testing.assert_array_equal(state[:, 2:6], product.expected())


@pytest.mark.parametrize(("target", "expected"), [("gfx90a", 0), ("gfx942", 2**-20)])
def test_only_gfx90a_flushes_denormal_halves(toolchain, target, expected):
    body = "v_mfma_f32_16x16x16f16 v[0:3], v[4:5], v[6:7], 0"
    halves = {4: np.full((64, 4), 2**-24, np.float16), 6: np.ones((64, 4), np.float16)}
    state = Bench(toolchain, target, [body]).run(body, halves)
    assert (state[:, :4].view(np.float32) == expected).all()
