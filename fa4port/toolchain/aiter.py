"""AMD's AITER package, which carries Composable Kernel's headers and prebuilt attention kernels."""

from pathlib import Path

from fa4port.files import cached_folder, finished_folder
from fa4port.progress import working
from fa4port.toolchain import wheels
from fa4port.toolchain.model import Toolchain

VERSION = "0.1.7.post2.dev18"
FOLDER = f"toolchain/aiter-{VERSION}"


def find_aiter() -> Path | None:
    return finished_folder(FOLDER)


def ensure_aiter() -> Path:
    """The package's `aiter_meta` folder, fetched on first use."""
    if found := find_aiter():
        return found
    with working("Unpacking Composable Kernel and AITER's kernels"):
        return cached_folder(
            FOLDER, lambda folder: wheels.unpack(f"amd-aiter=={VERSION}", "aiter_meta/", folder)
        )


def composable_kernel_flags(toolchain: Toolchain) -> list[str]:
    """The flags that make ck_tile available, from ROCm if it has FMHA and else from AITER."""
    flags = ["-std=c++20"]
    if not (toolchain.hip_include / "ck_tile/ops/fmha.hpp").exists():
        flags += ["-isystem", str(ensure_aiter() / "3rdparty/composable_kernel/include")]
    return flags
