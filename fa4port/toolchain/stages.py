"""Compile a unit of a port in stages, so that the compiled view costs no second reading of it.

    source --> device IR --> code object --+
       |                                   v
       +-----------------------------> host IR --> object

The stages are the jobs that clang's driver would run anyway, each cut where it holds LLVM IR.
In a tuned port, the tuner takes both kinds of IR to the object, as it does in the port's own build.
"""

import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, replace
from functools import cache
from pathlib import Path

from fa4port import processes
from fa4port.files import cache_dir, digest, file_digest, replacing, write_atomically
from fa4port.ir.jobs import Job, from_ir, parse_jobs
from fa4port.ir.places import Place
from fa4port.lazy import cached_property
from fa4port.port import Port, Unit
from fa4port.targets import get_target
from fa4port.toolchain.aiter import composable_kernel_flags
from fa4port.toolchain.cached_clang import ClangCommand, CompileError, Product
from fa4port.toolchain.compiler import compile_command
from fa4port.toolchain.layout import Toolchain
from fa4port.toolchain.torch import torch_flags
from fa4port.tuning.passes import Outcome
from fa4port.tuning.tuner import REPORT_SPILLS, Tuner, cramped_kernels

RELOCATABLE = "-fgpu-rdc"
_UNOPTIMISED = ("-Xclang", "-disable-llvm-passes")


