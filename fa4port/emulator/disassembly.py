"""Instructions as LLVM's disassembler prints them, split into operands and modifiers."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from fa4port import processes

LINE = re.compile(r"^\t(\S.*?) *// ([0-9A-F]+): ((?:[0-9A-F]{8} ?)+)", re.MULTILINE)
TOKEN = re.compile(r"(?:\([^)]*\)+|\[[^\]]*\]|[^\s,])+")
OPERAND = re.compile(
    r"(?P<wrappers>(?:-(?![\d.])|\||(?:neg|abs|sext|lit)\()*)"
    r"(?P<core>(?P<file>[vas]|ttmp)(?:(?P<only>\d+)|\[(?P<first>\d+):(?P<last>\d+)\])"
    r"|-?\d[\w.]*|(?:vcc|exec|flat_scratch|xnack_mask)(?:_lo|_hi)?|m0|off|null|src_\w+)[|)]*"
)
ENCODING_SUFFIX = re.compile(r"_(e32|e64|dpp|sdwa)$")

# One numbering for all registers: the hardware's own for scalars, then VGPRs, then AGPRs.
FIRST_VGPR, FIRST_AGPR = 256, 512
REGISTER_FILES = {"s": 0, "ttmp": 108, "v": FIRST_VGPR, "a": FIRST_AGPR}
REGISTER_PAIRS = {"flat_scratch": 102, "xnack_mask": 104, "vcc": 106, "exec": 126}
NAMED_REGISTERS = {
    "m0": range(124, 125),
    **{name: range(first, first + 2) for name, first in REGISTER_PAIRS.items()},
    **{f"{name}_lo": range(first, first + 1) for name, first in REGISTER_PAIRS.items()},
    **{f"{name}_hi": range(first + 1, first + 2) for name, first in REGISTER_PAIRS.items()},
}

MEMORY_FAMILIES = ("ds_", "global_", "flat_", "scratch_", "buffer_")
TWO_RESULTS = re.compile(r"v_(\w+_co_u32|div_scale_|mad_[ui]64_|swap_|permlane\d+_swap)")
NO_RESULT = re.compile(r"s_(cmp|bitcmp|c?branch|setpc|setreg|set_gpr)")
LDS_RESULT = re.compile(r"ds_(read|\w+_rtn|swizzle|b?permute|append|consume)")


class Operand(NamedTuple):
    """`text` is without its modifiers. `registers` is empty for a constant or `off`."""

    text: str
    registers: range = range(0)
    negate: bool = False
    absolute: bool = False
    sign_extend: bool = False


@dataclass(frozen=True)
class Syntax:
    # Without the suffix that names the encoding.
    opcode: str
    encoding: str
    operands: tuple[Operand, ...]
    # A flag has the empty string for its value.
    modifiers: dict[str, str]
    # How many of the first operands are written.
    result_count: int


class Instruction(NamedTuple):
    address: int
    text: str
    # The encoding, as 32-bit words in hexadecimal.
    words: str

    @property
    def size(self) -> int:
        return 4 * len(self.words.split())

    @property
    def immediate(self) -> int:
        """The low half of the first word, signed: a branch distance, or a packed field."""
        return (int(self.words[4:8], 16) ^ 0x8000) - 0x8000

    @property
    def syntax(self) -> Syntax:
        return _parse(self.text)

    @property
    def opcode(self) -> str:
        return self.syntax.opcode

    @property
    def writes(self) -> frozenset[int]:
        """The registers named as results. EXEC, SCC and M0 count only where the text has them."""
        return _registers(self.syntax.operands[: self.syntax.result_count])

    @property
    def reads(self) -> frozenset[int]:
        """The registers named as sources. An accumulator that is named once is in `writes`."""
        return _registers(self.syntax.operands[self.syntax.result_count :])


def disassemble(objdump: Path, code: Path, at: int | None = None) -> list[Instruction]:
    """All of the code, or only the instruction `at` an address."""
    span = [] if at is None else [f"--start-address={at}", f"--stop-address={at + 1}"]
    listing = processes.run_tool([objdump, "--disassemble", *span, code.absolute()])
    found = [
        Instruction(int(address, 16), text, words.rstrip())
        for text, address, words in LINE.findall(listing)
    ]
    return sorted(found)


def _registers(operands: tuple[Operand, ...]) -> frozenset[int]:
    return frozenset(number for operand in operands for number in operand.registers)


@functools.lru_cache(maxsize=65536)
def _parse(text: str) -> Syntax:
    name, *tokens = TOKEN.findall(text)
    operands, modifiers = [], {}
    for token in tokens:
        if operand := _parse_operand(token):
            operands.append(operand)
        else:
            key, _, value = token.partition(":")
            modifiers[key] = value
    opcode, *suffix = ENCODING_SUFFIX.split(name)
    results = _count_results(opcode, modifiers) if operands else 0
    return Syntax(opcode, suffix[0] if suffix else "", tuple(operands), modifiers, results)


@functools.lru_cache(maxsize=65536)
def _parse_operand(token: str) -> Operand | None:
    match = OPERAND.fullmatch(token)
    if not match:
        return None
    registers = NAMED_REGISTERS.get(match["core"], range(0))
    if match["file"]:
        base = REGISTER_FILES[match["file"]]
        first, last = match["only"] or match["first"], match["only"] or match["last"]
        registers = range(base + int(first), base + int(last) + 1)
    wrappers = match["wrappers"]
    return Operand(
        match["core"],
        registers,
        negate="-" in wrappers or "neg" in wrappers,
        absolute="|" in wrappers or "abs" in wrappers,
        sign_extend="sext" in wrappers,
    )


def _count_results(opcode: str, modifiers: dict[str, str]) -> int:
    if opcode.startswith("ds_"):
        return int(bool(LDS_RESULT.match(opcode)))
    if opcode.startswith(MEMORY_FAMILIES):
        if "_atomic_" in opcode:
            return int("sc0" in modifiers or "glc" in modifiers)
        return int("_load_" in opcode and "_lds_" not in opcode and "lds" not in modifiers)
    if TWO_RESULTS.match(opcode):
        return 2
    return int(not NO_RESULT.match(opcode))
