"""Comparison and selection."""

from fa4port.ptx import syntax
from fa4port.ptx.instructions.bits import PREDICATE_LOGIC
from fa4port.ptx.operands import split_pair
from fa4port.ptx.operation import Handler, Operation
from fa4port.ptx.problems import unsupported
from fa4port.ptx.scalars import F32, FLOATS, HALVES, PRED, SCALARS, WORDS, Scalar

RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_UNSIGNED = {"lo": "<", "ls": "<=", "hi": ">", "hs": ">="}
_INTEGER_TESTS = {name: f"{{}} {sign} {{}}" for name, sign in (RELATIONS | _UNSIGNED).items()}
_REAL_TESTS = {
    **{name: _INTEGER_TESTS[name] for name in RELATIONS},
    "ne": "__builtin_islessgreater({}, {})",
    "equ": "!__builtin_islessgreater({}, {})",
    "neu": "{} != {}",
    "ltu": "!({} >= {})",
    "leu": "!({} > {})",
    "gtu": "!({} <= {})",
    "geu": "!({} < {})",
    "num": "!__builtin_isunordered({}, {})",
    "nan": "__builtin_isunordered({}, {})",
}
_CLASSES = {
    "finite": "__builtin_isfinite({})",
    "infinite": "__builtin_isinf({}) != 0",
    "number": "!__builtin_isnan({})",
    "notanumber": "__builtin_isnan({})",
    "normal": "ptx::is_normal_or_zero({})",
    "subnormal": "ptx::is_subnormal({})",
}
# What `set` writes for true.
_TRUE = {
    "f32": 0x3F800000,
    "f16": 0x3C00,
    "bf16": 0x3F80,
    "f16x2": 0x3C00,
    "bf16x2": 0x3F80,
}


def _elements(op: Operation, operand: syntax.Operand, scalar: Scalar, flush: bool) -> list[str]:
    """The one or two numbers in an operand, as C++ values that compare correctly."""
    if scalar.kind != "format" and not flush:
        return [op.term(operand, scalar)]
    value, flags = op.read(operand, scalar), ["ftz"] if flush else []
    indices = ("0", "1") if scalar.name.endswith("x2") else ("0",)
    return [op.helper("real", "element", [scalar.tag], value, i, flags=flags) for i in indices]


def _tests(op: Operation, scalar: Scalar) -> list[str]:
    """A C++ condition for each element."""
    is_real = scalar.kind in ("f", "format")
    tests = _REAL_TESTS if is_real else _INTEGER_TESTS
    relation = op.require(*tests)
    scalar = scalar.storage if relation in _UNSIGNED else scalar
    flush = is_real and bool(op.take("ftz"))
    a, b = (_elements(op, operand, scalar, flush) for operand in op.operands(3, 4)[1:3])
    return [tests[relation].format(x, y) for x, y in zip(a, b, strict=True)]


def _combined(op: Operation, conditions: list[str]) -> list[str]:
    logic = op.take("and", "or", "xor")
    operands = op.operands(4 if logic else 3)
    if not logic:
        return conditions
    other = op.term(operands[3], PRED)
    return [PREDICATE_LOGIC[logic].format(f"({test})", other) for test in conditions]


def _set_predicate(op: Operation) -> str:
    tests = _tests(op, op.type((*WORDS, *HALVES)))
    first, second = split_pair(op.instruction.operands[0])
    if second is None:
        return op.assign(first, PRED, _combined(op, tests)[0])
    if len(tests) == 1:
        tests.append(f"!({tests[0]})")
    return op.assign_all((first, second), f"ptx::vec<bool>({', '.join(_combined(op, tests))})")


def _set(op: Operation) -> str:
    result = op.type(("u16", "s16", "u32", "s32", "f32", *HALVES))
    tests = _combined(op, _tests(op, op.type((*WORDS, *HALVES))))
    if result.name.endswith("x2") and len(tests) == 1:
        raise unsupported("a packed result needs packed sources")
    width = result.bits // len(tests)
    true = _TRUE.get(result.name, (1 << width) - 1)
    parts = (f"({test} ? {true << width * index:#x}u : 0u)" for index, test in enumerate(tests))
    return op.assign(op.instruction.operands[0], SCALARS[f"u{result.bits}"], " | ".join(parts))


def _select(op: Operation) -> str:
    scalar = op.type(WORDS)
    return op.evaluate("{2} ? {0} : {1}", scalar, [scalar, scalar, PRED])


def _select_by_sign(op: Operation) -> str:
    scalar, chooser = op.type(WORDS), op.type(("s32", "f32"))
    destination, a, b, c = op.operands(4)
    (sign,) = _elements(op, c, chooser, flush=chooser == F32 and bool(op.take("ftz")))
    value = f"{sign} >= 0 ? {op.term(a, scalar)} : {op.term(b, scalar)}"
    return op.assign(destination, scalar, value)


def _classify(op: Operation) -> str:
    op.requirements.headers.add("ptx/real.h")
    return op.evaluate(_CLASSES[op.require(*_CLASSES)], PRED, [op.type(FLOATS)])


TABLE: dict[str, Handler] = {
    "setp": _set_predicate,
    "set": _set,
    "selp": _select,
    "slct": _select_by_sign,
    "testp": _classify,
}
