"""A tree that ports only in part: its summary, and the use of the part that did port."""

import json
import shutil

import pytest
from commands import REPOSITORY, fa4port

from fa4port.errors import BadInput


def test_many_findings_are_grouped_by_cause_and_the_worst_comes_first(tree):
    samples = "".join(f"nvmlSample_t sample{i};\n" for i in range(200))
    tree.put({f"gemm{i}.cu": '#include "gemm.h"' for i in range(12)})
    tree.put({"gemm.h": "#include <cutlass/cutlass.h>", "a.cu": samples, "fine.cu": ""})
    done = fa4port("migrate", "src", "--no-compile", "--json=r.json", cwd=tree.src.parent, expect=1)
    assert len(done.stdout.splitlines()) < 40
    assert done.said.index("error[cutlass]") < done.said.index("error[unported-name]")
    assert "1 place, blocking 12 files: gemm0.cu, gemm1.cu" in done.said
    assert "200 places, blocking 1 file: a.cu" in done.said
    assert "1 of 14 units has nothing unported" in done.said
    report = json.loads((tree.src.parent / "r.json").read_text())["migration"]
    causes = [(each["code"], each["places"], len(each["blocks"])) for each in report["causes"]]
    assert causes == [("cutlass", 1, 12), ("unported-name", 200, 1)]
    assert report["ported_units"] == ["fine.cu"]


def test_the_ported_files_of_an_incomplete_tree_build_and_verify(toolchain, tmp_path):
    shutil.copytree(REPOSITORY / "examples/softmax", tmp_path / "src")
    (tmp_path / "src/fans.cu").write_text("nvmlSample_t sample;\n")
    (tmp_path / "src/library.cu").write_text("#include <cutlass/cutlass.h>\n")
    fa4port("migrate", "src", cwd=tmp_path, expect=1)
    assert "Built 1 of 3 units" in fa4port("build", cwd=tmp_path, expect=1).said
    said = fa4port("verify", cwd=tmp_path).said
    assert "2 passed" in said
    assert "the kernels of fans.cu, library.cu are unknown" in said


PARTS = {
    "ops/norm.cu": '#include "tile.cuh"',
    "ops/gemm_sm80.cu": "",
    "ops/gemm_sm90.cu": '#include "hopper.cuh"',
    "include/tile.cuh": "cudaStream_t stream;",
    "include/hopper.cuh": "#include <cutlass/cutlass.h>",
    "fused/deep/quantise.cu": "",
    "fused.ptx": "not PTX",
    "pkg/__init__.py": "",
}


def test_only_the_listed_sources_are_ported_with_what_they_include(tree):
    tree.put(PARTS | {"fa4port.yaml": "only: [./ops/norm.cu, ops/*sm80*, fused/]"})
    ported = tree.migrate()
    assert ported.blockers == []
    units = {"ops/norm.hip", "ops/gemm_sm80.hip", "fused/deep/quantise.hip"}
    assert set(ported.plan.output_of.values()) == {*units, "include/tile.cuh", "pkg/__init__.py"}
    assert "hipStream_t" in ported.text("include/tile.cuh")
    tree.put({"fa4port.yaml": "only: [fused]"})
    tree.migrate()
    assert not (tree.out / "ops/norm.hip").exists()


def test_a_source_that_is_given_by_name_is_ported_though_it_is_not_listed(tree):
    tree.put({"a.cu": "", "b.cu": "", "fa4port.yaml": "only: [a.cu]"})
    assert [unit.path for unit in tree.plan("b.cu").plan.port.units] == ["b.hip"]


def test_a_listed_source_that_does_not_exist_is_named(tree):
    tree.put(PARTS | {"fa4port.yaml": "only: [ops/nrom.cu]"})
    with pytest.raises(BadInput, match=r"'ops/nrom.cu'; did you mean 'ops/norm.cu'"):
        tree.plan()


def test_a_manifest_above_the_sources_is_pointed_out(tree):
    tree.put(PARTS | {"fa4port.yaml": ""})
    advice, folder = "fa4port.yaml lies above the sources", tree.src.parent
    assert advice in fa4port("migrate", "src/fused", "--no-compile", cwd=folder).said
    assert advice in fa4port("verify", cwd=folder, expect=3).said
    whole = fa4port("migrate", "src", "--no-compile", "--out=whole", cwd=folder, expect=1)
    assert advice not in whole.said
