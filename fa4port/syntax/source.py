"""A source file as tokens. A token is its index; `words`, `starts` and `ends` describe it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, compress, count, pairwise
from operator import not_

from fa4port.errors import BadInput
from fa4port.findings import Edit, Span
from fa4port.lazy import cached_property
from fa4port.syntax import grouped
from fa4port.syntax.encoding import decode
from fa4port.syntax.lexer import COMMENT, IDENTIFIER, Tokens, lex

MAX_NESTING = 256

OPENERS = {"(": ")", "[": "]", "{": "}"}
CLOSERS = frozenset(OPENERS.values())
IF_DIRECTIVES = frozenset({"if", "ifdef", "ifndef"})
ELSE_DIRECTIVES = frozenset({"elif", "elifdef", "elifndef", "else"})

_LINE_END = re.compile(r"\r\n|\n|\r")
_CONTINUATION = re.compile(r"\\[ \t]*(?:\r\n|\n|\r)")
_LINE_END_OR_CONTINUATION = re.compile(rf"{_CONTINUATION.pattern}|({_LINE_END.pattern})")

# The brackets that are open, outermost first, each with its twins in other #if branches.
_Open = list[tuple[int, ...]]


@dataclass(frozen=True, slots=True)
class Directive:
    """A preprocessor line: tokens `first` (the #) up to but not including `stop`."""

    name: str
    first: int
    stop: int

    @property
    def operands(self) -> range:
        return range(self.first + 2, self.stop)


@dataclass(frozen=True, eq=False)
class Conditional:
    """The lines of one #if ... #endif."""

    file: "SourceFile"
    lines: tuple[Directive, ...]

    def __contains__(self, at: int) -> bool:
        return self.lines[0].first <= at < self.lines[-1].stop

    @property
    def branches(self) -> list[tuple[Directive, range]]:
        return [
            (line, range(line.stop, following.first)) for line, following in pairwise(self.lines)
        ]

    @property
    def tested(self) -> dict[int, str]:
        """The tokens of its conditions, with their words."""
        return {at: self.file.words[at] for line in self.lines[:-1] for at in line.operands}


class SourceFile:
    """Comments are not tokens here, and `words` are free of line continuations."""

    def __init__(
        self, path: str, text: str, codec: str = "utf-8", tokens: Tokens | None = None
    ) -> None:
        """`tokens` are those of `text`, where the caller has them already."""
        self.path = path
        self.text = text
        self.codec = codec
        kinds, starts, ends = tokens or lex(text)
        is_code = [kind != COMMENT for kind in kinds]
        self.comments = list(compress(zip(starts, ends, strict=True), map(not_, is_code)))
        self.kinds = list(compress(kinds, is_code))
        self.starts = list(compress(starts, is_code))
        self.ends = list(compress(ends, is_code))
        self.words = [text[start:end] for start, end in zip(self.starts, self.ends, strict=True)]
        self._join_continued_words()
        self.partners = self._pair_brackets()
        """For each (, [ and { the token that closes it, and the other way round."""

    @classmethod
    def from_bytes(cls, path: str, data: bytes) -> "SourceFile":
        return cls(path, *decode(data, path))

    def excerpt(self, first: int, last: int) -> "SourceFile":
        """Tokens `first` to `last` as a file of their own, without lexing again."""
        origin, part = self.starts[first], slice(first, last + 1)
        starts, ends = ([at - origin for at in each[part]] for each in (self.starts, self.ends))
        tokens = self.kinds[part], starts, ends
        return SourceFile(self.path, self.spelling(first, last), tokens=tokens)

    def _join_continued_words(self) -> None:
        for match in _CONTINUATION.finditer(self.text):
            at = self.token_at(match.start())
            if at >= 0 and match.start() < self.ends[at]:
                self.words[at] = _CONTINUATION.sub("", self.words[at])
                if self.starts[at] == match.start():
                    self.starts[at] = match.end()

    # Tokens

    def word(self, at: int) -> str:
        """The token's spelling, or "" outside the file."""
        return self.words[at] if 0 <= at < len(self.words) else ""

    def words_of(self, tokens: range) -> list[str]:
        return self.words[tokens.start : tokens.stop]

    def is_name(self, at: int) -> bool:
        """True for an identifier that is not a C++ keyword."""
        return 0 <= at < len(self.kinds) and self.kinds[at] == IDENTIFIER

    def is_member(self, at: int) -> bool:
        """True for a name after `.`, `->`, or the `::` of a class or a namespace."""
        before = self.word(at - 1)
        is_qualified = before == "::" and (self.is_name(at - 2) or self.word(at - 2) == ">")
        return is_qualified or before in (".", "->")

    def path_start(self, at: int) -> int:
        """The `a` of `a::b::c`, from any of its names."""
        while self.word(at - 1) == "::" and self.is_name(at - 2):
            at -= 2
        return at

    def token_at(self, offset: int) -> int:
        """The last token that starts at or before the character `offset`, or -1."""
        return bisect_right(self.starts, offset) - 1

    @cached_property
    def places(self) -> dict[str, list[int]]:
        """Each distinct word, with the tokens that spell it."""
        return grouped(zip(self.words, count()))

    def find(self, *words: str) -> list[int]:
        """The tokens that spell one of `words`, in order."""
        return sorted(chain.from_iterable(self.places.get(word, ()) for word in words))

    def spelling(self, first: int, last: int) -> str:
        """The text from token `first` to token `last`, both included."""
        return self.text[self.starts[first] : self.ends[last]]

    # Places and edits

    @cached_property
    def newline(self) -> str:
        match = _LINE_END.search(self.text)
        return match.group() if match else "\n"

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in _LINE_END.finditer(self.text))]

    def span_of_text(self, start: int, end: int) -> Span:
        line = bisect_right(self.line_starts, start)
        return Span(self.path, start, end, line, start - self.line_starts[line - 1] + 1)

    def span(self, first: int, last: int | None = None) -> Span:
        return self.span_of_text(self.starts[first], self.ends[first if last is None else last])

    def replace(self, first: int, text: str, last: int | None = None) -> Edit:
        return Edit(self.starts[first], self.ends[first if last is None else last], text)

    def insert_before(self, at: int, text: str) -> Edit:
        return Edit(self.starts[at], self.starts[at], text)

    def insert_after(self, at: int, text: str) -> Edit:
        return Edit(self.ends[at], self.ends[at], text)

    def wrap(self, tokens: range, function: str) -> tuple[Edit, Edit]:
        """Make the tokens the argument of a call."""
        return self.insert_before(tokens[0], f"{function}("), self.insert_after(tokens[-1], ")")

    # Directives

    @cached_property
    def directives(self) -> list[Directive]:
        found: list[Directive] = []
        for at in self.find("#", "%:"):
            if found and at < found[-1].stop:
                continue
            if at == 0 or self.line_end(at - 1) < self.starts[at]:
                stop = bisect_left(self.starts, self.line_end(at))
                found.append(Directive(self.word(at + 1) if stop > at + 1 else "", at, stop))
        return found

    @cached_property
    def conditionals(self) -> list[Conditional]:
        found = []
        unfinished: list[list[Directive]] = []
        for line in self.directives:
            if line.name in IF_DIRECTIVES:
                unfinished.append([line])
            elif line.name in ELSE_DIRECTIVES and unfinished:
                unfinished[-1].append(line)
            elif line.name == "endif" and unfinished:
                found.append(Conditional(self, (*unfinished.pop(), line)))
        return found

    @cached_property
    def _directive_firsts(self) -> list[int]:
        return [directive.first for directive in self.directives]

    def directive_at(self, at: int) -> Directive | None:
        """The preprocessor line that holds the token."""
        number = bisect_right(self._directive_firsts, at) - 1
        if number >= 0 and at < self.directives[number].stop:
            return self.directives[number]
        return None

    def stretch_start(self, at: int) -> int:
        """Where the token's preprocessor line starts, or else where the last such line ended."""
        number = bisect_right(self._directive_firsts, at) - 1
        if number < 0:
            return 0
        line = self.directives[number]
        return line.first if at < line.stop else line.stop

    def line_end(self, at: int) -> int:
        """Where the token's line ends, after any continuations and block comments."""
        for match in _LINE_END_OR_CONTINUATION.finditer(self.text, self.ends[at]):
            if match.group(1) and not self._is_in_comment(match.start()):
                return match.start()
        return len(self.text)

    def _is_in_comment(self, offset: int) -> bool:
        number = bisect_right(self.comments, (offset, 0)) - 1
        return number >= 0 and offset < self.comments[number][1]

    def code(self, first: int, stop: int) -> Iterator[int]:
        """The tokens of a range without the directives that begin inside it."""
        number = bisect_left(self._directive_firsts, first)
        while number < len(self.directives) and self.directives[number].first < stop:
            yield from range(first, self.directives[number].first)
            first = self.directives[number].stop
            number += 1
        yield from range(first, stop)

    # Brackets

    def _pair_brackets(self) -> dict[int, int]:
        """Each branch of an #if starts with the brackets that were open before it.

        Where branches leave brackets open, one later token closes all of them.
        """
        partners: dict[int, int] = {}
        open_now: _Open = []
        conditionals: list[tuple[Directive, _Open, list[_Open]]] = []
        brackets = self.find(*OPENERS, *CLOSERS)
        done = 0
        for directive in self.directives:
            first, stop = (bisect_left(brackets, at) for at in (directive.first, directive.stop))
            self._pair(brackets[done:first], open_now, partners)
            self._pair(brackets[first:stop], [], partners)
            done = stop
            if directive.name in IF_DIRECTIVES:
                conditionals.append((directive, list(open_now), []))
                if len(conditionals) > MAX_NESTING:
                    raise self._too_deep(directive.first)
            elif directive.name in ELSE_DIRECTIVES and conditionals:
                _, before, branches = conditionals[-1]
                branches.append(open_now)
                open_now = list(before)
            elif directive.name == "endif" and conditionals:
                opening, before, branches = conditionals.pop()
                is_disabled = not branches and self.word(opening.first + 2) == "0"
                open_now = before if is_disabled else _merge([*branches, open_now])
        self._pair(brackets[done:], open_now, partners)
        return partners

    def _pair(self, brackets: Iterable[int], open_now: _Open, partners: dict[int, int]) -> None:
        words = self.words
        for at in brackets:
            if words[at] in OPENERS:
                open_now.append((at,))
                if len(open_now) > MAX_NESTING:
                    raise self._too_deep(at)
            elif open_now and OPENERS[words[open_now[-1][0]]] == words[at]:
                for opener in open_now.pop():
                    partners[opener] = at
                    partners.setdefault(at, opener)

    def _too_deep(self, at: int) -> BadInput:
        return BadInput(
            f"{self.span(at)}: brackets or #if nest deeper than the limit of {MAX_NESTING}"
        )

    def after(self, at: int) -> int:
        """The next token, or the one after the bracket that this one opens."""
        return max(at, self.partners.get(at, at)) + 1

    def outside_brackets(self, first: int, stop: int) -> Iterator[int]:
        """The tokens of a range, with each pair of brackets as its opener alone."""
        while first < stop:
            yield first
            first = self.after(first)

    def next_of(self, first: int, *words: str) -> int:
        """The first token from here on that spells one of `words` outside brackets, or the end."""
        ahead = self.outside_brackets(first, len(self.words))
        return next((at for at in ahead if self.words[at] in words), len(self.words))

    def split(self, first: int, stop: int, separator: str = ",") -> list[range]:
        """Cut a range of tokens at each `separator` that no bracket encloses."""
        cuts = [at for at in self.outside_brackets(first, stop) if self.words[at] == separator]
        return [range(cut + 1, end) for cut, end in pairwise([first - 1, *cuts, stop])]

    def arguments(self, opener: int) -> list[range] | None:
        """The comma-separated parts between the ( at `opener` and its partner, if it has one."""
        if self.word(opener) != "(" or opener not in self.partners:
            return None
        closer = self.partners[opener]
        return self.split(opener + 1, closer) if closer > opener + 1 else []


def _merge(branches: list[_Open]) -> _Open:
    """The brackets open after an #endif, from those open at the end of each branch."""
    alike = [branch for branch in branches if len(branch) == len(branches[-1])]
    return [tuple(dict.fromkeys(sum(openers, ()))) for openers in zip(*alike, strict=True)]
