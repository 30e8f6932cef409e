"""The video instructions: arithmetic on selected bytes and half-words, one or several at a time."""

import re

from fa4port.ptx import syntax
from fa4port.ptx.instructions.compare import RELATIONS
from fa4port.ptx.operation import Handler, Operation
from fa4port.ptx.problems import malformed, unsupported
from fa4port.ptx.scalars import U32, Scalar

_TYPES = ("u32", "s32")
# Each is an expression on `a` and `b`, which are extended to 64 bits first.
_ACTIONS = {
    "vadd": "a + b",
    "vsub": "a - b",
    "vabsdiff": "a < b ? b - a : a - b",
    "vmin": "a < b ? a : b",
    "vmax": "a < b ? b : a",
    "vavrg": "(a + b + (a + b >= 0)) >> 1",
}
_SHIFTS = {"vshl": "int64_t(uint64_t(a) << {})", "vshr": "a >> {}"}


def _selector(operand: syntax.Operand) -> tuple[syntax.Operand, str]:
    if isinstance(operand, syntax.Name):
        return syntax.Name(operand.text), operand.selector
    return operand, ""


def _signature(op: Operation, name: str) -> tuple[Scalar, Scalar, Scalar, str]:
    """The three types, and a C++ function for what is done to each pair of values."""
    result = U32 if name == "vset" else op.type(_TYPES)
    a, b = op.type(_TYPES), op.type(_TYPES)
    if name == "vset":
        action = f"a {RELATIONS[op.require(*RELATIONS)]} b"
    elif name in _SHIFTS:
        clamps = op.require("clamp", "wrap") == "clamp"
        action = _SHIFTS[name].format("(b < 32 ? b : 32)" if clamps else "(b & 31)")
    else:
        action = _ACTIONS[name]
    # These names cannot clash with the parameters of a macro that holds the asm statement.
    action = re.sub(r"\b[ab]\b", r"ptx_\g<0>", action)
    return result, a, b, f"[](int64_t ptx_a, int64_t ptx_b) -> int64_t {{ return {action}; }}"


def _field(selector: str) -> str:
    """The C++ for a selector such as `b2`: its first bit and its width."""
    if not re.fullmatch(r"|b[0-3]|h[01]", selector):
        raise malformed(f".{selector} is not a selector")
    width = {"b": 8, "h": 16, "": 32}[selector[:1]]
    return f"{{{width * int(selector[1:] or 0)}, {width}}}"


def _scalar(op: Operation) -> str:
    result, a_type, b_type, action = _signature(op, op.opcode)
    given = [_selector(operand) for operand in op.operands(3, 4)]
    (destination, merged_field), *sources = given
    if merged_field:
        raise unsupported("with a selector on the result, GPUs differ from PTX's manual")
    values = [
        op.helper("video", "field", [scalar.cpp], op.read(operand, U32), _field(selector))
        for (operand, selector), scalar in zip(sources, (a_type, b_type), strict=False)
    ]
    value = f"{action}({', '.join(values)})"
    if op.take("sat"):
        value = op.helper("video", "saturate_field", [result.cpp], value, _field(""))
    if second := op.take("add", "min", "max"):
        other = op.term(op.operands(4)[3], result)
        value = op.helper("video", f"then_{second}", [], value, other)
    return op.assign(destination, U32, f"uint32_t({value})")


def _packed(op: Operation) -> str:
    lanes = int(op.opcode[-1])
    result, a_type, b_type, action = _signature(op, op.opcode[:-1])
    (destination, mask), (a, a_picks), (b, b_picks), (c, _) = map(_selector, op.operands(4))
    letter, indices = ("b", "76543210") if lanes == 4 else ("h", "3210")
    picks = [a_picks or letter + indices[lanes:], b_picks or letter + indices[:lanes]]
    mask = mask or letter + indices[lanes:]
    if not all(re.fullmatch(f"{letter}[{indices}]{{1,{lanes}}}", text) for text in (*picks, mask)):
        raise malformed("a selector does not fit the instruction")
    written = sum(1 << int(index) for index in set(mask[1:]))
    arguments = [op.read(operand, U32) for operand in (a, b, c)]
    arguments += [f"{{0x{picks[0][1:]}, 0x{picks[1][1:]}, {written:#x}}}", action]
    flags = op.take_all("sat") + ["accumulate" for _ in op.take_all("add")]
    template = [str(lanes), result.cpp, a_type.cpp, b_type.cpp]
    return op.assign(
        destination, U32, op.helper("video", "simd", template, *arguments, flags=flags)
    )


TABLE: dict[str, Handler] = {
    **dict.fromkeys(("vadd", "vsub", "vabsdiff", "vmin", "vmax", "vset", *_SHIFTS), _scalar),
    **{f"{name}{lanes}": _packed for name in (*_ACTIONS, "vset") for lanes in (2, 4)},
}
