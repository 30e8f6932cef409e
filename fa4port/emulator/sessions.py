"""A session tells the emulator what to be, and collects what it saw."""

import ctypes
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fa4port import processes
from fa4port.emulator.blas_libraries import stand_in_folders
from fa4port.emulator.library import runtime_library
from fa4port.emulator.reports import Fault, Launch, read_faults, read_launch
from fa4port.errors import BadInput
from fa4port.files import cache_dir, digest
from fa4port.targets import TARGETS, Target
from fa4port.toolchain import Toolchain

PACKAGE = Path(__file__).parent
DECODER = ("code_object.py", "disassembly.py", "encoding.py", "lane_maps.py", "program.py")


@dataclass(frozen=True)
class Options:
    sanitize: bool = False
    # Seeds the order in which waves take turns. Without it they run in index order.
    schedule: int | None = None
    profile: bool = False
    # Host threads; by default one for each core.
    threads: int | None = None


@dataclass(frozen=True)
class Session:
    toolchain: Toolchain
    target: Target
    folder: Path

    @property
    def env(self) -> dict[str, str]:
        """The variables that make a child process run on the emulator."""
        folders = [runtime_library(self.toolchain).parent, *stand_in_folders(self.toolchain)]
        search_path = filter(None, [*map(str, folders), os.environ.get("LD_LIBRARY_PATH")])
        return {
            "FA4PORT_EMULATOR_SESSION": str(self.folder),
            "LD_LIBRARY_PATH": os.pathsep.join(search_path),
        }

    def attach(self) -> ctypes.CDLL:
        """Load the emulator into this process. Ports loaded afterwards run on it.

        A fault then ends only its kernel: later calls return an error until the next attach.
        """
        runtime = ctypes.CDLL(str(runtime_library(self.toolchain)))
        runtime.fa4portAttach(os.fsencode(self.folder))
        return runtime

    def faults(self) -> list[Fault]:
        """The first fault of each kind at each place in the source, since each attach."""
        found: dict[object, Fault] = {}
        attaches = 0
        events = list(self._events("fault", "attach"))
        faults = iter(read_faults(self.toolchain, [x for x in events if x["event"] == "fault"]))
        for event in events:
            if event["event"] == "attach":
                attaches += 1
                continue
            fault = next(faults)
            place = fault.frames or fault.instruction or fault.message
            found.setdefault((attaches, fault.kind, fault.kernel, place), fault)
        return list(found.values())

    def launches(self) -> list[Launch]:
        """Every launch that ran to its end, in order."""
        return [read_launch(self.toolchain, self.folder, event) for event in self._events("launch")]

    def stand_ins(self) -> list[str]:
        """The calls of hipBLAS and hipBLASLt that were computed on the host."""
        return sorted({event["call"] for event in self._events("stand-in")})

    def peak_memory(self) -> int:
        """The most device memory that was allocated at once, in bytes."""
        return max((event["peak"] for event in self._events("peak", "launch")), default=0)

    def _events(self, *names: str) -> Iterator[dict[str, Any]]:
        openings = tuple(f'{{"event":"{name}"' for name in names)
        with (self.folder / "events").open(errors="replace") as lines:
            for line in lines:
                # A killed process can leave half a line.
                if line.startswith(openings) and line.endswith("\n"):
                    yield json.loads(line)


@contextmanager
def session(
    toolchain: Toolchain, target: Target, options: Options | None = None
) -> Iterator[Session]:
    """Read `faults()` and `launches()` inside the block; what they return stays valid after it."""
    if not target.emulated:
        emulated = ", ".join(name for name, known in TARGETS.items() if known.emulated)
        raise BadInput(f"the emulator does not run {target.name}; it runs {emulated}")
    settings = _settings(toolchain, target, options or Options())
    with tempfile.TemporaryDirectory(prefix="fa4port-emulator-") as name:
        folder = Path(name)
        text = "".join(f"{key}={value}\n" for key, value in settings.items())
        (folder / "settings").write_bytes(os.fsencode(text))
        (folder / "events").touch()
        yield Session(toolchain, target, folder)


def _settings(toolchain: Toolchain, target: Target, options: Options) -> dict[str, object]:
    decoder = b"".join((PACKAGE / name).read_bytes() for name in DECODER)
    programs = (
        cache_dir() / "emulator/programs" / digest(toolchain.identity.encode() + decoder)[:32]
    )
    programs.mkdir(parents=True, exist_ok=True)
    return {
        "target": target.name,
        "part": target.part,
        "lds_bytes": target.lds_bytes,
        "lds_banks": target.lds_banks,
        "compute_units": target.compute_units,
        "memory_bytes": target.memory_bytes,
        "sanitize": int(options.sanitize),
        "shuffle": int(options.schedule is not None),
        "seed": (options.schedule or 0) % 2**64,
        "profile": int(options.profile),
        "threads": options.threads or processes.available_cores(),
        "python": sys.executable,
        "objdump": toolchain.tool("llvm-objdump"),
        "programs": programs,
    }
