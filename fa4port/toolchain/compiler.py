"""Compile and link with the toolchain's clang. Every product is cached by content."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fa4port import processes
from fa4port.errors import CheckFailed
from fa4port.files import cache_dir, digest, file_digest, replacing, write_atomically
from fa4port.targets import Target
from fa4port.toolchain.model import Toolchain

BASE_FLAGS = ("-O3", "-g", "-std=c++17", "-fPIC")
# The unpacked clang has a sysroot of its own, and would miss the machine's other libraries.
MACHINE_HEADERS = ("-idirafter", "/usr/local/include", "-idirafter", "/usr/include")
SHOWN_ERRORS = 5


class CompileError(CheckFailed):
    """The message holds the first errors; `log` holds all that the compiler said."""

    def __init__(self, summary: str, log: str) -> None:
        errors = [line for line in log.splitlines() if "error:" in line]
        shown = list(dict.fromkeys(errors or log.splitlines()))[:SHOWN_ERRORS]
        super().__init__("\n  ".join([f"{summary}:", *shown]))
        self.log = log


@dataclass(frozen=True)
class Product:
    path: Path
    cached: bool


def compile_object(
    toolchain: Toolchain,
    source: Path,
    target: Target | None,
    flags: Sequence[str] = (),
    root: Path | None = None,
) -> Product:
    """Compile `source` as HIP for `target`, or as host code if that is None.

    clang runs in `root` (by default the source's folder), and relative paths in `flags` and in
    the debug information start there. So a copy of a tree finds the objects of the original.
    """
    root = (root or source.parent).absolute()
    source = source.absolute()
    name = str(source.relative_to(root) if source.is_relative_to(root) else source)
    arguments = [*_language_flags(toolchain, source, target), *flags, *MACHINE_HEADERS]
    arguments += ["-fdebug-compilation-dir=.", "-c", name if name[0] not in "-@" else f"./{name}"]
    key = digest(json.dumps([toolchain.identity, arguments, file_digest(source)]).encode())
    folder = cache_dir() / "objects" / key[:32]
    if found := _find_object(folder, root):
        return Product(found, cached=True)

    from filelock import FileLock

    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if found := _find_object(folder, root):
            return Product(found, cached=True)
        fresh, header_log = folder / "fresh.tmp", folder / "headers.txt"
        header_log.write_bytes(b"")
        # Unlike -MMD, this log gathers the headers of both the host and the device pass. It leaves
        # out system headers, for which the toolchain's identity stands.
        logging = ["-Xclang", "-header-include-file", "-Xclang", str(header_log)]
        finished = processes.run([toolchain.clang, *arguments, *logging, "-o", fresh], cwd=root)
        if finished.returncode:
            raise CompileError(f"{name} does not compile", finished.stderr)
        inputs = json.dumps({path: file_digest(root / path) for path in _read_headers(header_log)})
        product = fresh.replace(folder / f"{digest(inputs.encode())[:32]}.o")
        write_atomically(product.with_suffix(".json"), inputs.encode())
    return Product(product, cached=False)


def link(
    toolchain: Toolchain,
    inputs: Sequence[Path],
    name: str,
    flags: Sequence[str] = (),
    *,
    shared: bool = False,
) -> Product:
    """Link objects and libraries, the HIP runtime among them, into a file called `name`."""
    arguments = ["-fuse-ld=lld", *flags, *(["-shared", "-Wl,--no-undefined"] if shared else [])]
    contents = [file_digest(path) for path in inputs]
    key = digest(json.dumps([toolchain.identity, arguments, contents]).encode())
    product = cache_dir() / "binaries" / key[:32] / name
    if product.exists():
        return Product(product, cached=True)
    with replacing(product) as scratch:
        finished = processes.run([toolchain.clang, *inputs, *arguments, "-pthread", "-o", scratch])
        if finished.returncode:
            raise CompileError(f"{name} does not link", finished.stderr)
    return Product(product, cached=False)


def _language_flags(toolchain: Toolchain, source: Path, target: Target | None) -> list[str]:
    if target:
        return [*toolchain.hip_flags(target), *BASE_FLAGS]
    hip_api = ["-D__HIP_PLATFORM_AMD__", "-isystem", str(toolchain.hip_include)]
    if source.suffix == ".c":
        return ["-x", "c", *hip_api, *(flag for flag in BASE_FLAGS if "-std" not in flag)]
    return [*hip_api, *BASE_FLAGS]


def _find_object(folder: Path, root: Path) -> Path | None:
    """An object in `folder` that was built from the headers as they are now."""
    for record in folder.glob("[0-9a-f]*.json"):
        inputs: dict[str, str] = json.loads(record.read_bytes())
        unchanged = all(
            (root / path).is_file() and file_digest(root / path) == known
            for path, known in inputs.items()
        )
        if unchanged and record.with_suffix(".o").exists():
            return record.with_suffix(".o")
    return None


def _read_headers(log: Path) -> list[str]:
    lines = log.read_text(encoding="utf-8", errors="surrogateescape").splitlines()
    return sorted({re.sub(r"\\(.)", r"\1", line) for line in lines})
