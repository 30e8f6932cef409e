"""One function of the view, with the analyses that the verdicts share."""

from collections.abc import Callable, Iterable, Iterator

from fa4port.ir import primitives
from fa4port.ir.evaluation import Thread
from fa4port.ir.flow import Flow, reachable
from fa4port.ir.module import Block, Function, Instruction
from fa4port.ir.places import Places
from fa4port.ir.variation import WITHIN_WARP, Variation
from fa4port.lazy import cached_property

WARP_SIZE = 32
# Any block will do to see whether threads part, so take the first of a usual launch.
SAMPLE_BLOCK = (256, 1, 1)


class Body:
    def __init__(self, function: Function, places: Places, synchronizing: set[str]) -> None:
        """`synchronizing` are the functions that were not inlined, and that reach a barrier."""
        self.flow = Flow(function)
        self.places = places
        self.definitions = function.definitions()
        self._synchronizing = synchronizing

    @cached_property
    def variation(self) -> Variation:
        return Variation(self.flow)

    @cached_property
    def warps(self) -> list[list[Thread]]:
        threads = [Thread(self.definitions, rank, SAMPLE_BLOCK) for rank in range(SAMPLE_BLOCK[0])]
        return [threads[first : first + WARP_SIZE] for first in range(0, len(threads), WARP_SIZE)]

    @cached_property
    def _headers(self) -> set[Block]:
        return {loop.header for loop in self.flow.loops}

    def calls(self, *names: str) -> list[Instruction]:
        return [each for each in self.flow.instructions() if primitives.called(each) in names]

    def is_barrier(self, instruction: Instruction) -> bool:
        name = primitives.called(instruction)
        return name in primitives.BLOCK_BARRIERS or instruction.callee in self._synchronizing

    def blocks_with(self, is_wanted: Callable[[Instruction], bool]) -> set[Block]:
        return {each.block for each in self.flow.instructions() if is_wanted(each)}

    def branches_by(self, sources: Iterable[int]) -> Iterator[Instruction]:
        """The branches whose condition may differ with one of `sources`."""
        for block in self.flow.order:
            if self.variation.sources(block.terminator.condition).intersection(sources):
                yield block.terminator

    def differs_in_warp(self, value: str | None) -> bool:
        return not WITHIN_WARP.isdisjoint(self.variation.sources(value))

    def up_to(self, starts: Iterable[Block], ends: set[Block]) -> set[Block]:
        """What can run from `starts` on, up to and including the first of `ends` on each way."""
        edges = self.flow.successors
        return reachable(starts, {block: edges[block] for block in edges.keys() - ends})

    def origins(self, value: str | None, within: set[Block] | None = None) -> set[Instruction]:
        """The instructions that a value is computed from, and the branches that choose it."""
        found: set[Instruction] = set()
        waiting = [value or ""]
        while waiting:
            origin = self.definitions.get(waiting.pop())
            if origin and origin not in found and (within is None or origin.block in within):
                found.add(origin)
                waiting += origin.locals
                if origin.opcode == "phi" and origin.block not in self._headers:
                    for before in self.flow.predecessors[origin.block]:
                        choices = (before, self.flow.dominator[before])
                        waiting += (block.terminator.condition or "" for block in choices)
        return found
