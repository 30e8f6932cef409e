"""Plain C++ in which one warp may wait for another. Two warps of one wavefront cannot do that."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

from fa4port.findings import Span
from fa4port.syntax.analysis import Analysis
from fa4port.syntax.declarations import statement_start
from fa4port.syntax.graphs import closure
from fa4port.syntax.outline import Function
from fa4port.syntax.source import SourceFile
from fa4port.syntax.statements import bracketed, if_branches, loop_parts, statement_at

_BARRIERS = frozenset(
    {"__syncthreads", "__syncthreads_count", "__syncthreads_and", "__syncthreads_or"}
)
_PER_THREAD = re.compile(r"threadIdx|thread_rank|meta_group_rank|.*%%?(tid|laneid|warpid).*")
_POLLS = re.compile(
    r"volatile|atomic(CAS|Exch|Or|Max)\w*|__ldcv|__nanosleep|__(nv_)?atomic_load\w*|atomic(_ref)?"
    r'|".*\bld\.(volatile|acquire|relaxed).*'
)
_FOREVER: list[list[str]] = [[], ["true"], ["1"]]


@dataclass(frozen=True)
class Wait:
    span: Span
    what: str
    is_certain: bool = False


class WaitFinder:
    def __init__(self, analysis: Analysis, other_barriers: set[Function]) -> None:
        """`other_barriers`: the functions with PTX that acts as __syncthreads."""
        self.analysis = analysis
        graph = analysis.graph
        device = [function for function in graph.functions if graph.is_device_code(function)]
        synchronising = other_barriers | {f for f in device if graph.words[f] & _BARRIERS}
        self._barrier_names = _BARRIERS | self._names_reaching(synchronising)
        vocabulary = set().union(*(graph.words[function] for function in device))
        self._polls = set(filter(_POLLS.fullmatch, vocabulary))
        self._per_thread = set(filter(_PER_THREAD.fullmatch, vocabulary))
        self._per_thread |= self._names_reaching(
            {f for f in device if graph.words[f] & self._per_thread} - synchronising
        )
        self._polls |= self._names_reaching({f for f in device if self._returns_polled_value(f)})
        self._volatile = {
            _declared_name(file, at) for file, at in analysis.project.find("volatile")
        } - {""}

    def _names_reaching(self, functions: set[Function]) -> set[str]:
        graph = self.analysis.graph
        reaching = closure(functions, lambda f: filter(graph.is_device_code, graph.callers(f)))
        return {function.name for function in reaching if not graph.is_kernel(function)}

    def _returns_polled_value(self, function: Function) -> bool:
        words = self.analysis.graph.words[function]
        polls = words & self._polls - ({"volatile"} if "asm" in words else set())
        return bool(polls) and "return" in words and "while" not in words

    def waits_in(self, function: Function) -> Iterator[Wait]:
        file, words = function.file, self.analysis.graph.words[function]
        has_barrier = bool((words & self._barrier_names) - {function.name})
        may_poll = not (words.isdisjoint(self._polls) and words.isdisjoint(self._volatile))
        may_poll = may_poll or not words.isdisjoint(("atomicAdd", "load"))
        if not may_poll and not (has_barrier and words & {"if", "switch", "for"}):
            return
        if words & {"atomic", "atomic_ref"}:
            for at in self._find(function, {"wait"}):
                yield Wait(file.span(at), "a wait on an atomic")
        spellings = {word for word in words if self._may_be_barrier(word)} if has_barrier else set()
        barriers = [at for at in self._find(function, spellings) if self._is_barrier(file, at)]
        per_thread = self._per_thread_names(function) if len(barriers) > 1 else set()
        keywords = ["while", "for"] * may_poll + ["if", "switch", "for"] * bool(per_thread)
        for at in self._find(function, set(keywords)) if keywords else ():
            if may_poll and file.words[at] in ("while", "for") and self._is_spin(file, at):
                yield Wait(file.span(at), "a loop that may wait for another warp")
            elif per_thread and self._splits_barriers(file, at, barriers, per_thread):
                yield Wait(file.span(at), "__syncthreads in a branch that only some warps take")

    def _find(self, function: Function, words: set[str]) -> list[int]:
        file = function.file
        found = compress(function.body, map(words.__contains__, file.words_of(function.body)))
        return [at for at in found if self.analysis.is_compiled(file, at)]

    def _expanded(self, file: SourceFile, tokens: range) -> set[str]:
        return self.analysis.graph.expanded(file.words_of(tokens), file.path)

    # Barriers in branches

    def _may_be_barrier(self, word: str) -> bool:
        return word in self._barrier_names or word in self.analysis.project.macros or word[0] == '"'

    def _is_barrier(self, file: SourceFile, at: int) -> bool:
        word = file.words[at]
        if word in self.analysis.project.macros:
            return not self._barrier_names.isdisjoint(self._expanded(file, range(at, at + 1)))
        is_call = word in self._barrier_names and file.word(at + 1) in ("(", "<")
        return is_call or (word.startswith('"') and re.search(r"\bbar(rier)?\.", word) is not None)

    def _per_thread_names(self, function: Function) -> set[str]:
        """The variables that may differ between the warps of a block."""
        file = function.file
        names = set(self._per_thread)
        if not self.analysis.graph.is_kernel(function):
            head = file.words[function.parameters : function.body.start]
            names.update(word for word in head if re.search(r"tid|warp_?id|lane", word, re.I))
        for at in self._find(function, {"=", "{"}):
            if file.is_name(at - 1):
                value = file.split(at, statement_at(file, at).stop)[0]
                if names & self._expanded(file, value):
                    names.add(file.words[at - 1])
        return names

    def _splits_barriers(
        self, file: SourceFile, at: int, barriers: list[int], per_thread: set[str]
    ) -> bool:
        """Whether some warps meet one barrier while the others meet a different one."""
        if file.words[at] == "if" and file.word(at + 1) != "constexpr":
            condition, chosen, other = if_branches(file, at)
            inside = range(chosen.start, other.stop)
            is_split = barriers[-1] >= chosen.stop and (
                any(barrier in chosen for barrier in barriers) or barriers[-1] >= other.stop
            )
        elif file.words[at] == "for":
            # Loops that stride over a block's work are left out: their counts rarely differ.
            condition, inside = loop_parts(file, at)
            is_split = barriers[-1] >= inside.stop and "++" in _step_of(file, condition)
        elif file.words[at] == "switch":
            condition = bracketed(file, at + 1)
            inside, is_split = statement_at(file, condition.stop + 1), True
        else:
            return False
        holds_barrier = is_split and any(barrier in inside for barrier in barriers)
        return holds_barrier and bool(per_thread & self._expanded(file, condition))

    # Spinning

    def _is_spin(self, file: SourceFile, at: int) -> bool:
        condition, body = loop_parts(file, at)
        words = file.words_of(condition)
        if words not in _FOREVER and _step_of(file, condition):
            return False
        tests = [condition]
        if words in _FOREVER:
            tests = [bracketed(file, test + 1) for test in body if file.words[test] == "if"]
        tested = set().union(*(self._expanded(file, test) for test in tests))
        if any(self._reads_others(file, test) for test in tests):
            return True
        for assignment in body:
            if file.words[assignment] == "=" and file.words[assignment - 1] in tested:
                value = statement_at(file, assignment + 1)
                # Retrying a compare-and-swap waits for nobody.
                if self._reads_others(file, value) and "atomicCAS" not in self._expanded(
                    file, value
                ):
                    return True
        has_load = any(word.startswith('"') for word in self._expanded(file, body) & self._polls)
        return has_load or "__nanosleep" in self._expanded(file, body)

    def _reads_others(self, file: SourceFile, tokens: range) -> bool:
        words = self._expanded(file, tokens)
        adds_nothing = "atomicAdd" in words and any(
            file.words[at : at + 3] in ([",", "0", ")"], [",", "0u", ")"]) for at in tokens
        )
        return (
            adds_nothing or "load" in words or bool(words & self._polls or words & self._volatile)
        )


def _step_of(file: SourceFile, condition: range) -> list[str]:
    """What follows the condition in the head of a `for`."""
    if file.word(condition.stop) != ";":
        return []
    end = condition.stop
    while file.word(end) not in (")", ""):
        end = max(end, file.partners.get(end, end)) + 1
    return file.words[condition.stop + 1 : end]


def _declared_name(file: SourceFile, volatile: int) -> str:
    """The variable that a declaration with `volatile` declares, or "" if it is a cast or asm."""
    if file.word(volatile + 1) == "(" or file.word(statement_start(file, volatile)) == "asm":
        return ""
    at = volatile
    while file.word(at + 1) not in ("", "=", ";", ",", "[", ")", "(", ">"):
        at += 1
    return file.words[at] if file.is_name(at) and at > volatile + 1 else ""
