"""A set of source files, and how they include each other."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from fa4port.lazy import cached_property
from fa4port.syntax import grouped
from fa4port.syntax.graphs import closure
from fa4port.syntax.macros import Macro
from fa4port.syntax.outline import Outline
from fa4port.syntax.source import Directive, SourceFile


@dataclass(frozen=True)
class Include:
    directive: Directive
    name: str
    is_quoted: bool
    target: str | None = None
    """The project's file that it names, if it names one."""
    spelled: range | None = None
    """The tokens that give the name. None for one of several that macros elsewhere give."""


def include_of(directive: Directive, operand: str, spelled: range | None) -> Include | None:
    if len(operand) > 2 and operand[0] + operand[-1] in ('""', "<>"):
        return Include(directive, operand[1:-1], operand[0] == '"', spelled=spelled)
    return None


def includes_of(file: SourceFile) -> Iterator[Include]:
    for line in file.directives:
        if line.name == "include" and line.operands:
            operand = file.spelling(line.operands[0], line.operands[-1])
            if include := include_of(line, operand, line.operands):
                yield include


class Project:
    def __init__(
        self,
        files: Mapping[str, SourceFile],
        includes: Mapping[str, list[Include]],
        units: Mapping[str, list[str]],
        definitions: list[str],
        library: Collection[str] = (),
    ) -> None:
        """`units` maps each translation unit to its -D options, as `NAME` or `NAME=VALUE`.

        `definitions` are those for headers that no unit includes. `library` are the files of
        CUTLASS, of which a program uses a small part.
        """
        self.library = library
        self.definitions = definitions
        self.files = dict(sorted(files.items()))
        self.includes = includes
        self.units = dict(sorted(units.items()))
        self.outlines = {path: Outline(file) for path, file in self.files.items()}
        self.neighbours = cache(self._find_neighbours)
        self._distinct: dict[frozenset[str], frozenset[str]] = {}

    def included_by(self, *paths: str) -> set[str]:
        """The files and all that they include, in any #if branch."""
        return closure(paths, lambda at: filter(None, (i.target for i in self.includes[at])))

    def includers_of(self, paths: set[str]) -> set[str]:
        """The files themselves, and all that include any of them."""
        return {path for path in self.files if self.included_by(path) & paths}

    @cached_property
    def loose_headers(self) -> list[str]:
        """Headers that no unit includes. Anything in them may be used by code that is not here."""
        used = self.included_by(*self.units)
        return [path for path in self.files if path not in used]

    @cached_property
    def _groups(self) -> dict[str, list[set[str]]]:
        groups = map(self.included_by, (*self.units, *self.loose_headers))
        return grouped((path, group) for group in groups for path in group)

    def _find_neighbours(self, path: str) -> frozenset[str]:
        """The files that are compiled together with this one, itself included."""
        near = frozenset().union(*self._groups[path])
        return self._distinct.setdefault(near, near)  # Quick as a key.

    @cached_property
    def macros(self) -> dict[str, list[Macro]]:
        return grouped((m.name, m) for outline in self.outlines.values() for m in outline.macros)

    @cached_property
    def scope_names(self) -> set[str]:
        """Those of the classes and namespaces."""
        return {scope.name for outline in self.outlines.values() for scope in outline.scopes}

    def find(self, *words: str) -> Iterator[tuple[SourceFile, int]]:
        """Every token of the project that spells one of `words`."""
        for file in self.files.values():
            for at in file.find(*words):
                yield file, at
