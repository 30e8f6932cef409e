"""Find, for each kernel and variable of a capture, its counterpart in the port."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fa4port import processes
from fa4port.capture.debug_types import Type, parameters_of, variables_of
from fa4port.capture.names import demangled, neutral
from fa4port.capture.stored import Launch
from fa4port.capture.summary import plain_name
from fa4port.errors import CheckFailed
from fa4port.ir.module import Function, Module
from fa4port.ir.places import Places
from fa4port.lazy import cached_property
from fa4port.toolchain import Toolchain
from fa4port.toolchain.stages import Stages

NEAR_MISSES_SHOWN = 3


class Unit:
    def __init__(self, name: str, stages: Stages) -> None:
        self.name = name
        self.stages = stages
        self._toolchain = stages.command.toolchain

    def defines(self, names: set[str]) -> bool:
        """Asked first, since it is much quicker than reading the module."""
        listed = self._tool("llvm-nm", "--defined-only", "-j").split()
        return not names.isdisjoint(map(plain_name, listed))

    @cached_property
    def module(self) -> Module:
        return Module(self._tool("opt", "-S", "-disable-verify"))

    @cached_property
    def with_all_types(self) -> "Unit":
        """clang describes a class only where its constructor is compiled, often on the host."""
        command = self.stages.command
        command = replace(command, arguments=[*command.arguments, "-fstandalone-debug"])
        return Unit(self.name, replace(self.stages, command=command))

    @cached_property
    def variables(self) -> dict[str, tuple[str, Type]]:
        """The symbol and the type of each, by its neutral name."""
        types = variables_of(self.module)
        names = demangled(self._toolchain, filter(None, types), whole=True)
        return {neutral(name): (symbol, types[symbol]) for symbol, name in names.items()}

    def _tool(self, tool: str, *flags: str) -> str:
        return processes.run_tool([self._toolchain.tool(tool), *flags, self.stages.device_ir.path])


@dataclass(frozen=True)
class PortKernel:
    unit: Unit
    function: Function
    name: str
    """With its namespaces and template arguments."""
    signature: str

    @property
    def symbol(self) -> str:
        return self.function.symbol[1:].strip('"')

    @cached_property
    def parameters(self) -> list[tuple[str, Type]]:
        parameters = parameters_of(self.unit.module, self.function)
        if parameters is None:
            raise CheckFailed(f"{self.unit.name} is built without the debug information (-g)")
        if all(type_.is_described(set()) for _, type_ in parameters):
            return parameters
        module = self.unit.with_all_types.module
        return parameters_of(module, module.functions[self.function.symbol]) or parameters


@dataclass(frozen=True)
class Match:
    launch: Launch
    name: str
    """The kernel's in CUDA, with its template arguments."""
    kernel: PortKernel
    variables: dict[int, tuple[str, Type]]
    """The port's symbol and type, by the index of the region."""


def match_launches(
    toolchain: Toolchain, launches: Sequence[Launch], units: Mapping[str, Stages]
) -> list[Match]:
    symbols = [launch.symbol for launch in launches]
    names, signatures = (demangled(toolchain, symbols, whole=whole) for whole in (False, True))
    kernels = _port_kernels(toolchain, set(map(plain_name, symbols)), units)
    variables = (r.variable for launch in launches for r in launch.regions if r.variable)
    variable_names = demangled(toolchain, variables, whole=True)
    neutral_names = {symbol: neutral(name) for symbol, name in variable_names.items()}
    by_name: dict[str, list[PortKernel]] = {}
    for kernel in kernels:
        by_name.setdefault(neutral(kernel.name), []).append(kernel)
    matches = []
    for launch in launches:
        name = names[launch.symbol]
        if neutral(name) not in by_name:
            raise CheckFailed(_absence(launch, name, kernels))
        kernel = _only_one(launch, signatures[launch.symbol], by_name[neutral(name)])
        _check_sizes(launch, name, kernel)
        held = kernel.unit.variables
        found = {
            index: held[neutral_names[region.variable]]
            for index, region in enumerate(launch.regions)
            if neutral_names.get(region.variable) in held
        }
        matches.append(Match(launch, name, kernel, found))
    return matches


def _port_kernels(
    toolchain: Toolchain, wanted: set[str], units: Mapping[str, Stages]
) -> list[PortKernel]:
    kernels = []
    for unit in (Unit(name, stages) for name, stages in units.items() if stages.is_hip):
        if unit.defines(wanted):
            held = unit.module.functions.values()
            functions = {each.symbol[1:].strip('"'): each for each in held if each.is_kernel}
            names, signatures = (demangled(toolchain, functions, whole=w) for w in (False, True))
            kernels += [PortKernel(unit, f, names[s], signatures[s]) for s, f in functions.items()]
    return kernels


def _only_one(launch: Launch, signature: str, candidates: list[PortKernel]) -> PortKernel:
    """Tell overloads apart, and private kernels of one name in several units."""
    tests: list[Callable[[PortKernel], bool]] = [
        lambda kernel: neutral(kernel.signature) == neutral(signature),
        lambda kernel: _sizes(kernel) == list(map(len, launch.arguments)),
        # nvcc names an anonymous namespace after its file.
        lambda kernel: _as_in_a_symbol(Path(kernel.unit.name).name) in launch.symbol,
    ]
    for test in tests:
        if len(candidates) > 1:
            candidates = list(filter(test, candidates)) or candidates
    # A header's kernel is the same in every unit that includes it.
    different = {(k.symbol, Places(k.unit.module).of_function(k.function)) for k in candidates}
    if len(different) > 1:
        places = " and ".join(sorted(f"{place.file}:{place.line}" for _, place in different))
        raise CheckFailed(
            f"{signature} could be the kernel at {places}; rename one, or name it in `skip_kernels`"
        )
    return candidates[0]


def _as_in_a_symbol(file: str) -> str:
    return "_{}_{}_".format(len(file), re.sub(r"\W", "_", file))


def _sizes(kernel: PortKernel) -> list[int]:
    return [type_.size for _, type_ in kernel.parameters]


def _check_sizes(launch: Launch, name: str, kernel: PortKernel) -> None:
    cuda, port = list(map(len, launch.arguments)), _sizes(kernel)
    if len(cuda) != len(port):
        raise CheckFailed(f"{name} has {len(cuda)} parameters in CUDA, and {len(port)} in the port")
    for (parameter, _), wanted, size in zip(kernel.parameters, cuda, port, strict=True):
        if size and size != wanted:
            raise CheckFailed(
                f"{name} cannot be replayed: {parameter} has {wanted} bytes in CUDA, and {size} in "
                "the port"
            )


def _absence(launch: Launch, name: str, kernels: Sequence[PortKernel]) -> str:
    near = [k.name for k in kernels if plain_name(k.symbol) == plain_name(launch.symbol)]
    if shown := ", ".join(near[:NEAR_MISSES_SHOWN]):
        return f"the port has no {name}; its instances include {shown}"
    return f"the port has no kernel {name}; if it is not the project's, name it in `skip_kernels`"
