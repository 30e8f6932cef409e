"""Turn translation units into programs and libraries, alike for nvcc and for HIP."""

import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from fa4port.errors import BadInput, CheckFailed
from fa4port.processes import in_parallel
from fa4port.toolchain.compiler import CompileError

MAIN_FUNCTION = re.compile(rb"^[ \t]*(?:(?:int|auto)\s+)main\s*\(", re.MULTILINE)


@dataclass(frozen=True)
class Binary:
    path: Path
    units: list[str]


@dataclass(frozen=True)
class Symbols:
    defined: frozenset[str]
    undefined: frozenset[str]


class Builder(ABC):
    """`units` maps each unit's name to its file. A unit is compiled once, when first needed."""

    def __init__(self, units: dict[str, Path], jobs: int | None = None) -> None:
        self.units = units
        self.jobs = jobs
        self._objects: dict[str, Path | CompileError] = {}
        self._locks = {name: threading.Lock() for name in units}
        self._binaries: dict[tuple[bool, tuple[str, ...]], Binary] = {}

    @abstractmethod
    def _compile(self, unit: str) -> Path: ...

    @abstractmethod
    def _link(self, objects: list[Path], name: str, shared: bool) -> Path: ...

    def compile(self, units: Iterable[str]) -> dict[str, CompileError]:
        """Compile in parallel, and return the errors by unit."""
        names = list(dict.fromkeys(units))
        outcomes = zip(names, in_parallel(self._object_or_error, names, self.jobs), strict=True)
        return {name: error for name, error in outcomes if isinstance(error, CompileError)}

    def has_main(self, unit: str) -> bool:
        return MAIN_FUNCTION.search(self.units[unit].read_bytes()) is not None

    def binary(self, roots: Sequence[str], *, shared: bool) -> Binary:
        """Link `roots` with those other units that define what they use."""
        key = (shared, tuple(roots))
        if key not in self._binaries:
            self._binaries[key] = self._link_with_providers(list(roots), shared)
        return self._binaries[key]

    def symbol(self, unit: str, function: str) -> str:
        """The symbol of `function`. CUDA and HIP mangle its parameters differently."""
        parts = function.split("::")
        mangled = "".join(f"{len(part)}{part}" for part in parts)
        prefix = f"_ZN{mangled}E" if len(parts) > 1 else f"_Z{mangled}"
        defined = read_symbols(self._object(unit)).defined
        if parts[-1] in defined:
            return parts[-1]
        matches = [symbol for symbol in defined if symbol.startswith(prefix)]
        if len(matches) > 1:
            raise BadInput(f"{function} is overloaded; call it through a wrapper")
        if not matches:
            raise CheckFailed(f"{self.units[unit]} does not define {function}")
        return matches[0]

    def _link_with_providers(self, roots: list[str], shared: bool) -> Binary:
        try:
            return self._link_units(roots, shared)
        except CompileError as error:
            if "undefined" not in error.log or self.compile(roots):
                raise
        others = [unit for unit in self.units if unit not in roots and not self.has_main(unit)]
        errors = self.compile(others)
        providers = [unit for unit in others if unit not in errors]
        try:
            return self._link_units(self._close_over_symbols(roots, providers), shared)
        except CompileError as error:
            # What is still undefined most likely lies in a unit that does not compile.
            raise next(iter(errors.values()), error) from None

    def _close_over_symbols(self, roots: list[str], providers: list[str]) -> list[str]:
        chosen = list(roots)
        while True:
            tables = [read_symbols(self._object(unit)) for unit in chosen]
            wanted = {name for table in tables for name in table.undefined}
            wanted -= {name for table in tables for name in table.defined}
            useful = [
                unit for unit in providers if wanted & read_symbols(self._object(unit)).defined
            ]
            if not useful:
                return chosen
            chosen.append(useful[0])

    def _link_units(self, units: list[str], shared: bool) -> Binary:
        stem = Path(units[0]).stem
        objects = [self._object(unit) for unit in units]
        return Binary(self._link(objects, f"lib{stem}.so" if shared else stem, shared), units)

    def _object(self, unit: str) -> Path:
        outcome = self._object_or_error(unit)
        if isinstance(outcome, CompileError):
            raise outcome
        return outcome

    def _object_or_error(self, unit: str) -> Path | CompileError:
        if unit not in self.units:
            raise CheckFailed(f"the port has no {unit}; run `fa4port migrate` on the whole tree")
        with self._locks[unit]:
            if unit not in self._objects:
                try:
                    self._objects[unit] = self._compile(unit)
                except CompileError as error:
                    self._objects[unit] = error
            return self._objects[unit]


@cache
def read_symbols(path: Path) -> Symbols:
    from elftools.elf.elffile import ELFFile
    from elftools.elf.sections import SymbolTableSection

    with path.open("rb") as file:
        table = ELFFile(file).get_section_by_name(".symtab")
        symbols = list(table.iter_symbols()) if isinstance(table, SymbolTableSection) else []
    external = [symbol for symbol in symbols if symbol["st_info"]["bind"] != "STB_LOCAL"]
    undefined = frozenset(symbol.name for symbol in external if symbol["st_shndx"] == "SHN_UNDEF")
    return Symbols(frozenset(symbol.name for symbol in external) - undefined, undefined)
