"""Compile a port until its marks agree with the compiled view, and collect the verdicts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from fa4port.findings import Finding, Span
from fa4port.migrate.compile_errors import error_findings, without_repeats
from fa4port.migrate.compiling import Compiled, finish_units, preview_launches, view_units
from fa4port.migrate.deciding import decide, decide_sizes
from fa4port.migrate.drafting import Draft
from fa4port.migrate.generating import Generated, generate
from fa4port.migrate.marking import wavefront_of
from fa4port.migrate.origins import Origins
from fa4port.migrate.overlay import overlay
from fa4port.migrate.plans import Plan
from fa4port.migrate.registration import absent_kernel_findings
from fa4port.migrate.verdicts import verdicts
from fa4port.rules.decisions import Decisions
from fa4port.rules.unused import stops_compiler
from fa4port.targets import get_target
from fa4port.toolchain import Toolchain

# The second round mostly confirms the first. More follow if the launches, which an untuned port
# knows last, call for the workspace, whose mark can in turn bring marks for loops.
MAX_ROUNDS = 4


@dataclass(frozen=True)
class Judgement:
    decisions: Decisions
    errors: list[Finding]
    not_compiled: dict[str, str]
    """The units that lack a header of a third party's, each with its name."""


def judge(
    draft: Draft, decisions: Decisions, toolchain: Toolchain, plan_of: Callable[[Generated], Plan]
) -> Judgement:
    generated = generate(draft, decisions)
    rounds, target = 0, get_target(draft.options.target)
    while True:
        rounds += 1
        plan = plan_of(generated)
        origins = Origins(draft, generated, plan)
        with overlay(plan) as root:
            units = view_units(plan, toolchain, root)
            decisions = decide(units, origins, decisions)
            compiled, generated = generated, generate(draft, decisions)
            # The back end takes long over a tensor-core kernel, so let it see the final marks.
            preview_launches(units, toolchain)
            sized = decide_sizes(units, origins, decisions, target)
            if set(sized.outgrowing) - set(decisions.outgrowing):
                decisions, generated = sized, generate(draft, sized)
            if generated.edits != compiled.edits and rounds < MAX_ROUNDS:
                continue
            finish_units(units, toolchain, target.name)
            is_cramped = any(each.lacks_registers for each in units)
            is_unknown = any(each.log for each in units) and decisions.lacks_registers
            decisions = replace(decisions, lacks_registers=is_cramped or is_unknown)
            outgrowing = decisions.outgrowing
            decisions = decide_sizes(units, origins, decisions, target)
            is_sized = decisions.outgrowing == outgrowing
            generated = generate(draft, decisions) if is_cramped or not is_sized else generated
            if (
                is_sized and generated.files.keys() == compiled.files.keys()
            ) or rounds >= MAX_ROUNDS:
                return _conclude(draft, decisions, units, origins)


def _conclude(
    draft: Draft, decisions: Decisions, units: list[Compiled], origins: Origins
) -> Judgement:
    findings = verdicts(units, origins, get_target(draft.options.target), wavefront_of(draft))
    for each in units:
        findings += absent_kernel_findings(each, origins, _start_of(draft, each))
    reach = {each.unit.path: _files_of(draft, each) for each in units}
    unused = _never_needed(draft, units, reach, origins)
    standing = [f for f in draft.findings if f.blocks and _name_of(f) not in unused]
    # CUTLASS always has unported places. Only PTX that the view finds reached explains an error.
    is_viewed = all(each.kernels for each in units if each.log)
    library = draft.sources.project.library
    standing = [f for f in standing if f.span.path not in library or (f.edits and is_viewed)]
    errors: list[Finding] = []
    not_compiled = {}
    for each in (each for each in units if each.log):
        files = reach[each.unit.path]
        found = error_findings(each, origins, _start_of(draft, each))
        if each.missing_header and not found[0].message.startswith("in a hand edit"):
            not_compiled[each.unit.path] = each.missing_header
        elif not any(f.span.path in files and stops_compiler(f) for f in standing):
            errors += found  # Otherwise they may only follow from what has been reported.
    if not_compiled:
        seen = set().union(*(files for name, files in reach.items() if name not in not_compiled))
        unused += [name for name in decisions.unused if name[0] not in seen]
        findings += [f for f in decisions.findings if f.span.path not in seen]
    decisions = replace(decisions, unused=sorted(unused), findings=findings)
    return Judgement(decisions, without_repeats(errors, findings), not_compiled)


def _source_of(draft: Draft, unit: Compiled) -> str | None:
    return next((name for name, out in draft.output_of.items() if out == unit.unit.path), None)


def _files_of(draft: Draft, unit: Compiled) -> set[str]:
    source, project = _source_of(draft, unit), draft.sources.project
    return project.included_by(source) if source in project.files else {_start_of(draft, unit).path}


def _start_of(draft: Draft, unit: Compiled) -> Span:
    lifted = draft.lifted.get(unit.unit.path)
    return lifted.span if lifted else Span(_source_of(draft, unit) or unit.unit.path, 0, 0, 1, 1)


def _name_of(finding: Finding) -> list[str]:
    return [finding.span.path, finding.code, finding.message]


def _never_needed(
    draft: Draft, units: Sequence[Compiled], reach: dict[str, set[str]], origins: Origins
) -> list[list[str]]:
    """The unported places that every unit with them in it has compiled without."""
    project = draft.sources.project
    reached = {
        (origin.span.path, origin.span.line)
        for each in units
        for kernel in each.kernels or ()
        for origin in map(origins.first, kernel.unported)
        if origin
    }
    candidates = [f for f in draft.findings if f.blocks and stops_compiler(f)]
    needed = []
    for finding in candidates:
        path = finding.span.path
        users = [each for each in units if path in reach[each.unit.path]]
        failed = [each for each in users if each.log]
        if path not in project.files or not users or finding.code in ("unported-header", "cutlass"):
            needed.append(_name_of(finding))
        elif failed:
            # Only the back end refuses unported PTX, and the view knows which of it is reached.
            file, at = draft.analysis.token_of(finding.span)
            lines = range(finding.span.line, file.span_of_text(*[finding.span.end] * 2).line + 1)
            is_known = finding.edits and all(each.kernels for each in failed)
            is_known = is_known and not project.outlines[path].macro_at(at)
            if not is_known or any((path, line) in reached for line in lines):
                needed.append(_name_of(finding))
    names = {tuple(_name_of(finding)) for finding in candidates} - set(map(tuple, needed))
    return list(map(list, names))
