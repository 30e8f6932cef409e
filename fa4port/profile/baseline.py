"""The speed of a route against Composable Kernel, kept in the user's cache for later programs."""

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path

from fa4port import __version__
from fa4port.files import cache_dir, write_atomically

SPEED_VERSION = 1


@dataclass(frozen=True)
class Speed:
    ratio: float
    """CK's time over the route's, in the profiled case where that is least."""
    measured: bool
    """False if both times are modelled."""
    case: str


def read_speed(target: str, route: str = "native") -> Speed | None:
    """None if this version of fa4port, whose kernels it describes, has stored nothing readable."""
    try:
        record = json.loads(_path(target, route).read_bytes())
        if (record["version"], record["fa4port"]) != (SPEED_VERSION, __version__):
            return None
        speed = Speed(float(record["ratio"]), record["measured"] is True, str(record["case"]))
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return speed if 0 < speed.ratio < math.inf else None


def write_speed(target: str, route: str, speed: Speed) -> None:
    """A modelled speed never replaces a measured one."""
    stored = read_speed(target, route)
    if speed.measured or not (stored and stored.measured):
        record = {"version": SPEED_VERSION, "fa4port": __version__, **asdict(speed)}
        write_atomically(_path(target, route), json.dumps(record).encode())


def _path(target: str, route: str) -> Path:
    return cache_dir() / "speeds" / f"{target}-{route}.json"
