"""From addresses and symbols in a code object back to the source."""

import functools
import json
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from fa4port import processes
from fa4port.toolchain import Toolchain

ADDRESSES_PER_CALL = 20_000
# The compiler gives some instructions no line; a few instructions back there is one.
LOOK_BACK_BYTES = 256

Stack = tuple[int, ...]
"""The addresses of an instruction and of the real calls that led to it, innermost first."""


class SourceLine(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


def source_lines(
    toolchain: Toolchain, code: Path, addresses: list[int]
) -> dict[int, tuple[SourceLine, ...]]:
    """The inlined calls behind each address, innermost first, without the toolchain's headers."""
    found = _all_frames(toolchain, code, addresses)
    return {address: _own_frames(toolchain, frames) for address, frames in found.items()}


def call_stacks(
    toolchain: Toolchain, code: Path, stacks: Collection[Stack]
) -> dict[Stack, tuple[SourceLine, ...]]:
    """The same for many stacks at once, since a large unit's lines take a second to load."""
    found = _all_frames(toolchain, code, sorted({place for stack in stacks for place in stack}))
    return {
        stack: _own_frames(toolchain, tuple(frame for place in stack for frame in found[place]))
        for stack in stacks
    }


def _all_frames(
    toolchain: Toolchain, code: Path, addresses: list[int]
) -> dict[int, tuple[SourceLine, ...]]:
    found = dict(_symbolize(toolchain, code, addresses))
    earlier = {
        address: range(address - 4, max(address - LOOK_BACK_BYTES, 0), -4)
        for address, frames in found.items()
        if not frames
    }
    nearby = dict(_symbolize(toolchain, code, sorted(set().union(*earlier.values()))))
    for address, places in earlier.items():
        found[address] = next(filter(None, map(nearby.get, places)), ())
    return found


@functools.cache
def demangle(toolchain: Toolchain, symbol: str) -> str:
    if not symbol.startswith("_Z"):
        return symbol
    return processes.run_tool([toolchain.tool("llvm-cxxfilt"), symbol]).strip()


def _symbolize(
    toolchain: Toolchain, code: Path, addresses: list[int]
) -> Iterator[tuple[int, tuple[SourceLine, ...]]]:
    command = [str(toolchain.tool("llvm-symbolizer")), f"--obj={code}", "--output-style=JSON"]
    command += ["--functions=none", "--no-debuginfod"]
    for start in range(0, len(addresses), ADDRESSES_PER_CALL):
        batch = addresses[start : start + ADDRESSES_PER_CALL]
        answers = json.loads(processes.run_tool([*command, *map(hex, batch)]))
        for address, answer in zip(batch, answers, strict=True):
            yield address, _frames(answer)


def _frames(answer: dict[str, Any]) -> tuple[SourceLine, ...]:
    return tuple(
        SourceLine(os.path.normpath(frame["FileName"]), frame["Line"])
        for frame in answer.get("Symbol", [])
        if frame["Line"]
    )


def _own_frames(toolchain: Toolchain, frames: tuple[SourceLine, ...]) -> tuple[SourceLine, ...]:
    """Those outside the toolchain's headers, if there are any."""
    system = (f"{toolchain.hip_include}/", f"{toolchain.llvm_bin.parent}/", "/usr/include/")
    return tuple(frame for frame in frames if not frame.file.startswith(system)) or frames
