"""C++ definitions of PTX variables that live in memory."""

import math

from fa4port.ptx import syntax
from fa4port.ptx.operands import Operands
from fa4port.ptx.problems import malformed, unsupported
from fa4port.ptx.scalars import SCALARS, Scalar

_QUALIFIERS = {
    "global": "__device__ ",
    "const": "__constant__ ",
    "shared": "__shared__ ",
    "local": "",
    "param": "",
}


def scalar_of(declaration: syntax.Declaration) -> Scalar:
    if declaration.space not in ("reg", *_QUALIFIERS):
        raise unsupported("textures and surfaces are not ported")
    if declaration.type not in SCALARS:
        raise malformed(f"`{declaration.name}` has no valid type", declaration.line)
    return SCALARS[declaration.type]


def size_of(declaration: syntax.Declaration) -> int:
    return scalar_of(declaration).size * declaration.lanes * math.prod(declaration.dimensions)


def alignment_of(declaration: syntax.Declaration) -> int:
    return max(declaration.alignment, scalar_of(declaration).size * declaration.lanes)


def define(declaration: syntax.Declaration, name: str, operands: Operands) -> str:
    """Every variable becomes a flat array, whose name is then its address."""
    scalar = scalar_of(declaration).storage
    if declaration.count is not None:
        raise unsupported("only registers can be declared with <N>")
    count = size_of(declaration) // scalar.size
    initializer = ""
    if declaration.initializer:
        shape = (*declaration.dimensions, *([declaration.lanes] if declaration.lanes > 1 else []))
        values = [operands.read(x, scalar) for x in _flatten(declaration.initializer, shape)]
        count = max(count, len(values))
        initializer = f" = {{{', '.join(values)}}}"
    is_dynamic = declaration.space == "shared" and count == 0
    if declaration.external and not is_dynamic:
        raise unsupported(f"`{declaration.name}` is defined in another module")
    qualifier = "extern " * is_dynamic + _QUALIFIERS[declaration.space]
    extent = "" if is_dynamic else max(count, 1)
    aligned = f"__attribute__((aligned({alignment_of(declaration)})))"
    return f"{qualifier}{scalar.cpp} {name}[{extent}] {aligned}{initializer};"


def _flatten(initializer: syntax.Operand, shape: tuple[int, ...]) -> list[syntax.Operand]:
    if not isinstance(initializer, syntax.Vector):
        return [initializer]
    rows = [_flatten(item, shape[1:]) for item in initializer.items]
    if any(len(row) != math.prod(shape[1:]) for row in rows):
        raise unsupported("an initializer leaves out part of a row")
    return [value for row in rows for value in row]
