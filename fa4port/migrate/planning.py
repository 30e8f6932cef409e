"""A plan is what `migrate` would do. Making one changes nothing on disk; `write` carries it out."""

import difflib
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from fa4port.cute.survey import cute_files
from fa4port.errors import BadInput
from fa4port.files import digest, write_atomically
from fa4port.findings import Finding
from fa4port.manifest import MANIFEST_NAME
from fa4port.migrate import walking
from fa4port.migrate.building import CMAKE, SETUP
from fa4port.migrate.flags import COMPILE_COMMANDS, Flags, read_compile_commands, split_flags
from fa4port.migrate.generating import Generated, generate
from fa4port.migrate.merging import BASES_NAME, Merger
from fa4port.migrate.options import Options, options_of, relative_to
from fa4port.migrate.sources import Sources
from fa4port.port import BACKUP_SUFFIX, RECORD_NAME, Port, PortedFile, read_port, require_port
from fa4port.syntax.encoding import decode
from fa4port.syntax.source import SourceFile

if TYPE_CHECKING:
    from fa4port.manifest.model import Manifest

_PORTABLE = (*walking.UNITS, *walking.HEADERS, ".ptx")
_BOOKKEEPING = (BASES_NAME, RECORD_NAME)


@dataclass(frozen=True)
class Plan:
    out: Path
    port: Port
    findings: list[Finding]
    sources: dict[str, SourceFile]
    """The ported source files, by their path under the sources' folder."""
    output_of: dict[str, str]
    outputs: dict[str, bytes]
    """What `out` is to hold, in the order of writing."""
    removed: list[str]
    foreign: list[str]
    """Files in the way that `migrate` did not write."""
    hipify_used: bool

    @property
    def complete(self) -> bool:
        return not any(finding.blocks for finding in self.findings)

    def _current(self, name: str) -> bytes | None:
        path = self.out / name
        return path.read_bytes() if path.is_file() else None

    def stale(self) -> dict[str, str]:
        """The files that `write` would change, each with the reason."""
        stale = dict.fromkeys(self.removed, "it is no longer generated")
        previous = read_port(self.out)
        for name, data in self.outputs.items():
            current = self._current(name)
            new, old = self.port.files.get(name), previous.files.get(name) if previous else None
            if name in _BOOKKEEPING or (current == data and (new == old or not (new and old))):
                continue
            if current is None:
                stale[name] = "it is missing"
            elif new and old and new.source_digest != old.source_digest:
                stale[name] = f"{new.source} has changed"
            else:
                stale[name] = "it was edited by hand" if current == data else "its port has changed"
        if not stale and previous != self.port:
            stale[RECORD_NAME] = "the options or the flags have changed"
        return stale

    def diff(self) -> str:
        """What `write` would change. A file that is not ported yet is compared with its source."""
        source_of = {output: source for source, output in self.output_of.items()}
        parts = []
        for name in sorted({*self.outputs, *self.removed}.difference(_BOOKKEEPING)):
            before, after, label = self._current(name), self.outputs.get(name), name
            if before == after or name.endswith(BACKUP_SUFFIX):
                continue
            if before is None and (source := self.sources.get(source_of.get(name, ""))):
                before, label = source.text.encode(errors="surrogateescape"), source.path
            if before is None or after is None:
                parts.append(f"{'removed' if after is None else 'new'} file: {name}\n")
            else:
                lines = (_lines(before, name), _lines(after, name))
                parts += difflib.unified_diff(*lines, f"a/{label}", f"b/{name}")
        return "".join(parts).encode(errors="replace").decode()


def _lines(data: bytes, name: str) -> list[str]:
    try:
        return [f"{line}\n" for line in decode(data, name)[0].splitlines()]
    except BadInput:
        return [f"binary data, SHA-256 {digest(data)}\n"]


def plan(sources: Sequence[Path], out: Path, options: Options | None = None) -> Plan:
    options = options or Options()
    try:
        return _plan(*_expand_database([walking.located(path) for path in sources], options), out)
    except OSError as error:
        raise BadInput(f"cannot read {error.filename}: {error.strerror}") from error


def plan_again(out: Path) -> Plan:
    """The plan for the sources and options that the port in `out` was made with."""
    port = require_port(out)
    root = port.source_folder(out)
    return plan([root / name for name in port.sources], out, options_of(port, out))


def _expand_database(given: list[Path], options: Options) -> tuple[list[Path], Options]:
    """A compile_commands.json among the sources stands for the files that it lists."""
    for database in [path for path in given if path.name == COMPILE_COMMANDS]:
        given.remove(database)
        given += map(walking.located, read_compile_commands(database))
        options = replace(options, compile_commands=database)
    if not given:
        raise BadInput("there are no source files to port")
    return given, options


