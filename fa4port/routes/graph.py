"""Which declarations of a project need which, judged by name and so erring towards more."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from fa4port.routes.declarations import Declaration, read_declarations
from fa4port.syntax.graphs import closure
from fa4port.syntax.project import Project


@dataclass(frozen=True)
class Use:
    """A declaration as one translation unit sees it: a header's names resolve in each anew."""

    unit: str
    declaration: Declaration


class Graph:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.sources = project.files
        self.declarations = {
            path: read_declarations(outline) for path, outline in project.outlines.items()
        }
        self.includes = {
            path: {each.directive: each.target for each in includes if each.target}
            for path, includes in project.includes.items()
        }
        included = {path for found in self.includes.values() for path in found.values()}
        tops = [*project.units, *(path for path in project.loose_headers if path not in included)]
        self.units = {path: project.included_by(path) for path in tops}
        """The files of each translation unit. A header that nothing includes counts as one."""
        self._by_name: dict[str, list[Declaration]] = defaultdict(list)
        for declarations in self.declarations.values():
            for declaration in declarations:
                for name in declaration.names:
                    self._by_name[name].append(declaration)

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
            if any(found.function is None for found in own):  # perhaps a prototype
                linked = (found for found in declared if found.is_linkable)
                uses += [use for found in linked for use in self.uses_of(found)]
        return uses

    def reach(
        self, start: Iterable[Use], needs: Callable[[Use], Iterable[Use]]
    ) -> set[Declaration]:
        return {use.declaration for use in closure(start, needs)}

    def needs(self, use: Use) -> list[Use]:
        declaration = use.declaration
        mentioned = self.resolve(use.unit, declaration.mentions)
        is_macro = declaration.words[0] == "#"
        if declaration.file.path != use.unit and not is_macro:
            mentioned = [other for other in mentioned if not self._is_hidden_from_headers(other)]
        return mentioned + self.resolve(use.unit, declaration.names)

    def _is_hidden_from_headers(self, use: Use) -> bool:
        """True for a unit's own type or constant after its last #include of a project header."""
        declaration = use.declaration
        if declaration.function or declaration.file.path != use.unit:
            return False
        return all(line.first < declaration.tokens.start for line in self.includes[use.unit])
