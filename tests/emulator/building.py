"""Build the tests' HIP programs and run them in the emulator."""

from dataclasses import dataclass
from pathlib import Path

from fa4port import processes
from fa4port.emulator import Fault, Launch, Options, runtime_library, session
from fa4port.targets import TARGETS, get_target
from fa4port.toolchain import ensure_toolchain
from fa4port.toolchain.compiler import compile_object, link

PROGRAMS = Path(__file__).with_name("programs")
EMULATED = [name for name, target in TARGETS.items() if target.emulated]


@dataclass
class Run:
    returncode: int
    stdout: str
    stderr: str
    faults: list[Fault]
    launches: list[Launch]
    peak_memory: int

    def expect_clean(self):
        """The self-checking programs print only what went wrong, and then "checked N"."""
        *complaints, verdict = self.stdout.splitlines() or [""]
        problems = [*map(str, self.faults), *complaints, *self.stderr.splitlines()]
        assert (self.returncode, problems) == (0, []), "\n".join(problems[:20])
        assert int(verdict.removeprefix("checked ")) > 0


def build(source, target="gfx942", flags=()):
    toolchain = ensure_toolchain()
    compiled = compile_object(toolchain, PROGRAMS / source, get_target(target), flags)
    return link(toolchain, [compiled.path, runtime_library(toolchain)], "program").path


def run(source, *arguments, target="gfx942", flags=(), env=None, **options):
    program = build(source, target, flags)
    with session(ensure_toolchain(), get_target(target), Options(**options)) as emulated:
        variables = {**emulated.env, **(env or {})}
        finished = processes.run([program, *arguments], env=variables, timeout=600)
        assert not finished.timed_out
        reports = emulated.faults(), emulated.launches(), emulated.peak_memory()
    return Run(finished.returncode, finished.stdout.decode(), finished.stderr, *reports)


def line_of(source, marker):
    """The number of the one line that ends in the comment `// marker`."""
    lines = (PROGRAMS / source).read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if line.endswith(f"// {marker}"))
    return number
