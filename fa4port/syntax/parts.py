"""A file's parts: its namespace-level declarations, with the names that each gives and uses."""

from collections.abc import Iterator
from dataclasses import dataclass

from fa4port.lazy import cached_property
from fa4port.syntax.outline import ATTRIBUTES, CLASS_KEYS, Function, Outline, Scope, skip_angles
from fa4port.syntax.source import SourceFile

_AFTER_A_DECLARED_NAME = frozenset({"=", ";", ",", "[", "(", "{", ":", "<"})


@dataclass(frozen=True, eq=False)
class Part:
    """A declaration or a preprocessor line. One without `names` cannot be referred to."""

    file: SourceFile
    tokens: range
    names: frozenset[str] = frozenset()
    function: Function | None = None

    @cached_property
    def mentions(self) -> frozenset[str]:
        return mentions(self.file, self.tokens) - self.names

    @property
    def words(self) -> list[str]:
        return self.file.words_of(self.tokens)

    @property
    def is_include(self) -> bool:
        return self.words[:2] == ["#", "include"]

    @property
    def is_linkable(self) -> bool:
        """True for a function that another translation unit could call."""
        if self.function is None or {"static", "inline"} & set(self.function.head):
            return False
        return all(_namespace_names(self.function))

    def holds(self, offset: int) -> bool:
        return self.file.starts[self.tokens[0]] <= offset < self.file.ends[self.tokens[-1]]


def mentions(file: SourceFile, tokens: range) -> frozenset[str]:
    """The names in `tokens`, but for those of members."""
    return frozenset(
        file.words[at] for at in tokens if file.is_name(at) and file.word(at - 1) not in (".", "->")
    )


def qualified_name(function: Function) -> str:
    """The name with its namespaces, and with any qualifier that the definition spells out."""
    file, last = function.file, function.name_at
    spelled = "".join(file.words[file.path_start(last) : last + 1])
    return "::".join([*filter(None, _namespace_names(function)), spelled])


def _namespace_names(function: Function) -> list[str]:
    """Outermost first, with "" for an anonymous namespace."""
    names: list[str] = []
    scope = function.scope
    while scope:
        head = namespace_head(function.file, scope)
        if function.file.word(head) == "namespace":
            names.insert(0, "".join(function.file.words[head + 1 : scope.body.start]))
        scope = scope.parent
    return names


def namespace_head(file: SourceFile, scope: Scope) -> int:
    """The `namespace` or `extern` that starts the scope."""
    at = scope.body.start
    while at > 0 and file.words[at] not in ("namespace", "extern"):
        at -= 1
    return at


def namespaces(outline: Outline) -> list[Scope]:
    """The namespaces and `extern "C"` blocks outside macros."""
    return [
        scope
        for scope in outline.scopes
        if scope.kind == "namespace" and not outline.file.directive_at(scope.body.start)
    ]


def read_parts(outline: Outline) -> list[Part]:
    file = outline.file
    functions = {
        function.first: function
        for function in outline.functions
        if function.scope is None or function.scope.kind == "namespace"
    }
    framing: set[int] = set()
    for scope in namespaces(outline):
        framing.update(range(namespace_head(file, scope), scope.body.start + 1), scope.body[-1:])

    boundaries = framing | functions.keys()
    found = []
    at = 0
    while at < len(file.words):
        if at in framing:
            at += 1
            continue
        if directive := file.directive_at(at):
            defined = [file.word(directive.first + 2)] if directive.name == "define" else []
            found.append(Part(file, range(at, directive.stop), frozenset(defined)))
        else:
            function = functions.get(at)
            tokens = function.extent if function else range(at, _part_stop(file, at, boundaries))
            names = {function.name} - {"operator"} if function else _declared_names(file, tokens)
            # No names, so that it is never removed, if other code may depend on its directives.
            safe = frozenset(names if can_be_cut(file, tokens) else ())
            found.append(Part(file, tokens, safe, function))
        at = found[-1].tokens.stop
    return found


def _part_stop(file: SourceFile, at: int, boundaries: set[int]) -> int:
    while file.words[at] != ";":
        at = file.after(at)
        if at >= len(file.words) or at in boundaries or file.directive_at(at):
            return at
    return at + 1


def _declared_names(file: SourceFile, tokens: range) -> Iterator[str]:
    """The names outside brackets and initialisers, and the enumerators of an enum."""
    words = file.words_of(tokens)
    if words[-1] != ";" or words[:2] == ["using", "namespace"]:
        return
    if words[0] == "static_assert":  # it stays or goes with what it is about
        yield from mentions(file, tokens)
        return
    in_initialiser = False
    at = tokens.start
    while at < tokens.stop:
        word, following = file.words[at], file.word(at + 1)
        in_initialiser = word == "=" or (in_initialiser and word != ",")
        is_candidate = file.is_name(at) and word not in ATTRIBUTES and not in_initialiser
        if following == "<" and file.word(at - 1) not in CLASS_KEYS:
            following = file.word((skip_angles(file, at + 1) or at) + 1)
        if is_candidate and following in _AFTER_A_DECLARED_NAME:
            yield word
        if word == "{" and "enum" in words[:2]:
            parts = file.split(at + 1, file.partners.get(at, at))
            yield from (file.words[part.start] for part in parts if part)
        if word == "<":
            at = skip_angles(file, at) or at
        at = file.after(at)


def can_be_cut(file: SourceFile, tokens: range) -> bool:
    """False if an #if opens or closes inside `tokens` but not both."""
    met = (guard for guard in file.conditionals for line in guard.lines if line.first in tokens)
    return all(line.first in tokens for guard in met for line in guard.lines)
