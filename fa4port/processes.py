"""Run other programs so that none outlives a timeout, an interrupt or fa4port itself."""

import os
import shutil
import signal
import subprocess
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

from fa4port.errors import Missing

Command = Sequence[str | Path]
Item = TypeVar("Item")
Result = TypeVar("Result")

_running: set[subprocess.Popen[bytes]] = set()
_cancelled = threading.Event()


@dataclass(frozen=True)
class Finished:
    returncode: int
    stdout: bytes
    stderr: str
    timed_out: bool = False


def run(
    command: Command,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
    capture: bool = True,
) -> Finished:
    """Run `command` in a process group of its own. `env` adds to the environment.

    Without `capture` it shares our standard streams.
    """
    output = subprocess.PIPE if capture else None
    if shutil.which(command[0]) is None:
        raise Missing(f"cannot start {command[0]}: there is no such program")
    process = subprocess.Popen(
        [*_die_with_us(), *map(str, command)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL if capture else None,
        stdout=output,
        stderr=output,
        start_new_session=True,
    )
    timed_out = False
    with process:
        _running.add(process)
        try:
            if _cancelled.is_set():
                _kill(process)
            stdout, stderr = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            timed_out = True
            _kill(process)
            stdout, stderr = process.communicate()
        finally:
            _kill(process)
            _running.discard(process)
    said = (stderr or b"").decode(errors="replace")
    return Finished(process.returncode, stdout or b"", said, timed_out)


def run_tool(command: Command, *, cwd: Path | None = None) -> str:
    """The output of a tool that we rely on. If it fails, what it was to provide is missing."""
    finished = run(command, cwd=cwd)
    if finished.returncode:
        last_words = " ".join(finished.stderr.strip().splitlines()[-3:])
        raise Missing(f"{Path(command[0]).name} failed: {last_words}")
    return finished.stdout.decode(errors="replace")


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int | None = None
) -> list[Result]:
    """Map `work` over `items` in threads. An interrupt also kills the programs that they run."""
    pool = ThreadPoolExecutor(jobs or available_cores())
    try:
        return list(pool.map(work, items))
    except (KeyboardInterrupt, SystemExit):
        _cancelled.set()
        for process in list(_running):
            _kill(process)
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        _cancelled.clear()


def stop_if_interrupted() -> None:
    """For long work under `in_parallel` that runs no program, and so cannot be killed."""
    if _cancelled.is_set():
        raise KeyboardInterrupt


@cache
def _die_with_us() -> list[str]:
    """A prefix that has the kernel kill the child if we die with no chance to, where one exists."""
    setpriv = shutil.which("setpriv")
    prefix = [setpriv, "--pdeathsig", "KILL", "--"] if setpriv else []
    works = prefix and not subprocess.run([*prefix, "true"], capture_output=True).returncode
    return prefix if works else []


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
