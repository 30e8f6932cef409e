"""The tuner as one file, which a port carries so that a build without fa4port can run it."""

import io
import zipfile
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path

from fa4port.migrate.drafting import Draft
from fa4port.port import Port
from fa4port.rules.decisions import Decisions
from fa4port.targets import get_target

_PACKAGE = Path(__file__).parent.parent
_PARTS = ("lazy.py", "ir/*.py", "tuning/*.py")
_MAIN = "from fa4port.tuning.launcher import main\n\nmain()\n"
_COPIES = ("::cp_async(", "::pipeline_memcpy_async")


def wants_tuner(
    draft: Draft, port: Port, decisions: Decisions, texts: Iterable[str], helpers: Collection[str]
) -> bool:
    """Relocatable code is compiled at its link, where the tuner has no place."""
    flags = [*port.flags, *(flag for unit in port.units for flag in unit.flags)]
    is_possible = get_target(port.target).lanes == 64 and "-fgpu-rdc" not in flags
    if not (draft.options.tune and is_possible):
        return False
    has_copies = any(call in text for text in texts for call in _COPIES)
    return "ptx/mma.h" in helpers or has_copies or decisions.lacks_registers


@cache
def tuner_archive() -> bytes:
    """The same bytes on every machine: nothing is compressed or dated."""
    sources = {"__main__.py": _MAIN, "fa4port/__init__.py": ""}
    for path in sorted(path for pattern in _PARTS for path in _PACKAGE.glob(pattern)):
        sources[path.relative_to(_PACKAGE.parent).as_posix()] = path.read_text(encoding="utf-8")
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in sources.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 0
            archive.writestr(entry, text)
    return data.getvalue()
