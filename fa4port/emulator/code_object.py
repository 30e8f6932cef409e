"""An AMD GPU code object: its kernels, its memory image and its instructions."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import msgpack
from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import NoteSection, SymbolTableSection

from fa4port.emulator.disassembly import Instruction, disassemble
from fa4port.errors import BadInput
from fa4port.lazy import cached_property

MACHINES = {0x3F: "gfx90a", 0x4C: "gfx942", 0x4F: "gfx950", 0x41: "gfx1100", 0x4E: "gfx1201"}
METADATA_NOTE = "AMDGPU"
RELOCATION_ABSOLUTE, RELOCATION_RELATIVE = 3, 13


class Argument(NamedTuple):
    offset: int
    size: int
    kind: str


class Symbol(NamedTuple):
    address: int
    size: int


@dataclass(frozen=True)
class Kernel:
    name: str
    descriptor_symbol: str
    arguments: tuple[Argument, ...]
    argument_bytes: int
    max_threads: int
    # A lane's whole allocation, so with the AGPRs.
    vgprs: int
    agprs: int
    sgprs: int
    vgpr_spills: int
    sgpr_spills: int
    lds_bytes: int
    scratch_bytes: int
    uses_dynamic_stack: bool


class CodeObject:
    def __init__(self, path: Path, objdump: Path) -> None:
        self.path = path
        self._objdump = objdump
        try:
            self._elf = ELFFile(io.BytesIO(path.read_bytes()))
        except ELFError as error:
            raise BadInput(f"{path} is not a code object: {error}") from error
        if self._elf["e_machine"] != "EM_AMDGPU":
            raise BadInput(f"{path} is not a code object for an AMD GPU")

    @property
    def target(self) -> str:
        machine = self._elf["e_flags"] & 0xFF
        return MACHINES.get(machine, f"machine {machine:#x}")

    @cached_property
    def kernels(self) -> dict[str, Kernel]:
        """By mangled name."""
        notes = [
            msgpack.unpackb(note["n_descdata"])
            for section in self._elf.iter_sections()
            if isinstance(section, NoteSection)
            for note in section.iter_notes()
            if note["n_name"] == METADATA_NOTE
        ]
        entries = [entry for note in notes for entry in note.get("amdhsa.kernels", [])]
        return {entry[".name"]: _read_kernel(entry) for entry in entries}

    @cached_property
    def instructions(self) -> list[Instruction]:
        """All of them, in the order of their addresses."""
        return disassemble(self._objdump, self.path)

    def instruction_at(self, address: int) -> Instruction:
        return self._by_address[address]

    def text_at(self, address: int) -> str:
        """Unlike `instruction_at` it leaves the rest unread, which may take minutes."""
        return disassemble(self._objdump, self.path, address)[0].text

    @cached_property
    def _by_address(self) -> dict[int, Instruction]:
        return {instruction.address: instruction for instruction in self.instructions}

    @cached_property
    def symbols(self) -> dict[str, Symbol]:
        """The exported variables and kernel descriptors."""
        return {
            symbol.name: Symbol(symbol["st_value"], symbol["st_size"])
            for symbol in self._dynamic_symbols().iter_symbols()
            if symbol["st_shndx"] != "SHN_UNDEF"
        }

    def segments(self) -> list[tuple[int, int, bytes]]:
        """The address, size in memory and initial bytes of each part of the image."""
        return [
            (segment["p_vaddr"], segment["p_memsz"], segment.data())
            for segment in self._elf.iter_segments("PT_LOAD")
        ]

    def pointers(self) -> list[tuple[int, int]]:
        """Each place in the image that must point into the image, and where to."""
        found = []
        for section in self._elf.iter_sections():
            if not isinstance(section, RelocationSection) or section.name != ".rela.dyn":
                continue
            for relocation in section.iter_relocations():
                kind, goal = relocation["r_info_type"], relocation["r_addend"]
                if kind == RELOCATION_ABSOLUTE:
                    symbol = self._dynamic_symbols().get_symbol(relocation["r_info_sym"])
                    if symbol["st_shndx"] == "SHN_UNDEF":
                        raise BadInput(f"device code uses {symbol.name}, which nothing defines")
                    goal += symbol["st_value"]
                elif kind != RELOCATION_RELATIVE:
                    raise BadInput(f"{self.path} has a relocation of unsupported type {kind}")
                found.append((relocation["r_offset"], goal))
        return found

    def _dynamic_symbols(self) -> SymbolTableSection:
        section = self._elf.get_section_by_name(".dynsym")
        if not isinstance(section, SymbolTableSection):
            raise BadInput(f"{self.path} is not a linked code object")
        return section


def _read_kernel(entry: dict[str, Any]) -> Kernel:
    return Kernel(
        name=entry[".name"],
        descriptor_symbol=entry[".symbol"],
        arguments=tuple(
            Argument(argument[".offset"], argument[".size"], argument[".value_kind"])
            for argument in entry.get(".args", [])
        ),
        argument_bytes=entry[".kernarg_segment_size"],
        max_threads=entry[".max_flat_workgroup_size"],
        vgprs=entry[".vgpr_count"],
        agprs=entry.get(".agpr_count", 0),
        sgprs=entry[".sgpr_count"],
        vgpr_spills=entry.get(".vgpr_spill_count", 0),
        sgpr_spills=entry.get(".sgpr_spill_count", 0),
        lds_bytes=entry[".group_segment_fixed_size"],
        scratch_bytes=entry[".private_segment_fixed_size"],
        uses_dynamic_stack=entry.get(".uses_dynamic_stack", False),
    )
