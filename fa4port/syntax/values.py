"""The values that an integer expression can take, where the sources alone decide them.

Names are replaced by their definitions, and parameters by the arguments at each use.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

from fa4port.syntax.calls import CallGraph, split_expressions
from fa4port.syntax.constants import evaluate
from fa4port.syntax.declarations import Declarations
from fa4port.syntax.inlining import Inliner, is_written
from fa4port.syntax.launches import launch_at
from fa4port.syntax.outline import skip_angles
from fa4port.syntax.parameters import Binding, Words, bind, parameters_of, put_in, template_of
from fa4port.syntax.sizes import simplify
from fa4port.syntax.source import SourceFile

MAX_CALL_DEPTH = 5
MAX_USES = 48
MAX_STEPS = 400

_Use = tuple[SourceFile, int, Binding]


class Values:
    def __init__(self, graph: CallGraph, declarations: Declarations) -> None:
        self.graph = graph
        self.inliner = Inliner(graph, declarations)
        self._steps = 0
        self._known: dict[tuple[object, ...], set[int | None]] = {}

    def of(self, words: Sequence[str], file: SourceFile, at: int) -> set[int | None]:
        """The values of `words` if written at the token `at`. None is any other value."""
        if (value := _literal_value(tuple(words))) is not None:
            return {value}
        self._steps = 0
        return self._of(list(words), file, at, 0)

    def of_tokens(self, file: SourceFile, tokens: range) -> set[int | None]:
        return self.of(file.words_of(tokens), file, tokens.start)

    def _of(self, words: Words, file: SourceFile, at: int, depth: int) -> set[int | None]:
        self._steps += 1
        words = self.inliner.inline(words, file, at)
        value = evaluate(simplify(words))
        if value is not None or depth >= MAX_CALL_DEPTH or self._steps > MAX_STEPS:
            return {value}
        values: set[int | None] = set()
        uses = list(islice(self._uses(file, at, words), MAX_USES + 1))
        for use_file, use_at, binding in uses[:MAX_USES]:
            bound = put_in(binding, words)
            key = (use_file, use_at, *bound)
            if key not in self._known:
                self._known[key] = self._of(bound, use_file, use_at, depth + 1)
            values |= self._known[key]
        return values if 0 < len(uses) <= MAX_USES else values | {None}

    def _uses(self, file: SourceFile, at: int, words: Words) -> Iterator[_Use]:
        """Each use of the function, class or macro whose parameters are among `words`."""
        outline = self.graph.project.outlines[file.path]
        function, macro = outline.function_at(at), outline.macro_at(at)
        owners: list[tuple[str, Binding, Binding]] = [
            (scope.name, template_of(file, scope.first), {}) for scope in outline.scopes_at(at)
        ]
        if function:
            ordinary = parameters_of(function)
            if any(is_written(file, name, function.body) for name in ordinary if name in words):
                return
            owners.insert(0, (function.name, template_of(file, function.first), ordinary))
        for name, template, ordinary in owners:
            if any(parameter in words for parameter in (*template, *ordinary)):
                for use_file, use_at in self.graph.mentions(name, file.path):
                    if use_file.word(use_at - 1) not in ("struct", "class"):
                        yield use_file, use_at, _bind_call(use_file, use_at, template, ordinary)
                return
        if macro:
            names = {name: [name] for name in macro.parameters or ()}
            for use_file, use_at in self.graph.mentions(macro.name, file.path):
                arguments = map(use_file.words_of, use_file.arguments(use_at + 1) or [])
                yield use_file, use_at, bind(names, list(arguments))


@lru_cache(maxsize=4096)
def _literal_value(words: tuple[str, ...]) -> int | None:
    return None if "warpSize" in words else evaluate(simplify(words))


def _bind_call(file: SourceFile, at: int, template: Binding, ordinary: Binding) -> Binding:
    # Without template arguments they are deduced, or the name stands for any instance.
    bound: Binding = {name: ["?"] for name in (*template, *ordinary)}
    if file.word(at + 1) == "<" and (end := skip_angles(file, at + 1)):
        given = [file.words_of(part) for part in split_expressions(file, at + 2, end) if part]
        bound = {**bound, **bind(template, given)}
        at = end
    if launch := launch_at(file, at + 1):
        at = launch.closing[-1]
    if (arguments := file.arguments(at + 1)) is not None:
        bound = {**bound, **bind(ordinary, [file.words_of(part) for part in arguments])}
    return bound
