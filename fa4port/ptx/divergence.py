"""Decide whether the warps of a lifted function may share wavefronts.

Two warps in one wavefront take turns on the two sides of a branch. That goes wrong if they are
headed for different barriers, or if one spins until the other has stored something.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from fa4port.ptx import syntax
from fa4port.ptx.operation import Operation

_THREAD_REGISTERS = ("thread_index", "lane", "warp_id", "clock", "timer")
_VARYING_OPCODES = ("atom", "call", "elect", "activemask", "mbarrier", "vote", "match")
_POLLING = {"volatile", "acquire", "relaxed", "cv", "cg"}


def why_warps_need_own_wavefronts(
    steps: Sequence[Operation | str], calls_synchronize: bool
) -> str | None:
    """The reason, or None if they can share. `calls_synchronize` says a callee has a barrier."""
    flow = _Flow(steps, calls_synchronize)
    if spin := flow.spin_loop():
        return f"line {spin.instruction.line} waits for another thread's store"
    if branch := flow.splitting_branch():
        return f"warps may go to different barriers from line {branch.instruction.line}"
    return None


class _Flow:
    def __init__(self, steps: Sequence[Operation | str], calls_synchronize: bool) -> None:
        self.operations: list[Operation] = []
        self.places: dict[str, int] = {}
        for step in steps:
            if isinstance(step, str):
                self.places[step] = len(self.operations)
            else:
                self.operations.append(step)
        self.barriers = {
            index
            for index, op in enumerate(self.operations)
            if "barrier" in op.needs or (calls_synchronize and op.opcode == "call")
        }
        self.readers: dict[str, list[Operation]] = defaultdict(list)
        for op in self.operations:
            for source in op.sources:
                self.readers[source].append(op)

    def spin_loop(self) -> Operation | None:
        """A polling access whose result decides a branch of a loop around it."""
        loops = [
            range(self.places[label], index + 1)
            for index, op in enumerate(self.operations)
            for label in op.targets
            if self.places[label] <= index
        ]
        for index, op in enumerate(self.operations):
            around = [loop for loop in loops if index in loop] if _polls(op) else []
            seen = self._derived(op.destinations) if around else set()
            inside = (self.operations[i] for i in min(around, key=len, default=()))
            if any(other.targets and other.sources & seen for other in inside):
                return op
        return None

    def splitting_branch(self) -> Operation | None:
        """A branch on a value that differs between threads, whose sides meet different barriers."""
        if not self.barriers:
            return None
        writes = Counter(name for op in self.operations for name in op.destinations)
        varying = self._derived(x for op in self.operations if _varies(op) for x in op.destinations)
        pending = [i for i, op in enumerate(self.operations) if op.targets or i in self.barriers]
        while ready := [i for i in pending if _depends_on(self.operations[i], varying)]:
            pending = sorted(set(pending) - set(ready))
            for index in ready:
                sides = [self._up_to_barriers(start) for start in self._successors(index)]
                sides = [side for side in sides if side & self.barriers]
                goals = {frozenset(side & self.barriers) for side in sides}
                if len(goals) > 1 or (index in self.barriers and len(self.barriers) > 1):
                    return self.operations[index]
                # A register with several writers now also depends on the way that was taken.
                apart = set.union(*sides) - set.intersection(*sides) if sides else set()
                written = (name for i in apart for name in self.operations[i].destinations)
                varying |= self._derived(name for name in written if writes[name] > 1)
        return None

    def _derived(self, registers: Iterable[str]) -> set[str]:
        found = set(registers)
        pending = list(found)
        while pending:
            for reader in self.readers[pending.pop()]:
                pending += reader.destinations - found
                found |= reader.destinations
        return found

    def _successors(self, index: int) -> list[int]:
        op = self.operations[index]
        ends = op.opcode in ("bra", "brx", "ret", "exit", "trap") and not op.instruction.guard
        following = [self.places[label] for label in op.targets] + ([] if ends else [index + 1])
        return [place for place in following if place < len(self.operations)]

    def _up_to_barriers(self, start: int) -> set[int]:
        """What can run from `start` on, up to and including the first barrier on each path."""
        found, pending = {start}, [start]
        while pending:
            index = pending.pop()
            fresh = set() if index in self.barriers else set(self._successors(index)) - found
            found |= fresh
            pending += fresh
        return found


def _polls(op: Operation) -> bool:
    modifiers = set(op.instruction.modifiers)
    if op.opcode == "atom":
        # Taking a lock, or reading by adding zero. A loop that updates a value compares registers.
        value = op.instruction.operands[2]
        locks = isinstance(value, syntax.Integer) and bool(modifiers & {"cas", "exch"})
        return locks or value == syntax.Integer(0)
    return op.opcode == "ld" and bool(modifiers & _POLLING)


def _varies(op: Operation) -> bool:
    """True if threads can get different results from equal registers."""
    if op.opcode == "ld":
        spaces = {"global", "shared", "const", *(["param"] if op.place == "kernel" else [])}
        return _polls(op) or not spaces & set(op.instruction.modifiers)
    names = " ".join(op.sources)
    return op.opcode in _VARYING_OPCODES or any(word in names for word in _THREAD_REGISTERS)


def _depends_on(op: Operation, registers: set[str]) -> bool:
    is_conditional = op.instruction.guard is not None or op.opcode == "brx"
    return is_conditional and bool(op.sources & registers)
