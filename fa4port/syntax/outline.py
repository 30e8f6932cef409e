"""The functions, classes and namespaces of a file, found from its tokens alone.

A parse would need CUDA's headers and would see one side of each #if. This sees every side, and
the bodies of macros.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from operator import attrgetter

from fa4port.lazy import cached_property
from fa4port.syntax import grouped
from fa4port.syntax.macros import Macro, macros_of
from fa4port.syntax.source import SourceFile
from fa4port.syntax.statements import statement_at

CLASS_KEYS = frozenset({"struct", "class", "union", "enum"})
ATTRIBUTES = frozenset(
    {
        "__launch_bounds__",
        "__block_size__",
        "FA4PORT_BLOCK_SIZE",
        "__cluster_dims__",
        "FA4PORT_CLUSTER_DIMS",
        "__maxnreg__",
        "__attribute__",
        "__declspec",
        "__align__",
    }
)
_ACCESS = ("public", "private", "protected")
_ANGLE_DEPTH = {"<": 1, ">": -1, ">>": -2}
_MAX_HEAD_TOKENS = 200
_MAX_TEMPLATE_TOKENS = 2000


@dataclass(frozen=True, eq=False)
class Scope:
    """A namespace, `extern "C"` block, class or enum, from its { to its }."""

    kind: str
    name: str
    first: int
    body: range
    is_template: bool
    parent: "Scope | None"


@dataclass(frozen=True, eq=False)
class Function:
    """A function definition. Lambdas and local classes belong to the function around them."""

    file: SourceFile
    name_at: int
    first: int
    parameters: int
    """The ( of the parameter list."""
    body: range
    """From the { to the }, both included."""
    is_template: bool
    scope: Scope | None

    @cached_property
    def name(self) -> str:
        return self.file.words[self.name_at]

    @property
    def head(self) -> list[str]:
        """The words up to the parameter list: template header, qualifiers, type and name."""
        return [self.file.words[at] for at in self.file.code(self.first, self.parameters)]

    @property
    def extent(self) -> range:
        return range(self.first, self.body.stop)


def skip_angles(file: SourceFile, at: int) -> int | None:
    """The > that closes the < at `at`, if these are template brackets."""
    depth = 0
    stop = min(len(file.words), at + _MAX_TEMPLATE_TOKENS)
    while at < stop and file.words[at] not in (";", ")", "]", "}"):
        depth += _ANGLE_DEPTH.get(file.words[at], 0)
        if depth <= 0:
            return at
        at = file.after(at)
    return None


def before_angles(file: SourceFile, at: int) -> int:
    """The token before the template arguments that end at `at`; `at` itself if none do."""
    depth = 0
    for back in range(at, max(-1, at - _MAX_TEMPLATE_TOKENS), -1):
        depth -= _ANGLE_DEPTH.get(file.words[back], 0)
        if depth <= 0:
            return at if back == at else back - 1
        if file.words[back] == ";":
            break
    return at


def split_expressions(file: SourceFile, first: int, stop: int) -> list[range]:
    """Like `SourceFile.split`, but commas in template arguments such as `f<a, b>()` stay."""
    parts: list[range] = []
    angles_end = -1
    for part in file.split(first, stop):
        if part.start <= angles_end:
            parts[-1] = range(parts[-1].start, part.stop)
        else:
            parts.append(part)
        for at in part:
            if file.words[at] == "<" and file.is_name(at - 1):
                end = skip_angles(file, at)
                if end and end < stop and file.word(end + 1) in ("(", "::", "{", ",", ")", ">>"):
                    angles_end = max(angles_end, end)
    return parts


class Outline:
    def __init__(self, file: SourceFile) -> None:
        self.file = file
        self.macros: list[Macro] = macros_of(file)
        self.functions: list[Function] = []
        self.scopes: list[Scope] = []
        self._read(range(len(file.words)), None)
        self._outside_macros = self.functions.copy()
        for macro in self.macros:
            self._read(macro.body, None)
        self._inside_macros = self.functions[len(self._outside_macros) :]
        self._macros_by_line = {macro.directive.first: macro for macro in self.macros}
        self.scopes.sort(key=attrgetter("body.start"))

    def function_at(self, at: int) -> Function | None:
        """The function that holds the token. A macro's body is not part of the code around it."""
        directive = self.file.directive_at(at)
        in_macro = directive is not None and directive.name == "define"
        functions = self._inside_macros if in_macro else self._outside_macros
        number = bisect_right(functions, at, key=attrgetter("first")) - 1
        return functions[number] if number >= 0 and at < functions[number].body.stop else None

    def macro_at(self, at: int) -> Macro | None:
        directive = self.file.directive_at(at)
        return self._macros_by_line.get(directive.first) if directive else None

    @cached_property
    def macro_parameters(self) -> dict[str, list[tuple[Macro, int]]]:
        """Each name in a macro's parameter list, with its macro and its token."""
        heads = (
            (macro, range(macro.directive.first + 3, macro.body.start)) for macro in self.macros
        )
        return grouped((self.file.words[at], (macro, at)) for macro, head in heads for at in head)

    @cached_property
    def opened(self) -> dict[str, int]:
        """Each namespace in a `using namespace`, with the first token at which one opens it."""
        file = self.file
        uses = [at for at in file.find("namespace") if file.word(at - 1) == "using"]
        return {file.word(statement_at(file, at).stop - 2): at for at in reversed(uses)}

    def outermost_start(self, at: int) -> int:
        """The first token of the outermost class, function or macro around the token, if any."""
        function, macro = self.function_at(at), self.macro_at(at)
        starts = [scope.first for scope in self.scopes_at(at) if scope.kind != "namespace"]
        starts += [macro.directive.first] if macro else []
        return min([*starts, function.first if function else at - _MAX_HEAD_TOKENS])

    def scopes_at(self, at: int) -> Iterator[Scope]:
        """The scopes around the token, innermost first."""
        number = bisect_right(self.scopes, at, key=attrgetter("body.start")) - 1
        scope = self.scopes[number] if number >= 0 else None
        while scope:
            if at in scope.body:
                yield scope
            scope = scope.parent

    def _read(self, tokens: range, scope: Scope | None) -> None:
        """Read declarations. `head` collects the tokens of the current one, outside brackets."""
        file = self.file
        head: list[int] = []
        at = tokens.start
        while at < tokens.stop:
            word = file.words[at]
            if word == "#" and (line := file.directive_at(at)) and line.first == at:
                at = line.stop
                continue
            last = file.after(at) - 1
            if word == "template" and file.word(at + 1) == "<":
                last = skip_angles(file, at + 1) or at
            ends_declaration = word == ";" or (word == ":" and file.word(at - 1) in _ACCESS)
            if ends_declaration or (word == "{" and self._read_block(head, at, last, scope)):
                head = []
            else:
                head.append(at)
            at = last + 1

    def _read_block(self, head: list[int], opener: int, closer: int, scope: Scope | None) -> bool:
        """Record what the braces define. False if they only initialise something."""
        words = [self.file.words[at] for at in head]
        body = range(opener, closer + 1)
        is_template = "template" in words or (scope is not None and scope.is_template)
        if "namespace" in words or words[-2:-1] == ["extern"]:
            name = words[-1] if self.file.is_name(head[-1]) else ""
            self._enter(Scope("namespace", name, head[0], body, False, scope))
            return True
        if "=" in words and "operator" not in words:
            return False
        parameters = self._parameter_list(head)
        keys = [word for word in words if word in CLASS_KEYS]
        if keys and (parameters is None or words[-1] not in ("(", "const", "noexcept")):
            kind = "enum" if keys[0] == "enum" else "class"
            self._enter(Scope(kind, self._class_name(head), head[0], body, is_template, scope))
            return True
        if parameters is None or (":" in words and words[-1] not in ("(", "{", "...")):
            return not head
        operator = [at for at in head if self.file.words[at] == "operator"]
        name_at = operator[0] if operator else before_angles(self.file, parameters - 1)
        function = Function(self.file, name_at, head[0], parameters, body, is_template, scope)
        self.functions.append(function)
        return True

    def _enter(self, scope: Scope) -> None:
        self.scopes.append(scope)
        if scope.kind != "enum":
            self._read(range(scope.body.start + 1, scope.body.stop - 1), scope)

    def _class_name(self, head: list[int]) -> str:
        words = self.file.words
        own = takewhile(lambda at: words[at] not in (":", "<"), head)
        names = [words[at] for at in own if self.file.is_name(at) and words[at] != "final"]
        return names[-1] if names else ""

    def _parameter_list(self, head: list[int]) -> int | None:
        """The last ( that follows a name: any earlier one belongs to a macro or to the type."""
        file = self.file
        found = None
        is_operator = False
        for at in head:
            word, before = file.words[at], file.word(at - 1)
            if found is not None and word in (":", "->", "requires"):
                break
            is_operator = is_operator or word == "operator"
            follows_name = file.is_name(at - 1) or before in (">", ">>") or is_operator
            if word == "(" and follows_name and before not in ATTRIBUTES:
                found = at
        return found
