"""Read the CSV files that rocprofv3 writes."""

import csv
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from fa4port.errors import Missing

Record = TypeVar("Record")
# The runtime's own kernels, which fill and copy memory.
RUNTIME_PREFIX = "__amd_rocclr_"


@dataclass(frozen=True, order=True)
class Dispatch:
    """Times are in nanoseconds."""

    start: int
    end: int
    symbol: str
    threads: int
    lds_bytes: int


def read_dispatches(folder: Path) -> list[Dispatch]:
    """The output of --kernel-trace, in the order of starting."""
    return sorted(_read(folder, "kernel_trace", _dispatch))


def read_counters(folder: Path) -> dict[str, dict[str, float]]:
    """The output of --pmc: for each kernel, each counter's sum over its dispatches."""
    sums: dict[str, dict[str, float]] = {}
    for symbol, name, value in _read(folder, "counter_collection", _counter):
        counters = sums.setdefault(symbol, {})
        counters[name] = counters.get(name, 0) + value
    return sums


def busy_share(dispatches: Sequence[Dispatch]) -> float | None:
    """The share of the time from the first start to the last end in which some kernel runs."""
    if not dispatches:
        return None
    first = reached = min(dispatches).start
    busy = 0
    for dispatch in sorted(dispatches):
        busy += max(dispatch.end - max(dispatch.start, reached), 0)
        reached = max(reached, dispatch.end)
    return busy / (reached - first) if busy else None


def _dispatch(row: Mapping[str, str]) -> Dispatch:
    start, end = int(row["start_timestamp"]), int(row["end_timestamp"])
    if end < start:
        raise ValueError("the kernel ends before it starts")
    threads = math.prod(int(row[f"workgroup_size_{axis}"]) for axis in "xyz")
    # ROCm 6 has the second name.
    lds_bytes = row.get("lds_block_size") or row["group_segment_size"]
    return Dispatch(start, end, _symbol(row), threads, int(lds_bytes))


def _counter(row: Mapping[str, str]) -> tuple[str, str, float]:
    value = float(row["counter_value"])
    if not math.isfinite(value):
        raise ValueError(f"{row['counter_name']} is {value}")
    return _symbol(row), row["counter_name"], value


def _symbol(row: Mapping[str, str]) -> str:
    return row["kernel_name"].removesuffix(".kd")


def _read(folder: Path, kind: str, parse: Callable[[dict[str, str]], Record]) -> Iterator[Record]:
    """There is a file for each process and pass. Releases differ in the case of the headings."""
    for path in sorted(folder.rglob(f"*{kind}.csv")):
        with path.open(newline="", encoding="utf-8", errors="replace") as file:
            lines = csv.reader(file)
            try:
                headings = [heading.lower() for heading in next(lines, [])]
                for fields in filter(None, lines):
                    if len(fields) != len(headings):
                        raise ValueError(f"{len(fields)} fields under {len(headings)} headings")
                    row = dict(zip(headings, fields, strict=True))
                    if not row["kernel_name"].startswith(RUNTIME_PREFIX):
                        yield parse(row)
            except KeyError as error:
                raise Missing(f"rocprofv3's {path.name} has no column {error}") from error
            except (ValueError, csv.Error) as error:
                place = f"line {lines.line_num} of rocprofv3's {path.name}"
                raise Missing(f"cannot read {place}: {error}") from error
