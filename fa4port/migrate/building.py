"""How the port is built: its units and flags, and a CMakeLists.txt or setup.py that has them."""

import ast
import json
import posixpath
import re
from collections.abc import Iterator, Mapping

from fa4port.findings import Fidelity, Finding, Span
from fa4port.migrate.flags import Flags
from fa4port.migrate.sources import Sources
from fa4port.migrate.walking import CUDA_UNITS, suffix_of
from fa4port.port import Port, Unit
from fa4port.syntax.calls import CallGraph
from fa4port.syntax.project import Project
from fa4port.templates import render

CMAKE = "CMakeLists.txt"
SETUP = "setup.py"

# CUDA code reads memory through other types, and passes variables that only some lanes have set
# to shuffles. nvcc lets both be; clang would optimise as if they never happened.
LENIENT_FLAGS = ("-fno-strict-aliasing", "-Xclang=-no-enable-noundef-analysis")
# nvcc does not read the body of a template that is never instantiated, so it may hold mistakes.
_PARSE_TEMPLATES_LATE = "-fdelayed-template-parsing"

_BUILD_FILE = re.compile(r"(.*/)?(CMakeLists\.txt|(GNU)?[Mm]akefile|setup\.py|.*\.(mk|cmake))")
_MENTIONS_CUDA = re.compile(rb"nvcc|cuda|\.cu\b", re.IGNORECASE)
_PATH_OPTIONS = ("-I", "-include", "-isystem")
_MODULE_MACROS = ("PYBIND11_MODULE", "TORCH_LIBRARY")


def clang_flags(sources: Sources, flags: Flags) -> list[str]:
    """Paths in them start at the output folder."""
    forced = (sources.output_name(sources.name_of(path)) for path in flags.forced_includes)
    return [
        *(f"-I{folder}" for folder in sources.output_dirs(flags.include_dirs)),
        *(f"-isystem{folder}" for folder in flags.system_dirs),
        *(f"-include{name}" for name in forced),
        *(f"-D{definition}" for definition in flags.defines),
        *dict.fromkeys(flags.clang),
    ]


def units_of(
    sources: Sources, graph: CallGraph, output_of: Mapping[str, str], uses_cuda: set[str]
) -> list[Unit]:
    units = []
    for name in sources.project.units:
        is_cuda = suffix_of(name) in CUDA_UNITS
        flags = clang_flags(sources, sources.unit_flags.get(name, Flags()))
        if is_cuda and _has_unused_kernel_template(graph, name):
            flags.append(_PARSE_TEMPLATES_LATE)
        is_hip = is_cuda or not uses_cuda.isdisjoint(sources.project.included_by(name))
        units.append(Unit(output_of[name], is_hip, flags))
    return units


def _has_unused_kernel_template(graph: CallGraph, path: str) -> bool:
    return any(
        function.is_template
        and graph.is_kernel(function)
        and not any(graph.mentions(function.name, path))
        for function in graph.project.outlines[path].functions
        if function in graph.words
    )


def build_file_findings(sources: Sources) -> Iterator[Finding]:
    for name, data in sources.data.items():
        if _BUILD_FILE.fullmatch(name) and _MENTIONS_CUDA.search(data):
            message = f"{name} builds with CUDA, and is not translated"
            yield Finding("build-file", Span(name, 0, 0, 1, 1), message, Fidelity.APPROXIMATE)
    every = sum(sources.unit_flags.values(), sources.flags)
    for flag in every.unknown:
        span = Span(next(iter(sources.data)), 0, 0, 1, 1)
        yield Finding("nvcc-flag", span, f"the flag {flag} is left out", Fidelity.APPROXIMATE)


def _defining(project: Project, *functions: str) -> list[str]:
    """The units that define one of these functions."""
    defined = {
        path
        for path, outline in project.outlines.items()
        if any(function.name in functions for function in outline.functions)
    }
    return [unit for unit in project.units if not defined.isdisjoint(project.included_by(unit))]


# CMake