@dataclass(frozen=True)
class Stages:
    """Each stage runs when it is first needed, unless it is cached. It may raise CompileError."""

    command: ClangCommand
    is_tuned: bool = False

    @classmethod
    def of(cls, toolchain: Toolchain, port: Port, unit: Unit, root: Path) -> "Stages":
        flags = [*port.flags, *unit.flags, *torch_flags(port, unit)]
        if unit.hip and "ck" in port.routes.values():
            flags += composable_kernel_flags(toolchain)
        target = get_target(port.target) if unit.hip else None
        return cls(compile_command(toolchain, root / unit.path, target, flags, root), port.is_tuned)

    @property
    def is_hip(self) -> bool:
        return any(flag.startswith("--offload-arch=") for flag in self.command.arguments)

    @property
    def is_relocatable(self) -> bool:
        return RELOCATABLE in self.command.arguments

    @cached_property
    def device_ir(self) -> Product:
        """Bitcode as the front end made it, in which every function is still a call."""
        only = ("--cuda-device-only", "--no-gpu-bundle-output", "-emit-llvm", *_UNOPTIMISED)
        return self._with(*only).run()

    @cached_property
    def host_ir(self) -> Product | None:
        """Optimised bitcode. Relocatable code has none, since its two halves travel together."""
        if self.is_relocatable or not self.is_hip:
            return None
        if self.is_tuned:
            return self._with("--cuda-host-only", "-emit-llvm").run()
        embedded = ("-Xclang", "-fcuda-include-gpubinary", "-Xclang", str(self._code_object.path))
        return self._with("--cuda-host-only", "-emit-llvm", *embedded).run()

    @cached_property
    def object(self) -> Product:
        host, toolchain = self.host_ir, self.command.toolchain
        if host is None:
            return self.command.run()

        def assemble(product: Path) -> None:
            flags = ["-O3", "-fPIC", *_UNOPTIMISED, "-c", str(host.path), "-o", str(product)]
            self._run([str(toolchain.clang), *flags])

        def tune(product: Path) -> None:
            with self._jobs(self._with(), product) as (jobs, scratch):
                tuner = Tuner(jobs, self._run, scratch, processes.stop_if_interrupted)
                tuner.finish(self.device_ir.path, host.path)
            outcomes = {symbol[1:]: list(map(astuple, x)) for symbol, x in tuner.outcomes.items()}
            write_atomically(_notes_of(product), json.dumps(outcomes).encode())

        if self.is_tuned:
            inputs = [file_digest(self.device_ir.path), *self.command.arguments]
            made = derived(
                toolchain, host.path, ".o", [*inputs, *code_version("ir", "tuning")], tune
            )
        else:
            made = derived(toolchain, host.path, ".o", [], assemble)
        return Product(made.path, made.cached and host.cached and self.device_ir.cached)

    @property
    def outcomes(self) -> dict[str, list[Outcome]]:
        """What the tuner did to each kernel, by its symbol."""
        if not (self.is_tuned and self.host_ir):
            return {}
        return {
            symbol: [
                Outcome(name, applied, detail, tuple(map(Place._make, trail)))
                for name, applied, detail, trail in outcomes
            ]
            for symbol, outcomes in json.loads(_notes_of(self.object.path).read_bytes()).items()
        }

    @property
    def lacks_registers(self) -> bool:
        """Whether a kernel spills, or would but for the tuner's lowering its bound."""
        if self.is_tuned or not self.host_ir:
            return any(each.name == "bound" for some in self.outcomes.values() for each in some)
        return bool(json.loads(_notes_of(self._code_object.path).read_bytes()))

    @cached_property
    def _code_object(self) -> Product:
        device = self._with("--cuda-device-only", "--gpu-bundle-output")

        def make(product: Path) -> None:
            with self._jobs(device, product) as ((first, *rest), _):
                remarks = self._run([*from_ir(first, self.device_ir.path), REPORT_SPILLS])
                for job in rest:
                    self._run(job)
            write_atomically(_notes_of(product), json.dumps(cramped_kernels(remarks)).encode())

        settings = [*device.arguments, REPORT_SPILLS]
        return derived(device.toolchain, self.device_ir.path, ".hipfb", settings, make)

    @contextmanager
    def _jobs(self, command: ClangCommand, product: Path) -> Iterator[tuple[list[Job], Path]]:
        """The driver's jobs, and the folder in which they keep their files."""
        with tempfile.TemporaryDirectory() as scratch:
            whole = [str(command.toolchain.clang), *command.arguments, "-o", str(product), "-###"]
            listed = processes.run(whole, cwd=command.root, env={"TMPDIR": scratch})
            yield parse_jobs(listed.stderr), Path(scratch)

    def _with(self, *flags: str) -> ClangCommand:
        # Both halves must agree on the name that tells this unit's symbols from another's.
        command = self.command
        identity = json.dumps([command.arguments, file_digest(command.root / command.inputs[0])])
        arguments = [*command.arguments, f"-cuid={digest(identity.encode())[:16]}", *flags]
        return replace(command, arguments=arguments, suffix=".bc")

    def _run(self, job: Job) -> str:
        finished = processes.run(job, cwd=self.command.root)
        if finished.returncode:
            name = self.command.inputs[0].removeprefix("./")
            raise CompileError(f"{name} does not compile", finished.stderr)
        return finished.stderr


def _notes_of(product: Path) -> Path:
    return product.with_name("notes.json")


@cache
def code_version(*packages: str) -> list[str]:
    """Changes with the code of these packages of fa4port, so that it can key what they make."""
    top = Path(__file__).parent.parent
    return [file_digest(path) for name in packages for path in sorted(top.glob(f"{name}/*.py"))]


def derived(
    toolchain: Toolchain,
    source: Path,
    suffix: str,
    settings: Sequence[str],
    make: Callable[[Path], None],
) -> Product:
    """The file that `make` writes, which depends on nothing but `source` and `settings`."""
    from filelock import FileLock

    key = digest(json.dumps([toolchain.identity, file_digest(source), settings]).encode())
    product = cache_dir() / "derived" / key[:32] / f"product{suffix}"
    if product.exists():
        return Product(product, cached=True)
    product.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(product.with_suffix(".lock")):
        if product.exists():
            return Product(product, cached=True)
        with replacing(product) as scratch:
            make(scratch)
    return Product(product, cached=False)
