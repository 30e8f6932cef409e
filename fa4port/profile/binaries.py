"""Find the kernels' metadata in a linked program or library, without running it."""

import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path

from elftools.elf.elffile import ELFFile

from fa4port.emulator.code_object import CodeObject, Kernel
from fa4port.toolchain import Toolchain

BUNDLE_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
ENTRY_COUNT = struct.Struct("<Q")
ENTRY = struct.Struct("<QQQ")


def kernels_in(binary: Path, toolchain: Toolchain) -> dict[str, Kernel]:
    """By mangled name."""
    with binary.open("rb") as file:
        section = ELFFile(file).get_section_by_name(".hip_fatbin")
        bundles = section.data() if section else b""
    kernels: dict[str, Kernel] = {}
    with tempfile.TemporaryDirectory(prefix="fa4port-") as folder:
        path = Path(folder, "kernels.co")
        for code in _code_objects(bundles):
            path.write_bytes(code)
            kernels |= CodeObject(path, toolchain.tool("llvm-objdump")).kernels
    return kernels


def _code_objects(bundles: bytes) -> Iterator[bytes]:
    """Each translation unit adds a bundle, in which the host's entry is empty."""
    end = 0
    while (start := bundles.find(BUNDLE_MAGIC, end)) >= 0:
        position = start + len(BUNDLE_MAGIC)
        (entries,) = ENTRY_COUNT.unpack_from(bundles, position)
        end = position = position + ENTRY_COUNT.size
        for _ in range(entries):
            offset, size, name_length = ENTRY.unpack_from(bundles, position)
            position += ENTRY.size + name_length
            end = max(end, start + offset + size)
            if size:
                yield bundles[start + offset : start + offset + size]
