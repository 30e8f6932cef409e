"""Options that several commands share."""

import math
import re
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from fa4port.errors import BadInput

if TYPE_CHECKING:
    from fa4port.runners.choice import RunnerOptions
    from fa4port.verify.compare import Tolerance

DEFAULT_OUT = Path("kernels_out")


class RunnerKind(StrEnum):
    AUTO = "auto"
    GPU = "gpu"
    EMULATOR = "emulator"


PortFolder = Annotated[
    Path | None,
    Argument(metavar="[PORT]", help="The folder that migrate wrote; kernels_out by default."),
]
Out = Annotated[Path, Option("--out", metavar="DIR", help="The same as PORT.", show_default=False)]
Defines = Annotated[list[str] | None, Option("-D", metavar="NAME[=VALUE]", help="Define a macro.")]
Patterns = Annotated[
    list[str] | None,
    Option("-k", metavar="PATTERN", help="Only cases whose name holds this text or matches it."),
]
Shard = Annotated[str, Option(metavar="I/N", help="Only every Nth case, starting at the Ith.")]
Jobs = Annotated[
    int | None, Option("--jobs", "-j", min=1, help="Parallel jobs; one a core by default.")
]
Tol = Annotated[float, Option(help="An element passes if |port - cuda| <= tol * (1 + |cuda|).")]
Strict = Annotated[
    bool, Option("--strict", help="Give 16-bit and 8-bit floats no rounding allowance.")
]
Runner = Annotated[RunnerKind, Option(help="auto takes a matching AMD GPU, or else the emulator.")]
RunnerCommand = Annotated[
    str | None, Option(metavar="PREFIX", help="Run each binary under this command, such as srun.")
]
Sanitize = Annotated[
    bool, Option("--sanitize", help="Also find LDS races, unwritten LDS and missing waits.")
]
Schedule = Annotated[
    int | None, Option(metavar="SEED", help="Vary the order in which the emulator runs waves.")
]
JsonFile = Annotated[Path | None, Option("--json", metavar="FILE", help="Write a JSON report.")]
JunitFile = Annotated[Path | None, Option("--junit", metavar="FILE", help="Write JUnit XML.")]
SarifFile = Annotated[Path | None, Option("--sarif", metavar="FILE", help="Write SARIF 2.1.0.")]
MarkdownFile = Annotated[
    Path | None, Option("--markdown", metavar="FILE", help="Write a Markdown summary.")
]
HtmlFile = Annotated[
    Path | None, Option("--html", metavar="FILE", help="Write a self-contained HTML page.")
]


def parse_shard(text: str) -> tuple[int, int]:
    parts = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise BadInput(f"--shard takes I/N with I from 1 to N, such as 2/4, not {text!r}")
    return int(parts[1]), int(parts[2])


def tolerance(tol: float, strict: bool) -> "Tolerance":
    from fa4port.verify.compare import Tolerance

    if not (math.isfinite(tol) and tol >= 0):
        raise BadInput(f"--tol must be finite and at least 0, not {tol}")
    return Tolerance(tol, strict)


def runner_options(
    kind: RunnerKind, command: str | None, sanitize: bool = False, schedule: int | None = None
) -> "RunnerOptions":
    from fa4port import emulator
    from fa4port.runners.choice import RunnerOptions

    return RunnerOptions(kind.value, command, emulator.Options(sanitize, schedule))
