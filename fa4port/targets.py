"""The AMD GPUs that fa4port ports to."""

from dataclasses import dataclass
from typing import Literal

from fa4port.errors import BadInput

KIB = 1024
GIB = 1024**3


@dataclass(frozen=True)
class Target:
    name: str
    part: str
    lanes: int
    lds_bytes: int
    lds_banks: int
    fp8: Literal["none", "fnuz", "ocp"]
    compute_units: int
    memory_bytes: int
    emulated: bool


TARGETS = {
    target.name: target
    for target in (
        Target("gfx90a", "MI250X", 64, 64 * KIB, 32, "none", 110, 64 * GIB, emulated=True),
        Target("gfx942", "MI300X", 64, 64 * KIB, 32, "fnuz", 304, 192 * GIB, emulated=True),
        Target("gfx950", "MI355X", 64, 160 * KIB, 64, "ocp", 256, 288 * GIB, emulated=True),
        Target("gfx1100", "RX 7900", 32, 64 * KIB, 32, "none", 96, 24 * GIB, emulated=False),
        Target("gfx1201", "RX 9070", 32, 64 * KIB, 32, "ocp", 64, 16 * GIB, emulated=False),
    )
}
DEFAULT_TARGET = "gfx942"


def get_target(name: str) -> Target:
    if name not in TARGETS:
        raise BadInput(f"unknown target {name!r}; the targets are {', '.join(TARGETS)}")
    return TARGETS[name]
