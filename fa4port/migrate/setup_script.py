"""The setup.py that builds a ported PyTorch extension."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from fa4port.findings import Fidelity, Finding, Span
from fa4port.migrate.flags import Flags
from fa4port.migrate.packaging import PACKAGE_FINDERS, SETUP, Extension, Packaging, read_packaging
from fa4port.migrate.sources import Sources
from fa4port.migrate.units import clang_flags, is_for_gpu, units_defining
from fa4port.port import TUNER_NAME, Port
from fa4port.rules.pytorch import uses_pytorch
from fa4port.templates import render

_MODULE_MACROS = ("PYBIND11_MODULE", "TORCH_LIBRARY")


@dataclass(frozen=True)
class _Module:
    """An extension, in Python's words."""

    name: str
    sources: str
    include_dirs: str
    library_dirs: str
    libraries: str
    host_flags: str
    hip_flags: str
    options: dict[str, str]


def setup_script(port: Port, sources: Sources, output_of: Mapping[str, str], is_tuned: bool) -> str:
    packaging = _packaging_of(sources)
    whole = [each for each in packaging.extensions if not _left_out_of(each, sources)]
    extensions = whole or _guessed_extensions(sources)
    options = packaging.options or {"name": json.dumps(extensions[0].name)}
    every = [flags for each in extensions for flags in (each.host, each.device)]
    of_extensions = {flag for flags in every for flag in clang_flags(sources, flags)}
    modules = []
    for extension in extensions:
        paths = [output_of[name] for name in _sources_of(extension, extensions, sources)]
        if extension.has_unread_sources:  # Lifted PTX has no C++ source.
            paths += [unit.path for unit in port.units if unit.path not in output_of.values()]
        of_units = (flag for unit in port.units if unit.path in paths for flag in unit.flags)
        flags = [*port.flags, *(flag for flag in of_units if flag not in of_extensions)]
        modules.append(_module(extension, paths, flags, port, sources))
    finders = [name for name in PACKAGE_FINDERS if f"{name}(" in options.get("packages", "")]
    return render(
        f"{SETUP}.j2",
        target=port.target,
        imported=", ".join([*finders, "setup"]),
        options=options,
        modules=modules,
        tuner=TUNER_NAME if is_tuned else None,
    )


def setup_findings(sources: Sources) -> list[Finding] | None:
    """What the port's setup.py leaves out of the project's. None if it is not made from that."""
    packaging = _packaging_of(sources)
    if not packaging.extensions or sources.inplace or not uses_pytorch(sources.project):
        return None
    gaps = [*packaging.gaps, *((1, text) for text in _source_gaps(packaging, sources))]
    return [
        Finding("build-file", Span(SETUP, 0, 0, line, 1), text, Fidelity.APPROXIMATE)
        for line, text in gaps
    ]


def _packaging_of(sources: Sources) -> Packaging:
    return read_packaging(sources.data.get(SETUP, b""), sources.root)


def _left_out_of(extension: Extension, sources: Sources) -> list[str]:
    names = map(sources.name_of, extension.sources)
    return [name for name in names if name in sources.left_out and name not in sources.data]


def _source_gaps(packaging: Packaging, sources: Sources) -> Iterator[str]:
    for extension in packaging.extensions:
        if left_out := _left_out_of(extension, sources):
            yield f"{extension.name} is left out, since `only` does not list {left_out[0]}"
            continue
        for name in map(sources.name_of, extension.sources):
            if name not in sources.data:
                yield f"{extension.name} lists {name}, which is not in the port"
        if extension.has_unread_sources:
            yield f"{extension.name} is given every source that no other extension lists"


def _sources_of(extension: Extension, every: Sequence[Extension], sources: Sources) -> list[str]:
    names = [name for name in map(sources.name_of, extension.sources) if name in sources.data]
    if extension.has_unread_sources:
        taken = {sources.name_of(path) for each in every for path in each.sources}
        taken.update(units_defining(sources.project, "main"))
        names += [unit for unit in sources.project.units if unit not in taken]
    return list(dict.fromkeys(names))


def _guessed_extensions(sources: Sources) -> list[Extension]:
    """Where no setup.py names them: one for each unit that defines a module, under its name."""
    units = units_defining(sources.project, *_MODULE_MACROS) or list(sources.project.units)[:1]
    return [
        Extension(_module_name(unit), [(sources.root / unit).resolve()], True, Flags(), Flags(), {})
        for unit in units or ["extension"]
    ]


def _module(
    extension: Extension, paths: list[str], flags: list[str], port: Port, sources: Sources
) -> _Module:
    host, device = (
        list(dict.fromkeys([*flags, *clang_flags(sources, own)]))
        for own in (extension.host, extension.device)
    )
    folders = dict.fromkeys(flag[2:] for flag in (*host, *device) if flag.startswith("-I"))
    options = dict(extension.options)
    library_dirs = options.pop("library_dirs", None)
    return _Module(
        json.dumps(extension.name),
        json.dumps(paths),
        json.dumps(list(folders)),
        f" + list({library_dirs})" if library_dirs else "",
        json.dumps(["amdhip64", "c10_hip", "torch_hip", *port.libraries]),
        _arguments([*(flag for flag in host if not is_for_gpu(flag)), *extension.host.unknown]),
        _arguments(["-U__HIP_NO_HALF_CONVERSIONS__", *device]),
        options,
    )


def _arguments(flags: Sequence[str]) -> str:
    words = (word for flag in flags if not flag.startswith("-I") for word in _words(flag))
    return f'["-O3", {", ".join(words)}]'


def _words(flag: str) -> list[str]:
    """PyTorch turns CUDA into HIP in each word for hipcc that starts with a dash.

    The port's sources keep the project's macros, so such a name must be a word of its own.
    """
    if flag.startswith("-include"):
        return ['"-include"', f"os.path.join(HERE, {json.dumps(flag.removeprefix('-include'))})"]
    parts = re.fullmatch(r"(-D|-U|-isystem)(.*CUDA.*)", flag, re.DOTALL)
    return list(map(json.dumps, parts.groups() if parts else [flag]))


def _module_name(path: str) -> str:
    return re.sub(r"\W", "_", posixpath.splitext(posixpath.basename(path))[0])
