"""Which code ends up in the binary: not a template that is never instantiated, for one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from fa4port.syntax.analysis import Analysis
from fa4port.syntax.graphs import closure
from fa4port.syntax.outline import Function, Scope, skip_angles
from fa4port.syntax.source import SourceFile
from fa4port.syntax.statements import if_branches


class Usage:
    """It errs towards "used". `suspects` are the functions worth a closer look."""

    def __init__(self, analysis: Analysis, suspects: Iterable[Function] = ()) -> None:
        self.analysis = analysis
        self.graph = graph = analysis.graph
        suspects = closure(suspects, graph.callers)
        self._discarded = {function: list(self._discards(function)) for function in suspects}
        self._never_chosen = {f for f in suspects if self._is_unchosen_specialisation(f)}
        self._members: dict[str, list[Function]] = defaultdict(list)
        self._followed: set[tuple[str, str]] = set()

    @cached_property
    def used(self) -> set[Function]:
        graph = self.graph
        roots = []
        for function in graph.functions:
            if self._is_root(function):
                roots.append(function)
            elif graph.is_nameless(function) and function.scope:
                self._members[function.scope.name].append(function)
        for path, words in graph.outside_words.items():
            roots += graph.named_by(words - {"operator"}, path)
            roots += self._members_of(words)
        return closure(set(roots) - self._never_chosen, self._uses)

    def is_used(self, file: SourceFile, at: int) -> bool:
        return self.graph.is_outside(file, at) or any(
            owner in self.used and not self._is_discarded(owner, file, at)
            for owner in self.graph.owners(file, at)
        )

    def _is_discarded(self, function: Function, file: SourceFile, at: int) -> bool:
        if function.file is file and at in function.extent:
            return any(at in branch for branch in self._discarded.get(function, ()))
        macro = self.analysis.project.outlines[file.path].macro_at(at)
        return macro is not None and macro.name not in self._kept_words(function)

    def _kept_words(self, function: Function) -> set[str]:
        discarded = self._discarded.get(function)
        if not discarded:
            return self.graph.words[function]
        kept = (at for at in function.extent if not any(at in branch for branch in discarded))
        words = (function.file.words[at] for at in kept)
        return self.graph.expanded(words, function.file.path) & self.graph.words[function]

    def _is_root(self, function: Function) -> bool:
        graph = self.graph
        if function.file.path in self.analysis.project.loose_headers:
            return True
        if macro := graph.macro_around(function):
            return any(graph.mentions(macro.name, macro.file.path))
        if graph.is_nameless(function):
            return function.scope is None or function.scope.kind != "class"
        is_emitted = graph.is_kernel(function) or not graph.is_device_code(function)
        return is_emitted and not function.is_template

    def _members_of(self, words: set[str]) -> list[Function]:
        return [member for name in words & self._members.keys() for member in self._members[name]]

    def _uses(self, function: Function) -> set[Function]:
        words = self._kept_words(function)
        path = function.file.path
        names = {
            name
            for name in self.graph.called_names[function] & words
            if (name, path) not in self._followed
        }
        self._followed.update((name, path) for name in names)
        callees = self.graph.named_by(names, path)
        return {*callees, *self._members_of(words)} - self._never_chosen

    def _discards(self, function: Function) -> Iterator[range]:
        """The `if constexpr` branches that no instantiation takes."""
        file = function.file
        for at in function.body:
            if file.words[at] == "if" and file.word(at + 1) == "constexpr":
                condition, chosen, other = if_branches(file, at)
                values = self.analysis.values.of_tokens(file, condition)
                if values == {0}:
                    yield chosen
                elif all(values):
                    yield other

    def _is_unchosen_specialisation(self, function: Function) -> bool:
        """True for a member of `template <> struct S<90>` if no use of S has those arguments."""
        file, scope = function.file, function.scope
        head = _specialised_name(file, scope) if scope else None
        if head is None:
            return False
        own = self._arguments(file, head)
        for use_file, at in self.graph.mentions(file.words[head], file.path):
            if use_file.word(at - 1) not in ("struct", "class"):
                given = self._arguments(use_file, at)
                pairs = zip(own, given, strict=False)
                if not any(
                    None not in mine | theirs and not mine & theirs for mine, theirs in pairs
                ):
                    return False
        return True

    def _arguments(self, file: SourceFile, name: int) -> list[set[int | None]]:
        end = skip_angles(file, name + 1) if file.word(name + 1) == "<" else None
        parts = file.split(name + 2, end) if end else []
        return [self.analysis.values.of_tokens(file, part) for part in parts]


def _specialised_name(file: SourceFile, scope: Scope) -> int | None:
    for at in range(scope.body.start - 1, 0, -1):
        if file.words[at] in (";", "}", "{"):
            break
        if file.words[at - 1 : at + 2] in (["struct", scope.name, "<"], ["class", scope.name, "<"]):
            return at
    return None
