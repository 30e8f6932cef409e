"""Lift a whole PTX module to a HIP source file."""

import math
from dataclasses import dataclass, field

from fa4port.ptx import layout, syntax, variables
from fa4port.ptx.divergence import why_warps_need_own_wavefronts
from fa4port.ptx.functions import LiftedFunction, identifier, lift_function
from fa4port.ptx.operands import Operands
from fa4port.ptx.parser import parse_module
from fa4port.ptx.problems import CLUSTER, UNSUPPORTED, Problem, PtxError, Translation, malformed
from fa4port.ptx.scope import Callee, Names, Requirements, Symbol, Variable
from fa4port.targets import Target

MAX_SPREAD_THREADS = 512

_SYSTEM_CALLS = {
    "vprintf": "ptx::call_printf",
    "__assertfail": "ptx::call_assert_fail",
    "malloc": "ptx::call_malloc",
    "free": "ptx::call_free",
}
_LAUNCHER = """\
extern "C" hipError_t launch_{name}(
    dim3 grid, dim3 block, void** arguments, size_t shared_bytes, hipStream_t stream) {{
  const void* kernel = reinterpret_cast<const void*>({name});
  return hipLaunchKernel(kernel, grid, {block}, arguments, shared_bytes, stream);
}}"""


def lift_module(text: str, target: Target, wavefront: str, include_prefix: str) -> Translation:
    """HIP for the module `text`. `wavefront` is "auto", "32" or "64"."""
    try:
        return lift_parsed(parse_module(text), target, wavefront, include_prefix)
    except PtxError as error:
        return Translation(_refusal(error.problem()), problems=(error.problem(),))


def lift_parsed(
    module: syntax.Module, target: Target, wavefront: str, include_prefix: str
) -> Translation:
    if module.address_size != 64:
        raise PtxError(UNSUPPORTED, "only modules with 64-bit addresses are ported")
    if not any(function.body for function in module.functions):
        raise malformed("the module defines no kernel and no function")
    return _Lifter(module, target, wavefront).translation(include_prefix)