def cmake_lists(port: Port, project: Project, output_of: Mapping[str, str]) -> str:
    mains = [output_of[unit] for unit in _defining(project, "main")]
    all_flags = [*port.flags, *(flag for unit in port.units for flag in unit.flags)]
    needs_ck = "ck" in port.routes.values()
    is_newer = needs_ck or any(flag.startswith("-std=") for flag in all_flags)
    programs: dict[str, str] = {}
    for path in mains:
        name = re.sub(r"[^A-Za-z0-9_]", "_", posixpath.splitext(path)[0])
        while name in (*programs, "kernels", "all", "clean", "test", "install", "help"):
            name += "_"
        programs[name] = _cmake_word(path)
    units = [
        {
            "path": _cmake_word(unit.path),
            "language": "HIP" if unit.hip else "CXX",
            "options": ";".join(map(_cmake_option, unit.flags)),
        }
        for unit in port.units
    ]
    return render(
        f"{CMAKE}.j2",
        target=port.target,
        standard=20 if is_newer else 17,
        needs_ck=needs_ck,
        is_relocatable="-fgpu-rdc" in all_flags,
        libraries=[_cmake_word(library) for library in port.libraries],
        options=[_cmake_option(flag) for flag in port.flags],
        units=units,
        library=[_cmake_word(unit.path) for unit in port.units if unit.path not in mains],
        programs=programs,
    )


def _cmake_escape(text: str) -> str:
    escaped = re.sub(r'([\\"$;])', r"\\\1", text).replace("\n", "\\n")
    return escaped.replace("\\$<", "$<1:\\$><")  # Otherwise it opens a generator expression.


def _cmake_word(text: str) -> str:
    return text if re.fullmatch(r"[a-z][\w./-]*", text, re.ASCII) else f'"{_cmake_escape(text)}"'


def _cmake_option(flag: str) -> str:
    option = next((option for option in _PATH_OPTIONS if flag.startswith(option)), None)
    if option and not posixpath.isabs(path := flag.removeprefix(option)):
        return f"{option}${{CMAKE_CURRENT_SOURCE_DIR}}/{_cmake_escape(path)}"
    escaped = _cmake_escape(flag)
    return f"$<$<COMPILE_LANGUAGE:HIP>:{escaped}>" if _is_for_gpu(flag) else escaped


def _is_for_gpu(flag: str) -> bool:
    return flag.startswith(("-fgpu-", "-fno-hip-", "-Xclang", _PARSE_TEMPLATES_LATE))


# PyTorch


def setup_script(port: Port, sources: Sources, output_of: Mapping[str, str]) -> str:
    flags = list(dict.fromkeys([*port.flags, *(f for unit in port.units for f in unit.flags)]))
    package, names = _names_in_setup(sources.data.get(SETUP, b""))
    modules = [output_of[unit] for unit in _defining(sources.project, *_MODULE_MACROS)]
    shared = [unit.path for unit in port.units if unit.path not in modules]
    if len(modules) > 1 and len(names) != 1:
        extensions = {_module_name(module): [module, *shared] for module in modules}
    else:
        name = names[0] if names else _module_name((modules or shared or ["extension"])[0])
        extensions = {name: [*modules, *shared]}
    return render(
        f"{SETUP}.j2",
        target=port.target,
        package=json.dumps(package or next(iter(extensions))),
        extensions={json.dumps(name): json.dumps(paths) for name, paths in extensions.items()},
        include_dirs=json.dumps([flag[2:] for flag in flags if flag.startswith("-I")]),
        flags=json.dumps(["-O3", *(f for f in flags if f[:2] != "-I" and not _is_for_gpu(f))]),
        hip_flags=json.dumps(["-U__HIP_NO_HALF_CONVERSIONS__", *filter(_is_for_gpu, flags)]),
        libraries=json.dumps(["amdhip64", "c10_hip", "torch_hip", *port.libraries]),
    )


def _module_name(path: str) -> str:
    return re.sub(r"\W", "_", posixpath.splitext(posixpath.basename(path))[0])


def _names_in_setup(script: bytes) -> tuple[str | None, list[str]]:
    """The package's and the extensions' names in the project's own setup.py, which is not run."""
    try:
        calls = [node for node in ast.walk(ast.parse(script)) if isinstance(node, ast.Call)]
    except (SyntaxError, ValueError, RecursionError):
        return None, []
    package, extensions = None, []
    for call in calls:
        given = [keyword.value for keyword in call.keywords if keyword.arg == "name"] + call.args
        if given and isinstance(given[0], ast.Constant) and isinstance(given[0].value, str):
            function = ast.unparse(call.func)
            if function.endswith("Extension"):
                extensions.append(given[0].value)
            elif function.endswith("setup"):
                package = given[0].value
    return package, extensions
