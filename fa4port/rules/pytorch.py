"""PyTorch's CUDA headers and names, as PyTorch for ROCm spells them."""

import re
from collections.abc import Iterator

from fa4port.findings import Edit, Finding
from fa4port.rules.includes import operand_span
from fa4port.syntax.project import Project

FOLDERS = ("torch/", "ATen/", "c10/", "THC/", "pybind11/")

_NAMESPACES = ("at", "c10")
# Releases before PyTorch's second hipify need these names, and later ones keep them.
_MASQUERADING = re.compile(
    r"(get(Current|Default)|setCurrent)CUDAStream|getStreamFrom(Pool|External)"
    r"|(Optional)?CUDA(Stream)?Guard|CUDAStream|CUDAMultiStreamGuard"
)
_MASQUERADING_HEADERS = {
    "c10/cuda/CUDAGuard.h": "ATen/hip/impl/HIPGuardImplMasqueradingAsCUDA.h",
    "c10/cuda/CUDAStream.h": "ATen/hip/impl/HIPStreamMasqueradingAsCUDA.h",
}
_CUDA_HEADER = re.compile(r"(ATen|c10)/(native/)?cuda/.*")


def uses_pytorch(project: Project) -> bool:
    includes = (each for some in project.includes.values() for each in some if not each.target)
    return any(include.name.startswith(("torch/", "ATen/", "c10/")) for include in includes)


def pytorch_findings(project: Project) -> Iterator[Finding]:
    for path, file in project.files.items():
        for include in project.includes[path]:
            if not include.target and _CUDA_HEADER.fullmatch(include.name):
                name = include.name.replace("cuda/", "hip/").replace("/CUDA", "/HIP")
                name = _MASQUERADING_HEADERS.get(include.name, name)
                span = operand_span(file, include)
                edits = (Edit(span.start + 1, span.end - 1, name),)
                yield Finding("pytorch", span, f"{include.name} becomes {name}", edits=edits)
        for at in file.find("cuda"):
            name = file.word(at + 2)
            is_inside = file.word(at - 2) in _NAMESPACES and file.word(at - 1) == "::"
            if is_inside and _MASQUERADING.fullmatch(name):
                ported = f"{name.replace('CUDA', 'HIP')}MasqueradingAsCUDA"
                edits = (file.replace(at - 2, f"c10::hip::{ported}", at + 2),)
                yield Finding("pytorch", file.span(at + 2), f"{name} becomes {ported}", edits=edits)
