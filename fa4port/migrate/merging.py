"""Bring a new port together with what is in the output folder, so that no edit is ever lost."""

import base64
import bz2
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fa4port.errors import BadInput
from fa4port.files import digest
from fa4port.findings import Fidelity, Finding, Span
from fa4port.migrate.walking import MAX_OTHER_BYTES, MAX_SOURCE_BYTES, read_bytes
from fa4port.port import BACKUP_SUFFIX, PortedFile
from fa4port.rules.lookup import own_names, recorded_names
from fa4port.syntax.encoding import decode
from fa4port.syntax.source import SourceFile

BASES_NAME = ".fa4port-bases.json"
BASES_VERSION = 1
CONFLICT_SUFFIX = ".conflict"

_MARKER = "<<<<<<<"


class Bases:
    """The generated text of each ported file, by digest: the common ancestor of a later merge."""

    def __init__(self, out: Path) -> None:
        self._old: dict[str, str] = {}
        self._kept: dict[str, str] = {}
        with suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
            stored = json.loads((out / BASES_NAME).read_bytes())
            self._old = dict(stored["files"]) if stored["version"] == BASES_VERSION else {}

    def get(self, key: str) -> bytes | None:
        with suppress(KeyError, OSError, ValueError, TypeError):
            packed = base64.b64decode(self._old[key])
            return bz2.BZ2Decompressor().decompress(packed, 2 * MAX_SOURCE_BYTES)
        return None

    def keep(self, key: str, data: bytes | None) -> None:
        if data is not None:
            is_stored = self.get(key) == data
            packed = (
                self._old[key] if is_stored else base64.b64encode(bz2.compress(data, 1)).decode()
            )
            self._kept[key] = packed

    def to_bytes(self) -> bytes:
        stored = {"version": BASES_VERSION, "files": dict(sorted(self._kept.items()))}
        return (json.dumps(stored, indent=1) + "\n").encode()


