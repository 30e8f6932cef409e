"""Replace the names in an expression by what they are defined as, so that it can be evaluated.

It follows macros, constants, aliases, static members, one-line functions and sizeof. Anything
else stays a name, which makes the value unknown.
"""

from typing import NamedTuple

from fa4port.syntax import word_set
from fa4port.syntax.calls import CallGraph
from fa4port.syntax.declarations import Declaration, Declarations, statement_start
from fa4port.syntax.macros import ExpansionTooLarge, Macro, expand
from fa4port.syntax.outline import Scope, skip_angles
from fa4port.syntax.parameters import Binding, Words, bind, parameters_of, put_in, template_of
from fa4port.syntax.sizes import size_words
from fa4port.syntax.source import SourceFile

MAX_DEPTH = 16
MAX_STEPS = 20_000

_CHANGES = word_set("= += -= *= /= <<= >>= |= &= ++ --")
_DEPTH = {"(": 1, ")": -1, "<": 1, ">": -1}


class _Place(NamedTuple):
    file: SourceFile
    at: int
    depth: int

    def at_token(self, file: SourceFile, at: int) -> "_Place":
        return _Place(file, at, self.depth + 1)


class _Class(NamedTuple):
    file: SourceFile
    scope: Scope
    binding: Binding


class Inliner:
    def __init__(self, graph: CallGraph, declarations: Declarations) -> None:
        self.graph = graph
        self.declarations = declarations
        self._steps = 0

    def inline(self, words: Words, file: SourceFile, at: int) -> Words:
        self._steps = 0
        try:
            return self._inline(words, _Place(file, at, 0))
        except ExpansionTooLarge:
            return ["?"]

    def _inline(self, words: Words, place: _Place) -> Words:
        self._steps += len(words)
        if place.depth > MAX_DEPTH or self._steps > MAX_STEPS:
            raise ExpansionTooLarge
        waiting = expand(words, lambda name: self._macro(name, place))[::-1]
        result: Words = []
        while waiting:
            word = waiting.pop()
            is_free = word.isidentifier() and result[-1:] not in (["."], ["->"], ["::"])
            result += self._name(word, waiting, place) if is_free else [word]
        return result

    def _macro(self, name: str, place: _Place) -> Macro | None:
        macros = self.graph.preprocessed.macros(name, place.file.path)
        if len(macros) <= 1:
            return macros[0] if macros else None
        for macro in reversed(macros):
            if macro.file is place.file and macro.body.start <= place.at:
                return macro
        return macros[0] if all(macro.words == macros[0].words for macro in macros) else None

    def _name(self, name: str, waiting: Words, place: _Place) -> Words:
        """The name, with the arguments and members that follow it, which leave `waiting`."""
        if name == "sizeof" and waiting[-1:] == ["("]:
            return self._size(self._take_arguments(waiting, place)[0], place)
        if call := self._call(name, waiting, place):
            return call
        declaration = self.declarations.nearest(name, place.file, place.at)
        words = (
            self._definition(declaration, place) if declaration and waiting[-1:] != ["."] else None
        )
        words = words or [name]
        if words == [name] and waiting[-1:] == ["<"] and self._class(words, place):
            words = [name, "<", *_joined(self._take_arguments(waiting, place), ","), ">"]
        while waiting[-1:] == ["::"] and len(waiting) > 1:
            member = self._member(words, waiting[-2], place)
            if member is None:
                break
            words = member
            del waiting[-2:]
        return words

    def _take_arguments(self, waiting: Words, place: _Place) -> list[Words]:
        return [self._inline(words, place.at_token(*place[:2])) for words in _pop_list(waiting)]

    def _call(self, name: str, waiting: Words, place: _Place) -> Words | None:
        functions = self.graph.named(name, place.file.path)
        if len(functions) != 1 or waiting[-1:] not in (["("], ["<"]):
            return None
        function = functions[0]
        file, body = function.file, function.file.words_of(function.body)
        if body[1] != "return" or body.count(";") != 1:
            return None
        given = self._take_arguments(waiting, place) if waiting[-1] == "<" else []
        binding = bind(template_of(file, function.first), given)
        binding = {**binding, **bind(parameters_of(function), self._take_arguments(waiting, place))}
        result = self._inline(body[2:-2], place.at_token(file, function.body.start + 1))
        return ["(", *put_in(binding, result), ")"]

    def _definition(self, declaration: Declaration, place: _Place) -> Words | None:
        file, at = declaration.file, declaration.at
        first = statement_start(file, at)
        head, after = file.words[first:at], file.word(at + 1)
        if head[:1] == ["typedef"] and after == ";":
            return self._inline(head[1:], place.at_token(file, first))
        is_parameter = file.word(first - 1) == "(" or "template" in head
        is_class = file.word(at - 1) in ("struct", "class", "union", "namespace")
        is_function = after == "(" and not declaration.tokens
        if is_parameter or is_class or is_function or after not in ("=", "(", "{"):
            return None
        if _may_change(declaration, head):
            return None
        initialiser = file.words[at + 1 + (after == "=") : _initialiser_end(file, at + 1)]
        if "dim3" in head and initialiser[:1] in (["("], ["{"]):
            initialiser = ["dim3", *initialiser]
        words = self._inline(initialiser, place.at_token(file, at - 1))
        return words if head[:1] == ["using"] else ["(", *words, ")"]

    # Classes

    def _class(self, words: Words, place: _Place) -> _Class | None:
        """The class or namespace `Name` or `Name<arguments>`, unless it has several definitions."""
        project = self.graph.project
        scopes = [
            (project.files[path], scope)
            for path, scope in project.scopes.get(words[0] if words else "", ())
            if path in project.neighbours(place.file.path)
        ]
        if len(scopes) != 1 or words[1:2] not in ([], ["<"]):
            return None
        file, scope = scopes[0]
        waiting = words[:0:-1]
        arguments = _pop_list(waiting) if waiting else []
        return (
            None
            if waiting
            else _Class(file, scope, bind(template_of(file, scope.first), arguments))
        )

    def _member(self, owner: Words, name: str, place: _Place) -> Words | None:
        found = self._class(owner, place)
        member = found and self.declarations.nearest(name, found.file, found.scope.body[-1])
        words = self._definition(member, place) if member and member.scope else None
        return put_in(found.binding, words) if found and words else None

    def _size(self, type_words: Words, place: _Place) -> Words:
        """A class's size as the sum of its members', which leaves out any padding."""
        found = self._class(type_words, place)
        if found is None or found.scope.kind != "class":
            return ["sizeof", "(", *type_words, ")"]
        file, body = found.file, found.scope.body
        members = file.split(body.start + 1, body.stop - 1, ";")[:-1]
        sizes = [size_words(file, member) for member in members] or [["1"]]
        is_union = "union" in file.words[found.scope.first : body.start]
        total = ["max" if is_union else "+", "(", *_joined(sizes, "," if is_union else "+"), ")"]
        inlined = self._inline(total, place.at_token(file, body[-1]))
        return self._inline(put_in(found.binding, inlined), place.at_token(file, body.stop))


