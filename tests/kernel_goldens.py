"""The cases of kernels_src, with their inputs and goldens."""

from pathlib import Path

from fa4port.manifest.cases import CallCase
from fa4port.manifest.tensors import Tensor
from fa4port.verify.goldens import read_golden
from fa4port.verify.project import open_project
from fa4port.verify.tensors import make_tensor

PROJECT = open_project(Path(__file__).parents[1] / "kernels_src")
CASES = {case.name: case for case in PROJECT.manifest.cases}
CALLS = [name for name, case in CASES.items() if isinstance(case, CallCase)]
GOOD_CALLS = [name for name in CALLS if CASES[name].returns == "FA4_OK"]
BAD_CALLS = [name for name in CALLS if name not in GOOD_CALLS]


def golden(name):
    return read_golden(PROJECT.golden_path(CASES[name]))


def parameters(name):
    """The fields that the case passes, with its tensors made."""
    fields = dict(CASES[name].args["params"])
    for field, value in fields.items():
        if isinstance(value, Tensor):
            fields[field] = make_tensor(value, f"params.{field}", PROJECT.root)
    return fields
