"""Read CuTe DSL sources without running them, and say what in each file blocks a port."""

import ast
import re
from dataclasses import dataclass
from pathlib import Path

MAX_FILE_BYTES = 4 * 1024**2

_IMPORTS_CUTE = re.compile(
    rb"^\s*(?:import|from)\s+cutlass(?:\.cute\b|\s+import\b.*\bcute\b)", re.M
)
# What the names in a file show that it uses.
_HARDWARE = {
    "tensor memory (tcgen05, sm_100)": re.compile(r"tcgen05|tmem|umma", re.I),
    "wgmma (sm_90)": re.compile(r"wgmma|^warpgroup$|hopper_helpers", re.I),
    "TMA (sm_90)": re.compile(r"(?:^|_)tma(?:_|$)|Tma|CopyBulk"),
    "clusters (sm_90)": re.compile(r"^(?:cluster_(?:arrive|wait|idx)|block_idx_in_cluster|mapa)"),
}


@dataclass(frozen=True)
class FileSurvey:
    path: Path
    kernel_line: int | None
    """The first function marked `@cute.kernel`."""
    hardware: dict[str, int]
    """Each feature that AMD GPUs lack, with the first line that uses it."""


def cute_files(path: Path) -> list[Path]:
    """The CuTe DSL files that `path` is or directly holds."""
    candidates = sorted(path.glob("*.py")) if path.is_dir() else [path]
    return [
        file
        for file in candidates
        if file.suffix == ".py"
        and file.is_file()
        and file.stat().st_size <= MAX_FILE_BYTES
        and _IMPORTS_CUTE.search(file.read_bytes())
    ]


def survey(file: Path) -> FileSurvey:
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (SyntaxError, ValueError, RecursionError):
        return FileSurvey(file, None, {"syntax that this Python cannot read": 1})
    kernels = [
        node.lineno
        for node in nodes
        if isinstance(node, ast.FunctionDef)
        and any(ast.unparse(mark).endswith("cute.kernel") for mark in node.decorator_list)
    ]
    first_use: dict[str, int] = {}
    for node in nodes:
        if isinstance(node, ast.Name | ast.Attribute):
            name = node.id if isinstance(node, ast.Name) else node.attr
            first_use[name] = min(node.lineno, first_use.get(name, node.lineno))
    hardware = {
        feature: min(lines)
        for feature, pattern in _HARDWARE.items()
        if (lines := [line for name, line in first_use.items() if pattern.search(name)])
    }
    return FileSurvey(file, min(kernels, default=None), hardware)
