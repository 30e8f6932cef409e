"""The edits that put kernels into their wavefront mode, and the reason for each choice."""

from collections.abc import Iterator

from fa4port.findings import Edit, Fidelity, Finding, Span, WarpUse
from fa4port.rules.dialect import launch_bounds_arguments
from fa4port.rules.waiting import Wait
from fa4port.rules.wavefront import MAX_SPREAD_THREADS, POINTERS, SPREAD_KERNEL, Modes
from fa4port.syntax.calls import split_expressions
from fa4port.syntax.launches import named_function
from fa4port.syntax.outline import Function
from fa4port.syntax.source import SourceFile

_SPREAD_FUNCTION = "FA4PORT_SPREAD_FUNCTION"
_NAMED_BARRIERS = "FA4PORT_NAMED_BARRIERS"
_HELPERS = ("spread.h",)
# These take the block size in a place that cannot be edited.
_OTHER_LAUNCHERS = ("cudaKernelNodeParams", "cuLaunchKernel", "hipLaunchKernelGGL")


def wavefront_findings(modes: Modes) -> Iterator[Finding]:
    has_needs = bool(modes.waits) or any(
        finding.warps & (WarpUse.NAMED_BARRIERS | WarpUse.PACKED) for finding in modes.sites
    )
    for function in modes.mode_dependent:
        if modes.graph.is_kernel(function):
            reached = modes.reached_from(function) if has_needs else {function}
            yield from _kernel_findings(modes, function, sorted(reached, key=_place))
        elif function in modes.spread and modes.reads_mode(function):
            is_whole = modes.graph.is_device_code(function)
            bodies = [function.body] if is_whole else _device_lambdas(function)
            edits = sum((_open_with(function.file, at, [_SPREAD_FUNCTION]) for at in bodies), ())
            yield _exact(_place(function), f"{function.name} runs in a spread kernel", edits)
    if modes.spread:
        yield from _launch_findings(modes)
        yield from _bounds_findings(modes)
        yield from _occupancy_findings(modes)
        yield from _outside_findings(modes)


def _place(function: Function) -> Span:
    return function.file.span(function.name_at)


def _exact(span: Span, message: str, edits: tuple[Edit, ...]) -> Finding:
    return Finding("wavefront", span, message, edits=edits, helpers=_HELPERS)


def _conflict(span: Span, message: str) -> Finding:
    return Finding("wavefront-conflict", span, message, Fidelity.MANUAL)


def _kernel_findings(modes: Modes, kernel: Function, reached: list[Function]) -> Iterator[Finding]:
    def first(use: WarpUse) -> Finding | None:
        return next(filter(None, (modes.needs(function, use) for function in reached)), None)

    waits = [modes.waits[function] for function in reached if function in modes.waits]
    wait = max(waits, key=lambda wait: wait.is_certain, default=None)
    is_spread = kernel in modes.spread
    markers = [SPREAD_KERNEL] * is_spread + [_NAMED_BARRIERS] * bool(first(WarpUse.NAMED_BARRIERS))
    helpers = _HELPERS * is_spread + ("barrier.h",) * (_NAMED_BARRIERS in markers)
    span, name = _place(kernel), kernel.name
    fidelity = Fidelity.APPROXIMATE if wait and kernel in modes.too_large else Fidelity.EXACT
    message = f"{name}: {_reason(modes, kernel, wait)}"
    code = "wavefront-spread" if is_spread else "wavefront"
    yield Finding(
        code, span, message, fidelity, _open_with(kernel.file, kernel.body, markers), helpers
    )
    if modes.choice == "64" and wait:
        yield _conflict(span, f"{name} has {wait.what} ({wait.span}), which --wavefront 64 breaks")
    if is_spread and (packed := first(WarpUse.PACKED)):
        yield _conflict(packed.span, f"this needs two warps a wavefront, but {name} is spread")
    if is_spread and (threads := modes.largest_block(kernel)) > MAX_SPREAD_THREADS:
        yield _conflict(
            span,
            f"{name} is launched with {threads} threads a block, but with a wavefront for each "
            f"warp at most {MAX_SPREAD_THREADS} fit",
        )


def _reason(modes: Modes, kernel: Function, wait: Wait | None) -> str:
    if modes.choice == "native":
        return "one warp a wavefront, since the target's wavefronts have 32 lanes"
    mode = "one warp a wavefront" if kernel in modes.spread else "two warps a wavefront"
    if modes.choice != "auto":
        return f"{mode}, as --wavefront {modes.choice} asks"
    if wait and kernel in modes.too_large:
        threads = modes.too_large[kernel]
        return f"{mode} despite {wait.what} ({wait.span}): a block of {threads} cannot be spread"
    if wait:
        return f"{mode}, because of {wait.what} ({wait.span})"
    if cause := modes.spread.get(kernel):
        return f"{mode}, since it shares code or launches with what has {cause.what} ({cause.span})"
    return f"{mode}, since its warps wait for each other only all together"