def _plan(given: list[Path], options: Options, out: Path) -> Plan:
    root = walking.common_root(given)
    out = Path(os.path.relpath(root)) if options.inplace else out
    previous = _previous_port(out, root, options)
    names = sorted({Path(os.path.relpath(path, root)).as_posix() for path in given})
    source_root = relative_to(root, out.resolve())
    # Porting one more file of a folder adds to the port of the others.
    earlier = previous.sources if previous and previous.source_root == source_root else []
    others = [] if "." in names else [n for n in earlier if n not in names and (root / n).exists()]
    all_names = ["."] if "." in (*names, *others) else sorted(names + others)

    paths = _files_of(given + [root / name for name in others], out.resolve())
    if options.inplace and previous:
        generated_files = {root / name for name, e in previous.files.items() if e.source != name}
        paths = [path for path in paths if path not in generated_files]
    manifest = _find_manifest(root)
    sources = Sources(paths, root, *_flags(root, manifest, options), options.inplace)
    blank = Port(options.target, source_root, all_names, options.for_record(root), {}, [])
    generated = generate(sources, manifest, options, blank)
    if others:
        asked = {sources.name_of(path) for path in _files_of(given, out.resolve())}
        asked.update(
            *(sources.project.included_by(n) for n in asked & sources.project.files.keys())
        )
        generated.findings = [f for f in generated.findings if f.span.path in asked]
    return _reconcile(generated, sources, out, previous, options)


def _previous_port(out: Path, root: Path, options: Options) -> Port | None:
    if out.exists() and not out.is_dir():
        raise BadInput(f"{out} is a file, and the port needs a folder")
    if out.resolve() == root and not options.inplace:
        raise BadInput(f"{out} is the sources' own folder; choose another --out, or use --inplace")
    try:
        return read_port(out)
    except BadInput:
        if options.force:
            return None
        raise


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


def _find_manifest(root: Path) -> "Manifest | None":
    if not (root / MANIFEST_NAME).is_file():
        return None
    from fa4port.manifest.reading import find_manifest

    return find_manifest(root)


def _flags(
    root: Path, manifest: "Manifest | None", options: Options
) -> tuple[Flags, dict[Path, Flags]]:
    """The flags for all units, and those of single ones."""
    for folder in options.include_dirs:
        if not folder.is_dir():
            raise BadInput(f"the include folder {folder} does not exist")
    flags = Flags(defines=list(options.defines))
    flags.add_folders("I", [folder.resolve() for folder in options.include_dirs])
    flags.read(split_flags(options.nvcc_flags), root)
    if manifest:
        flags.add_folders("I", [(root / folder).resolve() for folder in manifest.include_dirs])
        flags.defines[:0] = manifest.defines
        flags.read(split_flags(manifest.nvcc_flags), root)
    database = options.compile_commands or root / COMPILE_COMMANDS
    is_wanted = options.compile_commands or database.exists()
    return flags, read_compile_commands(database) if is_wanted else {}


def _reconcile(
    generated: Generated, sources: Sources, out: Path, previous: Port | None, options: Options
) -> Plan:
    merger = Merger(out, previous.files if previous else {}, options.force)
    source_of = {output: source for source, output in generated.output_of.items()}
    real_sources = {(sources.root / name).resolve() for name in sources.data}
    for name, data in sorted(generated.files.items()):
        source = source_of.get(name)
        entry = PortedFile(digest(data), source, digest(sources.data[source]) if source else None)
        if options.inplace and source == name:
            merger.add_in_place(name, data, entry, sources.data[name])
            continue
        _check_destination(out, name, real_sources)
        is_mergeable = source in sources.project.files or name in (CMAKE, SETUP)
        merger.add(name, data, entry, is_mergeable)
    merger.remove_orphans(options.inplace)
    for name in merger.removed:
        _check_destination(out, name, real_sources)
    port = replace(generated.port, files=merger.files)
    # Backups come first and the record last, so an interrupted run loses nothing.
    outputs = dict(sorted(merger.outputs.items(), key=lambda o: not o[0].endswith(BACKUP_SUFFIX)))
    outputs |= {BASES_NAME: merger.bases.to_bytes(), RECORD_NAME: port.to_bytes()}
    findings = generated.findings + merger.findings
    files, output_of = sources.project.files, generated.output_of
    used = generated.hipify_used
    return Plan(
        out, port, findings, files, output_of, outputs, merger.removed, merger.foreign, used
    )


def _check_destination(out: Path, name: str, real_sources: set[Path]) -> None:
    destination = (out / name).parent.resolve() / Path(name).name
    if not destination.is_relative_to(out.resolve()):
        raise BadInput(f"{out / name} leads outside {out} through a link")
    if destination in real_sources:
        raise BadInput(f"{out / name} is one of the sources; choose another --out")


def write(plan: Plan) -> None:
    if plan.foreign:
        more = f" (and {len(plan.foreign) - 1} more)" if plan.foreign[1:] else ""
        raise BadInput(
            f"{plan.out / plan.foreign[0]}{more} is in the way, and migrate did not write it; "
            "move it, or pass --force to overwrite it"
        )
    try:
        for name in plan.removed:
            _remove(plan.out, name)
        for name, data in plan.outputs.items():
            path = plan.out / name
            if not path.is_file() or path.read_bytes() != data:
                write_atomically(path, data)
    except OSError as error:
        raise BadInput(f"cannot write to {plan.out}: {error.strerror}") from error


def _remove(out: Path, name: str) -> None:
    (out / name).unlink(missing_ok=True)
    with suppress(OSError):  # A folder that still has files ends the tidying.
        for folder in Path(name).parents[:-1]:
            (out / folder).rmdir()
