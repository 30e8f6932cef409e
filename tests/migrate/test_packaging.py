"""The port's setup.py keeps what the project's own says, which is read and never run."""

import runpy
import sys
from types import SimpleNamespace

import pytest

MODULE = "#include <torch/extension.h>\nPYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {}\n"
FILES = {
    "pkg/__init__.py": "",
    "csrc/ops/bind.cpp": MODULE,
    "csrc/ops/a.cu": '#include "tile.h"\n',
    "csrc/ops/b.cu": "",
    "csrc/fused/bind.cpp": MODULE,
    "csrc/fused/c.cu": "",
    "csrc/shared.cu": "",
    "csrc/include/tile.h": "",
    "elsewhere/tile.h": "#error the wrong one",
    "bench.cu": "int main() {}",
}
HEAD = """
import glob, os, subprocess, sys
from pathlib import Path
import torch
from setuptools import find_packages, setup
from torch.utils import cpp_extension as ext
from torch.utils.cpp_extension import CUDA_HOME, CUDAExtension
"""
TWO_EXTENSIONS = """
NAME = "pkg"
here = Path(__file__).resolve().parent
NVCC = ["-O3", "--use_fast_math"]
if os.getenv("DEBUG", "0") == "1" or sys.platform == "win32":
    NVCC += ["-DDEBUG"]
if CUDA_HOME is None:
    raise RuntimeError("no nvcc")

def with_arch(flags, arch="80"):
    return flags + ["-gencode", f"arch=compute_{arch},code=sm_{arch}"]

modules = [
    CUDAExtension(
        f"{NAME}._ops",
        ["csrc/ops/bind.cpp", *glob.glob("csrc/ops/*.cu"), os.path.join("csrc", "shared.cu")],
        include_dirs=[here / "csrc" / "include"],
        define_macros=[("TILE", "64"), ("WIDE", None)],
        extra_compile_args={"cxx": ["-fvisibility=hidden"], "nvcc": with_arch(NVCC)},
        extra_link_args=["-lcuda", "-s"],
        py_limited_api=True,
    )
]
for part in ("skipped", "fused"):
    if part.startswith("s"):
        continue
    found = [str(path) for path in (here / "csrc" / part).rglob("*.c*")]
    modules.append(ext.CUDAExtension(name=NAME + "._" + part, sources=found + ["csrc/shared.cu"]))

if __name__ == "__main__":
    setup(name="my-pkg", version="1.2", packages=find_packages(exclude=("tests",)),
          package_data={NAME: ["*.json"]}, ext_modules=modules)
"""


@pytest.fixture
def described(tree, monkeypatch):
    """Migrate, and give the port and what its setup.py passes to `setup`."""

    def migrate_and_run(script):
        tree.put(FILES | ({"setup.py": HEAD + script} if script else {}))
        ported, given = tree.migrate(), {}
        extensions = SimpleNamespace(
            BuildExtension=None,
            CppExtension=lambda name, sources, **rest: (name, {"sources": sources, **rest}),
            include_paths=lambda _: [],
            library_paths=lambda _: [],
        )
        tools = SimpleNamespace(setup=given.update, find_packages=lambda **rest: ("found", rest))
        monkeypatch.setitem(sys.modules, "torch.utils.cpp_extension", extensions)
        monkeypatch.setitem(sys.modules, "setuptools", tools)
        monkeypatch.setattr("os.environ", {})
        runpy.run_path(str(tree.out / "setup.py"))
        return ported, given, dict(given["ext_modules"])

    return migrate_and_run


