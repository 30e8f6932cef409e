"""One instruction as the core reads it: `Operand` and `Fields` in core/isa/instruction.h."""

import functools
import struct

from fa4port.emulator import lane_maps
from fa4port.emulator.disassembly import FIRST_VGPR, MEMORY_FAMILIES, Instruction, Operand, Syntax

OPERAND_LAYOUT = struct.Struct("<BBB???HI4xQ")
FIELDS_LAYOUT = struct.Struct("<QiI13B7?4x")
OPERAND_SLOTS = 6

NONE, VECTOR, SCALAR, INTEGER, FLOAT, LITERAL = range(6)
FORMS = {"dpp": 1, "sdwa": 2}
SELECTS = ("DWORD", "BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1")
UNUSED_BITS = ("UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE")
ABSENT = Operand("off")

# The high words of the flat apertures, as in core/isa/wave.h.
APERTURES = {
    "src_shared_base": 0x0001_0000_0000_0000,
    "src_shared_limit": 0x0001_0000_FFFF_FFFF,
    "src_private_base": 0x0002_0000_0000_0000,
    "src_private_limit": 0x0002_0000_FFFF_FFFF,
}
INVERSE_TWO_PI = 0x3FC45F306DC9C882
# In these, every bit of op_sel belongs to a source; elsewhere the last belongs to the result.
PACKED_FAMILIES = ("v_pk_", "v_fma_mix", "v_dot", "v_mfma")


def encode(instruction: Instruction, *, polls: bool) -> tuple[str, bytes, bytes]:
    """The name that the core knows it by, its fields and its lane map."""
    syntax = instruction.syntax
    modifiers = syntax.modifiers
    name, lane_map, enabled_lanes = syntax.opcode, b"", 0
    if syntax.encoding == "dpp":
        lane_map = lane_maps.dpp_sources(modifiers)
        enabled_lanes = lane_maps.dpp_enabled_lanes(modifiers)
    elif name == "ds_swizzle_b32":
        lane_map = lane_maps.swizzle_sources(instruction.immediate & 0xFFFF)
    elif "lds" in modifiers:
        name = name.replace("_load_", "_load_lds_")

    operands, results = _arrange(syntax)
    unknown_source = any(o.text.startswith("src_") and o.text not in APERTURES for o in operands)
    if unknown_source or (syntax.encoding == "dpp" and not lane_map):
        name = instruction.text
    selects = _selects(modifiers, results)
    padded = [*operands, *[ABSENT] * (OPERAND_SLOTS - len(operands))]
    packed = b"".join(_pack(operand, selects.get(slot, 0)) for slot, operand in enumerate(padded))
    fields = FIELDS_LAYOUT.pack(
        enabled_lanes,
        _offset(instruction),
        _number(modifiers, "offset1"),
        *(len(operands), results, instruction.size, FORMS.get(syntax.encoding, 0)),
        UNUSED_BITS.index(modifiers.get("dst_unused", "UNUSED_PAD")),
        _output_scale(modifiers),
        _op_sel(syntax),
        _bits(modifiers.get("op_sel_hi", "[1,1,1]" if name.startswith(("v_pk_", "v_dot")) else "")),
        _bits(modifiers.get("neg_lo", modifiers.get("neg", ""))),
        _bits(modifiers.get("neg_hi", "")),
        *(_number(modifiers, key) for key in ("cbsz", "abid", "blgp")),
        *(key in modifiers for key in ("clamp", "bound_ctrl", "offen", "idxen", "gds")),
        "sc1" in modifiers or "glc" in modifiers,
        polls,
    )
    return name, packed + fields, lane_map


def _arrange(syntax: Syntax) -> tuple[list[Operand], int]:
    """The operands and how many are results. Memory instructions get fixed slots.

    The slots are result, address, data, base (or an LDS atomic's second datum), scalar offset.
    """
    operands = list(syntax.operands)
    opcode = syntax.opcode
    if not opcode.startswith(MEMORY_FAMILIES) or not operands:
        return operands, syntax.result_count
    has_data = "_store_" in opcode or "_atomic_" in opcode
    if opcode.startswith("buffer_"):
        register = operands.pop(0) if len(operands) == 4 else ABSENT
        result = register if syntax.result_count else ABSENT
        return [result, operands[0], register if has_data else ABSENT, *operands[1:]], 1
    result = operands.pop(0) if syntax.result_count else ABSENT
    if "_addtid_" in opcode:
        operands.insert(0, ABSENT)
    elif not opcode.startswith("ds_") and not has_data:
        operands.insert(1, ABSENT)
    return [result, *operands], 1


@functools.lru_cache(maxsize=65536)
def _pack(operand: Operand, select: int) -> bytes:
    registers = operand.registers
    kind, first, word, wide = NONE, 0, 0, 0
    if registers:
        kind = VECTOR if registers.start >= FIRST_VGPR else SCALAR
        first = registers.start - (FIRST_VGPR if kind == VECTOR else 0)
    elif operand.text in APERTURES:
        kind, wide = INTEGER, APERTURES[operand.text]
        word = wide & 0xFFFFFFFF
    elif operand.text[-1].isdigit() or operand.text.startswith(("0x", "-0x")):
        kind, word, wide = _constant(operand.text)
    flags = (operand.negate, operand.absolute, operand.sign_extend)
    return OPERAND_LAYOUT.pack(kind, len(registers), select, *flags, first, word, wide)


def _constant(text: str) -> tuple[int, int, int]:
    """Its kind, and its bits as a 32-bit and as a 64-bit operand."""
    if "." in text:
        value = float(text)
        (word,) = struct.unpack("<I", struct.pack("<f", value))
        (wide,) = struct.unpack("<Q", struct.pack("<d", value))
        return FLOAT, word, INVERSE_TWO_PI if text.startswith("0.159") else wide
    number = int(text, 0)
    return LITERAL if "x" in text else INTEGER, number % 2**32, number % 2**64


def _offset(instruction: Instruction) -> int:
    opcode, modifiers = instruction.opcode, instruction.syntax.modifiers
    if opcode == "ds_swizzle_b32":
        return 0
    if opcode.startswith("s_") and "_load_" not in opcode:
        return instruction.immediate
    return sum(_number(modifiers, key) for key in ("offset", "offset0", "bitop3"))


def _selects(modifiers: dict[str, str], results: int) -> dict[int, int]:
    slots = {"dst_sel": 0, "src0_sel": results, "src1_sel": results + 1}
    return {slot: SELECTS.index(modifiers[key]) for key, slot in slots.items() if key in modifiers}


def _op_sel(syntax: Syntax) -> int:
    """Bits 0 to 2 for the sources and bit 3 for the result, however many sources there are."""
    text = syntax.modifiers.get("op_sel", "")
    if not text or syntax.opcode.startswith(PACKED_FAMILIES):
        return _bits(text)
    sources, _, result = text.rpartition(",")
    return _bits(sources) | _bits(result) << 3


def _output_scale(modifiers: dict[str, str]) -> int:
    """The hardware's code: 1 doubles, 2 quadruples, 3 halves."""
    return 3 if "div" in modifiers else _number(modifiers, "mul") // 2


def _number(modifiers: dict[str, str], key: str) -> int:
    return int(modifiers.get(key, "0"), 0)


def _bits(flags: str) -> int:
    digits = [character for character in flags if character in "01"]
    return sum(int(digit) << position for position, digit in enumerate(digits))
