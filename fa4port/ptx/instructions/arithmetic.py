"""Integer and floating-point arithmetic."""

from fa4port.ptx import syntax
from fa4port.ptx.operation import Handler, Operation
from fa4port.ptx.scalars import FLOATS, HALVES, INTEGERS, S32, SCALARS, SHORT_PAIRS, U32, Scalar

ROUNDING = ("rn", "rz", "rm", "rp")
CARRY_IN = ("addc", "subc", "madc")

_REALS = (*FLOATS, *HALVES, "f32x2")
_OPERATORS = {"add": "{} + {}", "sub": "{} - {}", "mul": "{} * {}", "div": "{} / {}"}
# Opcode: number of sources, modifiers.
_REAL_FORMS = {
    "add": (2, (*ROUNDING, "ftz", "sat")),
    "sub": (2, (*ROUNDING, "ftz", "sat")),
    "mul": (2, (*ROUNDING, "ftz", "sat")),
    "fma": (3, (*ROUNDING, "ftz", "sat", "relu")),
    "mad": (3, (*ROUNDING, "ftz", "sat")),
    "div": (2, (*ROUNDING, "ftz", "approx", "full")),
    "rcp": (1, (*ROUNDING, "ftz", "approx")),
    "sqrt": (1, (*ROUNDING, "ftz", "approx")),
    "min": (2, ("ftz", "NaN", "xorsign", "abs")),
    "max": (2, ("ftz", "NaN", "xorsign", "abs")),
    "abs": (1, ("ftz",)),
    "neg": (1, ("ftz",)),
    "copysign": (2, ()),
    **dict.fromkeys(("rsqrt", "sin", "cos", "lg2", "ex2", "tanh"), (1, ("approx", "ftz"))),
}
_FLAG_NAMES = {"NaN": "keep_nan", "abs": "magnitude"}


def carry_chain(block: syntax.Block) -> list[syntax.Instruction]:
    """The instructions that use the carry flag. Their C++ expects a `bool ptx_carry`."""
    return [x for x in block.instructions() if x.opcode in CARRY_IN or "cc" in x.modifiers]


def _real(op: Operation) -> str:
    scalar = op.type(_REALS)
    count, allowed = _REAL_FORMS[op.opcode]
    flags = [_FLAG_NAMES.get(flag, flag) for flag in op.take_all(*allowed)]
    if "approx" in flags or "full" in flags:
        op.requirements.approximate = True
    # Without a rounding modifier PTX lets the compiler fuse these, as C++ does.
    if op.opcode in _OPERATORS and scalar.is_float and not flags:
        return op.evaluate(_OPERATORS[op.opcode], scalar, [scalar] * 2)
    if op.opcode in ("min", "max") and len(op.instruction.operands) == 4:
        count = 3
    name = "fma" if op.opcode == "mad" else op.opcode
    flags = [flag for flag in flags if flag != "rn"]
    return op.compute("real", name, [scalar.tag], scalar, [scalar] * count, flags)


def _or_real(integer_form: Handler) -> Handler:
    return lambda op: _real(op) if op.has_type(*_REALS) else integer_form(op)


def _with_carry(op: Operation, name: str, template: list[str], scalar: Scalar, count: int) -> str:
    """add.cc, addc and their kin."""
    flags = ["carry_in"] if op.opcode in CARRY_IN else []
    flags += ["carry_out"] if op.take("cc") else []
    destination, *sources = op.operands(1 + count)
    arguments = [op.read(source, scalar) for source in sources]
    call = op.helper("integer", name, template, *arguments, "ptx_carry", flags=flags)
    return op.assign(destination, scalar, call)