def test_each_extension_keeps_its_name_sources_and_flags(tree, described):
    ported, given, modules = described(TWO_EXTENSIONS)
    assert ported.blockers == ported.found("build-file") == ported.found("nvcc-flag") == []
    assert (given["name"], given["version"]) == ("my-pkg", "1.2")
    assert given["packages"] == ("found", {"exclude": ("tests",)})
    assert given["package_data"] == {"pkg": ["*.json"]}
    assert {name: module["sources"] for name, module in modules.items()} == {
        "pkg._ops": ["csrc/ops/bind.cpp", "csrc/ops/a.hip", "csrc/ops/b.hip", "csrc/shared.hip"],
        "pkg._fused": ["csrc/fused/bind.cpp", "csrc/fused/c.hip", "csrc/shared.hip"],
    }
    ops, fused = modules["pkg._ops"], modules["pkg._fused"]
    assert ops["include_dirs"] == [str(tree.out / "csrc/include")]
    assert (ops["py_limited_api"], ops["extra_link_args"]) == (True, ["-s"])
    own = {"-DTILE=64", "-DWIDE", "-DDEBUG", "-fvisibility=hidden", "-fgpu-approx-transcendentals"}
    host, device = (own.intersection(flags) for flags in ops["extra_compile_args"].values())
    assert host == {"-DTILE=64", "-DWIDE", "-fvisibility=hidden"}
    assert device == {"-DTILE=64", "-DWIDE", "-fgpu-approx-transcendentals"}
    assert own.isdisjoint(fused["extra_compile_args"]["nvcc"])
    # What `build` checks is what ships.
    units = {unit.path: unit.flags for unit in ported.plan.port.units}
    assert own.intersection(units["csrc/ops/a.hip"]) == device
    assert units["csrc/fused/c.hip"] == []


def test_an_extension_that_the_manifest_leaves_out_is_not_built(tree, described):
    tree.put({"fa4port.yaml": "only: [csrc/fused, csrc/shared.cu]"})
    ported, _, modules = described(TWO_EXTENSIONS)
    assert list(modules) == ["pkg._fused"]
    assert [each.message[:20] for each in ported.found("build-file")] == ["pkg._ops is left out"]


def test_what_cannot_be_worked_out_is_named_and_nothing_is_run(tree, described):
    script = f"""
open({str(tree.src / "ran")!r}, "w")
flags = ["-gencode", detect(), "-DKEPT", f"-DABI={{torch.abi}}"]
if subprocess.check_output(["nvcc", "-V"]):
    flags.append("-DNEW")
HAS_SM90 = False
for capability in capabilities():
    if capability == "8.0":
        pass
    elif capability == "9.0":
        HAS_SM90 = True
if HAS_SM90:
    flags.append("-DHOPPER")
if os.environ.get("EXTRA"):
    CUDAExtension("pkg._extra", [])
setup(name="p", version=version(), ext_modules=[
    CUDAExtension("pkg._ops", ["csrc/ops/bind.cpp", "gone.cu"], extra_compile_args=flags),
    CUDAExtension("pkg._rest", generated()),
])
"""
    ported, given, modules = described(script)
    assert not (tree.src / "ran").exists()
    assert "version" not in given
    assert {"-DKEPT", "-DNEW", "-DHOPPER"} <= set(modules["pkg._ops"]["extra_compile_args"]["nvcc"])
    assert not {"csrc/ops/bind.cpp", "bench.hip"} & set(modules["pkg._rest"]["sources"])
    assert "csrc/fused/c.hip" in modules["pkg._rest"]["sources"]
    said = "\n".join(finding.message for finding in ported.found("build-file"))
    for gap in ("`detect(...)`", "-DABI=", "`version`", "gone.cu", "not reached", "taken to hold"):
        assert gap in said


@pytest.mark.parametrize(
    "script", [None, "def (", "x = ['a']\n" + "x = x + x\n" * 60, "def f():\n  f()\nf()"]
)
def test_without_a_readable_script_each_module_gets_its_own_name(tree, described, script):
    tree.put({"csrc/ops/ops.cpp": MODULE})
    _, _, modules = described(script)
    assert modules["ops"]["sources"][0] == "csrc/ops/ops.cpp"
    assert not {"csrc/fused/bind.cpp", "bench.hip"} & set(modules["ops"]["sources"])