def _joined(parts: list[Words], separator: str) -> Words:
    return [word for part in parts for word in (*part, separator)][:-1]


def _pop_list(waiting: Words) -> list[Words]:
    """Take a list in () or <> off the reversed words."""
    brackets = ("<", ">") if waiting[-1:] == ["<"] else ()
    parts: list[Words] = [[]]
    round_depth = angle_depth = 0
    while waiting:
        word = waiting.pop()
        if word == ">>" and brackets and not round_depth:
            word = ">"
            waiting.append(">")
        round_depth += _DEPTH[word] if word in ("(", ")") else 0
        angle_depth += _DEPTH[word] if word in brackets and not round_depth else 0
        if round_depth + angle_depth <= 0:
            break
        is_separator = word == "," and round_depth + angle_depth == 1
        if is_separator and (brackets or parts[-1].count("<") <= parts[-1].count(">")):
            parts.append([])
        else:
            parts[-1].append(word)
    return [parts[0][1:], *parts[1:]]


def _may_change(declaration: Declaration, head: Words) -> bool:
    """Whether a variable may be written after its declaration."""
    file, tokens = declaration.file, declaration.tokens
    is_enumerator = file.word(declaration.at - 1) in (",", "{") and not tokens
    if is_enumerator or not {"const", "constexpr", "using"}.isdisjoint(head):
        return False
    return not tokens or is_written(file, file.words[declaration.at], tokens[1:])


def is_written(file: SourceFile, name: str, tokens: range) -> bool:
    """Whether the variable is assigned among the tokens, or has its address taken."""
    return any(
        file.word(at + (3 if file.word(at + 1) == "." else 1)) in _CHANGES
        or file.word(at - 1) in ("++", "--")
        or file.words[at - 2 : at] in (["(", "&"], [",", "&"], ["=", "&"])
        for at in tokens
        if file.words[at] == name
    )


def _initialiser_end(file: SourceFile, at: int) -> int:
    while file.word(at) not in ("", ";", ",", "}", ")"):
        if file.words[at] == "<" and file.is_name(at - 1):
            at = skip_angles(file, at) or at
        at = max(at, file.partners.get(at, at)) + 1
    return at
