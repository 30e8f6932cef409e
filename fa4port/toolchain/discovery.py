"""Find a toolchain, and install one when there is none."""

import os
import platform
import shutil
from pathlib import Path

from fa4port.errors import Missing
from fa4port.files import cached_folder, finished_folder
from fa4port.toolchain.model import (
    Toolchain,
    find_device_libraries,
    is_supported,
    read_hip_version,
)

DEFAULT_ROCM = Path("/opt/rocm")
# A changed recipe gets a new folder name.
LLVM_FOLDER = "toolchain/llvm-21"
HIP_FOLDER = "toolchain/hip-1"


def rocm_root() -> Path:
    return Path(os.environ.get("ROCM_PATH") or DEFAULT_ROCM).absolute()


def rocm_problem(root: Path) -> str | None:
    """Why the ROCm at `root` cannot build ports, or None if it can."""
    if not root.is_dir():
        return f"{root} does not exist"
    version = read_hip_version(root)
    if version is None:
        return f"{root} has no HIP headers"
    if not is_supported(version):
        return f"{root} has HIP {version[0]}.{version[1]}, outside 6.2 to 7.x"
    if _rocm_llvm_bin(root) is None:
        return f"{root} has no clang++"
    if find_device_libraries(root) is None:
        return f"{root} has no device libraries"
    return None


def find_toolchain() -> Toolchain | None:
    """An installed ROCm, or else what `setup` unpacked. It never downloads."""
    root = rocm_root()
    llvm_bin = _rocm_llvm_bin(root)
    if llvm_bin and (toolchain := _assemble(f"ROCm in {root}", llvm_bin, root)):
        return toolchain
    llvm, hip = finished_folder(LLVM_FOLDER), finished_folder(HIP_FOLDER)
    return _assemble("fa4port setup", llvm / "bin", hip / "usr") if llvm and hip else None


def ensure_toolchain() -> Toolchain:
    if toolchain := find_toolchain():
        return toolchain
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise Missing("building a port needs x86-64 Linux; `migrate` works anywhere")
    from fa4port.toolchain import recipes

    hip = cached_folder(HIP_FOLDER, recipes.install_hip)
    cached_folder(LLVM_FOLDER, recipes.install_llvm)
    if toolchain := find_toolchain():
        return toolchain
    raise Missing(f"the toolchain in {hip.parent} is damaged; delete it and run `fa4port setup`")


def find_hipify() -> Path | None:
    """The real hipify-perl, if this machine has it and Perl. It never downloads."""
    if shutil.which("perl") is None:
        return None
    folders = [rocm_root() / "bin"]
    if hip := finished_folder(HIP_FOLDER):
        folders.append(hip / "usr/bin")
    for folder in folders:
        if (folder / "hipify-perl").is_file():
            return folder / "hipify-perl"
    on_path = shutil.which("hipify-perl")
    return Path(on_path) if on_path else None


def _rocm_llvm_bin(root: Path) -> Path | None:
    folders = (root / "lib/llvm/bin", root / "llvm/bin")
    return next((folder for folder in folders if (folder / "clang++").exists()), None)


def _assemble(origin: str, llvm_bin: Path, hip_root: Path) -> Toolchain | None:
    version, libraries = read_hip_version(hip_root), find_device_libraries(hip_root)
    if version is None or libraries is None or not is_supported(version):
        return None
    return Toolchain(origin, llvm_bin, hip_root, libraries, version)
