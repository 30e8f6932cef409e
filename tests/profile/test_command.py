"""`fa4port profile` in the emulator, on kernels whose costs are known."""

import json
import re
import subprocess

import pytest
from commands import edit, fa4port, ported_copy

from fa4port import emulator
from fa4port.port import require_port
from fa4port.profile.timing import estimate
from fa4port.runners.choice import RunnerOptions, choose_runner
from fa4port.targets import TARGETS
from fa4port.toolchain.compiler import BASE_FLAGS
from fa4port.verify.build import PortBuilder
from fa4port.verify.project import open_project
from fa4port.verify.running import prepare, run_case

PROJECT = "tests/profile/project"


def profile(folder, *options, expect=0):
    done = fa4port(
        "profile", "--runner=emulator", "--json=p.json", *options, cwd=folder, expect=expect
    )
    done.report = json.loads((folder / "p.json").read_text()).get("profile")
    return done


def verdicts(done):
    return {threshold["name"]: threshold["status"] for threshold in done.report["thresholds"]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return ported_copy(PROJECT, tmp_path_factory.mktemp("profile"))


@pytest.fixture(scope="module")
def everything(folder):
    return profile(folder, "-k", "*", "--markdown=p.md", "--html=p.html", expect=1)


@pytest.fixture(scope="module")
def kernels(everything):
    return {case["name"]: case["kernels"][0] for case in everything.report["cases"]}


def test_coalescing_is_bytes_over_lines_and_names_the_line(kernels, folder):
    assert kernels["dense"]["counted"]["coalescing"] == 1
    assert kernels["dense"]["counted"]["worst_coalescing"] == []
    strided = kernels["strided"]["counted"]
    # A wave reads 16 lines and writes 2, for 2 lines' worth each.
    assert strided["coalescing"] == pytest.approx(4 / 18)
    (worst,) = strided["worst_coalescing"]
    assert worst["share"] == pytest.approx(14 / 18)
    file, line = worst["frames"][0].rsplit(":", 1)
    assert (
        "the strided read" in (folder / "kernels_out" / file).read_text().split("\n")[int(line) - 1]
    )


def test_padding_removes_bank_conflicts(kernels):
    assert kernels["padded"]["counted"]["lds_conflicts"] == 0
    conflicted = kernels["conflicted"]["counted"]
    # Each half of a wave takes 1 cycle to write a row, and 32 to read a column.
    assert conflicted["lds_conflicts"] == pytest.approx(31 / 33)
    assert len(conflicted["worst_conflicts"]) == 1
    assert kernels["conflicted"]["modelled"]["cycles"] > kernels["padded"]["modelled"]["cycles"]


def test_the_mix_and_the_floating_point_operations(kernels):
    counted, modelled = kernels["dense"]["counted"], kernels["dense"]["modelled"]
    assert sum(counted["mix"].values()) == counted["instructions"]
    assert (counted["mix"]["global"], counted["mix"]["matrix"]) == (2 * 4096 // 64, 0)
    assert modelled["tflops"] * 1e12 * modelled["seconds"] == pytest.approx(2 * 4096)
    assert modelled["waits"]["global"] > 0.8


def test_resources_agree_with_the_compilers_remarks(kernels, folder, toolchain):
    command = [toolchain.clang, *toolchain.hip_flags(TARGETS["gfx942"]), *BASE_FLAGS]
    command += ["--offload-device-only", "-Rpass-analysis=kernel-resource-usage"]
    command += ["-c", "kernels_out/kernels.hip", "-o", "remarked.o"]
    said = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stderr
    for name in ("dense", "padded", "crowded"):
        used = kernels[name]["resources"]
        own = said.split(f"Function Name: {kernels[name]['symbol']} ")[1].split("Function Name")[0]
        remarks = dict(re.findall(r"remark: +([\w ]+?)(?: \[[\w/]+\])?: (\d+)", own))
        assert used["vgpr_spills"] == int(remarks["VGPRs Spill"])
        assert used["agprs"] == int(remarks["AGPRs"])
        assert used["lds_bytes"] == int(remarks["LDS Size"])
        assert used["occupancy"]["waves_per_simd"] == int(remarks["Occupancy"])
    assert kernels["crowded"]["resources"]["vgpr_spills"] > 0


def test_the_longest_workgroup_decides_and_launches_add_up(kernels):
    once, thrice = kernels["uneven_once"], kernels["uneven_thrice"]
    assert thrice["launches"] == 3
    assert once["modelled"]["cycles"] > 4000 * 4
    assert thrice["modelled"]["cycles"] == pytest.approx(3 * once["modelled"]["cycles"], rel=0.01)


def test_a_large_copy_runs_at_hbms_speed(folder):
    out = folder / "kernels_out"
    builder, project = PortBuilder(out, require_port(out)), open_project(folder / "src")
    options = RunnerOptions("emulator", emulation=emulator.Options(profile=True))
    runner = choose_runner(builder.toolchain, builder.target, options)
    prepared = prepare(project, *project.select(["dense"]))
    launches = run_case(project, prepared, builder, runner).execution.launches
    assert not estimate(launches, builder.target).limited_by_hbm
    large = estimate(launches, builder.target, copies=5000)
    assert large.limited_by_hbm
    assert 5000 * 2 * 4 * 4096 / large.seconds == pytest.approx(5.3e12)


def test_peak_memory_is_that_of_the_tensors(everything):
    peaks = {case["name"]: case["peak_memory"] for case in everything.report["cases"]}
    assert peaks["strided"] == 4 * (32768 + 4096)


def test_bad_figures_fail_and_a_crash_passes_nothing(everything):
    assert "overrun" in everything.report["failures"]
    assert verdicts(everything) == {
        "coalescing": "failed",
        "spills": "failed",
        "peak_memory": "not evaluated",
        "gpu_use": "not evaluated",
        "baseline_speed": "not evaluated",
    }
    assert "22.2% in gather of strided; the least allowed is 95.0%" in everything.said


def test_reports_fit_the_screen_and_say_what_is_modelled(everything, folder):
    assert max(map(len, everything.stdout.splitlines())) <= 80
    for text in (everything.said, *((folder / name).read_text() for name in ("p.md", "p.html"))):
        assert "Modelled time" in text
        assert "not on hardware" in text
        assert "Measured" not in text


def test_without_patterns_only_the_marked_cases_count(folder):
    done = profile(folder)
    assert [case["name"] for case in done.report["cases"]] == ["dense", "padded"]
    assert list(verdicts(done).values()) == ["passed"] * 3 + ["not evaluated"] * 2
    assert "not evaluated threshold gpu_use: it needs an AMD GPU" in done.said


def test_a_shard_without_marked_cases_evaluates_nothing(folder):
    assert set(verdicts(profile(folder, "--shard=2/4")).values()) == {"not evaluated"}


def test_too_much_memory_fails(tmp_path):
    ported_copy(PROJECT, tmp_path)
    edit(tmp_path / "src/fa4port.yaml", "peak_memory: 0.8", "peak_memory: 1e-7")
    assert verdicts(profile(tmp_path, "-k", "dense", expect=1))["peak_memory"] == "failed"


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        (["--routes=fast"], 2, "not 'fast'"),
        (["--routes=all"], 2, "the manifest declares none"),
        (["-k", "absent"], 3, "no case"),
        (["elsewhere"], 3, "there is no port"),
    ],
)
def test_bad_requests(folder, options, code, message):
    assert message in profile(folder, *options, expect=code).said
