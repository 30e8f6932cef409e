"""The stages that lead from sources to a plan. None changes the sources or the port."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from fa4port.errors import BadInput, Missing
from fa4port.files import digest
from fa4port.findings import Finding
from fa4port.migrate import walking
from fa4port.migrate.catalogue import RULES
from fa4port.migrate.drafting import Draft, draft_port
from fa4port.migrate.generating import Generated, generate
from fa4port.migrate.options import Compiling, Options, options_of
from fa4port.migrate.packaging import SETUP, read_packaging
from fa4port.migrate.plans import Plan
from fa4port.migrate.reconciling import reconcile
from fa4port.migrate.selecting import Selection, expand_database, inner_ports, select
from fa4port.migrate.settings import flags_of, manifest_of
from fa4port.migrate.sources import Sources
from fa4port.port import RECORD_NAME, Port, require_port
from fa4port.rules.decisions import Decisions

if TYPE_CHECKING:
    from fa4port.manifest.top_level import Manifest
    from fa4port.toolchain import Toolchain


def plan(sources: Sequence[Path], out: Path, options: Options | None = None) -> Plan:
    options = options or Options()
    try:
        return _plan(*expand_database([walking.located(path) for path in sources], options), out)
    except OSError as error:
        raise BadInput(f"cannot read {error.filename}: {error.strerror}") from error


def plan_again(out: Path, compiling: Compiling = Compiling.IF_INSTALLED) -> Plan:
    """The plan for the sources and options that the port in `out` was made with."""
    port = require_port(out)
    root = port.source_folder(out)
    options = replace(options_of(port, out), compiling=compiling)
    return plan([root / name for name in port.sources], out, options)


def _plan(given: list[Path], options: Options, out: Path) -> Plan:
    selection = select(given, out, options)
    root = selection.root
    manifest = manifest_of(root)
    # The routes may leave no use of CUTLASS, and then the port is spared its headers.
    may_route = bool(manifest and manifest.attention) and options.route != "rewrite"
    sources = _load(selection, manifest, options, not may_route)
    included = [root / name for name in sources.data if not name.startswith("../")]
    if options.inplace and set(inner_ports(included, root)) - set(selection.earlier.taken_in):
        selection = select(given, out, options, included)
        sources = _load(selection, manifest, options, not may_route)

    def draft_of(sources: Sources) -> Draft:
        recorded = options.for_record(root)
        blank = Port(options.target, selection.source_root, selection.names, recorded, {}, [])
        return draft_port(sources, manifest, options, blank, RULES)

    draft = draft_of(sources)
    if may_route and any(each.blocks and each.code == "cutlass" for each in draft.findings):
        draft = draft_of(sources := _load(selection, manifest, options, True))

    def plan_of(generated: Generated) -> Plan:
        if selection.asked is not None:
            generated.findings = _findings_about(selection.asked, generated.findings, sources)
        return reconcile(generated, sources, selection.out, selection.earlier, options)

    decisions = _recorded_decisions(selection, draft)
    if not (sources.project.units or draft.lifted):
        return plan_of(generate(draft, decisions))
    try:
        toolchain = _toolchain(draft)
    except Missing as error:
        if options.compiling is Compiling.ALWAYS:
            raise
        made = plan_of(generate(draft, decisions))
        return replace(made, not_compiled={unit.path: str(error) for unit in made.port.units})
    from fa4port.migrate.judging import judge

    judged = judge(draft, decisions, toolchain, plan_of)
    lacking = {unit: f"{header} was not found" for unit, header in judged.not_compiled.items()}
    return replace(plan_of(generate(draft, judged.decisions, judged.errors)), not_compiled=lacking)


def _toolchain(draft: Draft) -> "Toolchain":
    compiling = draft.options.compiling
    if compiling is Compiling.NEVER:
        raise Missing("--no-compile was given")
    from fa4port.toolchain import ensure_toolchain, find_toolchain
    from fa4port.toolchain.aiter import composable_kernel_flags, find_composable_kernel

    toolchain = find_toolchain() if compiling is Compiling.IF_INSTALLED else ensure_toolchain()
    if toolchain is None:
        raise Missing("there is no toolchain yet; `fa4port setup` installs it")
    if "ck" in draft.port.routes.values():
        if compiling is Compiling.IF_INSTALLED and not find_composable_kernel(toolchain):
            raise Missing("Composable Kernel is not here yet; `fa4port setup --ck` installs it")
        composable_kernel_flags(toolchain)
    return toolchain


def _recorded_decisions(selection: Selection, draft: Draft) -> Decisions:
    """Those of the earlier port. Its findings hold only for the same sources and options."""
    port, sources = selection.earlier.port, draft.sources
    try:
        decisions = Decisions.from_record(port.decisions if port else {})
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        if not draft.options.force:
            raise BadInput(f"{selection.out / RECORD_NAME} is damaged ({error!r})") from error
        decisions = Decisions()
    names = sorted({*sources.project.files, *(each.span.path for each in draft.lifted.values())})
    inputs = [(name, digest(sources.data.get(name, b""))) for name in names]
    now = digest(repr((inputs, draft.port.options, draft.port.flags)).encode())
    findings = decisions.findings if decisions.sources_digest == now else []
    return replace(decisions, findings=findings, sources_digest=now)


def _load(
    selection: Selection, manifest: "Manifest | None", options: Options, with_cutlass: bool
) -> Sources:
    root, ported = selection.root, selection.earlier.files
    flags, unit_flags = flags_of(root, manifest, options)
    if root / SETUP in selection.paths:
        script = walking.read_bytes(root / SETUP, walking.MAX_SOURCE_BYTES)
        unit_flags = read_packaging(script, root).unit_flags() | unit_flags
    left_out = selection.outside(manifest.only if manifest else ())
    return Sources(
        selection.paths, root, flags, unit_flags, options.inplace, ported, with_cutlass, left_out
    )


def _findings_about(paths: list[Path], findings: list[Finding], sources: Sources) -> list[Finding]:
    """The findings in these files and in the headers that they include."""
    names = {sources.name_of(path) for path in paths}
    names.update(*map(sources.project.included_by, names & sources.project.files.keys()))
    return [finding for finding in findings if finding.span.path in names]
