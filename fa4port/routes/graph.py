"""Which declarations of a project need which, judged by name and so erring towards more."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from fa4port.routes.declarations import Declaration, read_declarations
from fa4port.syntax.outline import Outline
from fa4port.syntax.source import Directive, SourceFile

UNIT_SUFFIXES = (".cu", ".cpp", ".cc", ".cxx", ".c", ".hip")


@dataclass(frozen=True)
class Use:
    """A declaration as one translation unit sees it: a header's names resolve in each anew."""

    unit: str
    declaration: Declaration


class Graph:
    def __init__(self, sources: Mapping[str, SourceFile], include_dirs: Sequence[str]) -> None:
        self.sources = sources
        self.outlines = {path: Outline(file) for path, file in sources.items()}
        self.declarations = {path: read_declarations(self.outlines[path]) for path in sources}
        self.includes = {path: self._read_includes(path, include_dirs) for path in sources}
        included = {path for found in self.includes.values() for path in found.values()}
        self.units = {
            path: self.included_by(path)
            for path in sources
            if path.endswith(UNIT_SUFFIXES) or path not in included
        }
        """The files of each translation unit. A header that nothing includes counts as one."""
        self._by_name: dict[str, list[Declaration]] = defaultdict(list)
        for declarations in self.declarations.values():
            for declaration in declarations:
                for name in declaration.names:
                    self._by_name[name].append(declaration)

    def _read_includes(self, path: str, include_dirs: Sequence[str]) -> dict[Directive, str]:
        file = self.sources[path]
        found = {}
        for line in file.directives:
            if line.name == "include" and line.operands:
                name = "".join(file.words[at] for at in line.operands)[1:-1].replace("\\", "/")
                folders = (posixpath.dirname(path), *include_dirs, "")
                places = (posixpath.normpath(posixpath.join(folder, name)) for folder in folders)
                if header := next((place for place in places if place in self.sources), None):
                    found[line] = header
        return found

    def included_by(self, path: str) -> list[str]:
        """The file itself and all that it includes, at any depth."""
        files = [path]
        for file in files:
            files += [
                new for new in dict.fromkeys(self.includes[file].values()) if new not in files
            ]
        return files

    def uses_of(self, declaration: Declaration) -> list[Use]:
        path = declaration.file.path
        return [Use(unit, declaration) for unit, files in self.units.items() if path in files]

    def resolve(self, unit: str, names: Iterable[str]) -> list[Use]:
        """What `names` can mean in `unit`: its own declarations, and functions linked to it."""
        uses = []
        for name in names:
            declared = self._by_name.get(name, [])
            own = [found for found in declared if found.file.path in self.units[unit]]
            uses += [Use(unit, found) for found in own]
            if own and not any(found.function for found in own):
                linked = (found for found in declared if found.is_linkable)
                uses += [use for found in linked for use in self.uses_of(found)]
        return uses

    def reach(
        self, start: Iterable[Use], needs: Callable[[Use], Iterable[Use]]
    ) -> set[Declaration]:
        seen = set(start)
        waiting = list(seen)
        while waiting:
            fresh = set(needs(waiting.pop())) - seen
            seen |= fresh
            waiting += fresh
        return {use.declaration for use in seen}

    def needs(self, use: Use) -> list[Use]:
        declaration = use.declaration
        mentioned = self.resolve(use.unit, declaration.mentions)
        is_macro = declaration.file.word(declaration.tokens.start) == "#"
        if declaration.file.path != use.unit and not is_macro:
            mentioned = [other for other in mentioned if not self._is_hidden_from_headers(other)]
        return mentioned + self.resolve(use.unit, declaration.names)

    def _is_hidden_from_headers(self, use: Use) -> bool:
        """True for a unit's own type or constant after its last #include of a project header."""
        declaration = use.declaration
        if declaration.function or declaration.file.path != use.unit:
            return False
        return all(line.first < declaration.tokens.start for line in self.includes[use.unit])
