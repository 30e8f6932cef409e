"""The findings that stop a rewrite, and the declarations that they spoil."""

from collections import defaultdict
from collections.abc import Iterable

from fa4port.findings import Finding
from fa4port.routes.declarations import Declaration
from fa4port.routes.graph import Graph


class Blockers:
    def __init__(self, graph: Graph, findings: Iterable[Finding]) -> None:
        self._graph = graph
        self._by_path: dict[str, list[Finding]] = defaultdict(list)
        for finding in findings:
            # A missing header is for the user to supply, whatever the route.
            if finding.blocks and finding.code != "missing-header":
                self._by_path[finding.span.path].append(finding)
        self.includes = [
            line
            for lines in graph.declarations.values()
            for line in lines
            if line.is_include and self.inside(line)
        ]
        """The #includes of libraries that have no port, such as CUTLASS."""

    def inside(self, declaration: Declaration) -> list[Finding]:
        findings = self._by_path[declaration.file.path]
        return [finding for finding in findings if declaration.holds(finding.span.start)]

    def of(self, declaration: Declaration) -> list[Finding]:
        """Those inside it, and those on #includes before it: it may use any of their names."""
        visible = self._graph.project.included_by(declaration.file.path) if self.includes else ()
        lines = (line for line in self.includes if line.file.path in visible)
        return self.inside(declaration) + [found for line in lines for found in self.inside(line)]

    def spoiled(self, declarations: set[Declaration]) -> set[Declaration]:
        """Those that have a blocker, and those that name one that has."""
        found = {declaration for declaration in declarations if self.of(declaration)}
        while True:
            names = {name for declaration in found for name in declaration.names}
            more = {each for each in declarations - found if (each.mentions | each.names) & names}
            if not more:
                return found
            found |= more

    def unused_includes(self, gone: set[Declaration]) -> set[Declaration]:
        """The lines that bring in such a library where no device code, nor its name, is left.

        `gone` is the code that is removed or replaced.
        """
        graph = self._graph
        unused: set[Declaration] = set()
        for line in self.includes:
            users = [
                declaration
                for path, declarations in graph.declarations.items()
                if line.file.path in graph.project.included_by(path)
                for declaration in declarations
            ]
            library = _library_of(line)
            opening = {each for each in users if each.words[:3] == ["using", "namespace", library]}
            left = (each for each in users if each not in gone and not each.is_include)
            marks = {"__global__", "__device__", library}
            if gone.intersection(users) and not any(
                marks.intersection(each.words) for each in left if each not in opening
            ):
                unused |= {line, *opening}
        return unused


def _library_of(include: Declaration) -> str:
    """The first folder of the header's name, which is a library's namespace by convention."""
    return "".join(include.words[2:])[1:-1].partition("/")[0]