def _device_lambdas(function: Function) -> Iterator[range]:
    file = function.file
    for at in function.body:
        if file.words[at] == "__device__":
            opener = next(
                (token for token in range(at, function.body.stop) if file.words[token] == "{"), at
            )
            yield range(opener, file.partners.get(opener, opener) + 1)


def _open_with(file: SourceFile, body: range, markers: list[str]) -> tuple[Edit, ...]:
    """Make `markers` the first statements. Each #if branch may have its own opening brace."""
    present = file.words[body.start : body.start + 2 * len(markers)]
    text = "".join(f" {marker};" for marker in markers if marker not in present)
    openers = (at for at in body if file.words[at] == "{" and file.partners.get(at) == body[-1])
    return tuple(file.insert_after(at, text) for at in openers) if text else ()


def _wrap(file: SourceFile, tokens: range, function: str) -> tuple[Edit, ...]:
    if function.rpartition("::")[2] in file.words_of(tokens):
        return ()
    is_braced = file.words[tokens.start] == "{"
    return file.wrap(tokens, function) + (file.insert_before(tokens[0], "dim3"),) * is_braced


def _is_spread(modes: Modes, kernels: list[Function]) -> bool:
    """With no kernels, it asks about those that are launched through pointers."""
    return (kernels[0] if kernels else POINTERS) in modes.spread


def _launch_findings(modes: Modes) -> Iterator[Finding]:
    for launch in modes.analysis.launches:
        if not _is_spread(modes, modes.launched_by(launch)):
            continue
        file = launch.file
        span = file.span(launch.opening[0])
        if launch.configuration:
            edits = _wrap(file, launch.configuration, "fa4port::spread_config")
            yield _exact(span, "the block is doubled, since its kernel is spread", edits)
        elif (
            launch.block is None or "__VA_ARGS__" in file.words[launch.block[0] : launch.block.stop]
        ):
            yield _conflict(span, "the block size of this launch is not written here; spell it out")
        elif edits := _wrap(file, launch.block, "fa4port::spread_block"):
            yield _exact(span, "the block is doubled, since its kernel is spread", edits)
    has_escaped = any(kernel in modes.spread for kernel in modes.escaping)
    for file, at in modes.analysis.project.find(*_OTHER_LAUNCHERS):
        closer = file.partners.get(at + 1, at) if file.word(at + 1) == "(" else at
        kernels = modes.graph.named_by(set(file.words[at:closer]), file.path)
        kernels = list(filter(modes.graph.is_kernel, kernels))
        if any(kernel in modes.spread for kernel in kernels) or (has_escaped and not kernels):
            message = f"{file.words[at]} cannot double the block of a spread kernel; use <<<>>>"
            yield _conflict(file.span(at), message)


def _bounds_findings(modes: Modes) -> Iterator[Finding]:
    """Bounds on a prototype or in a macro are widened too; a wider bound is always correct."""
    for file, at in modes.analysis.project.find("__launch_bounds__"):
        arguments = launch_bounds_arguments(file, at)
        owners = modes.graph.owners(file, at)
        if not owners and arguments:
            following = file.words[arguments[-1].stop : arguments[-1].stop + 6]
            owners = modes.graph.named_by(set(following), file.path)
        if arguments and arguments[0] and any(owner in modes.spread for owner in owners):
            edits = _wrap(file, arguments[0], "fa4port::spread_bound")
            yield _exact(file.span(at), "the bound is doubled, as the block is", edits)


def _spread_queries(
    modes: Modes, name: str, kernel_at: int
) -> Iterator[tuple[SourceFile, int, list[range]]]:
    """The calls of `name` about a spread kernel, each with the arguments after the kernel."""
    for file, at in modes.analysis.project.find(name):
        arguments = split_expressions(file, at + 2, file.partners.get(at + 1, at + 2))
        if len(arguments) > kernel_at and all(arguments):
            named = named_function(file, arguments[kernel_at])
            kernels = modes.graph.named(file.words[named], file.path) if named else []
            if _is_spread(modes, kernels):
                yield file, at, arguments[kernel_at + 1 :]


def _occupancy_findings(modes: Modes) -> Iterator[Finding]:
    for file, at, rest in _spread_queries(
        modes, "cudaOccupancyMaxActiveBlocksPerMultiprocessor", 1
    ):
        edits = _wrap(file, rest[0], "fa4port::spread_bound") if rest else ()
        yield _exact(file.span(at), "the block size is doubled, as at the launch", edits)
    for file, at, rest in _spread_queries(modes, "cudaOccupancyMaxPotentialBlockSize", 2):
        if len(rest) > 1:
            edits = _wrap(file, rest[1], "fa4port::spread_limit")
        else:
            added = ", 0" * (not rest) + ", fa4port::spread_limit(0)"
            edits = (file.insert_before(file.partners[at + 1], added),)
        yield _exact(file.span(at), "a spread kernel's block is limited", edits)


def _outside_findings(modes: Modes) -> Iterator[Finding]:
    for file, at in modes.outside_uses:
        if modes.spreads_all or file.path in modes.spread:
            edit = file.insert_before(at, "fa4port::spread::")
            yield _exact(file.span(at), f"{file.words[at]} is read in a spread kernel", (edit,))
