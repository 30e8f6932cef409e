"""Run the rules over a project, in the one order in which they depend on each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fa4port.findings import Finding
from fa4port.migrate.options import Options
from fa4port.rules.assembly import AssemblyRule
from fa4port.rules.dialect import dialect_findings
from fa4port.rules.guards import apply_older_archs, guard_findings, with_portable_branches
from fa4port.rules.names import NameRule
from fa4port.rules.namespaces import namespace_findings
from fa4port.rules.pytorch import pytorch_findings
from fa4port.rules.shared_memory import shared_memory_findings
from fa4port.rules.spreading import wavefront_findings
from fa4port.rules.unused import excuse_unused, usage_of
from fa4port.rules.vectors import vector_findings
from fa4port.rules.versions import compiler_for
from fa4port.rules.wavefront import Modes
from fa4port.syntax.analysis import Analysis
from fa4port.syntax.project import Project
from fa4port.targets import get_target


@dataclass(frozen=True)
class Rewrite:
    analysis: Analysis
    findings: list[Finding]
    spreads_all: bool


def rewrite(
    project: Project,
    about_includes: Sequence[Finding],
    hipify_answers: Mapping[str, str],
    arch: str,
    options: Options,
) -> Rewrite:
    target = get_target(options.target)
    analysis = Analysis(project, compiler_for(arch))
    assembly = AssemblyRule(project)
    findings = [
        *about_includes,
        *NameRule(analysis, hipify_answers).findings(),
        *namespace_findings(analysis),
        *pytorch_findings(project),
        *assembly.findings(),
        *dialect_findings(analysis),
        *vector_findings(analysis),
    ]

    # What cannot be ported decides which branches are taken, and those decide what is used.
    analysis = with_portable_branches(analysis, findings)
    findings = [*apply_older_archs(analysis, findings), *guard_findings(analysis)]
    usage = usage_of(analysis, findings)

    choice = options.wavefront if target.lanes == 64 else "native"
    modes = Modes(analysis, usage, findings, choice)
    limits = [*wavefront_findings(modes), *shared_memory_findings(analysis, modes, target)]
    findings = excuse_unused(analysis, usage, findings, limits)
    return Rewrite(analysis, assembly.absorb_inner_edits(findings), modes.spreads_all)
