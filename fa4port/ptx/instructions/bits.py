"""Logic, shifts, bit fields and moves."""

from fa4port.ptx import syntax
from fa4port.ptx.operands import split_pair
from fa4port.ptx.operation import Handler, Operation
from fa4port.ptx.problems import malformed
from fa4port.ptx.scalars import BITS, HALVES, INTEGERS, PRED, S32, SCALARS, U32, WORDS

_LOGIC = {"and": "{} & {}", "or": "{} | {}", "xor": "{} ^ {}", "not": "~{}", "cnot": "!{}"}
PREDICATE_LOGIC = {"and": "{} && {}", "or": "{} || {}", "xor": "{} != {}", "not": "!{}"}
_WIDE = ("u32", "u64", "s32", "s64")


def _logic(op: Operation) -> str:
    scalar = op.type((*BITS, *INTEGERS, *(("pred",) if op.opcode != "cnot" else ()))).storage
    pattern = (PREDICATE_LOGIC if scalar == PRED else _LOGIC)[op.opcode]
    return op.evaluate(pattern, scalar, [scalar] * pattern.count("{}"))


def _three_input_logic(op: Operation) -> str | list[str]:
    op.type(("b32",))
    combine = op.take("or", "and")
    if not combine:
        return op.compute("bits", "lop3", [], U32, [U32] * 4)
    destinations, *sources, other = op.operands(6)
    destination, predicate = split_pair(destinations)
    value = op.helper("bits", "lop3", [], *(op.read(source, U32) for source in sources))
    truth = PREDICATE_LOGIC[combine].format("ptx_result != 0", op.term(other, PRED))
    return [
        f"const uint32_t ptx_result = {value}",
        op.assign(predicate or syntax.Name("_"), PRED, truth),
        op.assign(destination, U32, "ptx_result"),
    ]


def _shift(op: Operation) -> str:
    scalar = op.type((*BITS, *INTEGERS))
    scalar = scalar.storage if op.opcode == "shl" else scalar
    amount = op.operands(3)[2]
    if isinstance(amount, syntax.Integer) and 0 <= amount.value < scalar.bits:
        pattern = "{} << {}" if op.opcode == "shl" else "{} >> {}"
        return op.evaluate(pattern, scalar, [scalar, S32])
    return op.compute("bits", op.opcode, [scalar.cpp], scalar, [scalar, U32])


def _funnel_shift(op: Operation) -> str:
    op.type(("b32",))
    name = f"shf_{op.require('l', 'r')}"
    return op.compute("bits", name, [], U32, [U32] * 3, [op.require("wrap", "clamp")])


def _permute(op: Operation) -> str:
    op.type(("b32",))
    mode = op.take("f4e", "b4e", "rc8", "ecl", "ecr", "rc16")
    return op.compute("bits", f"prmt_{mode}" if mode else "prmt", [], U32, [U32] * 3)


def _count(op: Operation) -> str:
    scalar = op.type(("b32", "b64"))
    result = scalar if op.opcode == "brev" else U32
    return op.compute("bits", op.opcode, [scalar.cpp], result, [scalar])


def _find(op: Operation) -> str:
    scalar = op.type(_WIDE)
    return op.compute("bits", "bfind", [scalar.cpp], U32, [scalar], op.take_all("shiftamt"))


def _find_nth(op: Operation) -> str:
    op.type(("b32",))
    return op.evaluate(op.library("integer", "fns", "{}, {}, {}"), U32, [U32, U32, S32])


def _extract(op: Operation) -> str:
    scalar = op.type(_WIDE)
    return op.compute("bits", "bfe", [scalar.cpp], scalar, [scalar, U32, U32])


def _insert(op: Operation) -> str:
    scalar = op.type(("b32", "b64"))
    return op.compute("bits", "bfi", [scalar.cpp], scalar, [scalar, scalar, U32, U32])


def _mask(op: Operation) -> str:
    scalar = op.type(("b32",) if op.opcode == "bmsk" else ("u32", "s32"))
    mode = op.require("wrap", "clamp")
    return op.compute("bits", op.opcode, [scalar.cpp], scalar, [scalar, U32], [mode])


def _move(op: Operation) -> str | list[str]:
    lanes = op.take("v2", "v4")
    scalar = op.type((*WORDS, *HALVES, "b8", "b128", "pred"))
    destination, source = op.operands(2)
    if lanes:
        count = int(lanes[1])
        values = op.read_all(op.elements(source, count), scalar)
        return op.assign_all(op.elements(destination, count), values)
    if not op.is_vector(destination) and not op.is_vector(source):
        return op.assign(destination, scalar, op.read(source, scalar))
    unpacks = op.is_vector(destination)
    items = op.elements(destination if unpacks else source, 2, 4)
    part = SCALARS.get(f"u{scalar.bits // len(items)}")
    if part is None or part.kind != "u":
        raise malformed(f"a .{scalar.name} cannot be split in {len(items)}")
    if unpacks:
        return op.assign_all(items, f"ptx::split<{part.cpp}>({op.term(source, scalar)})")
    return op.assign(destination, scalar, f"ptx::join<{scalar.cpp}>({op.read_all(items, part)})")


TABLE: dict[str, Handler] = {
    **dict.fromkeys(_LOGIC, _logic),
    **dict.fromkeys(("shl", "shr"), _shift),
    **dict.fromkeys(("popc", "clz", "brev"), _count),
    **dict.fromkeys(("bmsk", "szext"), _mask),
    "lop3": _three_input_logic,
    "shf": _funnel_shift,
    "prmt": _permute,
    "bfind": _find,
    "fns": _find_nth,
    "bfe": _extract,
    "bfi": _insert,
    "mov": _move,
}
