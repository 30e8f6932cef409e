"""Load the sources, follow their includes, and decide where each file goes in the port."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from fa4port.errors import BadInput
from fa4port.findings import Fidelity, Finding
from fa4port.lazy import cached_property
from fa4port.migrate import libraries, walking
from fa4port.migrate.flags import Flags
from fa4port.migrate.options import relative_to
from fa4port.port import PortedFile, backup_of, cuda_source, is_port_of_backup
from fa4port.rules import pytorch
from fa4port.rules.includes import included_helper, operand_span
from fa4port.rules.lookup import find_header
from fa4port.syntax import word_set
from fa4port.syntax.computed_includes import computed_includes
from fa4port.syntax.project import Include, Project, includes_of
from fa4port.syntax.source import SourceFile

EXTERNAL_FOLDER = "_external"
"""Where headers from outside the sources' folder go."""

_SYSTEM_DIRS = (Path("/usr/include"), Path("/usr/include/x86_64-linux-gnu"))
_SYSTEM_HEADERS = word_set(
    "assert.h ctype.h errno.h float.h immintrin.h inttypes.h limits.h malloc.h math.h memory.h "
    "omp.h Python.h stdarg.h stdbool.h stddef.h stdint.h stdio.h stdlib.h string.h time.h unistd.h"
)
_LIBRARY_FOLDERS = (*pytorch.FOLDERS, "hip/", "cub/", "thrust/", "cuda/")

EXPLANATIONS = {
    "missing-header": (
        "Header that was not found",
        "The header is not beside the file, in an include folder or among the system's, so any "
        "CUDA code in it was not ported.",
        "Name its folder with `-I`, or with `--nvcc-flag=-isystem=DIR` if it needs no porting.",
    ),
}


