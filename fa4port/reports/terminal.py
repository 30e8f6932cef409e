"""The report as text for people."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from fa4port.findings import Fidelity, Finding, Rule
from fa4port.manifest import unread_manifest
from fa4port.reports import causes, summaries, wording
from fa4port.reports.report import Check, Migration, Report
from fa4port.reports.screen import BAD, GOOD, NOTABLE, Screen, align
from fa4port.reports.table import Table

if TYPE_CHECKING:
    from fa4port.verify.build import Build
    from fa4port.verify.doctor import Part
    from fa4port.verify.results import CaseResult

EXCERPT_WIDTH = 66
SHOWN_FOR_A_RULE = 50
# Past this many errors, the terminal gives causes and not places.
MOST_EXCERPTS = 20
SHOWN_FOR_A_CAUSE = 5


def show(report: Report) -> None:
    screen = Screen()
    if report.migration:
        _show_migration(screen, report.migration)
    if report.build:
        _show_build(screen, report.build, with_products=report.command == "build")
    for run in (report.recording, report.verification):
        if run:
            _show_cases(screen, run.results)
    if report.command == "profile":  # a gate's log keeps to its verdicts
        for table in report.profile_tables():
            _show_table(screen, table)
        screen.line()
    for check in report.checks():
        if check.group == "threshold" or (check.group == "profile" and check.exit_code):
            _show_check(screen, check)
    _show_parts(screen, report.parts)
    _show_rules(screen, report.rules)
    for sentence in summaries.of_stages(report):
        screen.line(sentence)
    for error in report.errors:
        Screen(stderr=True).line(str(error), label="error: ", style=BAD)
    if report.command == "gate":
        screen.line(
            label=f"Gate: {summaries.verdict(report)}.", style=BAD if report.exit_code else GOOD
        )


def _show_migration(screen: Screen, migration: Migration) -> None:
    groups: dict[str, list[Finding]] = defaultdict(list)
    for finding in migration.plan.findings:
        if kind := _kind_of(finding):
            groups[f"{kind}[{finding.code}] "].append(finding)
    blocking = causes.by_rule(migration.plan)
    is_brief = sum(len(cause.findings) for cause in blocking) > MOST_EXCERPTS
    for label, findings in groups.items():
        shown = SHOWN_FOR_A_CAUSE if is_brief else SHOWN_FOR_A_RULE
        _show_notes(screen, migration, label, findings, shown)
    # Errors go last, next to the verdict.
    for cause in blocking:
        _show_cause(screen, migration, cause, is_brief)
    for path, reason in migration.stale.items():
        message = f"{migration.plan.out / path} is {wording.stale_output(reason)}"
        screen.line(message, label="error: ", style=BAD)
    reasons: dict[str, list[str]] = defaultdict(list)
    for unit, reason in migration.plan.not_compiled.items():
        reasons[reason].append(unit)
    for reason, (unit, *others) in list(reasons.items())[:SHOWN_FOR_A_RULE]:
        which = (
            f"{unit} and {wording.count(len(others), 'more unit')} were"
            if others
            else f"{unit} was"
        )
        message = f"{which} not compiled, so warp modes and limits are unchecked: {reason}"
        screen.line(message, label="note: ", style=NOTABLE)
    if advice := unread_manifest(migration.plan.port.source_folder(migration.plan.out)):
        screen.line(advice, label="note: ", style=NOTABLE)
    if not migration.plan.hipify_used:
        screen.line("hipify-perl did not run, so its built-in table was used.", label="note: ")


def _kind_of(finding: Finding) -> str | None:
    """How the terminal labels a finding that is no error. It leaves out the routine ones."""
    if finding.blocks:
        return None
    if finding.waiver:
        return "waived"
    if finding.fidelity is Fidelity.APPROXIMATE:
        return "approximate"
    return "note" if finding.code.startswith(("route-", "wavefront-")) else None


def _show_notes(
    screen: Screen, migration: Migration, label: str, findings: list[Finding], shown: int
) -> None:
    by_text: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        by_text[finding.waiver or finding.message].append(finding)
    groups = list(by_text.items())
    for text, (first, *others) in groups[:shown]:
        more = f" (and {wording.count(len(others), 'more place')})" if others else ""
        screen.line(f"{_place(migration, first)}: {text}{more}", label=label, style=NOTABLE)
    _show_rest(screen, sum(len(places) for _, places in groups[shown:]))


def _show_cause(screen: Screen, migration: Migration, cause: causes.Cause, is_brief: bool) -> None:
    from fa4port.migrate.catalogue import RULES

    rule = RULES[cause.findings[0].code]
    label = f"error[{rule.code}] "
    if is_brief:
        files = wording.listed(cause.blocks, SHOWN_FOR_A_CAUSE)
        screen.line(f"{rule.title}: {_extent(cause)}: {files}", label=label, style=BAD)
        kinds = causes.by_message(migration.plan, cause)
        for kind in kinds[:SHOWN_FOR_A_CAUSE]:
            first = kind.findings[0]
            screen.line(f"{_place(migration, first)}: {first.message} ({_extent(kind)})", indent=2)
        _show_rest(screen, sum(len(kind.findings) for kind in kinds[SHOWN_FOR_A_CAUSE:]))
    else:
        for finding in cause.findings:
            screen.line(f"{_place(migration, finding)}: {finding.message}", label=label, style=BAD)
            _show_excerpt(screen, migration, finding)
    screen.line(rule.cause, label="cause: ", indent=2)
    screen.line(rule.remedy + "\n", label="remedy: ", indent=2)


def _extent(cause: causes.Cause) -> str:
    places, files = len(cause.findings), len(cause.blocks)
    return f"{wording.count(places, 'place')}, blocking {wording.count(files, 'file')}"


def _show_rest(screen: Screen, places: int) -> None:
    if places:
        screen.line(f"and {wording.count(places, 'more place')}; --json lists all", indent=2)


def _place(migration: Migration, finding: Finding) -> str:
    return f"{migration.path_of(finding)}:{finding.span.line}:{finding.span.column}"


def _show_excerpt(screen: Screen, migration: Migration, finding: Finding) -> None:
    span, source = finding.span, migration.plan.sources.get(finding.span.path)
    if source is None:
        return
    start = max(source.text.rfind("\n", 0, span.start) + 1, span.start - EXCERPT_WIDTH // 3)
    excerpt = source.text[start : start + EXCERPT_WIDTH].split("\n")[0].rstrip().replace("\t", " ")
    lead = span.start - start
    marks = "^" * max(1, min(span.end - span.start, len(excerpt) - lead))
    screen.line(f"{span.line:>7} | {excerpt}")
    screen.line(label=f"{'':>7} | {' ' * lead}{marks}", style=BAD)


def _show_build(screen: Screen, build: Build, *, with_products: bool) -> None:
    for unit in build.units:
        if unit.error:
            screen.line(unit.error, label="error: ", style=BAD)
        elif with_products:
            screen.line(f"{unit.path} -> {unit.program or unit.object}")


def _show_cases(screen: Screen, results: Sequence[CaseResult]) -> None:
    is_compared = any(result.comparisons for result in results)
    rows = [wording.CASE_HEADER, *map(wording.case_row, results)]
    heading, *lines = align([row if is_compared else row[:1] for row in rows])
    if is_compared:
        screen.line(heading, indent=8)
    first_to_say: dict[tuple[str, ...], str] = {}
    for result, line in zip(results, lines, strict=True):
        screen.line(line, label=f"{result.status:<8}", style=BAD if result.exit_code else GOOD)
        details = tuple(wording.case_details(result))
        earlier = first_to_say.setdefault(details, result.name)
        if details[1:] and earlier != result.name:
            details = (f"the same as {earlier}",)
        for detail in details:
            screen.line(detail, indent=10)


def _show_table(screen: Screen, table: Table) -> None:
    screen.line()
    screen.line(label=table.title, style="bold")
    for line in align([table.header, *table.rows]):
        screen.line(line)


def _show_check(screen: Screen, check: Check) -> None:
    label, style = ("failed", BAD) if check.exit_code else ("passed", GOOD)
    if check.skipped:
        label, style = "not evaluated", NOTABLE
    screen.line(f"{check.group} {check.name}: {check.message}", label=f"{label}  ", style=style)


def _show_parts(screen: Screen, parts: Sequence[Part]) -> None:
    for part in parts:
        if part.found:
            screen.line(f"{part.name}: {part.found}", label="found   ", style=GOOD)
        else:
            style = BAD if part.required else NOTABLE
            screen.line(f"{part.name}: {part.advice}", label="missing ", style=style)


def _show_rules(screen: Screen, rules: Sequence[Rule]) -> None:
    width = max((len(rule.code) for rule in rules), default=0)
    for rule in rules:
        screen.line(rule.title, label=f"{rule.code:<{width}}  ", style="bold")
    if len(rules) == 1:
        screen.line(f"\nCause: {rules[0].cause}\n\nRemedy: {rules[0].remedy}")
