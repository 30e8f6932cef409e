"""What the emulator reports: faults, launches and their counters."""

import functools
import re
import struct
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from fa4port.emulator.disassembly import Instruction
from fa4port.emulator.source_lines import SourceLine, Stack, call_stacks, demangle, source_lines
from fa4port.toolchain import Toolchain

if TYPE_CHECKING:
    from fa4port.emulator.code_object import CodeObject, Kernel

Dimensions = tuple[int, int, int]
_MENTION = re.compile(r"@(\d+)@")


@dataclass(frozen=True)
class Fault:
    """`kind` is one of the names in docs/emulator.md. A fault of the host has no kernel."""

    kind: str
    message: str
    kernel: str | None = None
    workgroup: Dimensions | None = None
    wave: int | None = None
    lane: int | None = None
    instruction: str | None = None
    # The calls that led to the instruction, innermost first, without the toolchain's headers.
    frames: tuple[SourceLine, ...] = ()
    symbol: str | None = None

    @property
    def source(self) -> SourceLine | None:
        return self.frames[0] if self.frames else None

    def __str__(self) -> str:
        lines = [f"{self.kind}: {self.message}"]
        if self.kernel:
            lane = "" if self.lane is None else f", lane {self.lane}"
            lines.append(f"in {self.kernel}, workgroup {self.workgroup}, wave {self.wave}{lane}")
        if self.source:
            lines.append(f"at {self.source}")
        lines += [f"called from {frame}" for frame in self.frames[1:]]
        if self.instruction:
            lines.append(f"instruction: {self.instruction}")
        return "\n  ".join(lines)


class Counters(NamedTuple):
    """Sums over every wave's executions of one instruction, or of many."""

    executions: int = 0
    active_lanes: int = 0
    # Distinct bytes that the lanes of each execution asked of global memory.
    global_bytes: int = 0
    # The 128-byte lines that held them.
    global_lines: int = 0
    # With the cycles lost to conflicts.
    lds_cycles: int = 0
    lds_conflict_cycles: int = 0


class Step(NamedTuple):
    """One instruction of one wave. Here `global_lines` counts scratch too."""

    instruction: Instruction
    global_lines: int
    lds_cycles: int
    # The lines again, counted apart for each four neighbouring lanes.
    global_requests: int = 0


@dataclass(frozen=True)
class Profile:
    code: "CodeObject"
    # By address, for the instructions that ran.
    counters: dict[int, Counters]
    # How many instructions each workgroup's waves ran, by linear index.
    workgroup_instructions: list[int]
    # The 128-byte lines of global memory that the launch touched, each counted once.
    distinct_lines: int
    trace_is_complete: bool
    _trace: list[bytes] = field(repr=False)

    @property
    def total(self) -> Counters:
        return Counters(*map(sum, zip(*self.counters.values(), strict=True)))

    def executions_by_opcode(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for address, counters in self.counters.items():
            counts[self.code.instruction_at(address).opcode] += counters.executions
        return counts

    def trace(self) -> list[list[Step]]:
        """What each wave executed, in order, in the workgroup that ran most instructions."""
        instructions = self.code.instructions
        step = functools.cache(lambda index, *costs: Step(instructions[index], *costs))
        return [
            [step(*fields) for fields in struct.iter_unpack("<IHHI", wave)] for wave in self._trace
        ]


@dataclass(frozen=True)
class Launch:
    toolchain: Toolchain = field(repr=False)
    code_path: Path
    symbol: str
    grid: Dimensions
    block: Dimensions
    # Static and dynamic together.
    lds_bytes: int
    # The most device memory allocated at once, up to this launch.
    peak_memory: int
    profile: Profile | None

    @property
    def kernel(self) -> str:
        """The demangled name."""
        return demangle(self.toolchain, self.symbol)

    @property
    def metadata(self) -> "Kernel":
        return _open_code(self.toolchain, self.code_path).kernels[self.symbol]

    def source_lines(self, addresses: list[int]) -> dict[int, tuple[SourceLine, ...]]:
        """For each instruction, the inlined calls that led to it, innermost first."""
        return source_lines(self.toolchain, self.code_path, addresses)


def read_faults(toolchain: Toolchain, events: list[dict[str, Any]]) -> list[Fault]:
    stacks: dict[str, set[Stack]] = defaultdict(set)
    for event in (event for event in events if "code" in event):
        mentioned = ((int(place),) for place in _MENTION.findall(_message_of(event)))
        stacks[event["code"]].update([_stack_of(event), *mentioned])
    lines = {code: call_stacks(toolchain, Path(code), some) for code, some in stacks.items()}
    return [
        _read_fault(toolchain, event, lines[event["code"]])
        if "code" in event
        else Fault(event["kind"], event["message"])
        for event in events
    ]


def _message_of(event: dict[str, Any]) -> str:
    return str(event["message"] + event.get("sequel", ""))


def _stack_of(event: dict[str, Any]) -> Stack:
    return (event["address"], *reversed(event["calls"]))


def _read_fault(
    toolchain: Toolchain, event: dict[str, Any], lines: dict[Stack, tuple[SourceLine, ...]]
) -> Fault:
    def describe(mention: re.Match[str]) -> str:
        place = int(mention[1])
        return ", called from ".join(map(str, lines[(place,)])) or f"address {place:#x}"

    return Fault(
        kind=event["kind"],
        message=_MENTION.sub(describe, _message_of(event)),
        kernel=demangle(toolchain, event["kernel"]),
        workgroup=tuple(event["workgroup"]),
        wave=event["wave"],
        lane=event.get("lane"),
        instruction=_open_code(toolchain, Path(event["code"])).text_at(event["address"]),
        frames=lines[_stack_of(event)],
        symbol=event["kernel"],
    )


def read_launch(toolchain: Toolchain, folder: Path, event: dict[str, Any]) -> Launch:
    path = Path(event["code"])
    profile = None
    if "counters" in event:
        profile = Profile(
            _open_code(toolchain, path),
            {address: Counters(*counts) for address, *counts in event["counters"]},
            event["lengths"],
            event["distinct_lines"],
            bool(event["trace_is_complete"]),
            [(folder / name).read_bytes() for name in event["traces"]],
        )
    grid, block = tuple(event["grid"]), tuple(event["block"])
    return Launch(
        toolchain, path, event["kernel"], grid, block, event["lds"], event["peak"], profile
    )


@functools.lru_cache(maxsize=16)
def _open_code(toolchain: Toolchain, path: Path) -> "CodeObject":
    from fa4port.emulator.code_object import CodeObject

    return CodeObject(path, toolchain.tool("llvm-objdump"))
