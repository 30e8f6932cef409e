"""mma.sync, ldmatrix, stmatrix and movmatrix."""

from fa4port.ptx import syntax
from fa4port.ptx.instructions.memory import state_space
from fa4port.ptx.operation import Handler, Operation
from fa4port.ptx.problems import unsupported
from fa4port.ptx.scalars import F64, U32, Scalar

_WARP = 32
# Input type: the shapes that it comes in, and its accumulators.
_FORMS = {
    "f16": ("m16n8k8 m16n8k16 m8n8k4", "f16 f32"),
    "bf16": ("m16n8k8 m16n8k16", "f32"),
    "tf32": ("m16n8k4 m16n8k8", "f32"),
    "f64": ("m8n8k4 m16n8k4 m16n8k8 m16n8k16", "f64"),
    "b1": ("m8n8k128 m16n8k128 m16n8k256", "s32"),
    **dict.fromkeys(("e4m3", "e5m2"), ("m16n8k16 m16n8k32", "f16 f32")),
    **dict.fromkeys(("s8", "u8"), ("m8n8k16 m16n8k16 m16n8k32", "s32")),
    **dict.fromkeys(("s4", "u4"), ("m8n8k32 m16n8k32 m16n8k64", "s32")),
}
_ACCUMULATORS = ("f16", "f32", "f64", "s32")


def _whole_warp(op: Operation) -> None:
    op.require("sync")
    op.take("aligned")
    op.need("warp")


def _register_type(element: Scalar) -> Scalar:
    return U32 if element.kind == "format" or element.bits < 32 else element


def _multiply(op: Operation) -> str:
    if op.take("sp", "sp::ordered_metadata"):
        raise unsupported("sparse matrices are not ported")
    _whole_warp(op)
    d, a, b, c = op.type(_ACCUMULATORS), op.type(_FORMS), op.type(_FORMS), op.type(_ACCUMULATORS)
    shapes, accumulators = (names.split() for names in _FORMS[a.name])
    if _FORMS[a.name] != _FORMS[b.name] or not {c.name, d.name} <= set(accumulators):
        raise unsupported("these types do not go together")
    shape = op.require(*shapes)
    rows, depth = (int(number) for number in shape[1:].split("n8k"))
    op.requirements.approximate |= d.name != "s32"
    # The oldest shape does four products at once, one for each eight lanes.
    by_quad_pairs = a.name == "f16" and shape == "m8n8k4"
    lanes = 8 if by_quad_pairs else _WARP

    def registers(index: int, element: Scalar, count: int) -> tuple[syntax.Operand, ...]:
        per_register = _register_type(element).bits // element.bits
        return op.elements(op.operands(4)[index], count // lanes // per_register)

    sources = [
        op.read_all(registers(index, element, count), _register_type(element))
        for index, element, count in ((1, a, rows * depth), (2, b, 8 * depth), (3, c, rows * 8))
    ]
    layouts = [op.require("row", "col"), op.require("row", "col")]
    if by_quad_pairs and c != d:
        raise unsupported("this shape is ported only with C and D of one type")
    if by_quad_pairs:
        flags = ["true" if layout == "row" else "false" for layout in layouts]
        values = op.helper("mma", "mma_quad_pairs", [d.tag, *flags], *sources)
    elif layouts != ["row", "col"]:
        raise unsupported("this shape exists only as .row.col")
    else:
        values = _tile_product(op, (d, a, b), sources)
    return op.assign_all(registers(0, d, rows * 8), values)


def _tile_product(op: Operation, types: tuple[Scalar, Scalar, Scalar], sources: list[str]) -> str:
    d, a, b = types
    template = [d.tag, a.tag, b.tag]
    if a.name == "b1":
        op.require("popc")
        template[1:] = [f"ptx::b1_{op.require('and', 'xor')}"] * 2
    if a.name == "b1" or a == F64:
        op.take("rn")
        return op.helper("mma", "mma_sync", template, *sources)
    op.need("function")
    op.requirements.headers.add("spread.h")
    flags = op.take_all("satfinite") if d.name == "s32" else []
    return op.helper("mma", "mma_sync", [*template, "fa4port_spread"], *sources, flags=flags)


def _transfer(op: Operation) -> str:
    _whole_warp(op)
    op.require("m8n8")
    op.type(("b16",))
    count, flags = int(op.require("x1", "x2", "x4")[1]), op.take_all("trans")
    space = state_space(op)
    if op.opcode == "ldmatrix":
        registers, address = op.operands(2)
        pointer = op.pointer(address, space)
        values = op.helper("matrix", "ldmatrix", [str(count)], pointer, flags=flags)
        return op.assign_all(op.elements(registers, count), values)
    address, registers = op.operands(2)
    values = op.read_all(op.elements(registers, count), U32)
    pointer = op.pointer(address, space)
    return op.helper("matrix", "stmatrix", [str(count)], pointer, values, flags=flags)


def _transpose(op: Operation) -> str:
    _whole_warp(op)
    op.require("m8n8")
    op.require("trans")
    op.type(("b16",))
    return op.compute("matrix", "movmatrix", [], U32, [U32])


TABLE: dict[str, Handler] = {
    "mma": _multiply,
    "ldmatrix": _transfer,
    "stmatrix": _transfer,
    "movmatrix": _transpose,
}
