"""What the emulator counted in a kernel, and the source lines that it points to."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fa4port.emulator import Launch
from fa4port.emulator.reports import Counters, Profile
from fa4port.profile.costs import Kind, cost_of, kind_of
from fa4port.profile.machine import LINE_BYTES, MACHINES
from fa4port.targets import Target

HOTSPOTS = 3


@dataclass(frozen=True)
class Hotspot:
    share: float
    # FILE:LINE of the inlined calls, innermost first; an address if there is no debug information.
    frames: tuple[str, ...]


@dataclass(frozen=True)
class Counts:
    instructions: int
    mix: dict[str, int]
    global_bytes: int
    global_lines: int
    # The bytes asked for, over the bytes in the lines touched. None without global accesses.
    coalescing: float | None
    lds_cycles: int
    # The share of those cycles that bank conflicts took. None without LDS accesses.
    lds_conflicts: float | None
    # Shares of the bytes in the lines touched, and of the LDS cycles.
    worst_coalescing: list[Hotspot]
    worst_conflicts: list[Hotspot]


def profile_of(launch: Launch) -> Profile:
    assert launch.profile is not None, "the emulator was not asked to profile"
    return launch.profile


def count(launches: Sequence[Launch]) -> Counts:
    """Add up launches of one kernel from one code object."""
    mix: Counter[Kind] = Counter()
    wasted_bytes: Counter[int] = Counter()
    conflicts: Counter[int] = Counter()
    profiles = [profile_of(launch) for launch in launches]
    for profile in profiles:
        for opcode, executions in profile.executions_by_opcode().items():
            mix[kind_of(opcode)] += executions
        for address, counters in profile.counters.items():
            wasted_bytes[address] += counters.global_lines * LINE_BYTES - counters.global_bytes
            conflicts[address] += counters.lds_conflict_cycles
    total = Counters(*map(sum, zip(*(profile.total for profile in profiles), strict=True)))
    line_bytes = total.global_lines * LINE_BYTES
    return Counts(
        instructions=total.executions,
        mix={kind.value: mix[kind] for kind in Kind},
        global_bytes=total.global_bytes,
        global_lines=total.global_lines,
        coalescing=share(total.global_bytes, line_bytes),
        lds_cycles=total.lds_cycles,
        lds_conflicts=share(total.lds_conflict_cycles, total.lds_cycles),
        worst_coalescing=hotspots(launches[0], wasted_bytes, line_bytes),
        worst_conflicts=hotspots(launches[0], conflicts, total.lds_cycles),
    )


def share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def float_operations(profile: Profile, target: Target) -> int:
    """Additions and multiplications; a matrix instruction's count for any type."""
    total = 0
    for address, counters in profile.counters.items():
        cost = cost_of(profile.code.instruction_at(address), MACHINES[target.name])
        times = counters.executions if cost.kind is Kind.MATRIX else counters.active_lanes
        total += cost.flops * times
    return total


def hotspots(launch: Launch, losses: Mapping[int, int], whole: int) -> list[Hotspot]:
    """The places in the source with the largest sums of `losses`, which go by address."""
    addresses = [address for address, loss in losses.items() if loss > 0]
    by_place: Counter[tuple[str, ...]] = Counter()
    for address, frames in launch.source_lines(addresses).items():
        by_place[tuple(map(str, frames)) or (f"{address:#x}",)] += losses[address]
    return [Hotspot(loss / whole, place) for place, loss in by_place.most_common(HOTSPOTS)]
