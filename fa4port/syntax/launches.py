"""Kernel launches: `kernel<<<grid, block, bytes>>>` and the runtime's launch functions."""

from collections.abc import Iterator
from dataclasses import dataclass

from fa4port.syntax.calls import split_expressions
from fa4port.syntax.outline import before_angles
from fa4port.syntax.source import OPENERS, SourceFile

_LAUNCH_FUNCTIONS = (
    "cudaLaunchKernel",
    "cudaLaunchCooperativeKernel",
    "hipLaunchKernel",
    "hipLaunchCooperativeKernel",
)
_CONFIGURED_LAUNCH_FUNCTIONS = ("cudaLaunchKernelEx", "cudaLaunchKernelExC")
_MAX_CONFIGURATION_TOKENS = 2000


@dataclass(frozen=True, eq=False)
class Launch:
    file: SourceFile
    kernel: int | None
    """The token that names what is launched, if a single name does."""
    opening: range
    """The tokens of `<<<`, or the launch function's name."""
    closing: range
    block: range | None
    shared_bytes: range | None
    configuration: range | None = None
    """The argument that holds the block and the bytes, where a structure does."""


def launches_of(file: SourceFile) -> Iterator[Launch]:
    candidates = file.find("<<") + [at for at in file.find("<") if file.word(at + 1)[:1] == "<"]
    done = -1
    for at in sorted(candidates):
        if at > done and (launch := launch_at(file, at)):
            done = launch.closing[-1]
            yield launch
    for at in file.find(*_LAUNCH_FUNCTIONS, *_CONFIGURED_LAUNCH_FUNCTIONS):
        closer = file.partners.get(at + 1)
        if file.word(at + 1) != "(" or not closer or file.word(at - 1) in (".", "->"):
            continue
        first, *rest = split_expressions(file, at + 2, closer)
        brackets = range(at, at + 1), range(closer, closer + 1)
        if file.words[at] in _LAUNCH_FUNCTIONS:
            yield Launch(
                file, named_function(file, first), *brackets, _part(rest, 1), _part(rest, 3)
            )
        elif rest:
            yield Launch(file, named_function(file, rest[0]), *brackets, None, None, first)


def launch_at(file: SourceFile, at: int) -> Launch | None:
    """The launch whose `<<<` starts at the token. The brackets may be written apart."""
    opening = _run_of(file, at, "<")
    if "".join(file.words[at : opening.stop]) != "<<<" or file.word(at - 1) == "operator":
        return None
    end = opening.stop
    while file.word(end) not in ("", ";", ")", "}") and end < at + _MAX_CONFIGURATION_TOKENS:
        closing = _run_of(file, end, ">")
        if len("".join(file.words[end : closing.stop])) >= len(">>>"):
            parts = split_expressions(file, opening.stop, end)
            name = before_angles(file, at - 1)
            is_plain = file.is_name(name) and file.word(name - 1) not in (".", "->", "##")
            block, shared = _part(parts, 1), _part(parts, 2)
            return Launch(file, name if is_plain else None, opening, closing, block, shared)
        end = (file.partners.get(end, end) if file.words[end] in OPENERS else end) + 1
    return None


def named_function(file: SourceFile, argument: range) -> int | None:
    """The name in an argument such as `(void*)&kernel<4>` or `reinterpret_cast<void*>(kernel)`."""
    last = argument.stop - 1
    while file.word(last) == ")" and last > argument.start:
        opener = file.partners.get(last, last)
        if opener > argument.start and file.is_name(before_angles(file, opener - 1)):
            return None
        last -= 1
    name = before_angles(file, last)
    is_plain = name in argument and file.word(name - 1) not in (".", "->", "##")
    return name if is_plain and file.is_name(name) else None


def _run_of(file: SourceFile, at: int, bracket: str) -> range:
    stop = at
    while file.word(stop) in (bracket, bracket * 2):
        stop += 1
    return range(at, stop)


def _part(parts: list[range], number: int) -> range | None:
    return parts[number] if number < len(parts) and parts[number] else None
