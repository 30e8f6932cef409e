"""What every runner does: start a command, and say how it ended."""

import signal
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fa4port import processes
from fa4port.emulator import Fault, Launch


@dataclass(frozen=True)
class Execution:
    finished: processes.Finished
    faults: Sequence[Fault] = ()
    launches: Sequence[Launch] = ()
    # The library calls that the emulator computed on the host.
    stand_ins: Sequence[str] = ()
    # The mean of the runner's timed calls, between two events.
    seconds_per_call: float | None = None

    def abnormal_end(self, timeout: float | None) -> str | None:
        """How the process was stopped, or None if it exited by itself."""
        if self.faults:
            return "\n".join(_one_for_each_place(self.faults))
        if self.finished.timed_out:
            return f"did not finish in {timeout:g} s; it hangs, or needs a longer `timeout`"
        if self.finished.returncode < 0:
            return self.with_last_words(f"crashed: {signal.strsignal(-self.finished.returncode)}")
        return None

    def with_last_words(self, message: str) -> str:
        return "\n".join([message, *self.finished.stderr.strip().splitlines()[-3:]])


def _one_for_each_place(faults: Sequence[Fault]) -> Iterator[str]:
    """Every instance of a template would repeat its fault."""
    by_place: dict[object, list[Fault]] = {}
    for fault in faults:
        by_place.setdefault((fault.kind, fault.frames or fault), []).append(fault)
    for first, *others in by_place.values():
        kernels = len({fault.kernel for fault in others} - {first.kernel})
        yield str(first) + f"\n  also in {kernels} more kernel{'s' * (kernels > 1)}" * bool(kernels)


@dataclass(frozen=True)
class Runner:
    """Runs binaries as they are. `name` is for programs to read, and `label` for people."""

    name: str
    label: str
    api: str = "hip"
    prefix: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    # How often a call is made again, to time it, after its outputs are saved.
    timed_calls: int = 0

    def execute(
        self,
        command: processes.Command,
        *,
        cwd: Path | None = None,
        timeout: float | None = None,
        capture: bool = True,
    ) -> Execution:
        finished = processes.run(
            [*self.prefix, *command], cwd=cwd, env=self.env, timeout=timeout, capture=capture
        )
        return Execution(finished)
