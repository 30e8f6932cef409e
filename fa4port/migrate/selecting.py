"""Decide which files a run ports: those that were given, and those of the earlier port."""

import os
import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from fa4port.cute.survey import cute_files
from fa4port.errors import BadInput, did_you_mean
from fa4port.manifest import MANIFEST_NAME
from fa4port.migrate import walking
from fa4port.migrate.earlier import Earlier, read_earlier
from fa4port.migrate.flags import COMPILE_COMMANDS, read_compile_commands
from fa4port.migrate.options import Options, relative_to
from fa4port.port import JOURNAL_NAME, in_place_port

_PORTABLE = (*walking.UNITS, *walking.HEADERS, ".ptx")


@dataclass(frozen=True)
class Selection:
    root: Path
    out: Path
    earlier: Earlier
    names: list[str]
    """The files and folders that the port is made from, under `root`."""
    paths: list[Path]
    asked: list[Path] | None
    """The files that this run was given, if it adds them to a port of others."""

    @property
    def source_root(self) -> str:
        return relative_to(self.root, self.out.resolve())

    def outside(self, patterns: Sequence[str]) -> set[str]:
        """The sources that the manifest's `only` leaves out. One that was given by name stays."""
        if not patterns:
            return set()
        names = [Path(os.path.relpath(path, self.root)).as_posix() for path in self.paths]
        sources = {name for name in names if walking.suffix_of(name) in _PORTABLE}
        kept = set(self.names)
        for pattern in patterns:
            matches = {name for name in sources if _lies_in(name, posixpath.normpath(pattern))}
            if not matches and self.names == ["."]:
                hint = did_you_mean(pattern, sources, "paths start at its folder")
                raise BadInput(f"{MANIFEST_NAME}: `only`: no source matches {pattern!r}{hint}")
            kept |= matches
        return sources - kept


def _lies_in(name: str, pattern: str) -> bool:
    places = (name, *map(str, PurePosixPath(name).parents))
    return any(place == pattern or fnmatchcase(place, pattern) for place in places)


def expand_database(given: list[Path], options: Options) -> tuple[list[Path], Options]:
    """A compile_commands.json among the sources stands for the files that it lists."""
    for database in [path for path in given if path.name == COMPILE_COMMANDS]:
        given.remove(database)
        given += map(walking.located, read_compile_commands(database))
        options = replace(options, compile_commands=database)
    if not given:
        raise BadInput("there are no source files to port")
    return given, options


def select(
    given: list[Path], out: Path, options: Options, included: Sequence[Path] = ()
) -> Selection:
    """`included` are further files that the sources turned out to need."""
    root = walking.common_root(given)
    if options.inplace:
        root = _enclosing_port(root) or root
        out = Path(os.path.relpath(root))
    _check_out(out, root, options)
    earlier = read_earlier(out, options.force)
    if earlier.port and earlier.port.is_in_place and not options.inplace:
        raise BadInput(f"{out} holds sources that were ported in place; choose another --out")
    if earlier.port and options.inplace and not earlier.port.is_in_place:
        raise BadInput(f"{out} is a port already; migrate its sources instead")
    asked = _files_of(given, out.resolve())
    # Porting one more file of a folder adds to the port of the others.
    is_same_tree = earlier.port and earlier.port.source_root == relative_to(root, out.resolve())
    before = list(earlier.port.sources) if earlier.port and is_same_tree else []
    if options.inplace:
        for folder in inner_ports([*asked, *included], root):
            earlier.take_in(out, folder)
            before += (
                posixpath.normpath(f"{folder}/{n}") for n in earlier.taken_in[folder].sources
            )
    names = {Path(os.path.relpath(path, root)).as_posix() for path in given}
    others = [] if "." in names else sorted(n for n in set(before) - names if (root / n).exists())
    paths = list(dict.fromkeys(asked + _files_of([root / n for n in others], out.resolve())))
    generated = _generated_files(paths, root, earlier if options.inplace else None)
    return Selection(
        root,
        out,
        earlier,
        ["."] if "." in (*names, *others) else sorted([*names, *others]),
        [path for path in paths if path not in generated],
        asked if others else None,
    )


def inner_ports(paths: Iterable[Path], root: Path) -> list[str]:
    """The subfolders of `root` that hold one of `paths` and have an in-place port."""
    folders = {folder for parent in {path.parent for path in paths} for folder in _up_from(parent)}
    inner = (folder for folder in folders if root in folder.parents and in_place_port(folder))
    return sorted(folder.relative_to(root).as_posix() for folder in inner)


def _up_from(folder: Path) -> list[Path]:
    return [folder, *folder.parents]


def _enclosing_port(folder: Path) -> Path | None:
    """The folder further up whose in-place port has a part of this one."""
    for outer in folder.parents:
        if not (in_place_port(outer) or (outer / JOURNAL_NAME).exists()):
            continue
        port = read_earlier(outer, force=True).port
        if port and port.is_in_place:
            has_files = any(folder in (outer / name).parents for name in port.files)
            covers = any(outer / name in _up_from(folder) for name in port.sources)
            if has_files or (covers and not in_place_port(folder)):
                return outer
    return None


def _generated_files(paths: list[Path], root: Path, earlier: Earlier | None) -> set[Path]:
    """What in-place ports have put among the sources."""
    folders = [root, *(root / name for name in inner_ports(paths, root))]
    records = {folder: port.files for folder in folders if (port := in_place_port(folder))}
    if earlier:
        records[root] = earlier.files
    return {
        folder / name
        for folder, files in records.items()
        for name, entry in files.items()
        if entry.source != name
    }


def _check_out(out: Path, root: Path, options: Options) -> None:
    if out.exists() and not out.is_dir():
        raise BadInput(f"{out} is a file, and the port needs a folder")
    if out.resolve() == root and not options.inplace:
        raise BadInput(f"{out} is the sources' own folder; choose another --out, or use --inplace")


def _files_of(given: Sequence[Path], out: Path) -> list[Path]:
    paths: list[Path] = []
    for path in given:
        found = walking.walk(path, out) if path.is_dir() else [path]
        if not any(walking.suffix_of(file) in _PORTABLE for file in found):
            if cute_files(path):
                continue
            what = "holds no" if path.is_dir() else "is not a"
            raise BadInput(f"{path} {what} CUDA, C++ or PTX source (.cu, .cuh, .cpp, .h, .ptx)")
        paths += found
    return list(dict.fromkeys(paths))
