"""Code in which lanes of one warp wait for each other from different places.

Since sm_70 the lanes of an NVIDIA warp can run apart. A wavefront runs one branch at a time.
"""

import re
from collections.abc import Iterator

from fa4port.findings import Fidelity, Finding
from fa4port.syntax.analysis import Analysis
from fa4port.syntax.constants import evaluate
from fa4port.syntax.graphs import closure
from fa4port.syntax.outline import Function
from fa4port.syntax.sizes import simplify
from fa4port.syntax.source import SourceFile
from fa4port.syntax.statements import if_branches, loop_parts

WARP_SIZE = 32
MAX_CALL_DEPTH = 4

_COLLECTIVE = re.compile(r"__(shfl\w*|ballot|any|all|uni|match\w+|reduce\w+)_sync|__syncwarp")
_FULL_MASKS = {2**WARP_SIZE - 1, -1}
_LOCKING = ("atomicCAS", "atomicExch", "atomicCAS_block", "atomicExch_block")
_LANE = re.compile(r"threadIdx \. x|(?:\w+ \. )?(?:thread_rank|\w*lane_?id\w*) \( \)")
# Any block will do to see whether lanes differ, so take the first of a usual launch.
_OTHER_INDICES = re.compile(r"(?:threadIdx|blockIdx) \. [xyz]")
_EXTENTS = re.compile(r"(?:blockDim|gridDim) \. [xyz]")


def divergence_findings(analysis: Analysis) -> Iterator[Finding]:
    yield from _split_collectives(analysis)
    for file, at in analysis.project.find(*_LOCKING):
        function = analysis.project.outlines[file.path].function_at(at)
        if (
            function
            and _takes_lock(analysis, function, at)
            and not _is_one_lane(analysis, file, at)
        ):
            message = "lanes that spin for this lock keep the lane that holds it from releasing it"
            yield Finding("warp-lock", file.span(at), message, Fidelity.MANUAL)


def _by_lane(analysis: Analysis, file: SourceFile, condition: range) -> list[bool] | None:
    """The condition for each lane of a block's first warp, if the lane alone decides it."""
    text = _inlined(analysis, file, condition)
    outcomes = []
    for lane in range(WARP_SIZE):
        known = _EXTENTS.sub("256", _OTHER_INDICES.sub("0", _LANE.sub(str(lane), text)))
        value = evaluate(simplify(known.split()))
        if value is None:
            return None
        outcomes.append(bool(value))
    return outcomes


def _inlined(analysis: Analysis, file: SourceFile, tokens: range) -> str:
    return " ".join(analysis.values.inliner.inline(file.words_of(tokens), file, tokens.start))


def _ifs(function: Function) -> Iterator[tuple[int, range, range, range]]:
    """Each `if` with its condition and branches. After a `return`, the rest is the other branch."""
    file = function.file
    for at in function.body:
        if file.words[at] == "if" and file.word(at + 1) != "constexpr":
            condition, chosen, other = if_branches(file, at)
            if not other and "return" in file.words_of(chosen):
                other = range(chosen.stop, function.body.stop)
            yield at, condition, chosen, other


# Collectives in both branches


def _split_collectives(analysis: Analysis) -> Iterator[Finding]:
    graph = analysis.graph
    candidates = [f for f in graph.functions if "if" in graph.words[f] and graph.is_device_code(f)]
    candidates = [f for f in candidates if not graph.words[f].isdisjoint(("else", "return"))]
    if not candidates:
        return
    words = {word for file in analysis.project.files.values() for word in file.places}
    sites = analysis.project.find(*filter(_COLLECTIVE.fullmatch, words))
    whole_warp = {site for site in sites if _has_full_mask(analysis, *site)}
    owners = {owner for site in whole_warp for owner in graph.owners(*site)}
    reaching = closure(owners, lambda f: filter(graph.is_device_code, graph.callers(f)))
    wrappers = {function.name for function in reaching}
    macros = (analysis.project.outlines[file.path].macro_at(at) for file, at in whole_warp)
    wrappers.update(macro.name for macro in macros if macro)

    def collectives(file: SourceFile, tokens: range) -> set[str]:
        calls = (at for at in tokens if file.word(at + 1) in ("(", "<"))
        return {
            file.words[at] for at in calls if (file, at) in whole_warp or file.words[at] in wrappers
        }

    for function in filter(reaching.__contains__, candidates):
        file = function.file
        for at, condition, chosen, other in _ifs(function):
            shared = other and collectives(file, chosen) & collectives(file, other)
            if shared and (finding := _judge(analysis, file, at, condition, min(shared))):
                yield finding


def _has_full_mask(analysis: Analysis, file: SourceFile, at: int) -> bool:
    arguments = file.arguments(at + 1)
    if not arguments:
        return arguments is not None
    return not _FULL_MASKS.isdisjoint(analysis.values.of_tokens(file, arguments[0]))


def _judge(
    analysis: Analysis, file: SourceFile, at: int, condition: range, name: str
) -> Finding | None:
    outcomes = _by_lane(analysis, file, condition)
    message = f"both branches call {name} for the whole warp, and its lanes"
    if outcomes and len(set(outcomes)) > 1:
        return Finding("warp-divergence", file.span(at), f"{message} part here", Fidelity.MANUAL)
    if outcomes is None and _LANE.search(_inlined(analysis, file, condition)):
        message += " must not part here"
        return Finding("warp-divergence", file.span(at), message, Fidelity.APPROXIMATE)
    return None


# Locks


def _takes_lock(analysis: Analysis, function: Function, at: int) -> bool:
    """Whether the atomic is the condition of a loop that does nothing but wait."""
    file = function.file
    values = [analysis.values.of_tokens(file, part) for part in (file.arguments(at + 1) or [])[1:]]
    is_swap = file.words[at].startswith("atomicCAS")
    # A retry loop has no constant to compare with, and a poll writes what it read.
    if not values or (is_swap and (None in values[0] or values[0] == values[-1])):
        return False
    for loop in range(function.body.start, at):
        if file.words[loop] == "while":
            condition, body = loop_parts(file, loop)
            if at in condition:
                return set(_LOCKING).isdisjoint(file.words_of(body))
    return False


def _is_one_lane(analysis: Analysis, file: SourceFile, at: int, depth: int = 0) -> bool:
    """Whether a guard, here or at every call, or the launch lets one lane of a warp in."""
    function = analysis.project.outlines[file.path].function_at(at)
    if function is None or depth > MAX_CALL_DEPTH:
        return False
    for _, condition, chosen, other in _ifs(function):
        if at in chosen or at in other:
            outcomes = _by_lane(analysis, file, condition)
            picks_one = ("==" if at in chosen else "!=") in file.words_of(condition)
            if outcomes.count(at in chosen) <= 1 if outcomes else picks_one:
                return True
    if function in analysis.graph.words and analysis.graph.is_kernel(function):
        launches = [
            launch
            for launch in analysis.launches
            if launch.kernel is not None and launch.file.words[launch.kernel] == function.name
        ]
        return bool(launches) and all(
            launch.block and analysis.values.of_tokens(launch.file, launch.block) == {1}
            for launch in launches
        )
    uses = analysis.graph.mentions(function.name, file.path)
    return all(_is_one_lane(analysis, *use, depth + 1) for use in uses)
