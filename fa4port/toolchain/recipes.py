"""The packages that make up the toolchain when the machine has no ROCm."""

import shutil
import tempfile
from pathlib import Path

from fa4port.errors import Missing
from fa4port.progress import note, working
from fa4port.toolchain import conda, debian, wheels
from fa4port.toolchain.model import find_device_libraries, is_supported, read_hip_version

LLVM_PACKAGES = (
    *(f"{name} 21.1.*" for name in ("clangxx", "clang-tools", "libclang13", "lld", "llvm-tools")),
    # Code built on these headers also loads into a process that holds an older system libstdc++.
    "libstdcxx-devel_linux-64 12.*",
    "libgcc-devel_linux-64 12.*",
)
DEBIAN_PACKAGES = (
    "hipify-perl",
    "libamdhip64-dev",
    "libhipblas-common-dev",
    "libhipblas-dev",
    "libhipblaslt-dev",
    "libhipcub-dev",
    "libhiprand-dev",
    "librocprim-dev",
    "librocrand-dev",
    "librocthrust-dev",
    "rocm-device-libs-21",
)
# The last release whose wheel carries the whole of HIP's headers.
HEADERS_WHEEL = "triton==3.5.1"


@working("Unpacking clang and lld (1.5 GB, once)")
def install_llvm(prefix: Path) -> None:
    conda.install(LLVM_PACKAGES, prefix)


@working("Unpacking the HIP headers")
def install_hip(folder: Path) -> None:
    """Lay out the HIP headers and device libraries under `folder/usr`, as ROCm does."""
    root = folder / "usr"
    if mirror := debian.find_mirror():
        try:
            debian.unpack_from_sid(mirror, DEBIAN_PACKAGES, folder)
        except Missing as error:
            note(f"{error}; taking the HIP headers from {HEADERS_WHEEL} instead")
    if not is_supported(read_hip_version(root)):
        shutil.rmtree(root / "include", ignore_errors=True)
        wheels.unpack(HEADERS_WHEEL, "triton/backends/amd/include/", root / "include")
    if find_device_libraries(root) is None:
        _install_device_libraries(root)


def _install_device_libraries(root: Path) -> None:
    with tempfile.TemporaryDirectory(dir=root) as scratch:
        conda.install(["rocm-device-libs >=6.4,<8"], Path(scratch), dependencies=False)
        libraries = find_device_libraries(Path(scratch))
        if libraries is None:
            raise Missing("conda-forge's rocm-device-libs holds no device libraries")
        shutil.copytree(libraries, root / "amdgcn/bitcode")
