"""Build the emulator's C++ core into the cache, as a stand-in for libamdhip64."""

import functools
import json
import re
from pathlib import Path

from fa4port import processes
from fa4port.files import cache_dir, cached_folder, digest, replacing
from fa4port.toolchain import Toolchain

CORE = Path(__file__).with_name("core")
EXPORTS = CORE / "api/exports.txt"
FLAGS = (
    *("-std=c++20", "-fPIC", "-fno-strict-aliasing", "-fno-unroll-loops"),
    *("-ffp-contract=off", "-fno-math-errno", "-fwrapv", "-w", "-D__HIP_PLATFORM_AMD__"),
)
VECTOR_FEATURES = ("avx2", "fma", "f16c", "bmi2")
LINK_FLAGS = ("-shared", "-fuse-ld=lld", "-pthread", "-static-libstdc++", "-static-libgcc")


@functools.cache
def runtime_library(toolchain: Toolchain, *, portable: bool = False) -> Path:
    """The library, built on first use. `portable` leaves out AVX2 even where the CPU has it."""
    features = () if portable else _vector_features()
    flags = [*FLAGS, *(f"-m{name}" for name in features), "-isystem", str(toolchain.hip_include)]
    contents = [_content(path) for path in sorted(CORE.rglob("*.*"))]
    key = _key(toolchain, flags, contents, _content(Path(__file__)))
    soname = f"libamdhip64.so.{toolchain.hip_version[0]}"
    build = functools.partial(_build, toolchain, flags, soname)
    return cached_folder(f"emulator/libraries/{key}", build) / soname


def _build(toolchain: Toolchain, flags: list[str], soname: str, folder: Path) -> None:
    exports = _read_exports()
    stubs, versions = folder / "stubs.cpp", folder / "versions.map"
    stubs.write_text(_stubs(exports))
    versions.write_text(_version_script(exports))
    sources = [*sorted(CORE.rglob("*.cpp")), stubs]
    objects = processes.in_parallel(functools.partial(_compile, toolchain, flags), sources)
    names = [f"-Wl,-soname,{soname}", "-Xlinker", f"--version-script={versions}", "-Wl,-z,defs"]
    # Work runs as it is submitted, so each thread's own default stream is like any other.
    per_thread = [name for group in exports.values() for name in group if name.endswith("_spt")]
    names += [f"-Wl,--defsym={name}={name.removesuffix('_spt')}" for name in per_thread]
    processes.run_tool([toolchain.clang, *LINK_FLAGS, *objects, *names, "-o", folder / soname])
    (folder / "libamdhip64.so").symlink_to(soname)


def _compile(toolchain: Toolchain, flags: list[str], source: Path) -> Path:
    # Only instructions need the vectoriser, and the rest builds faster without it.
    flags = [*flags, "-O2" if source.parent.name == "isa" else "-O1"]
    headers = [_content(header) for header in sorted(_headers(source))]
    key = _key(toolchain, flags, headers, digest(source.read_bytes()))
    product = cache_dir() / "emulator/objects" / f"{key}.o"
    if not product.exists():
        with replacing(product) as scratch:
            processes.run_tool([toolchain.clang, *flags, "-I", CORE, "-c", source, "-o", scratch])
    return product


def _headers(source: Path) -> set[Path]:
    direct = [CORE / name for name in re.findall(r'#include "(.+)"', source.read_text())]
    return set(direct).union(*map(_headers, direct))


def _content(path: Path) -> str:
    return digest(path.name.encode() + path.read_bytes())


def _key(toolchain: Toolchain, *parts: str | list[str]) -> str:
    return digest(json.dumps([toolchain.identity, *parts]).encode())[:32]


def _vector_features() -> tuple[str, ...]:
    cpuinfo = Path("/proc/cpuinfo")
    words = set(cpuinfo.read_text().split()) if cpuinfo.exists() else set()
    return VECTOR_FEATURES if words.issuperset(VECTOR_FEATURES) else ()


def _read_exports() -> dict[str, list[str]]:
    """The real library's functions, by symbol version."""
    text = re.sub(r"#.*", "", EXPORTS.read_text())
    sections = re.findall(r"\[(.+)\]([^\[]*)", text)
    return {version: names.split() for version, names in sections}


def _stubs(exports: dict[str, list[str]]) -> str:
    """A weak definition of every function, so that one the core lacks links and names itself."""
    lines = ['#include "api/missing.h"']
    lines += [f"MISSING_CALL({name})" for names in exports.values() for name in names]
    return "\n".join(lines) + "\n"


def _version_script(exports: dict[str, list[str]]) -> str:
    nodes = [f"{version} {{ {'; '.join(names)}; }};" for version, names in exports.items()]
    return "\n".join([*nodes, "fa4port { global: fa4portAttach; local: *; };"]) + "\n"
