"""The record that `migrate` leaves in its output folder. It is all that later commands know."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from fa4port.errors import BadInput, Missing

PORT_VERSION = 1
RECORD_NAME = "fa4port.json"
BACKUP_SUFFIX = ".prehip"


@dataclass(frozen=True)
class PortedFile:
    """A file as `migrate` wrote it. Generated files have no source."""

    digest: str
    source: str | None = None
    source_digest: str | None = None
    # The digest with the user's hand edits, where `migrate` has seen and kept some.
    edited_digest: str | None = None


@dataclass(frozen=True)
class Unit:
    """A translation unit. `hip` is false for one that holds only host code."""

    path: str
    hip: bool = True
    flags: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Port:
    """Paths are POSIX. Sources start at `source_root`; all else starts at the output folder."""

    target: str
    source_root: str
    # The files and folders that were given to `migrate`, and its options, to repeat it.
    sources: list[str]
    options: dict[str, Any]
    files: dict[str, PortedFile]
    units: list[Unit]
    flags: list[str] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)
    # The route that each declared attention entry point took.
    routes: dict[str, str] = field(default_factory=dict)

    def source_folder(self, out: Path) -> Path:
        """Where the sources are, from the working folder if they lie under it."""
        folder = (out.resolve() / self.source_root).resolve()
        return folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder

    def to_bytes(self) -> bytes:
        record = {"version": PORT_VERSION, **asdict(self)}
        return (json.dumps(record, indent=2, sort_keys=True) + "\n").encode()


def cuda_source(path: Path) -> Path:
    """Where the CUDA text of `path` is: `migrate --inplace` moves it to a backup."""
    backup = path.with_name(path.name + BACKUP_SUFFIX)
    return backup if backup.is_file() else path


def read_port(out: Path) -> Port | None:
    """The port in `out`, or None if `migrate` has not written there."""
    path = out / RECORD_NAME
    if not path.is_file():
        return None
    try:
        record = json.loads(path.read_bytes())
        version = record.pop("version")
        if version != PORT_VERSION:
            raise BadInput(f"{path} has format version {version}; upgrade fa4port to read it")
        files = {name: PortedFile(**entry) for name, entry in record.pop("files").items()}
        port = Port(files=files, units=[Unit(**unit) for unit in record.pop("units")], **record)
        names = [PurePosixPath(name) for name in (*files, *(unit.path for unit in port.units))]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise BadInput(
            f"{path} is damaged ({error}); restore it, or delete it and run "
            "`fa4port migrate --force`"
        ) from error
    # `migrate` deletes the outputs that it recorded, so they must lie in its own folder.
    for name in names:
        if name.is_absolute() or ".." in name.parts:
            raise BadInput(f"{path} is damaged: {name} lies outside {out}")
    return port


def require_port(out: Path) -> Port:
    if port := read_port(out):
        return port
    raise Missing(f"there is no port in {out}; run `fa4port migrate SRC --out {out}` first")
