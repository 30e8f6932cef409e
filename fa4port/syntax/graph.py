"""What needs what, judged by name. It never misses a use that is written out, and may add some.

It decides edits: what may be compiled out or pruned, and which branch to take. Verdicts on a
kernel come from compiling it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from fa4port.lazy import cached_property
from fa4port.syntax import grouped
from fa4port.syntax.graphs import closure
from fa4port.syntax.macros import Macro
from fa4port.syntax.outline import CLASS_KEYS, Function
from fa4port.syntax.parts import Part, read_parts
from fa4port.syntax.preprocessor import Preprocessed
from fa4port.syntax.source import Directive, SourceFile

Owner = Function | Macro | None
"""What a token belongs to. None is the code outside all functions and macros."""


@dataclass(frozen=True)
class Use:
    """A declaration as one translation unit sees it: a header's names resolve in each anew."""

    unit: str
    part: Part


class Graph:
    def __init__(self, preprocessed: Preprocessed) -> None:
        self.project = project = preprocessed.project
        self.is_compiled = preprocessed.is_compiled
        self.functions = dict.fromkeys(
            function
            for outline in project.outlines.values()
            for function in outline.functions
            if self.is_compiled(function.file, function.body.start)
        ).keys()
        self._defined: dict[str, dict[str, list[Function]]] = {}
        for function in self.functions:
            by_path = self._defined.setdefault(function.name, {})
            by_path.setdefault(function.file.path, []).append(function)
        self._users_of = cache(self._find_users)

    def named(self, name: str, path: str) -> list[Function]:
        """The functions called `name` in the files that are compiled with `path`."""
        by_path = self._defined.get(name, {})
        paths = sorted(by_path.keys() & self.project.neighbours(path))
        return [function for near in paths for function in by_path[near]]

    def macro_around(self, function: Function) -> Macro | None:
        return self.project.outlines[function.file.path].macro_at(function.first)

    def is_nameless(self, function: Function) -> bool:
        """True if it can be called without its name being written."""
        macro = self.macro_around(function)
        parameters = macro.parameters or () if macro else ()
        is_generated = function.name in parameters or function.name in self.project.macros
        is_pasted = function.file.word(function.name_at - 1) == "##"
        is_implicit = function.name in ("operator", "begin", "end")
        is_constructor = function.scope is not None and function.scope.name == function.name
        return is_generated or is_pasted or is_implicit or is_constructor

    # From a name to its users, in the code that is compiled

    def mentions(self, name: str, path: str) -> Iterator[tuple[SourceFile, int]]:
        """The uses of a function, class or macro that is defined in `path`."""
        return self._mentions_in(name, sorted(self.project.neighbours(path)))

    def _mentions_in(self, name: str, paths: Iterable[str]) -> Iterator[tuple[SourceFile, int]]:
        for file in map(self.project.files.__getitem__, paths):
            for at in file.places.get(name, ()):
                if self.is_compiled(file, at) and self._is_use(file, at):
                    yield file, at

    def _is_use(self, file: SourceFile, at: int) -> bool:
        owner, name = self.owner_at(file, at), file.words[at]
        if isinstance(owner, Function):
            return at != owner.name_at
        if owner:
            return at in owner.body and name not in (owner.parameters or ())
        is_class_head = file.word(at - 1) in CLASS_KEYS and file.word(at + 1) in ("{", ":")
        if is_class_head or file.directive_at(at):
            return False
        return name in self.project.macros or not _is_prototype(file, at)

    def owner_at(self, file: SourceFile, at: int) -> Owner:
        outline = self.project.outlines[file.path]
        return outline.function_at(at) or outline.macro_at(at)

    def users(self, owner: Function | Macro) -> set[Owner]:
        """What names it, or names the class of a member that is called without a name."""
        name, path = owner.name, owner.file.path
        if isinstance(owner, Macro):
            is_public = path in self.project.loose_headers
            return self._users_of(name, path, False) | ({None} if is_public else set())
        users = set() if name == "operator" else self._users_of(name, path, True)
        if owner.scope and owner.scope.kind == "class" and self.is_nameless(owner):
            return users | self._users_of(owner.scope.name, path, False)
        return users

    def _find_users(self, name: str, path: str, is_linkable: bool) -> set[Owner]:
        paths = set(self.project.neighbours(path))
        for other, file in self.project.files.items() if is_linkable else ():
            if name in file.places and not self.named(name, other):
                paths.add(other)
        return {self.owner_at(*site) for site in self._mentions_in(name, paths)}

    def _expanded_in(self, owners: Iterable[Owner]) -> set[Owner]:
        return closure(owners, lambda owner: self.users(owner) if isinstance(owner, Macro) else ())

    def _functions_among(self, owners: Iterable[Owner]) -> list[Function]:
        found = self._expanded_in(owners)
        return [each for each in found if isinstance(each, Function) and each in self.functions]

    def callers(self, function: Function) -> list[Function]:
        return self._functions_among(self.users(function))

    def is_named_outside(self, function: Function) -> bool:
        return None in self._expanded_in(self.users(function))

    def owners(self, file: SourceFile, at: int) -> list[Function]:
        """The functions that the token is compiled into."""
        return self._functions_among([self.owner_at(file, at)] * self.is_compiled(file, at))

    def is_outside(self, file: SourceFile, at: int) -> bool:
        """True if the token is compiled, and not as part of a function."""
        return self.is_compiled(file, at) and None in self._expanded_in([self.owner_at(file, at)])

    # From a part to what it needs, in every #if branch, since a cut must leave them all whole

    @cached_property
    def parts(self) -> list[Part]:
        return [part for outline in self.project.outlines.values() for part in read_parts(outline)]

    @cached_property
    def includes(self) -> dict[str, dict[Directive, str]]:
        return {
            path: {each.directive: each.target for each in includes if each.target}
            for path, includes in self.project.includes.items()
        }

    @cached_property
    def units(self) -> dict[str, set[str]]:
        """The files of each translation unit. A header that nothing includes counts as one."""
        project = self.project
        included = {path for found in self.includes.values() for path in found.values()}
        tops = [*project.units, *(path for path in project.loose_headers if path not in included)]
        return {path: project.included_by(path) for path in tops}

    @cached_property
    def _by_name(self) -> dict[str, list[Part]]:
        return grouped((name, part) for part in self.parts for name in part.names)

    def uses_of(self, part: Part) -> list[Use]:
        path = part.file.path
        return [Use(unit, part) for unit, files in self.units.items() if path in files]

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

    def needs(self, use: Use) -> list[Use]:
        part = use.part
        mentioned = self.resolve(use.unit, part.mentions)
        is_macro = part.words[0] == "#"
        if part.file.path != use.unit and not is_macro:
            mentioned = [other for other in mentioned if not self._is_hidden_from_headers(other)]
        return mentioned + self.resolve(use.unit, part.names)

    def _is_hidden_from_headers(self, use: Use) -> bool:
        """True for a unit's own type or constant after its last #include of a project header."""
        part = use.part
        if part.function or part.file.path != use.unit:
            return False
        return all(line.first < part.tokens.start for line in self.includes[use.unit])


def _is_prototype(file: SourceFile, at: int) -> bool:
    """Whether a name outside any function is being declared, not used or instantiated."""
    if file.word(at + 1) != "(" or file.word(at - 1) in ("=", "(", ",", "{", "?", ":", "+"):
        return False
    while at > 0 and file.words[at] not in (";", "{", "}", "=", "template"):
        at = min(at, file.partners.get(at, at)) - 1
    word = file.word(at)
    return word != "=" and (word != "template" or file.word(at + 1) == "<")