class Sources:
    """Paths are relative to `root`; a header from outside it starts with `../`."""

    def __init__(
        self,
        paths: Sequence[Path],
        root: Path,
        flags: Flags,
        unit_flags: Mapping[Path, Flags],
        inplace: bool,
        ported: Mapping[str, PortedFile],
        with_cutlass: bool = True,
        left_out: Collection[str] = (),
    ) -> None:
        """`ported` are the files of the earlier port. One of `left_out` is read if included."""
        self.left_out = left_out
        self.root = root
        self.flags = flags
        self.inplace = inplace
        self._ported = ported
        self._with_cutlass = with_cutlass
        self.data: dict[str, bytes] = {}
        """The bytes of every file, whether it is ported or only carried over."""
        self.read_from: dict[str, Path] = {}
        """Where each was read: in its own file, or in the backup of an in-place port."""
        self.unit_flags: dict[str, Flags] = {}
        self.guessed_dirs: list[Path] = []
        self.findings: list[Finding] = []
        self._files: dict[str, SourceFile] = {}
        self._includes: dict[str, list[Include]] = {}
        self._library: set[str] = set()
        self._switched_off: list[tuple[str, SourceFile, Include, Flags]] = []
        self._names = {path.resolve(): self._name(path) for path in reversed(paths)}
        self._by_base_name = defaultdict(list)
        for path in paths:
            self._by_base_name[path.name].append(self._name(path))
        self._load(paths, unit_flags)
        included = {each.target for some in self._includes.values() for each in some}
        units = {
            name: self.flags_of(name).defines
            for name in self._files
            if walking.suffix_of(name) in walking.UNITS and name not in included
        }
        self.project = Project(self._files, self._includes, units, flags.defines, self._library)

    def flags_of(self, name: str) -> Flags:
        return self.flags + self.unit_flags.get(name, Flags())

    def _name(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.root)).as_posix()

    def _load(self, paths: Sequence[Path], unit_flags: Mapping[Path, Flags]) -> None:
        names = {name: path for path in paths if (name := self._name(path)) not in self.left_out}
        for name, path in names.items():
            if path.resolve() in unit_flags:
                self.unit_flags[name] = unit_flags[path.resolve()]
        # Units come first, so that a header is read with the include folders of one that uses it.
        for suffixes in (walking.UNITS, walking.HEADERS):
            for name in names:
                if walking.suffix_of(name) in suffixes and not included_helper(name):
                    self._follow(name, self.flags_of(name))
        self._follow_computed()
        while self._follow_switched_on():
            self._follow_computed()
        for name, path in names.items():
            if name not in self.data and not included_helper(name):
                self._carry(name, path)

    def _carry(self, name: str, path: Path) -> None:
        if path.stat().st_size <= walking.MAX_OTHER_BYTES:
            self.data[name] = self._read(name, walking.MAX_OTHER_BYTES)

    def _read(self, name: str, limit: int) -> bytes:
        path = self.root / name
        if not self.inplace:
            path = cuda_source(path)
        elif is_port_of_backup(path, self._ported.get(name)):
            path = backup_of(path)
        self.read_from[name] = path
        return walking.read_bytes(path, limit)

    def _follow(self, first: str, flags: Flags) -> None:
        waiting = [first, *map(self.name_of, flags.forced_includes)]
        while waiting:
            name = waiting.pop()
            if name in self._files:
                continue
            self.data[name] = self._read(name, walking.MAX_SOURCE_BYTES)
            file = self._files[name] = SourceFile.from_bytes(name, self.data[name])
            self._includes[name] = []
            switches = list(libraries.switches(file)) if name in self._library else []
            for include in includes_of(file):
                at = include.directive.first
                if switch := next((macro for macro, tokens in switches if at in tokens), None):
                    self._switched_off.append((switch, file, include, flags))
                elif target := self._add_include(file, include, flags):
                    waiting.append(target)

    def _add_include(
        self, file: SourceFile, include: Include, flags: Flags, is_sure: bool = True
    ) -> str | None:
        target = self._resolve(file, include, flags, is_sure)
        self._includes[file.path].append(replace(include, target=target))
        if target and (file.path in self._library or include.name.startswith(libraries.FOLDERS)):
            self._library.add(target)
        return target

    def _follow_switched_on(self) -> bool:
        """A library's optional headers are half of its text. They wait for their macro."""
        if not self._switched_off:
            return False
        every = sum(self.unit_flags.values(), self.flags)
        defined = {definition.partition("=")[0] for definition in every.defines}
        defined.update(f.word(at + 1) for f in self._files.values() for at in f.find("define"))
        due = [each for each in self._switched_off if each[0] in defined]
        self._switched_off = [each for each in self._switched_off if each[0] not in defined]
        for _, file, include, flags in due:
            if target := self._add_include(file, include, flags):
                self._follow(target, flags)
        return bool(due)

    def _follow_computed(self) -> None:
        """Any file may define the macro of an `#include MACRO`, even one that such a line names."""
        every = sum(self.unit_flags.values(), self.flags)
        seen = {(p, i.directive.first, i.name) for p, some in self._includes.items() for i in some}
        count = 0
        while count < (count := len(self._files)):
            lines = list(computed_includes(list(self._files.values()), every.defines))
            for file, includes in lines:
                for include in includes:
                    if (key := (file.path, include.directive.first, include.name)) not in seen:
                        seen.add(key)
                        if target := self._add_include(file, include, every, len(includes) == 1):
                            self._follow(target, every)

    def name_of(self, path: Path) -> str:
        return self._names.setdefault(path.resolve(), relative_to(path, self.root))

    def _resolve(
        self, file: SourceFile, include: Include, flags: Flags, is_sure: bool = True
    ) -> str | None:
        name = include.name.replace("\\", "/")
        if included_helper(name) or (name.startswith(libraries.FOLDERS) and not self._with_cutlass):
            return None
        own_folder = [(self.root / file.path).parent] * include.is_quoted
        is_library = name.startswith(_LIBRARY_FOLDERS)
        for folder in (*own_folder, *flags.include_dirs):
            path = folder / name
            if os.path.isfile(path) and folder not in _SYSTEM_DIRS:  # noqa: PTH113 (never raises)
                is_inside = path.resolve().is_relative_to(self.root)
                return self.name_of(path) if is_inside or not is_library else None
        if name.startswith(libraries.FOLDERS):
            return self._in_other_copy(name, flags) or self._guess(name)
        if is_library or find_header(name) or _is_system_header(name, flags):
            return None
        if guess := self._guess(name):
            return guess
        if is_sure and (include.is_quoted or name.startswith("helper_")):
            span = operand_span(file, include)
            message = f"{include.name} was not found, so it is not ported"
            self.findings.append(Finding("missing-header", span, message, Fidelity.MANUAL))
        return None

    def _in_other_copy(self, name: str, flags: Flags) -> str | None:
        """CUTLASS needs porting even as a system header, and a submodule needs no -I."""
        for folder in (*flags.system_dirs, *self._own_copy):
            if os.path.isfile(folder / name):  # noqa: PTH113
                self.guessed_dirs += [folder] * (folder not in self.guessed_dirs)
                return self.name_of(folder / name)
        return None

    @cached_property
    def _own_copy(self) -> list[Path]:
        return libraries.folders_under(self.root)

    def _guess(self, name: str) -> str | None:
        """The one file of the tree that fits, for projects whose -I flags were not given."""
        candidates = self._by_base_name.get(posixpath.basename(name), [])
        matches = [path for path in candidates if f"/{path}".endswith(f"/{name}")]
        if len(matches) != 1:
            # `record` looks at the top too, where a header may lie that was not among the sources.
            top = self.root / name
            if not (os.path.isfile(top) and top.resolve().is_relative_to(self.root)):  # noqa: PTH113
                return None
            self.guessed_dirs.append(self.root)
            return self.name_of(top)
        self.guessed_dirs.append(self.root / matches[0].removesuffix(name))
        return matches[0]

    # The layout of the port

    def output_name(self, name: str) -> str:
        parts = name.split("/")
        if parts[0] == "..":
            name = "/".join([EXTERNAL_FOLDER, *(part for part in parts if part != "..")])
        elif self.inplace:
            return name
        return f"{name[:-3]}.hip" if name.lower().endswith(".cu") else name

    def output_names(self) -> dict[str, str]:
        outputs: dict[str, str] = {}
        for name in sorted(self.data):
            if (other := outputs.setdefault(self.output_name(name), name)) != name:
                raise BadInput(f"{other} and {name} would both become {self.output_name(name)}")
        return {name: output for output, name in outputs.items()}

    def output_dirs(self, folders: Sequence[Path]) -> list[str]:
        """The folders of the port that stand for these include folders, where it has files."""
        names = (self.output_name(relative_to(folder, self.root)) for folder in folders)
        return [name for name in dict.fromkeys(names) if name in self._output_folders]

    @cached_property
    def _output_folders(self) -> set[str]:
        outputs = (PurePosixPath(self.output_name(name)) for name in self._files)
        return {str(folder) for output in outputs for folder in output.parents}


def _is_system_header(name: str, flags: Flags) -> bool:
    folders = (*flags.system_dirs, *_SYSTEM_DIRS)
    is_standard = "." not in name or name in _SYSTEM_HEADERS
    return is_standard or any(os.path.isfile(folder / name) for folder in folders)  # noqa: PTH113
