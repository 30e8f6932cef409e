"""Find the AMD GPUs and the real HIP runtime of this machine."""

import os
import re
from pathlib import Path

from fa4port.toolchain.discovery import rocm_root

TOPOLOGY = Path("/sys/class/kfd/kfd/topology/nodes")
DRIVER = Path("/dev/kfd")
SYSTEM_LIBRARIES = (Path("/usr/lib/x86_64-linux-gnu"), Path("/usr/lib64"))
# The ROCr runtime filters first, and HIP numbers what is left.
VISIBILITY_VARIABLES = ("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES")


def visible_gpus() -> list[str]:
    """The architecture of each GPU that HIP would offer, in HIP's order."""
    if not os.access(DRIVER, os.R_OK | os.W_OK):
        return []
    nodes = sorted(TOPOLOGY.glob("[0-9]*/properties"), key=lambda path: int(path.parent.name))
    gpus = [name for node in nodes if (name := _architecture(node))]
    for variable in VISIBILITY_VARIABLES:
        if variable in os.environ:
            gpus = _select(gpus, os.environ[variable])
    return gpus


def find_library(name: str) -> Path | None:
    """A shared library of an installed ROCm."""
    folders = (rocm_root() / "lib", *SYSTEM_LIBRARIES)
    return next((folder / name for folder in folders if (folder / name).exists()), None)


def find_runtime(hip_major: int) -> Path | None:
    return find_library(f"libamdhip64.so.{hip_major}")


def _architecture(properties: Path) -> str | None:
    try:
        stated = re.search(r"^gfx_target_version (\d+)", properties.read_text(), re.MULTILINE)
    except OSError:  # a container may not read the nodes of GPUs that it was not given
        return None
    version = int(stated[1]) if stated else 0
    return f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}" if version else None


def _select(gpus: list[str], selection: str) -> list[str]:
    if "GPU-" in selection:  # by UUID, which only the runtime can resolve
        return gpus
    chosen = []
    for word in selection.split(","):
        # As in the runtime, the list ends at the first entry that names no GPU.
        if not word.strip().isdecimal() or int(word) >= len(gpus):
            break
        chosen.append(gpus[int(word)])
    return chosen
