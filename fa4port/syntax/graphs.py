"""Reachability."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def closure(starts: Iterable[Node], successors: Callable[[Node], Iterable[Node]]) -> set[Node]:
    """`starts` and everything that can be reached from them."""
    reached = set(starts)
    waiting = list(reached)
    while waiting:
        for successor in successors(waiting.pop()):
            if successor not in reached:
                reached.add(successor)
                waiting.append(successor)
    return reached
