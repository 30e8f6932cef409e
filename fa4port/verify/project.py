"""A CUDA source tree with its manifest."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from fa4port.errors import BadInput, Missing, did_you_mean
from fa4port.lazy import cached_property
from fa4port.manifest import GOLDENS_FOLDER, MANIFEST_NAME, unread_manifest
from fa4port.manifest.cases import CallCase, CaptureCase, Case, ProgramCase
from fa4port.manifest.reading import find_manifest
from fa4port.manifest.top_level import Manifest
from fa4port.port import BACKUP_SUFFIX, cuda_source, is_output_folder
from fa4port.signatures import Declarations, Signature, read_declarations

UNIT_SUFFIXES = (".cu", ".cpp", ".cc", ".cxx", ".c")


@dataclass(frozen=True)
class EntryPoint:
    unit: str
    signature: Signature
    enumerators: dict[str, int]


@dataclass
class Project:
    root: Path
    manifest: Manifest
    _parsed: dict[str, Declarations] = field(default_factory=dict)

    @cached_property
    def files(self) -> list[str]:
        """The files of the tree, but for those in hidden folders, ports and CMake's build trees."""
        found = []
        for folder, subfolders, names in os.walk(self.root):
            subfolders[:] = [name for name in subfolders if _holds_sources(Path(folder, name))]
            paths = [Path(folder, name) for name in names if not name.startswith(".")]
            found += [path.relative_to(self.root).as_posix() for path in paths if path.is_file()]
        return sorted(found)

    @cached_property
    def units(self) -> list[str]:
        return [name for name in self.files if name.endswith(UNIT_SUFFIXES)]

    @property
    def preprocessor_flags(self) -> list[str]:
        """-I and -D options, with relative paths starting at the root."""
        return [
            *(f"-I{folder}" for folder in (".", *self.manifest.include_dirs)),
            *(f"-D{definition}" for definition in self.manifest.defines),
        ]

    def golden_path(self, case: Case) -> Path:
        suffix = ".zip" if isinstance(case, CaptureCase) else ".npz"
        return self.root / GOLDENS_FOLDER / f"{case.name}{suffix}"

    def select(self, patterns: Sequence[str] = (), shard: tuple[int, int] = (1, 1)) -> list[Case]:
        """The cases whose name holds or matches a pattern; of those, shard I of N."""
        manifest = self.root / MANIFEST_NAME
        if not self.manifest.cases:
            raise Missing(f"{manifest} declares no cases, so there is nothing to check")
        cases = [
            case
            for case in self.manifest.cases
            if not patterns or any(p in case.name or fnmatchcase(case.name, p) for p in patterns)
        ]
        if not cases:
            raise Missing(f"no case in {manifest} matches {' or '.join(map(repr, patterns))}")
        index, count = shard
        if index > len(cases):
            raise Missing(f"shard {index}/{count} is empty: there are only {len(cases)} cases")
        return cases[index - 1 :: count]

    @property
    def profiled_cases(self) -> list[Case]:
        """Those marked `profile`; or else the calls; or else all."""
        cases = self.manifest.cases
        calls: list[Case] = [case for case in cases if isinstance(case, CallCase)]
        return [case for case in cases if case.profile] or calls or cases

    def declarations(self, unit: str) -> Declarations:
        if unit not in self._parsed:
            extra = [flag for flag in self.manifest.nvcc_flags if re.match(r"-[IDU].", flag)]
            root = self.root.absolute()
            backups = [name for name in self.files if name.endswith(BACKUP_SUFFIX)]
            paths = [root / name.removesuffix(BACKUP_SUFFIX) for name in backups]
            originals = {path: cuda_source(path).read_bytes() for path in paths if path.is_file()}
            flags = [f"-working-directory={root}", *self.preprocessor_flags, *extra]
            self._parsed[unit] = read_declarations(root / unit, flags, originals)
        return self._parsed[unit]

    def entry_point(self, case: CallCase) -> EntryPoint:
        """Find the function that `case` calls, looking first where its name is written."""
        name = case.call.rpartition("::")[2].encode()
        likely = [unit for unit in self.units if name in (self.root / unit).read_bytes()]
        for unit in dict.fromkeys([*self._listed_units(case.sources), *likely, *self.units]):
            declarations = self.declarations(unit)
            if signature := declarations.functions.get(case.call):
                return EntryPoint(unit, signature, declarations.enumerators)
        known = [name for unit in self.units for name in self.declarations(unit).functions]
        raise BadInput(
            f"no source defines a host function {case.call!r} with external linkage (a kernel, or "
            "a function that is static, inline, a template or takes C++ containers, needs a "
            "wrapper)" + did_you_mean(case.call, known)
        )

    def root_units(self, case: Case) -> list[str]:
        """The units that a case is sure to need. The first holds its entry point or `main`."""
        if isinstance(case, CaptureCase):
            return self._listed_units(case.sources)
        first = case.program if isinstance(case, ProgramCase) else self.entry_point(case).unit
        return list(dict.fromkeys(self._listed_units([first, *case.sources])))

    def _listed_units(self, names: list[str]) -> list[str]:
        for name in names:
            if name not in self.units:
                raise BadInput(f"there is no source {name!r}{did_you_mean(name, self.units)}")
        return names


def _holds_sources(folder: Path) -> bool:
    return not (folder.name.startswith(".") or is_output_folder(folder))


def open_project(root: Path) -> Project:
    if not root.exists():
        raise BadInput(f"{root} does not exist")
    if root.is_file():
        root = root.parent
    if manifest := find_manifest(root):
        return Project(root, manifest)
    advice = unread_manifest(root) or f"start one with `fa4port init {root}`"
    raise Missing(f"{root} has no {MANIFEST_NAME}, so no cases; {advice}")
