"""Finish the compilation of one unit, from the IR of its two halves, with its kernels tuned."""

import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from fa4port.ir import jobs, pipelines, primitives
from fa4port.ir.jobs import Job
from fa4port.ir.launches import Launch, launches_of
from fa4port.ir.module import Function, Module
from fa4port.ir.places import Places
from fa4port.tuning import host, shaping
from fa4port.tuning.host import Fit
from fa4port.tuning.passes import Outcome, Tuning, run_passes, why_not_fitted

Run = Callable[[Job], str]
"""Runs a command and returns what it said. It raises if the command fails."""

TUNABLE = frozenset({"mma", "copy_async"})
REPORT_SPILLS = "-Rpass-analysis=kernel-resource-usage"
# With at most this many threads a block, each wavefront may have all of a SIMD's registers.
ROOMY_BLOCK = 256
_HALF_THE_REGISTERS = 256

_UNROLL = (
    "-passes=thinlto-pre-link<O3>,function(sroa,infer-address-spaces,gvn,"
    "instcombine<no-verify-fixpoint>,simplifycfg,loop-simplify,lcssa,instnamer)",
    "-simplifycfg-max-small-block-size=-1",
)
# Sums must stay whole from one round of a loop to the next.
_BACK_END = ("-mllvm", "-amdgpu-codegenprepare-break-large-phis=false")
_USAGE = re.compile(
    r"Function Name: (\S+).*? VGPRs: (\d+).*?AGPRs: (\d+).*?VGPRs Spill: (\d+)", re.DOTALL
)


def cramped_kernels(remarks: str) -> list[str]:
    """Those that spill with registers to spare, by what the back end said under REPORT_SPILLS."""
    usages = (_USAGE.match(f"Function Name{part}") for part in remarks.split("Function Name")[1:])
    return [
        f"@{usage[1]}"
        for usage in usages
        if usage and int(usage[4]) and int(usage[2]) + int(usage[3]) <= _HALF_THE_REGISTERS
    ]


