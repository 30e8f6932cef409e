"""Shared memory beyond the target's LDS, whether it is declared or asked for at a launch."""

from collections.abc import Iterator

from fa4port.findings import Fidelity, Finding, Span
from fa4port.rules.wavefront import Modes
from fa4port.syntax.analysis import Analysis
from fa4port.syntax.calls import split_expressions
from fa4port.syntax.declarations import statement_start
from fa4port.syntax.launches import named_function
from fa4port.syntax.outline import Function
from fa4port.syntax.sizes import size_words
from fa4port.syntax.source import SourceFile
from fa4port.syntax.statements import statement_at
from fa4port.targets import Target

_OPT_IN = (
    "cudaFuncAttributeMaxDynamicSharedMemorySize",
    "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES",
)


def shared_memory_findings(analysis: Analysis, modes: Modes, target: Target) -> Iterator[Finding]:
    declared = _Declared(analysis)
    for kernel in modes.kernels:
        if (most := declared.most(kernel)) > target.lds_bytes:
            span = kernel.file.span(kernel.name_at)
            yield _too_much(span, f"{kernel.name} declares", most, target)
    for launch in modes.launches:
        if launch.shared_bytes:
            dynamic = _largest(analysis.values.of_tokens(launch.file, launch.shared_bytes))
            kernels = modes.launched_by(launch) if dynamic else []
            static = min(map(declared.least, kernels), default=0)
            if static <= target.lds_bytes < dynamic + static:
                span = launch.file.span(launch.shared_bytes[0], launch.shared_bytes[-1])
                yield _too_much(span, "this launch needs", dynamic + static, target)
    for file, at in analysis.project.find(*_OPT_IN):
        if finding := _opt_in(modes, file, at, target):
            yield finding


def _largest(values: set[int | None]) -> int:
    return max(value or 0 for value in values)


def _too_much(span: Span, who: str, size: int, target: Target) -> Finding:
    message = (
        f"{who} {size} bytes of shared memory, but {target.name} has {target.lds_bytes} of LDS"
    )
    return Finding("shared-memory", span, message, Fidelity.MANUAL)


def _opt_in(modes: Modes, file: SourceFile, at: int, target: Target) -> Finding | None:
    """The size that follows the attribute in cudaFuncSetAttribute."""
    opener = statement_start(file, at) - 1
    if file.word(at + 1) != "," or file.word(opener) != "(" or opener not in file.partners:
        return None
    size = split_expressions(file, at + 2, file.partners[opener])[0]
    if not size:
        return None
    values, span = modes.analysis.values.of_tokens(file, size), file.span(size[0], size[-1])
    if _largest(values) > target.lds_bytes:
        kernel = named_function(file, range(opener + 1, at - 1))
        if needed := _most_launched_with(modes, file, kernel, target):
            message = (
                f"this allows {_largest(values)} bytes, but no launch needs more than {needed}"
            )
            opening = file.insert_before(size[0], "std::min<long long>(")
            edits = (opening, file.insert_after(size[-1], f", {needed})"))
            return Finding("shared-memory", span, message, edits=edits, helpers=("<algorithm>",))
        return _too_much(span, "this asks for", _largest(values), target)
    if None not in values:
        return None
    message = (
        f"this size is known only at run time; past {target.name}'s {target.lds_bytes} bytes of "
        "LDS the port prints a message and the launch fails"
    )
    edits = file.wrap(size, "fa4port::checked_shared_bytes")
    helpers = ("shared_limit.h",)
    return Finding("shared-memory-unknown", span, message, Fidelity.APPROXIMATE, edits, helpers)


def _most_launched_with(modes: Modes, file: SourceFile, name: int | None, target: Target) -> int:
    """The most bytes that the kernel's launches ask for, if all are known and fit; else 0."""
    kernels = modes.graph.named(file.words[name], file.path) if name else []
    sizes: set[int | None] = set()
    for launch in (each for kernel in kernels for each in modes.launches_of.get(kernel, ())):
        tokens = launch.shared_bytes
        sizes |= modes.analysis.values.of_tokens(launch.file, tokens) if tokens else {None}
    fits = sizes and None not in sizes and _largest(sizes) <= target.lds_bytes
    return _largest(sizes) if fits else 0


class _Declared:
    """The static shared memory of each function, over all its instantiations."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        by_function: dict[Function, list[range]] = {}
        self._globals: dict[str, int] = {}
        for file, at in analysis.project.find("__shared__"):
            first = statement_start(file, at)
            declaration = range(first, statement_at(file, first).stop - 1)
            if "extern" in file.words[first : declaration.stop] or not analysis.is_compiled(
                file, at
            ):
                continue
            if function := analysis.project.outlines[file.path].function_at(at):
                by_function.setdefault(function, []).append(declaration)
            elif not file.directive_at(at):
                size = _largest(analysis.values.of(size_words(file, declaration), file, first))
                self._globals[_first_name(file, declaration)] = size
        self.sizes = {f: self._total(f.file, some) for f, some in by_function.items()}

    def _total(self, file: SourceFile, declarations: list[range]) -> set[int]:
        """The sum of those declarations whose size is known."""
        values = self.analysis.values
        sizes = [size_words(file, declaration) for declaration in declarations]
        words = [word for size in sizes for word in (*size, "+")]
        totals = values.of([*words, "0"], file, declarations[-1].start)
        if totals == {None} and len(sizes) > 1:
            return {sum(min(self._total(file, [each])) for each in declarations)}
        return {total or 0 for total in totals}

    def least(self, kernel: Function) -> int:
        return min(self.sizes.get(kernel, {0}))

    def most(self, kernel: Function) -> int:
        graph = self.analysis.graph
        callees = {c.name: self.least(c) for c in graph.callees(kernel) if not graph.is_kernel(c)}
        outside = sum(size for name, size in self._globals.items() if name in graph.words[kernel])
        return max(self.sizes.get(kernel, {0})) + sum(callees.values()) + outside


def _first_name(file: SourceFile, declaration: range) -> str:
    words = [*file.words_of(declaration), "["]
    return words[words.index("[") - 1]
