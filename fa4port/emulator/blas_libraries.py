"""Build the stand-ins for hipBLAS and hipBLASLt, which multiply with OpenBLAS, into the cache."""

import functools
import importlib.metadata
import re
from dataclasses import dataclass
from pathlib import Path

from fa4port import processes
from fa4port.emulator.library import CORE, FLAGS, LINK_FLAGS
from fa4port.files import cache_dir, cached_folder, digest
from fa4port.progress import working
from fa4port.toolchain import Toolchain

SOURCES = Path(__file__).with_name("blas")
_SHARED = (SOURCES / "call.cpp", SOURCES / "matrix.cpp", CORE / "runtime/session.cpp")


@dataclass(frozen=True)
class StandIn:
    sources: tuple[str, ...]
    major_version_macro: str


STAND_INS = {
    "hipblas": StandIn(("handles.cpp", "vectors.cpp", "products.cpp"), "hipblasVersionMajor"),
    "hipblaslt": StandIn(("lt_descriptors.cpp", "lt_matmul.cpp"), "HIPBLASLT_VERSION_MAJOR"),
}


def stand_in_library(toolchain: Toolchain, name: str) -> Path | None:
    """Built on first use. It has the real library's soname, so a binary runs with either."""
    if name not in STAND_INS or not _header(toolchain, name).is_file():
        return None
    build = functools.partial(_build, toolchain, name)
    return cached_folder(f"{_folder(toolchain)}/{name}", build) / f"lib{name}.so"


def stand_in_folders(toolchain: Toolchain) -> list[Path]:
    """Where the libraries are, once a port has needed them."""
    return [cache_dir() / _folder(toolchain) / name for name in STAND_INS]


@functools.cache
def _folder(toolchain: Toolchain) -> str:
    paths = {*SOURCES.iterdir(), *_SHARED, *CORE.rglob("*.h"), Path(__file__)}
    texts = [f"{toolchain.identity} {FLAGS} {_openblas()}".encode()]
    texts += map(Path.read_bytes, sorted(paths))
    return f"emulator/blas/{digest(b''.join(texts))[:32]}"


def _openblas() -> Path:
    """Found without importing the package, which would load the library and start its threads."""
    package = importlib.metadata.distribution("scipy-openblas32")
    return Path(str(package.locate_file("scipy_openblas32")))


def _header(toolchain: Toolchain, name: str) -> Path:
    return toolchain.hip_include / name / f"{name}.h"


def _build(toolchain: Toolchain, name: str, folder: Path) -> None:
    # A weak definition of every function, so that one which is lacking links and names itself.
    declared = re.findall(r"hipblasStatus_t\s+(\w+)\s*\(", _header(toolchain, name).read_text())
    stubs, exports = folder / "stubs.cpp", folder / "exports.map"
    calls = "".join(f"MISSING_CALL({call})\n" for call in sorted(set(declared)))
    stubs.write_text(f'#include "api/missing.h"\n{calls}')
    exports.write_text("{ global: hipblas*; local: *; };\n")

    def compile_source(source: Path) -> Path:
        level = "-O2" if source.name == "matrix.cpp" else "-O0"
        includes = ["-I", str(CORE), "-isystem", str(toolchain.hip_include)]
        includes += ["-isystem", str(_openblas() / "include")]
        product = folder / f"{source.stem}.o"
        flags = [*FLAGS, level, "-DHIPBLAS_V2", *includes]
        processes.run_tool([toolchain.clang, *flags, "-c", source, "-o", product])
        return product

    own = [SOURCES / source for source in STAND_INS[name].sources]
    with working(f"Building the emulator's stand-in for {name}, once"):
        objects = processes.in_parallel(compile_source, [*own, *_SHARED, stubs])
    soname = f"lib{name}.so.{_major_version(toolchain, name)}"
    names = [f"-Wl,-soname,{soname}", "-Xlinker", f"--version-script={exports}"]
    libraries = _openblas() / "lib"
    openblas = [f"-L{libraries}", "-lscipy_openblas", "-Xlinker", f"-rpath={libraries}"]
    processes.run_tool(
        [toolchain.clang, *LINK_FLAGS, *objects, *names, *openblas, "-o", folder / soname]
    )
    (folder / f"lib{name}.so").symlink_to(soname)
    for product in objects:
        product.unlink()


def _major_version(toolchain: Toolchain, name: str) -> str:
    header = toolchain.hip_include / name / f"{name}-version.h"
    pattern = rf"#define {STAND_INS[name].major_version_macro}\s+(\d+)"
    return str(re.findall(pattern, header.read_text())[0])
