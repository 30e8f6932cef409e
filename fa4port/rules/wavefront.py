"""Choose, for each kernel, whether two warps share a wavefront (packed) or not (spread).

Code that reads threadIdx has to know which, so kernels that share such code share the choice, and
so do kernels that are launched through the same pointers. Those ties form groups.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import pairwise

from fa4port.findings import Finding, WarpUse
from fa4port.rules.waiting import Wait, WaitFinder
from fa4port.syntax.analysis import Analysis
from fa4port.syntax.declarations import Reach, statement_start
from fa4port.syntax.graphs import closure
from fa4port.syntax.launches import Launch
from fa4port.syntax.outline import Function
from fa4port.syntax.source import SourceFile
from fa4port.syntax.usage import Usage

MAX_SPREAD_THREADS = 512
MODE_NAMES = frozenset({"threadIdx", "blockDim", "fa4port_spread"})
SPREAD_KERNEL = "FA4PORT_SPREAD_KERNEL"

POINTERS = "the launches through pointers and macro parameters"
"""The node that ties such launches to the kernels that they may start."""
_WHOLE_PORT = "a library that needs one mode for the whole port"
_QUERIES = ("cudaFunc", "cudaOccupancy", "hipOccupancy", "func_")
_NEEDS_MODE = WarpUse.MODE | WarpUse.WAITS | WarpUse.PACKED | WarpUse.NAMED_BARRIERS


class Modes:
    def __init__(
        self, analysis: Analysis, usage: Usage, findings: list[Finding], choice: str
    ) -> None:
        """`choice` is auto, 32 or 64, or "native" on a GPU whose wavefronts have 32 lanes."""
        self.analysis = analysis
        self.graph = graph = analysis.graph
        self.usage = usage
        self.choice = choice
        self.kernels = list(filter(graph.is_kernel, graph.functions))
        self._kernels_in: dict[str, list[Function]] = defaultdict(list)
        for kernel in self.kernels:
            self._kernels_in[kernel.file.path].append(kernel)
        self.sites = [finding for finding in findings if finding.warps]
        self.uses: dict[Function, list[Finding]] = defaultdict(list)
        for finding in self.sites:
            for owner in self._owners(finding):
                self.uses[owner].append(finding)
        self.waits = self._find_waits() if choice in ("auto", "64") else {}
        self._blocks: dict[Launch, int] = {}
        self.too_large: dict[Function, int] = {}
        self.spread: dict[Hashable, Wait | None] = {}
        """The spread functions, and POINTERS if it is, each with the wait that caused that."""
        if choice == "auto":
            self._spread_waiting_groups()
        self.spreads_all = choice == "32" or _WHOLE_PORT in self.spread
        if self.spreads_all:
            cause = self.spread.get(_WHOLE_PORT)
            self.spread = dict.fromkeys((*self.mode_dependent, POINTERS), cause) | self.spread

    def _owners(self, finding: Finding) -> list[Function]:
        file, at = self.analysis.token_of(finding.span)
        owners = self.graph.owners(file, at)
        in_device_code = all(map(self._runs_on_device, owners))
        if in_device_code and not self.graph.is_outside(file, at):
            return owners
        # A member or a type alias: any kernel nearby may use it.
        return owners + self._kernels_near(file.path)

    def _kernels_near(self, path: str) -> list[Function]:
        near = sorted(self.analysis.project.neighbours(path))
        return [kernel for at in near for kernel in self._kernels_in.get(at, ())]

    def _runs_on_device(self, function: Function) -> bool:
        """A host function counts if it holds a device lambda."""
        return self.graph.is_device_code(function) or "__device__" in self.graph.words[function]

    def needs(self, function: Function, use: WarpUse) -> Finding | None:
        return next(
            (finding for finding in self.uses.get(function, ()) if finding.warps & use), None
        )

    def reads_mode(self, function: Function) -> bool:
        names_it = not MODE_NAMES.isdisjoint(self.graph.words[function])
        return names_it or self.needs(function, WarpUse.MODE) is not None

    def reached_from(self, kernel: Function) -> set[Function]:
        """The kernel, and the functions that it may run."""
        nameless = (f for f in self._floating if f.file.path in self._near(kernel))
        return closure([kernel, *nameless], self._device_callees)

    def _near(self, function: Function) -> set[str]:
        return self.analysis.project.neighbours(function.file.path)

    def _device_callees(self, function: Function) -> Iterator[Function]:
        callees = filter(self.graph.is_device_code, self.graph.callees(function))
        return (callee for callee in callees if not self.graph.is_kernel(callee))

    def _find_waits(self) -> dict[Function, Wait]:
        barriers = {f for f in self.uses if self.needs(f, WarpUse.BARRIER)}
        finder = WaitFinder(self.analysis, barriers)
        waits = {}
        for function in filter(self._runs_on_device, self.graph.functions):
            wait = next(finder.waits_in(function), None)
            if finding := self.needs(function, WarpUse.WAITS | WarpUse.NAMED_BARRIERS):
                wait = Wait(finding.span, "a barrier between some of the block's warps", True)
            elif SPREAD_KERNEL in self.graph.words[function]:
                wait = Wait(function.file.span(function.name_at), SPREAD_KERNEL, True)
            if wait and function in self.usage.used:
                waits[function] = wait
        return waits

    # Groups

    @cached_property
    def mode_dependent(self) -> list[Function]:
        """The kernels, and the functions that depend on the mode or call one that does."""
        graph = self.graph
        direct = (
            function
            for function in filter(self._runs_on_device, graph.functions)
            if self.reads_mode(function)
            or function in self.waits
            or self.needs(function, _NEEDS_MODE)
        )

        def callers(function: Function) -> Iterator[Function]:
            is_called = graph.is_device_code(function) and not graph.is_kernel(function)
            return filter(self._runs_on_device, graph.callers(function) if is_called else ())

        dependent = closure(direct, callers)
        return [f for f in graph.functions if f in dependent or graph.is_kernel(f)]

    @cached_property
    def _floating(self) -> list[Function]:
        """Mode-dependent functions that a kernel may reach without naming them."""
        graph = self.graph
        outside = set().union(*graph.outside_words.values())
        return [
            function
            for function in self.mode_dependent
            if not graph.is_kernel(function)
            and function in self.usage.used
            and (
                graph.is_nameless(function)
                or not graph.is_device_code(function)
                or function.name in outside
                or not all(map(graph.is_device_code, graph.callers(function)))
            )
        ]

    def _ties(self) -> Iterator[tuple[Hashable, Hashable]]:
        dependent = set(self.mode_dependent)
        for function in self.mode_dependent:
            if function in self.usage.used:
                callees = dependent.intersection(self._device_callees(function))
                yield from ((function, callee) for callee in callees)
        anywhere: list[tuple[Hashable, str]] = [
            (function, function.file.path) for function in self._floating
        ]
        anywhere += [(file.path, file.path) for file, _ in self.outside_uses]
        yield from anywhere
        for path in {path for _, path in anywhere}:
            yield from ((path, kernel) for kernel in self._kernels_near(path))
        for launch in self.launches:
            yield from pairwise(self.launched_by(launch))
        if any(not self.launched_by(launch) for launch in self.launches):
            yield from ((POINTERS, kernel) for kernel in self.escaping)
        if any(map(self._needs_one_mode, self.sites)):
            yield from ((_WHOLE_PORT, kernel) for kernel in self.kernels)

    def _needs_one_mode(self, finding: Finding) -> bool:
        """Outside a body, a helper can only learn the mode from the port's own setting."""
        file, at = self.analysis.token_of(finding.span)
        if finding.warps & WarpUse.MODE and self._is_outside_bodies(file, at):
            return True
        return WarpUse.ONE_MODE in finding.warps and self.usage.is_used(file, at)

    def _is_outside_bodies(self, file: SourceFile, at: int) -> bool:
        outline = self.analysis.project.outlines[file.path]
        if function := outline.function_at(at):
            return at < function.body.start
        macro = outline.macro_at(at)
        is_in_head = macro is not None and macro.name in self._words_before_bodies
        return is_in_head or self.graph.is_outside(file, at)

    @cached_property
    def _words_before_bodies(self) -> set[str]:
        """Those of default arguments and of constructors' initialisers."""
        words: set[str] = set()
        for function in self.graph.functions:
            head = function.file.words[function.parameters : function.body.start]
            words |= self.graph.expanded(head, function.file.path)
        return words

    def _spread_waiting_groups(self) -> None:
        if not self.waits:
            return
        ties: dict[Hashable, list[Hashable]] = defaultdict(list)
        for one, other in self._ties():
            ties[one].append(other)
            ties[other].append(one)
        decided: set[Hashable] = set()
        for function, wait in sorted(self.waits.items(), key=lambda item: not item[1].is_certain):
            if function in decided:
                continue
            group: set[Hashable] = closure([function], ties.__getitem__)
            decided |= group
            kernels = [node for node in group if isinstance(node, Function)]
            threads = 0 if wait.is_certain else max(map(self.largest_block, kernels))
            if threads <= MAX_SPREAD_THREADS:
                self.spread |= dict.fromkeys(group, wait)
            else:
                self.too_large |= dict.fromkeys(kernels, threads)

    @cached_property
    def outside_uses(self) -> list[tuple[SourceFile, int]]:
        """Uses of threadIdx and blockDim outside any body, such as in member initialisers."""
        uses = []
        for file, at in self.analysis.project.find(*MODE_NAMES):
            is_outside = self._is_outside_bodies(file, at)
            is_own = self.analysis.declarations.meaning(file, at) if is_outside else None
            if is_outside and not is_own and file.word(at - 1) not in (".", "->", "::"):
                uses.append((file, at))
        return uses

    # Launches

    @cached_property
    def launches(self) -> list[Launch]:
        is_compiled = self.analysis.is_compiled
        return [each for each in self.analysis.launches if is_compiled(each.file, each.opening[0])]

    def launched_by(self, launch: Launch) -> list[Function]:
        """The kernels that the launch names; none if it goes through a pointer or a parameter."""
        if launch.kernel is None or self._is_hidden(launch.file, launch.kernel):
            return []
        named = self.graph.named(launch.file.words[launch.kernel], launch.file.path)
        return list(filter(self.graph.is_kernel, named))

    def _is_hidden(self, file: SourceFile, at: int) -> bool:
        """Whether the name means a local variable, a parameter or a macro."""
        meaning = self.analysis.declarations.meaning(file, at)
        return meaning is not None and meaning.reach in (Reach.TOKENS, Reach.MACRO)

    @cached_property
    def escaping(self) -> list[Function]:
        """The kernels that are named other than to launch them directly."""
        direct = {(each.file, each.kernel) for each in self.launches if self.launched_by(each)}
        escaping = set(filter(self.graph.is_nameless, self.kernels))
        names = {kernel.name for kernel in self.kernels}
        for path, file in self.analysis.project.files.items():
            for name in file.places.keys() & names:
                uses = (at for at in self.graph.uses_in(name, path) if (file, at) not in direct)
                if not all(_is_query(file, at) or self._is_hidden(file, at) for at in uses):
                    escaping.update(self.graph.named(name, path))
        return [kernel for kernel in self.kernels if kernel in escaping]

    @cached_property
    def launches_of(self) -> dict[Function, list[Launch]]:
        launches = defaultdict(list)
        for launch in self.launches:
            kernels = self.launched_by(launch) or self.escaping
            for kernel in kernels:
                launches[kernel].append(launch)
        return launches

    def largest_block(self, kernel: Function) -> int:
        """The most threads that the kernel is known to be launched with."""
        return max(map(self._largest_block_of, self.launches_of.get(kernel, ())), default=0)

    def _largest_block_of(self, launch: Launch) -> int:
        if launch.block and launch not in self._blocks:
            sizes = self.analysis.values.of_tokens(launch.file, launch.block)
            self._blocks[launch] = max(size or 0 for size in sizes)
        return self._blocks.get(launch, 0)


def _is_query(file: SourceFile, at: int) -> bool:
    """Whether the token is an argument of a runtime call that launches nothing."""
    return file.word(statement_start(file, at) - 2).startswith(_QUERIES)
