"""Translate the template of an asm statement. Its operands are called op0, op1 and so on."""

import re
import zlib

from fa4port.ptx import syntax
from fa4port.ptx.asm_statement import Variant
from fa4port.ptx.body import Body
from fa4port.ptx.instructions import TABLE
from fa4port.ptx.instructions.arithmetic import CARRY_IN, carry_chain
from fa4port.ptx.lexer import tokenize
from fa4port.ptx.macros import Macros
from fa4port.ptx.parser import parse_statements
from fa4port.ptx.problems import Problem, PtxError, unsupported
from fa4port.ptx.scalars import SCALARS
from fa4port.ptx.scope import Constant, Names, Register, Requirements, Symbol

_CONSTRAINT_TYPES = {"h": "u16", "r": "u32", "l": "u64", "q": "b128", "f": "f32", "d": "f64"}
_IMMEDIATE = ("n", "i")
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.S)
_STATEMENT_START = re.compile(r"(?:^|[;{}:])\s*(?:@!?%*\w+\s+)?(\.?[a-z]\w*)(\.?)")


def is_ptx(variant: Variant) -> bool:
    """Tells PTX from the assembly of a CPU or an AMD GPU, and from a symbol's name."""
    letters = [constraint.lstrip("=+&") for constraint in variant.constraints]
    if not set(letters) <= {*_CONSTRAINT_TYPES, *_IMMEDIATE, "C"}:
        return False
    text = _COMMENT.sub("", variant.template)
    if not text.strip(" \t\r\n{};"):
        # An empty template pins its operands, but AMD's compiler reads their letters differently.
        return bool(letters or variant.template.strip())
    starts = _STATEMENT_START.findall(text)
    is_bare = any(word in ("bra", "exit", "trap", "brkpt", "ret", "call") for word, _ in starts)
    is_typed = any((dot and word[0] != ".") or word in (".reg", ".pragma") for word, dot in starts)
    is_known = any(dot and word in TABLE for word, dot in starts)
    return is_known or (";" in text and (is_bare or is_typed))


def translate(
    variant: Variant, macros: Macros, requirements: Requirements, names: Names
) -> tuple[list[str], list[Problem]]:
    """Lines of C++, and what could not be translated."""
    try:
        block = _parse(variant.template)
        operands = {f"%{i}": _operand(i, text) for i, text in enumerate(variant.constraints)}
    except PtxError as error:
        return [], [error.problem()]

    def outer(name: str) -> Symbol | None:
        scalar = None if name in operands else SCALARS.get(macros.register_type(name) or "")
        if scalar is None:
            return operands.get(name)
        requirements.headers.add("ptx/carried.h")
        key = zlib.crc32(name.encode())
        return Register(f"ptx::carried<{scalar.storage.cpp}, {key:#x}>()", scalar.storage)

    body = Body(outer, requirements, names, "asm")
    body.add(_without_outlasting_registers(block, macros))
    return [*_carry_flag(block, requirements), *body.lines()], body.problems


def _parse(template: str) -> syntax.Block:
    """Parse a template, less any braces that pair with those of other asm statements."""
    text = re.sub(r"%[%=]", lambda match: "%" if match[0] == "%%" else "0", template)
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n") or " ", text)
    braces = [token.text for token in tokenize(text) if token.text in ("{", "}")]
    surplus = braces.count("{") - braces.count("}")
    if surplus > 0:
        text = text.replace("{", " ", surplus)
    elif surplus < 0:
        text = " ".join(text.rsplit("}", -surplus))
    return parse_statements(text)


def _operand(index: int, constraint: str) -> Symbol:
    letter = constraint.lstrip("=+&")
    if letter in _IMMEDIATE:
        return Constant(f"op{index}")
    if letter not in _CONSTRAINT_TYPES:
        raise unsupported(f'the constraint "{constraint}" is not ported')
    scalar = SCALARS[_CONSTRAINT_TYPES[letter]]
    return Register(f"op{index}", scalar, loose=not scalar.is_float)


def _without_outlasting_registers(block: syntax.Block, macros: Macros) -> syntax.Block:
    """A register declared outside braces is there for later asm statements too."""

    def outlasts(statement: syntax.Statement) -> bool:
        if not isinstance(statement, syntax.Declaration) or statement.space != "reg":
            return False
        name = statement.name + ("" if statement.count is None else "0")
        return statement.lanes == 1 and macros.register_type(name) == statement.type

    return syntax.Block(tuple(x for x in block.statements if not outlasts(x)))


def _carry_flag(block: syntax.Block, requirements: Requirements) -> list[str]:
    """A carry chain can run across asm statements, and even across functions."""
    chain = carry_chain(block)
    if not chain:
        return []
    if chain[0].opcode not in CARRY_IN and "cc" not in chain[-1].modifiers:
        return ["bool ptx_carry{};"]
    requirements.headers.add("ptx/carried.h")
    return ["bool& ptx_carry = ptx::carry_flag();"]
