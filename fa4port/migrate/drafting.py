"""All of a port that follows from its sources alone, before anything is compiled."""

import posixpath
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from fa4port.cute.survey import cute_files
from fa4port.errors import BadInput
from fa4port.findings import Fidelity, Finding, Span
from fa4port.lazy import cached_property
from fa4port.migrate.hipify import hipify_answers
from fa4port.migrate.options import Options
from fa4port.migrate.ptx_modules import modules_to_lift
from fa4port.migrate.rewriting import rewrite
from fa4port.migrate.sources import Sources
from fa4port.migrate.units import LENIENT_FLAGS, clang_flags
from fa4port.port import Port
from fa4port.rules import versions
from fa4port.rules.includes import include_findings, libraries_of, relative_path
from fa4port.rules.lookup import CUDA_LIKE_NAME
from fa4port.rules.platforms import ROCM_FLAG
from fa4port.rules.pytorch import uses_pytorch
from fa4port.syntax.analysis import Analysis
from fa4port.syntax.encoding import decode
from fa4port.syntax.project import Project
from fa4port.syntax.source import SourceFile
from fa4port.targets import get_target
from fa4port.templates import HELPER_FOLDER

if TYPE_CHECKING:
    from fa4port.manifest.top_level import Manifest
    from fa4port.ptx.problems import Translation


@dataclass(frozen=True)
class Lifted:
    translation: "Translation"
    span: Span
    """Where findings about it are reported."""


@dataclass
class Draft:
    sources: Sources
    manifest: "Manifest | None"
    options: Options
    codes: Collection[str]
    port: Port
    arch: str
    analysis: Analysis
    findings: list[Finding]
    output_of: dict[str, str]
    """The output of each source file that the port has."""
    hipify_used: bool
    files: dict[str, str] = field(default_factory=dict)
    """Generated files that have no source."""
    lifted: dict[str, Lifted] = field(default_factory=dict)
    """The units that were lifted from PTX, by their outputs."""

    @cached_property
    def lifted_project(self) -> Project:
        """Lifted text is C++ like any other, and is marked in the same way."""
        files = {
            name: SourceFile(name, each.translation.text) for name, each in self.lifted.items()
        }
        return Project(files, {name: [] for name in files}, {name: [] for name in files}, [])


def draft_port(
    sources: Sources,
    manifest: "Manifest | None",
    options: Options,
    blank: Port,
    codes: Collection[str],
) -> Draft:
    """`blank` is the port's record, as far as it is known before any source is read.

    `codes` are those of all rules.
    """
    project = sources.project
    every = sum(sources.unit_flags.values(), sources.flags)
    sources.flags.include_dirs += sources.guessed_dirs
    arch = versions.choose_arch(every.archs)
    port = replace(blank, flags=[*LENIENT_FLAGS, *clang_flags(sources, sources.flags)])
    if uses_pytorch(project):  # Its build defines this, and what is checked must be what ships.
        port.flags.insert(len(LENIENT_FLAGS), f"-D{ROCM_FLAG}=1")
    port.libraries.extend(dict.fromkeys([*libraries_of(project), *every.libraries]))
    output_of = sources.output_names()

    words = {word for file in project.files.values() for word in file.places}
    answers = hipify_answers(set(filter(CUDA_LIKE_NAME.fullmatch, words)))
    folders = sources.output_dirs(every.include_dirs + sources.guessed_dirs)
    about_includes = [*sources.findings, *include_findings(project, output_of, folders)]
    analysis, findings = rewrite(project, about_includes, answers or {}, arch)
    has_hipify = answers is not None
    draft = Draft(
        sources, manifest, options, codes, port, arch, analysis, findings, output_of, has_hipify
    )
    _route(draft)
    _lift_modules(draft)
    _lift_cute(draft)
    return draft


def _route(draft: Draft) -> None:
    # Of a tree's entry points, only those in the files that were given can be routed.
    project, options = draft.sources.project, draft.options
    defined = {f.name for outline in project.outlines.values() for f in outline.functions}
    is_whole_tree = "." in draft.port.sources
    entries = [
        entry
        for entry in (draft.manifest.attention if draft.manifest else ())
        if is_whole_tree or entry.entry.rpartition("::")[2] in defined
    ]
    if not entries and options.route not in ("native", "ck"):
        return
    from fa4port.manifest.top_level import Manifest
    from fa4port.routes.routing import route_entry_points

    manifest = (draft.manifest or Manifest()).model_copy(update={"attention": entries})
    target = get_target(options.target)
    routing = route_entry_points(
        draft.sources.root, draft.analysis.graph, draft.findings, manifest, target, options.route
    )
    draft.findings = routing.findings
    draft.port.routes.update(routing.routes)
    draft.files |= routing.files
    for name in routing.dropped:
        del draft.output_of[name]


def _lift_modules(draft: Draft) -> None:
    names, findings = modules_to_lift(draft.sources, draft.port.sources)
    draft.findings += findings
    for name in names:
        from fa4port.ptx.lift import lift_module

        output = f"{posixpath.splitext(name)[0]}.hip"
        if output in draft.output_of.values():
            raise BadInput(f"{name} and another source would both become {output}")
        draft.output_of[name] = output
        text, _ = decode(draft.sources.data[name], name)
        lifted = lift_module(text, relative_path(HELPER_FOLDER, output) + "/")
        span = Span(name, 0, 0, 1, 1)
        draft.lifted[output] = Lifted(lifted, span)
        fidelity = Fidelity.APPROXIMATE if lifted.approximate else Fidelity.EXACT
        draft.findings.append(Finding("ptx-lifted", span, f"{name} is lifted to HIP", fidelity))
        draft.findings += (
            Finding(
                problem.code, replace(span, line=problem.line), problem.message, Fidelity.MANUAL
            )
            for problem in lifted.problems
        )


def _lift_cute(draft: Draft) -> None:
    """Only CuTe DSL files that are named, or that lie directly in a named folder, count."""
    root = draft.sources.root
    files = [file for name in draft.port.sources for file in cute_files(root / name)]
    if draft.options.variants and not files:
        raise BadInput("--variant needs FlashAttention-4's flash_attn/cute among the sources")
    if not files:
        return
    from fa4port.cute.port_folder import port_files

    ported = port_files(files, root, draft.options.variants)
    draft.files |= ported.files
    draft.lifted |= {name: Lifted(*each) for name, each in ported.lifted.items()}
    draft.findings += ported.findings