class Merger:
    """Decides, file by file, what the output folder is to hold."""

    def __init__(self, out: Path, previous: Mapping[str, PortedFile], force: bool) -> None:
        self.out = out
        self.previous = previous
        self.force = force
        self.bases = Bases(out)
        self.outputs: dict[str, bytes] = {}
        self.files: dict[str, PortedFile] = {}
        self.removed: list[str] = []
        self.foreign: list[str] = []
        self.findings: list[Finding] = []

    def on_disk(self, name: str) -> bytes | None:
        path = self.out / name
        return read_bytes(path, MAX_OTHER_BYTES) if path.exists() else None

    def add(self, name: str, data: bytes, entry: PortedFile, is_mergeable: bool) -> None:
        """`data` is the newly generated content, and `entry` describes it."""
        current, old = self.on_disk(name), self.previous.get(name)
        is_ours = current is None or current == data or (old and old.digest == digest(current))
        if current is None or is_ours or self.force:
            self._accept(name, data, entry)
        elif old is None:
            self.foreign.append(name)
            self._accept(name, data, entry)
        elif (merged := self._merge(name, current, old, data)) is not None:
            self._accept(name, merged, entry)
            if is_mergeable and entry.source:
                self._report_cuda_in_edits(name, merged, data, entry.source)
        else:
            self.outputs[name] = current
            self.files[name] = old
            self.bases.keep(old.digest, self.bases.get(old.digest))
            return
        if is_mergeable:
            self.bases.keep(entry.digest, data)

    def add_in_place(self, name: str, data: bytes, entry: PortedFile, source: bytes) -> None:
        """The output replaces its own source, which moves to a backup."""
        if data != source or name in self.previous:
            self.outputs[name + BACKUP_SUFFIX] = source
            if self.on_disk(name) == source:
                self._accept(name, data, entry)
                self.bases.keep(entry.digest, data)
            else:
                self.add(name, data, entry, is_mergeable=True)

    def _accept(self, name: str, content: bytes, entry: PortedFile) -> None:
        self.outputs[name] = content
        edited = digest(content)
        self.files[name] = entry if edited == entry.digest else replace(entry, edited_digest=edited)
        if name in self.previous and (self.out / (name + CONFLICT_SUFFIX)).exists():
            self.removed.append(name + CONFLICT_SUFFIX)

    def _merge(self, name: str, current: bytes, old: PortedFile, new: bytes) -> bytes | None:
        """The new port with the user's edits, or None after reporting a conflict."""
        if old.digest == digest(new):
            return current
        # The conflict file was made against a later port than the edited file was.
        conflict, conflict_key = name + CONFLICT_SUFFIX, f"{digest(current)}{CONFLICT_SUFFIX}"
        resolved, later_base = self.on_disk(conflict), self.bases.get(conflict_key)
        if resolved is not None and later_base is not None:
            if _has_markers(resolved, conflict):
                return self._report_conflict(name, resolved, conflict_key, later_base)
            merged = merge(later_base, resolved, new, name)
        else:
            merged = merge(self.bases.get(old.digest) or b"", current, new, name)
        if merged is None or _has_markers(merged, name):
            return self._report_conflict(name, merged or new, conflict_key, new)
        return merged

    def _report_conflict(self, name: str, text: bytes, key: str, base: bytes) -> bytes | None:
        conflict = name + CONFLICT_SUFFIX
        self.outputs[conflict] = text
        self.bases.keep(key, base)
        message = f"{name} was edited by hand where its port has now changed; see {conflict}"
        span = Span(self.previous[name].source or name, 0, 0, 1, 1)
        self.findings.append(Finding("merge-conflict", span, message, Fidelity.MANUAL))
        return None

    def _report_cuda_in_edits(self, name: str, edited: bytes, ported: bytes, source: str) -> None:
        before, after = (SourceFile.from_bytes(name, data) for data in (ported, edited))
        for word in sorted(after.places.keys() - before.places.keys()):
            own = own_names().get(word)
            if (own.replacement if own else recorded_names().get(word, word)) != word:
                line = after.span(after.places[word][0]).line
                message = f"a hand edit at {name}:{line} uses CUDA's {word}; edits are not ported"
                span = Span(source, 0, 0, 1, 1)
                self.findings.append(Finding("cuda-in-edit", span, message, Fidelity.MANUAL))

    def remove_orphans(self, inplace: bool) -> None:
        for name, old in self.previous.items():
            if name in self.files or (inplace and old.source == name):
                continue
            current = self.on_disk(name)
            if current is not None and (self.force or digest(current) == old.digest):
                self.removed.append(name)
            elif current is not None:
                self.files[name] = old
                message = f"{name} is no longer generated, but it was edited, so it is kept"
                span = Span(old.source or name, 0, 0, 1, 1)
                self.findings.append(Finding("orphan-output", span, message, Fidelity.APPROXIMATE))


def _has_markers(data: bytes, name: str) -> bool:
    return any(line.startswith(_MARKER) for line in decode(data, name)[0].splitlines())


def merge(base: bytes, edited: bytes, new: bytes, name: str) -> bytes | None:
    """A three-way merge, with markers at conflicts, in the new file's encoding. None if binary."""
    from merge3 import Merge3

    try:
        decoded = [decode(data, name) for data in (base, edited, new)]
    except BadInput:
        return None
    newline = "\r\n" if "\r\n" in decoded[-1][0] else "\n"
    # An editor may have changed the line ends, which is no edit.
    ancestor, ours, theirs = (_lines(text) for text, _ in decoded)
    lines = Merge3(ancestor, ours, theirs).merge_lines("edited by hand", "new port")
    merged = "".join(lines).removesuffix("\n")
    try:
        return decoded[-1][1].encode(merged.replace("\n", newline))
    except UnicodeError:
        return None


def _lines(text: str) -> list[str]:
    return [f"{line}\n" for line in text.replace("\r\n", "\n").split("\n")]
