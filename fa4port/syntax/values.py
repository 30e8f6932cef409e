"""The values that an integer expression can take, where the sources alone decide them.

Names are replaced by their definitions, and parameters by the arguments at each use.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from fa4port.syntax import word_set
from fa4port.syntax.calls import CallGraph, split_expressions
from fa4port.syntax.constants import evaluate
from fa4port.syntax.declarations import QUALIFIERS, Declarations, statement_start
from fa4port.syntax.launches import launch_at
from fa4port.syntax.macros import ExpansionTooLarge, Macro, expand
from fa4port.syntax.outline import Function, skip_angles
from fa4port.syntax.sizes import size_of_builtin
from fa4port.syntax.source import SourceFile

MAX_CALL_DEPTH = 4
MAX_DEFINITION_DEPTH = 12
MAX_USES = 48
MAX_STEPS = 400
MAX_WORDS = 4000

Words = list[str]
Binding = Mapping[str, Words]
_CHANGES = word_set("= += -= *= /= <<= >>= |= &= ++ --")


class Values:
    def __init__(self, graph: CallGraph, declarations: Declarations) -> None:
        self.graph = graph
        self.declarations = declarations
        self.project = graph.project
        self._steps = 0

    def of(self, words: Sequence[str], file: SourceFile, at: int) -> set[int | None]:
        """The values of `words` if written at the token `at`. None is any other value."""
        self._steps = 0
        return self._of(list(words), file, at, 0)

    def of_tokens(self, file: SourceFile, tokens: range) -> set[int | None]:
        return self.of(file.words[tokens.start : tokens.stop], file, tokens.start)

    def _of(self, words: Words, file: SourceFile, at: int, depth: int) -> set[int | None]:
        self._steps += 1
        words = self._inline(words, file, at, 0)
        value = evaluate(_simplify(words))
        if value is not None or depth >= MAX_CALL_DEPTH or self._steps > MAX_STEPS:
            return {value}
        values: set[int | None] = set()
        uses = list(islice(self._uses(file, at, words), MAX_USES + 1))
        for use_file, use_at, binding in uses[:MAX_USES]:
            bound = [new for word in words for new in binding.get(word, [word])]
            values |= self._of(bound, use_file, use_at, depth + 1)
        return values if 0 < len(uses) <= MAX_USES else values | {None}

    # Definitions

    def _inline(self, words: Words, file: SourceFile, at: int, depth: int) -> Words:
        try:
            words = expand(words, lambda name: self._macro(name, file, at))
        except ExpansionTooLarge:
            return ["?"]
        result: Words = []
        for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
            is_free = before not in (".", "->", "::") and after not in ("(", "::", ".")
            if is_free and word.isidentifier() and depth < MAX_DEFINITION_DEPTH:
                result += self._definition(word, file, at, depth + 1) or [word]
            else:
                result.append(word)
            if len(result) > MAX_WORDS:
                return ["?"]
        return result

    def _macro(self, name: str, file: SourceFile, at: int) -> Macro | None:
        macros = self.graph.preprocessed.macros(name, file.path)
        earlier = [macro for macro in macros if macro.file is file and macro.body.start <= at]
        if len({tuple(macro.words) for macro in macros}) > 1:
            return max(earlier, key=lambda macro: macro.body.start, default=None)
        return macros[0] if macros else None

    def _definition(self, name: str, file: SourceFile, at: int, depth: int) -> Words | None:
        declaration = self.declarations.nearest(name, file, at)
        if declaration is None:
            return None
        file, at = declaration.file, declaration.at
        first = statement_start(file, at)
        head, after = file.words[first:at], file.word(at + 1)
        if head[:1] == ["typedef"] and after == ";":
            return self._inline(head[1:], file, first, depth)
        if head[:1] in (["struct"], ["union"]) and after == "{":
            return self._as_array(file, at + 1, head[0] == "union", depth)
        is_parameter = file.word(first - 1) == "(" or "template" in head
        if (
            is_parameter
            or after not in ("=", "(", "{")
            or self._changes(file, at, declaration.tokens)
        ):
            return None
        end = _initialiser_end(file, at + 1)
        initialiser = file.words[at + 1 + (after == "=") : end]
        if "dim3" in head and after != "=":
            initialiser = ["dim3", *initialiser]
        elif after == "{":
            initialiser = initialiser[1:-1]
        words = self._inline(initialiser, file, at - 1, depth)
        return words if head[:1] == ["using"] else ["(", *words, ")"]

    def _changes(self, file: SourceFile, declared_at: int, tokens: range) -> bool:
        """Whether a variable may be written after its declaration."""
        head = file.words[statement_start(file, declared_at) : declared_at]
        if not {"const", "constexpr", "using"}.isdisjoint(head):
            return False
        if not tokens:
            return head[:1] != [] and file.word(declared_at - 1) not in (",", "{")
        name = file.words[declared_at]
        return any(
            file.word(at + (3 if file.word(at + 1) == "." else 1)) in _CHANGES
            or file.word(at - 1) in ("&", "++", "--")
            for at in range(declared_at + 1, tokens.stop)
            if file.words[at] == name
        )

    def _as_array(self, file: SourceFile, opener: int, is_union: bool, depth: int) -> Words | None:
        """A class as `char[n]`, where n adds up its members and leaves out any padding."""
        members = file.split(opener + 1, file.partners.get(opener, opener), ";")[:-1]
        sizes = [size_words(file, member) for member in members]
        if not sizes or any("{" in size for size in sizes):
            return None
        joined = [word for size in sizes for word in (*size, "," if is_union else "+")][:-1]
        total = ["max" if is_union else "+", "(", *joined, ")"]
        return ["char", "[", *self._inline(total, file, opener, depth), "]"]

    # Parameters

    def _uses(
        self, file: SourceFile, at: int, words: Words
    ) -> Iterator[tuple[SourceFile, int, Binding]]:
        """Each use of the macro or function around the token, with its arguments by name."""
        outline = self.project.outlines[file.path]
        function, macro = outline.function_at(at), outline.macro_at(at)
        if function:
            template, ordinary = _parameters(function)
            if any(name in words for name in (*template, *ordinary)):
                for use_file, use_at in self.graph.mentions(function.name, file.path):
                    yield use_file, use_at, _bind_call(use_file, use_at, template, ordinary)
        elif macro:
            names = {name: [name] for name in macro.parameters or ()}
            for use_file, use_at in self.graph.mentions(macro.name, file.path):
                arguments = use_file.arguments(use_at + 1) or []
                yield use_file, use_at, _bind(use_file, names, arguments)


def _initialiser_end(file: SourceFile, at: int) -> int:
    while file.word(at) not in ("", ";", ",", "}", ")"):
        if file.words[at] == "<" and file.is_name(at - 1):
            at = skip_angles(file, at) or at
        at = max(at, file.partners.get(at, at)) + 1
    return at


def _parameters(function: Function) -> tuple[dict[str, Words], dict[str, Words]]:
    """The template parameters and the ordinary ones, each with its default argument."""
    file = function.file
    template: list[range] = []
    if file.words[function.first] == "template":
        template = file.split(function.first + 2, skip_angles(file, function.first + 1) or 0)
    return _named(file, template), _named(file, file.arguments(function.parameters) or [])


def _named(file: SourceFile, parameters: list[range]) -> dict[str, Words]:
    named = {}
    for number, parameter in enumerate(parameters):
        declarator, *default = file.split(parameter.start, parameter.stop, "=")
        name = file.word(declarator.stop - 1) if declarator else ""
        fallback = file.words[default[0].start : default[0].stop] if default else ["?"]
        named[name if name.isidentifier() and name not in named else f" {number}"] = fallback
    return named


def _bind_call(file: SourceFile, at: int, template: Binding, ordinary: Binding) -> Binding:
    template_arguments: list[range] = []
    if file.word(at + 1) == "<" and (end := skip_angles(file, at + 1)):
        template_arguments = split_expressions(file, at + 2, end)
        at = end
    if launch := launch_at(file, at + 1):
        at = launch.closing[-1]
    arguments = file.arguments(at + 1)
    called = _bind(file, ordinary, arguments) if arguments is not None else {}
    bound = {**dict.fromkeys(ordinary, "?"), **_bind(file, template, template_arguments), **called}
    # Default arguments may name earlier parameters.
    defaults = list(template)[len(template_arguments) :]
    return {
        name: [
            new
            for word in words
            for new in (bound.get(word, [word]) if name in defaults else [word])
        ]
        for name, words in bound.items()
    }


def _bind(file: SourceFile, parameters: Binding, arguments: list[range]) -> Binding:
    given = (file.words[part.start : part.stop] for part in arguments)
    binding = {**parameters, **dict(zip(parameters, given, strict=False))}
    return {
        name: words if len(words) == 1 or size_of_builtin(words) else ["(", *words, ")"]
        for name, words in binding.items()
    }


def size_words(file: SourceFile, declaration: range) -> Words:
    """An expression for the bytes that a declaration such as `float a[N][2], b;` takes."""
    tokens = []
    at = declaration.start
    while at < declaration.stop:
        if file.words[at] in ("__align__", "alignas", "__attribute__"):
            at = file.partners.get(at + 1, at)
        elif file.words[at] not in QUALIFIERS:
            tokens.append(at)
        at += 1
    words = [file.words[at] for at in tokens]
    if not words or (file.words[declaration.start] in ("static", "using") and "=" in words):
        return ["0"]
    name = next((n for n, word in enumerate(words) if word in ("[", ",", "=")), len(words)) - 1
    element = ["sizeof", "(", *words[:name], ")"]
    result = list(element)
    depth = 0
    for word in words[name + 1 :]:
        depth += (word == "[") - (word == "]")
        if depth or word == "]":
            result += {"[": ["*", "("], "]": [")"]}.get(word, [word])
        elif word == ",":
            result += ["+", *element]
    return result


def _simplify(words: Words) -> Words:
    """Replace sizeof and dim3 by numbers and drop casts, innermost first."""
    result: Words = []
    openers: list[int] = []
    for word in words:
        if word in ("(", "{"):
            openers.append(len(result))
        result.append({"{": "(", "}": ")", "warpSize": "32"}.get(word, word))
        if word in (")", "}") and openers:
            _simplify_brackets(result, openers.pop())
        elif word == ">" and "static_cast" in result[-6:]:
            del result[len(result) - 1 - result[::-1].index("static_cast") :]
        elif result[-2:] == ["std", "::"]:
            del result[-2:]
    return result


def _simplify_brackets(words: Words, opener: int) -> None:
    """Simplify the bracketed part that starts at `opener` and ends the list."""
    inside, before = words[opener + 1 : -1], words[opener - 1] if opener else ""
    value = None
    if before == "sizeof":
        count = inside.index("[") if "[" in inside else len(inside)
        size, length = size_of_builtin(inside[:count]), evaluate(inside[count + 1 : -1] or ["1"])
        value = size * length if size and length is not None else None
    elif before == "dim3":
        parts = [evaluate(part.split()) for part in " ".join(inside).split(",")]
        value = math.prod(filter(None, parts)) if all(parts) else None
    elif size_of_builtin(inside):
        del words[opener:]
    elif size_of_builtin([before]):
        del words[opener - 1]
    if value is not None:
        words[opener - 1 :] = [str(value)]
