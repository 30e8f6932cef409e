"""The C++ preprocessor's part in an asm statement: every text that its macros can give it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice, product

from fa4port.ptx.carried import carried_registers
from fa4port.syntax.macros import Lookup, Macro, expand, macros_of
from fa4port.syntax.source import SourceFile

MAX_CONFIGURATIONS = 64

_BEGIN, _END = "fa4port_asm_begin", "fa4port_asm_end"
_DEFINED = re.compile(r"#[\s\\]*define[\s\\]+(\w+)")


class Macros:
    """The macros of a whole project. A file is lexed only when one of its macros is needed."""

    def __init__(self, sources: Iterable[str | SourceFile]) -> None:
        given = list(sources)
        self._texts = [each if isinstance(each, str) else each.text for each in given]
        self._files = {i: each for i, each in enumerate(given) if isinstance(each, SourceFile)}
        self._macros: dict[int, list[Macro]] = {}
        self._definitions: dict[str, list[Macro]] = {}

    def definitions(self, name: str) -> list[Macro]:
        """Each distinct definition of `name`, in any file and any #if branch."""
        if name not in self._definitions:
            found = (macro for i in self._definers.get(name, ()) for macro in self._macros_in(i))
            distinct = {(x.parameters, *x.words): x for x in found if x.name == name}
            self._definitions[name] = list(distinct.values())
        return self._definitions[name]

    def expansions(self, words: Sequence[str], within: Macro | None = None) -> list[list[str]]:
        """All that `words` can expand to. Within a macro's body, that depends on its uses."""
        if within is None:
            return [expand(words, lookup) for lookup in self._configurations(words)]
        probe = _probe(within, words)
        found = []
        for use in self._uses(within.name):
            for lookup in self._configurations([*use, *words], probe):
                found += _between_marks(expand(use, lookup))
        return found

    @cached_property
    def carried_registers(self) -> dict[str, str]:
        return carried_registers(self._texts)

    @cached_property
    def _definers(self) -> dict[str, list[int]]:
        definers: dict[str, list[int]] = {}
        for index, text in enumerate(self._texts):
            for name in set(_DEFINED.findall(text)):
                definers.setdefault(name, []).append(index)
        return definers

    def _file(self, index: int) -> SourceFile:
        if index not in self._files:
            self._files[index] = SourceFile("", self._texts[index])
        return self._files[index]

    def _macros_in(self, index: int) -> list[Macro]:
        if index not in self._macros:
            self._macros[index] = macros_of(self._file(index))
        return self._macros[index]

    def _configurations(self, words: Sequence[str], fixed: Macro | None = None) -> Iterator[Lookup]:
        """A lookup for each way to choose among the definitions of the macros that `words` use."""
        choices: dict[str, list[Macro]] = {fixed.name: [fixed]} if fixed else {}
        pending = list(words)
        while pending:
            word = pending.pop()
            if word not in choices and (definitions := self.definitions(word)):
                choices[word] = definitions
                pending += [part for macro in definitions for part in macro.words]
        for chosen in islice(product(*choices.values()), MAX_CONFIGURATIONS):
            yield self._lookup_preferring(dict(zip(choices, chosen, strict=True)))

    def _lookup_preferring(self, chosen: dict[str, Macro]) -> Lookup:
        # A name made by ## is in no choice.
        return lambda name: chosen.get(name) or next(iter(self.definitions(name)), None)

    def _uses(self, name: str) -> list[tuple[str, ...]]:
        """The distinct invocations, outside any #define, that lead to the macro `name`."""
        uses: dict[tuple[str, ...], None] = {}
        names = [name]
        for wanted in names:
            for index in (i for i, text in enumerate(self._texts) if wanted in text):
                file = self._file(index)
                for at in file.find(wanted):
                    directive = file.directive_at(at)
                    if directive is None:
                        uses[self._invocation(file, at)] = None
                    elif directive.name == "define" and file.word(directive.first + 2) not in names:
                        names.append(file.word(directive.first + 2))
        return list(uses)

    def _invocation(self, file: SourceFile, at: int) -> tuple[str, ...]:
        """The outermost macro call around a token, which may be another macro's argument."""
        first, last = at, file.partners.get(at + 1, at) if file.word(at + 1) == "(" else at
        for opener in range(at - 1, 0, -1):
            if file.words[opener] in (";", "{", "}"):
                break
            encloses = file.words[opener] == "(" and file.partners.get(opener, 0) > at
            if encloses and self.definitions(file.words[opener - 1]):
                first, last = opener - 1, file.partners[opener]
        return tuple(file.words[first : last + 1])


def _probe(macro: Macro, words: Sequence[str]) -> Macro:
    """A stand-in for `macro` that expands to `words` between two marks."""
    head = macro.file.spelling(macro.directive.first, macro.body.start - 1)
    return macros_of(SourceFile("", f"{head} {_BEGIN} {' '.join(words)} {_END}"))[0]


def _between_marks(words: list[str]) -> list[list[str]]:
    starts = [index + 1 for index, word in enumerate(words) if word == _BEGIN]
    return [words[start : words.index(_END, start)] for start in starts]
