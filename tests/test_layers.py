"""Imports point one way."""

import ast
import graphlib
import subprocess
import sys

from commands import REPOSITORY

PACKAGE = REPOSITORY / "fa4port"
SHARED = {"__init__", "errors", "files", "ir", "manifest", "port", "processes", "progress"}
SHARED |= {"lazy", "recordings", "signatures", "targets", "toolchain", "tuning", "view"}
TEXT = {"cute", "findings", "migrate", "ptx", "routes", "rules", "syntax", "templates"}
BINARIES = {"capture", "emulator", "profile", "runners", "verify"}
FRONT = {"__main__", "attention", "cli", "flash_attn", "reports", "serving", "vllm"}
MAY_IMPORT = [
    (SHARED, SHARED),
    (TEXT, TEXT | SHARED),
    (BINARIES, BINARIES | SHARED),
    (FRONT, FRONT | TEXT | BINARIES | SHARED),
]


def module_name(path):
    return ".".join(path.relative_to(REPOSITORY).with_suffix("").parts).removesuffix(".__init__")


MODULES = {module_name(path): path for path in PACKAGE.rglob("*.py")}


def imported_modules(path):
    """Those imported inside functions, or only for type checking, count too."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            for name in (f"{node.module}.{alias.name}" for alias in node.names):
                yield name if name in MODULES else node.module


def module_graph():
    return {name: set(imported_modules(path)) & set(MODULES) for name, path in MODULES.items()}


def part_of(module):
    return f"{module}.__init__".split(".")[1]


def import_graph():
    graph = {}
    for module, imported in module_graph().items():
        part = part_of(module)
        graph.setdefault(part, set()).update(set(map(part_of, imported)) - {part})
    return graph


def test_each_part_imports_only_its_own_half_and_what_lies_below():
    graph = import_graph()
    assert set(graph) == SHARED | TEXT | BINARIES | FRONT
    wrong = {part: graph[part] - allowed for parts, allowed in MAY_IMPORT for part in parts}
    assert not any(wrong.values()), {part: names for part, names in wrong.items() if names}


def test_no_parts_import_each_other():
    graph = import_graph()
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(graph)


def test_no_modules_import_each_other():
    assert set(graphlib.TopologicalSorter(module_graph()).static_order()) == set(MODULES)


def test_the_command_line_starts_without_the_large_libraries():
    script = "import sys, fa4port.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"clang", "jinja2", "numpy", "pydantic", "rattler", "rich"} & set(loaded)
