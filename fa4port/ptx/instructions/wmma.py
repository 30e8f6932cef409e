"""The wmma instructions, which nvcc emits for nvcuda::wmma."""

import re

from fa4port.ptx import syntax
from fa4port.ptx.instructions.matrix import ACCUMULATORS, register_type, whole_warp
from fa4port.ptx.instructions.memory import state_space
from fa4port.ptx.operation import Handler, Operation
from fa4port.ptx.problems import unsupported
from fa4port.ptx.scalars import SCALARS, U32, Scalar

_COMMON_SHAPES = ("m16n16k16", "m8n32k16", "m32n8k16")
_SHAPES = {
    **dict.fromkeys(("f16", "bf16", "s8", "u8", "s32"), _COMMON_SHAPES),
    "f32": (*_COMMON_SHAPES, "m16n16k8"),
    "tf32": ("m16n16k8",),
    "f64": ("m8n8k4",),
}
_FACTORS = ("f16", "bf16", "tf32", "f64", "s8", "u8")

Shape = tuple[int, int, int]


def _shape(op: Operation, element: Scalar) -> Shape:
    m, n, k = map(int, re.findall(r"\d+", op.require(*_SHAPES[element.name])))
    return m, n, k


def _extent(matrix: str, shape: Shape) -> tuple[int, int]:
    m, n, k = shape
    return {"a": (m, k), "b": (k, n), "c": (m, n)}[matrix]


def _registers(
    op: Operation, operand: syntax.Operand, matrix: str, shape: Shape, element: Scalar
) -> tuple[syntax.Operand, ...]:
    rows, columns = _extent(matrix, shape)
    count = rows * columns * element.bits // register_type(element).bits // 32
    repeats_elements = element.name == "f16" and matrix != "c"
    return op.elements(operand, 8 if repeats_elements else count)


def _transfer(op: Operation, action: str) -> str:
    matrix = (op.require("a", "b", "c") if action == "load" else op.require("d")).replace("d", "c")
    element = op.type(ACCUMULATORS if matrix == "c" else _FACTORS)
    shape, is_row_major = _shape(op, element), op.require("row", "col") == "row"
    first, second, *stated = op.operands(2, 3)
    registers, address = (first, second) if action == "load" else (second, first)
    items = _registers(op, registers, matrix, shape, element)
    pointer = op.pointer(address, state_space(op))
    stride = op.read(stated[0], U32) if stated else str(_extent(matrix, shape)[is_row_major])
    layout = stride, "true" if is_row_major else "false"
    template, register = [*map(str, shape), element.tag], register_type(element)
    if action == "store":
        values = op.read_all(items, register)
        return op.helper("wmma", "wmma_store", template, pointer, values, *layout)
    template = [f"'{matrix}'", *template, register.cpp]
    return op.assign_all(items, op.helper("wmma", "wmma_load", template, pointer, *layout))


def _multiply(op: Operation) -> str:
    op.take_all("row", "col", "rn")
    d = op.type(ACCUMULATORS)
    # With f16 factors, only the accumulators' types are spelled out.
    names_factors = sum(modifier in SCALARS for modifier in op.modifiers) > 1
    a, b = (op.type(_FACTORS) if names_factors else SCALARS["f16"] for _ in range(2))
    c = op.type(ACCUMULATORS)
    if a != b:
        raise unsupported("A and B must have one type")
    shape = _shape(op, a)
    op.requirements.approximate |= d.name != "s32"
    destination, *given = op.operands(4)
    sources = (
        op.read_all(_registers(op, operand, matrix, shape, element), register_type(element))
        for operand, matrix, element in zip(given, "abc", (a, b, c), strict=True)
    )
    template = [*map(str, shape), d.tag, a.tag, c.tag, register_type(d).cpp]
    flags = op.take_all("satfinite") if d.name == "s32" else []
    values = op.helper("wmma", "wmma_mma", template, *sources, flags=flags)
    return op.assign_all(_registers(op, destination, "c", shape, d), values)


def _wmma(op: Operation) -> str:
    whole_warp(op)
    action = op.require("load", "store", "mma")
    return _multiply(op) if action == "mma" else _transfer(op, action)


TABLE: dict[str, Handler] = {"wmma": _wmma}