@dataclass
class _Lifter:
    module: syntax.Module
    target: Target
    wavefront: str
    symbols: dict[str, Symbol] = field(default_factory=dict)
    functions: dict[str, LiftedFunction] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    shared: Requirements = field(default_factory=lambda: Requirements({"ptx/module.h"}))

    def translation(self, include_prefix: str) -> Translation:
        names = Names(taken=(identifier(f.name) for f in self.module.functions if f.is_kernel))
        definitions = self._define_variables(names)
        self._lift_functions(names)
        callees = [f for f in self.functions.values() if not f.source.is_kernel]
        kernels = [f for f in self.functions.values() if f.source.is_kernel]
        parts = [
            "namespace ptx = fa4port::ptx;",
            "\n".join(definitions),
            "\n".join(f"{self._callee_head(function)};" for function in callees),
            *(_definition(self._callee_head(function), function.lines) for function in callees),
            *(self._kernel(function) for function in kernels),
        ]
        everything = [self.shared, *(f.requirements for f in self.functions.values())]
        headers = tuple(sorted({header for each in everything for header in each.headers}))
        includes = "\n".join(f'#include "{include_prefix}{header}"' for header in headers)
        problems = tuple(sorted(self.problems, key=lambda problem: problem.line))
        top = "".join(map(_refusal, problems[:1])) + f"// Lifted from PTX by fa4port.\n{includes}"
        text = "\n\n".join(part for part in (top, *parts) if part) + "\n"
        approximate = any(each.approximate for each in everything)
        return Translation(text, headers, frozenset(self.shared.needs), approximate, problems)

    def _define_variables(self, names: Names) -> list[str]:
        operands = Operands(self.symbols.get, self.shared)
        lines = []
        for declaration in self.module.variables:
            name = names.fresh("var", declaration.name)
            self.symbols[declaration.name] = Variable(name, declaration.space)
            try:
                lines += layout.wrap(variables.define(declaration, name, operands), "")
            except PtxError as error:
                self.problems.append(error.problem(declaration.line))
        return lines

    def _lift_functions(self, names: Names) -> None:
        defined = {function.name: function for function in self.module.functions if function.body}
        for function in self.module.functions:
            if function.name not in defined:
                self.symbols[function.name] = Callee(_SYSTEM_CALLS.get(function.name, ""), function)
            elif function.body and not function.is_kernel:
                name = names.fresh("fn", function.name)
                self.symbols[function.name] = Callee(f"{name}<fa4port_spread>", function)
        taken = {x.pointer for x in self.symbols.values() if isinstance(x, Variable)}
        for function in defined.values():
            try:
                self.functions[function.name] = lift_function(function, self.symbols.get, taken)
                self.problems += self.functions[function.name].problems
            except PtxError as error:
                self.problems.append(error.problem(function.line))

    def _callee_head(self, function: LiftedFunction) -> str:
        """A template, since kernels in either wavefront mode may call it."""
        callee = self.symbols[function.source.name]
        name = callee.text.partition("<")[0] if isinstance(callee, Callee) else ""
        head = f"static __device__ void {name}({', '.join(function.parameters)})"
        return "\n".join(["template <bool fa4port_spread>", *layout.wrap(head, "")])

    def _kernel(self, kernel: LiftedFunction) -> str:
        reached = self._reached_from(kernel)
        directives = kernel.source.directives
        threads = math.prod(directives.get("reqntid") or directives.get("maxntid") or (0,))
        self._check_resources(kernel, reached)
        reason = self._reason_to_spread(kernel, reached, threads)

        prologue = []
        if reason:
            self.shared.needs.add("spread")
            prologue += [f"// A wavefront for each warp: {reason}.", "FA4PORT_SPREAD_KERNEL;"]
        if any("named_barriers" in function.requirements.needs for function in reached):
            prologue.append("FA4PORT_NAMED_BARRIERS;")
        bound = f"fa4port::spread_bound({threads})" if reason else threads
        attributes = f"__launch_bounds__({bound}) " if threads else ""
        name = identifier(kernel.source.name)
        head = f'extern "C" __global__ void {attributes}{name}(\n'
        head += "\n".join(layout.wrap(f"{', '.join(kernel.parameters)})", "    "))
        block = "fa4port::spread_block(block)" if reason else "block"
        launcher = _LAUNCHER.format(name=name, block=block)
        return f"{_definition(head, prologue + kernel.lines)}\n\n{launcher}"

    def _reached_from(self, kernel: LiftedFunction) -> list[LiftedFunction]:
        names = [kernel.source.name]
        for name in names:
            callees = self.functions[name].requirements.callees & self.functions.keys()
            names += sorted(callees - set(names))
        return [self.functions[name] for name in names]

    def _reason_to_spread(
        self, kernel: LiftedFunction, reached: list[LiftedFunction], threads: int
    ) -> str | None:
        if self.target.lanes == 32:
            return None
        calls_synchronize = any("barrier" in f.requirements.needs for f in reached[1:])
        reasons = (
            "it waits on a named barrier or an mbarrier"
            if "spread" in function.requirements.needs
            else why_warps_need_own_wavefronts(function.steps, calls_synchronize)
            for function in reached
        )
        reason = next(filter(None, reasons), None)
        if reason and self.wavefront == "64":
            self._refuse(kernel, f"cannot run with --wavefront 64: {reason}")
        reason = reason or ("--wavefront 32 was given" if self.wavefront == "32" else None)
        if reason and "reqntid" in kernel.source.directives and threads > MAX_SPREAD_THREADS:
            limit = f"can have at most {MAX_SPREAD_THREADS} threads a block"
            self._refuse(kernel, f"{limit}, since each warp needs a wavefront: {reason}")
        return reason

    def _check_resources(self, kernel: LiftedFunction, reached: list[LiftedFunction]) -> None:
        if any("cluster" in directive for directive in kernel.source.directives):
            self._refuse(kernel, "is launched in clusters", CLUSTER)
        mentioned = {name for function in reached for name in function.module_names}
        declared = [variable for variable in self.module.variables if variable.name in mentioned]
        for body in filter(None, (function.source.body for function in reached)):
            declared += [x for x in body.flattened() if isinstance(x, syntax.Declaration)]
        size = sum(variables.size_of(x) for x in declared if x.space == "shared")
        if size > self.target.lds_bytes:
            limit = f"{self.target.name} has {self.target.lds_bytes}"
            self._refuse(kernel, f"needs {size} bytes of shared memory, and {limit}")

    def _refuse(self, kernel: LiftedFunction, message: str, code: str = UNSUPPORTED) -> None:
        self.problems.append(Problem(code, f"{kernel.source.name} {message}", kernel.source.line))


def _definition(head: str, lines: list[str]) -> str:
    body = (part for line in lines for part in layout.wrap(line, "" if line[-2:] == ":;" else "  "))
    return "\n".join([f"{head} {{", *body, "}"])


def _refusal(problem: Problem) -> str:
    """Instructions are missing from an incomplete port, so it must not build."""
    return f'#error "the PTX is not fully ported: see fa4port\'s finding for line {problem.line}"\n'
