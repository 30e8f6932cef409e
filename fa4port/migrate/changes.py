"""The optional account, for each file, of what changed and why."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from fa4port.findings import Finding

REPORT_NAME = "PORTING.md"


def change_report(findings: Sequence[Finding], output_of: Mapping[str, str], target: str) -> str:
    rows: dict[str, dict[tuple[str, str, str], list[int]]] = defaultdict(lambda: defaultdict(list))
    for finding in findings:
        fidelity = f"waived: {finding.waiver}" if finding.waiver else finding.fidelity.value
        rows[finding.span.path][finding.code, fidelity, finding.message].append(finding.span.line)
    lines = [f"# Port to {target}", "", "`fa4port rules CODE` explains each rule."]
    for path, changes in rows.items():
        output = f"is now {_plain(output_of[path])}" if path in output_of else "is left out"
        lines += ["", f"## {_plain(path)}", "", f"It {output}.", ""]
        lines += ["| Source lines | Rule | Fidelity | What changed, and why |", "|---|---|---|---|"]
        for (code, fidelity, message), numbers in changes.items():
            where = ", ".join(map(str, dict.fromkeys(numbers)))
            lines.append(f"| {where} | `{code}` | {_plain(fidelity)} | {_plain(message)} |")
    return "\n".join(lines) + "\n"


def _plain(text: str) -> str:
    """Keep users' text from being read as Markdown or HTML."""
    one_line = " ".join(text.split())
    return "".join(f"\\{char}" if char in "\\`*_[]<>|&" else char for char in one_line)