def _add(op: Operation) -> str:
    scalar = op.type((*INTEGERS, *SHORT_PAIRS))
    name = op.opcode.removesuffix("c")
    if name != op.opcode or "cc" in op.modifiers:
        return _with_carry(op, f"{name}_carry", [scalar.storage.cpp], scalar.storage, 2)
    if scalar.name in SHORT_PAIRS:
        return op.compute("integer", f"{name}_pairs", [], scalar, [scalar] * 2)
    if scalar == S32 and op.take("sat"):
        return op.compute("integer", f"{name}_sat", [], scalar, [scalar] * 2)
    return op.evaluate(_OPERATORS[name], scalar.storage, [scalar.storage] * 2)


def _multiply(op: Operation) -> str:
    scalar = op.type(INTEGERS)
    narrow = "24" if op.opcode.endswith("24") else ""
    part = op.require("lo", "hi", *(() if narrow or scalar.bits == 64 else ("wide",)))
    adds = op.opcode.startswith("mad")
    if op.opcode == "madc" or (adds and "cc" in op.modifiers):
        return _with_carry(op, f"mad_{part}_carry", [scalar.cpp], scalar, 3)
    if part == "lo" and not narrow and scalar.bits >= 32:
        unsigned = scalar.storage
        return op.evaluate("{} * {} + {}" if adds else "{} * {}", unsigned, [unsigned] * (2 + adds))
    result = SCALARS[f"{scalar.kind}{2 * scalar.bits}"] if part == "wide" else scalar
    destination, a, b, *addend = op.operands(3 + adds)
    factors = op.read(a, scalar), op.read(b, scalar)
    value = op.helper("integer", f"mul{narrow}_{part}", [scalar.cpp], *factors)
    if adds and scalar == S32 and part == "hi" and op.take("sat"):
        value = op.helper("integer", "add_sat", [], value, op.read(addend[0], S32))
    elif adds:
        value = f"{result.storage.cpp}({value}) + {op.term(addend[0], result.storage)}"
    return op.assign(destination, result, value)


def _divide(op: Operation) -> str:
    scalar = op.type(INTEGERS)
    name = "quotient" if op.opcode == "div" else "remainder"
    return op.compute("integer", name, [scalar.cpp], scalar, [scalar] * 2)


def _extreme(op: Operation) -> str:
    scalar = op.type((*INTEGERS, *SHORT_PAIRS))
    name = "smaller" if op.opcode == "min" else "larger"
    return op.compute("integer", name, [scalar.tag], scalar, [scalar] * 2, op.take_all("relu"))


def _negate(op: Operation) -> str:
    unsigned = op.type(INTEGERS).storage
    return op.evaluate("-{}", unsigned, [unsigned])


def _absolute(op: Operation) -> str:
    scalar = op.type(("s16", "s32", "s64"))
    return op.compute("integer", "absolute", [scalar.cpp], scalar, [scalar])


def _sum_of_difference(op: Operation) -> str:
    scalar = op.type(INTEGERS)
    return op.compute("integer", "sad", [scalar.cpp], scalar, [scalar] * 3)


def _dot_product(op: Operation) -> str:
    a, b = op.type(("u32", "s32")), op.type(("u32", "s32"))
    name = "dp4a" if op.opcode == "dp4a" else f"dp2a_{op.require('lo', 'hi')}"
    return op.compute("integer", name, [a.cpp, b.cpp], U32, [U32] * 3)


TABLE: dict[str, Handler] = {
    **dict.fromkeys(_REAL_FORMS, _real),
    **dict.fromkeys(("add", "sub"), _or_real(_add)),
    **dict.fromkeys(("addc", "subc"), _add),
    **dict.fromkeys(("mul", "mad"), _or_real(_multiply)),
    **dict.fromkeys(("madc", "mul24", "mad24"), _multiply),
    **dict.fromkeys(("min", "max"), _or_real(_extreme)),
    **dict.fromkeys(("dp4a", "dp2a"), _dot_product),
    "div": _or_real(_divide),
    "rem": _divide,
    "neg": _or_real(_negate),
    "abs": _or_real(_absolute),
    "sad": _sum_of_difference,
}