class Tuner:
    def __init__(
        self,
        commands: Sequence[Job],
        run: Run,
        scratch: Path,
        between_kernels: Callable[[], None] = lambda: None,
    ) -> None:
        """`commands` are the driver's: the device's compiler, what links its output, the host's."""
        self._device_job, *self._links, self._host_job = commands
        self._run, self._scratch, self._between_kernels = run, scratch, between_kernels
        self._opt = str(Path(self._device_job[0]).with_name("opt"))
        self._twins: dict[str, Fit] = {}
        self.outcomes: dict[str, list[Outcome]] = {}
        """By the kernels' symbols."""

    def finish(self, device_ir: Path, host_ir: Path) -> None:
        """`device_ir` is not optimised, and `host_ir` is."""
        self._host = Module(self._through_opt(host_ir, pipelines.NAME_VALUES))
        self._launches = launches_of(self._host)
        text = self._through_opt(device_ir, pipelines.LINES_ONLY)
        is_tunable = any(primitives.name_of(each) in TUNABLE for each in Module(text).functions)
        try:
            device = self._tuned(text) if is_tunable else Module(text)
            spilling = cramped_kernels(self._compile(device))
        except Exception as error:
            if not is_tunable:
                raise
            # A fault of the tuner costs speed, and must not cost the build.
            detail = f"it failed, so the plain form is built: {type(error).__name__}"
            self.outcomes = {symbol: [Outcome("tuner", False, detail)] for symbol in self.outcomes}
            self._twins, device = {}, Module(text)
            spilling = cramped_kernels(self._compile(device))
        if sum(self._make_room(device, symbol) for symbol in spilling):
            self._compile(device)
        for job in self._links:
            self._run(job)
        code_object = jobs.output_of(self._links[-1]).read_bytes()
        whole = host.complete(
            self._through_opt(host_ir, "-passes=no-op-module"), code_object, self._twins
        )
        self._run(
            [*jobs.from_ir(self._host_job, self._written("host", whole)), "-disable-llvm-passes"]
        )

    def _tuned(self, text: str) -> Module:
        hidden = self._written("hidden", primitives.hide(text))
        module = Module(self._through_opt(hidden, *pipelines.INLINE))
        kernels = [
            function
            for function in module.functions.values()
            if function.is_kernel and TUNABLE & set(map(primitives.name_of, function.globals()))
        ]
        shapes = {kernel.symbol: self._fit(module, kernel) for kernel in kernels}
        module = Module(self._through_opt(self._written("fitted", str(module)), *_UNROLL))
        symbols = {primitives.name_of(symbol): symbol for symbol in module.functions}
        for symbol, shape in shapes.items():
            self._between_kernels()
            kernel = module.functions[symbol]
            run_passes(module, Tuning(kernel, shape, self.outcomes[symbol]), symbols)
        mode = primitives.float_mode(text)
        for symbol in filter(primitives.is_primitive, module.functions):
            primitives.reveal(module.functions[symbol], mode)
        return module

    def _fit(self, module: Module, kernel: Function) -> shaping.Shape | None:
        launches = self._launches_of(kernel.symbol)
        shape = shaping.likely_shape(module, kernel, launches)
        refusal = why_not_fitted(kernel, Places(module), shape)
        if refusal or shape is None:
            self.outcomes[kernel.symbol] = list(filter(None, [refusal]))
            return None
        self.outcomes[kernel.symbol] = [
            Outcome("fit", True, "for blocks of {} x {} x {}".format(*shape))
        ]
        if not host.is_only_launched_as(self._host, kernel.symbol, shape, launches):
            self._add_twin(module, kernel, Fit(shape))
        shaping.fit(module, kernel, shape)
        return shape

    def _make_room(self, module: Module, symbol: str) -> bool:
        """Lower the bound of a kernel that spills, if its launches may keep to a lower one."""
        kernel = module.functions.get(symbol)
        if not kernel or not kernel.is_kernel or symbol.endswith(host.TWIN_SUFFIX):
            return False
        sizes = [math.prod(each.block) for each in self._launches_of(symbol) if each.block]
        threads = math.ceil(min(sizes, default=1) / ROOMY_BLOCK) * ROOMY_BLOCK
        is_spread = "enter_spread_kernel" in map(primitives.name_of, kernel.globals())
        if is_spread or threads >= shaping.bound_of(module, kernel) or "!reqd_work" in kernel.head:
            return False
        self._add_twin(module, kernel, Fit(most_threads=threads))
        module.set_attribute(kernel, shaping.BOUND, f"1,{threads}")
        outcome = Outcome("bound", True, f"more registers, for blocks of up to {threads} threads")
        self.outcomes.setdefault(symbol, []).append(outcome)
        return True

    def _add_twin(self, module: Module, kernel: Function, fit: Fit) -> None:
        twin = kernel.copy(kernel.symbol + host.TWIN_SUFFIX)
        module.functions[twin.symbol] = twin
        self._twins[kernel.symbol] = fit
        self.outcomes[twin.symbol] = [Outcome("fit", False, "it is tuned for another block")]

    def _launches_of(self, symbol: str) -> list[Launch]:
        return [launch for launch in self._launches if f"@{launch.symbol}" == symbol]

    def _compile(self, device: Module) -> str:
        job = jobs.from_ir(self._device_job, self._written("tuned", str(device)))
        return self._run([*job, *_BACK_END, REPORT_SPILLS])

    def _through_opt(self, source: Path, *flags: str) -> str:
        output = self._scratch / "opt.ll"
        self._run([self._opt, "-S", *flags, str(source), "-o", str(output)])
        return output.read_text(encoding="utf-8")

    def _written(self, name: str, text: str) -> Path:
        path = self._scratch / f"{name}.ll"
        path.write_text(text, encoding="utf-8")
        return path
