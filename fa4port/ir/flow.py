"""A function's control flow: order, dominators and loops."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from fa4port.ir.module import Block, Function, Instruction
from fa4port.lazy import cached_property

Node = TypeVar("Node")


@dataclass(eq=False)
class Loop:
    header: Block
    latches: list[Block]
    blocks: set[Block]


class Flow:
    """It describes the blocks and edges that the function had when it was made."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.by_label = {block.label: block for block in function.blocks}
        self.successors = {
            block: [self.by_label[label] for label in dict.fromkeys(block.terminator.targets)]
            for block in function.blocks
        }
        self.order = _reverse_postorder(function.blocks[0], self.successors)
        self.position = {block: number for number, block in enumerate(self.order)}
        self.predecessors: dict[Block, list[Block]] = {block: [] for block in self.order}
        for block in self.order:
            for successor in self.successors[block]:
                self.predecessors[successor].append(block)

    @cached_property
    def dominator(self) -> dict[Block, Block]:
        """The immediate one. The entry is its own."""
        return _immediate_dominators(self.order, self.predecessors)

    def dominates(self, one: Block, other: Block) -> bool:
        while self.position[other] > self.position[one]:
            other = self.dominator[other]
        return one is other

    @cached_property
    def rejoin(self) -> dict[Block, Block | None]:
        """Where all the ways from a block meet again. A way that ends in a trap is left out."""
        end = Block("")
        returns = [block for block in self.order if block.terminator.opcode == "ret"]
        order = _reverse_postorder(end, {**self.predecessors, end: returns})
        found = _immediate_dominators(order, {**self.successors, **{b: [end] for b in returns}})
        return {b: None if found.get(b, end) is end else found[b] for b in self.order}

    @cached_property
    def doomed(self) -> set[Block]:
        """The blocks from which every way ends in a trap."""
        found: set[Block] = set()
        for block in reversed(self.order):
            if block.terminator.opcode != "ret" and found.issuperset(self.successors[block]):
                found.add(block)
        return found

    def arms(self, branch: Block) -> list[set[Block]]:
        """For each successor, what runs from there until the ways meet or the branch recurs."""
        ends = (branch, self.rejoin[branch])
        return [
            reachable([start], self.successors, lambda block: block not in ends)
            for start in self.successors[branch]
        ]

    @cached_property
    def loops(self) -> list[Loop]:
        """The natural loops, inner ones first."""
        loops = []
        for header in reversed(self.order):
            latches = [b for b in self.predecessors[header] if self.dominates(header, b)]
            if latches:
                inside = reachable(latches, {**self.predecessors, header: []})
                loops.append(Loop(header, latches, inside))
        return loops

    def exits(self, loop: Loop) -> list[Instruction]:
        """The branches that may leave the loop."""
        return [
            block.terminator
            for block in self.sorted(loop.blocks)
            if not loop.blocks.issuperset(self.successors[block])
        ]

    def after(self, loop: Loop) -> set[Block]:
        """The blocks that those branches lead to."""
        return {to for block in loop.blocks for to in self.successors[block]} - loop.blocks

    def sorted(self, blocks: Iterable[Block]) -> list[Block]:
        return sorted(blocks, key=self.position.__getitem__)

    def instructions(self, blocks: Iterable[Block] | None = None) -> Iterator[Instruction]:
        for block in self.order if blocks is None else self.sorted(blocks):
            yield from block.instructions


def reachable(
    starts: Iterable[Node],
    edges: Mapping[Node, Iterable[Node]],
    admits: Callable[[Node], bool] = lambda _: True,
) -> set[Node]:
    found: set[Node] = set()
    waiting = list(starts)
    while waiting:
        node = waiting.pop()
        if node not in found and admits(node):
            found.add(node)
            waiting += edges.get(node, ())
    return found


def _reverse_postorder(start: Block, edges: Mapping[Block, Sequence[Block]]) -> list[Block]:
    order, seen, stack = [], {start}, [(start, reversed(edges[start]))]
    while stack:
        block, rest = stack[-1]
        following = next((each for each in rest if each not in seen), None)
        if following is None:
            order.append(block)
            stack.pop()
        else:
            seen.add(following)
            stack.append((following, reversed(edges[following])))
    return order[::-1]


def _immediate_dominators(
    order: list[Block], sources: Mapping[Block, Sequence[Block]]
) -> dict[Block, Block]:
    """Cooper, Harvey and Kennedy's iteration."""
    position = {block: number for number, block in enumerate(order)}
    found = {order[0]: order[0]}
    is_changing = True
    while is_changing:
        is_changing = False
        for block in order[1:]:
            common, *others = (source for source in sources[block] if source in found)
            for other in others:
                while common is not other:
                    if position[common] > position[other]:
                        common = found[common]
                    else:
                        other = found[other]
            is_changing |= found.get(block) is not common
            found[block] = common
    return found
