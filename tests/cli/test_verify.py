import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from commands import COMMAND, REPOSITORY, edit, fa4port, ported_copy


@pytest.fixture
def softmax(tmp_path):
    return ported_copy("examples/softmax", tmp_path)


def break_port(folder, statement):
    edit(folder / "kernels_out/softmax.hip", "  float sum = 0;", f"  {statement}\n  float sum = 0;")


def test_calls_of_many_signatures_and_a_program_match_their_goldens(tmp_path):
    ported_copy("tests/verify/project", tmp_path)
    assert "5 passed" in fa4port("verify", "--strict", "--sanitize", cwd=tmp_path).said
    assert "Built 3 of 3 units for gfx942, 3 from the cache" in fa4port("build", cwd=tmp_path).said
    ran = fa4port("run", "../kernels_out/program.hip", "--", "-x", cwd=tmp_path / "src", expect=1)
    assert ran.stdout.startswith("-x: 8 values, the last 1.21")
    assert "fa4port" not in ran.stdout


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["migrate", "absent"], 2, "absent does not exist"),
        (["migrate", "."], 2, "holds no CUDA"),
        (["migrate", ".", "--target", "gfx9000"], 2, "unknown target 'gfx9000'"),
        (["verify"], 3, "there is no port in kernels_out"),
        (["build"], 3, "there is no port in kernels_out"),
        (["gate"], 3, "there is no port in kernels_out"),
        (["verify", "--tol", "nan"], 2, "--tol must be finite"),
        (["verify", "--shard", "3/2"], 2, "--shard takes I/N"),
        (["verify", "--json", "."], 2, "is a folder"),
        (["run", "absent.hip"], 2, "absent.hip is not a file"),
        (["record"], 3, "has no fa4port.yaml"),
        (["init"], 2, "holds no CUDA"),
        (["rules", "ptx-wgma"], 2, "ptx-wgmma"),
    ],
)
def test_bad_usage_gets_one_clear_message(tmp_path, arguments, code, message):
    assert message in fa4port(*arguments, cwd=tmp_path, expect=code).said
    assert not list(tmp_path.iterdir())


def test_no_cases_and_no_goldens_are_never_a_pass(softmax):
    assert "no case in" in fa4port("verify", "-k", "other", cwd=softmax, expect=3).said
    shutil.rmtree(softmax / "src/goldens")
    assert "has no golden" in fa4port("verify", cwd=softmax, expect=3).said
    (softmax / "src/fa4port.yaml").write_text("version: 1\n")
    assert "declares no cases" in fa4port("verify", cwd=softmax, expect=3).said
    (softmax / "src/fa4port.yaml").write_text("cases: [\n")
    assert "fa4port.yaml:2" in fa4port("verify", cwd=softmax, expect=2).said


def test_a_damaged_golden_and_changed_inputs_are_named(softmax):
    golden = softmax / "src/goldens/ragged.npz"
    golden.write_bytes(golden.read_bytes()[:200])
    assert "ragged.npz is damaged" in fa4port("verify", cwd=softmax, expect=2).said
    edit(softmax / "src/fa4port.yaml", "[16, 256]}", "[16, 256], seed: 1}")
    assert "stale: the case's inputs" in fa4port("verify", cwd=softmax, expect=1).said


def test_line_ends_and_a_bom_do_not_make_a_golden_stale(softmax):
    source = softmax / "src/softmax.cu"
    source.write_bytes(source.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert "the port is stale" in fa4port("verify", cwd=softmax, expect=1).said
    fa4port("migrate", "src", cwd=softmax)
    assert "2 passed" in fa4port("verify", cwd=softmax).said


def test_a_port_made_in_place_verifies(tmp_path):
    shutil.copytree(REPOSITORY / "tests/verify/project", tmp_path / "src")
    fa4port("migrate", "src", "--inplace", cwd=tmp_path)
    assert "1 passed" in fa4port("verify", "src", "-k", "small", cwd=tmp_path).said


def test_a_compile_error_names_its_line(softmax):
    break_port(softmax, "undeclared();")
    for command in ("build", "verify"):
        said = fa4port(command, cwd=softmax, expect=1).said
        assert said.count("use of undeclared identifier") == 1
        assert "softmax.hip:" in said


def test_a_kernel_that_crashes_fails_with_its_place(softmax):
    break_port(softmax, "y[1 << 28] = 0;")
    said = fa4port("verify", "-k", "ragged", "--json", "report.json", cwd=softmax, expect=1).said
    (case,) = json.loads((softmax / "report.json").read_text())["verification"]["cases"]
    assert case["faults"][0]["kind"] in said
    assert "softmax.hip:" in said


def processes_in(folder):
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        try:
            found += [link] if link.readlink().is_relative_to(folder) else []
        except OSError:
            continue
    return found


def test_a_hang_is_stopped_by_the_timeout_and_by_an_interrupt(softmax, monkeypatch):
    edit(
        softmax / "kernels_out/softmax.hip",
        "  const int blocks",
        "  for (volatile bool waiting = true; waiting;) {}\n  const int blocks",
    )
    scratch = softmax / "scratch"
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    edit(softmax / "src/fa4port.yaml", "call: softmax", "call: softmax\n    timeout: 0.5")
    assert "did not finish in 0.5 s" in fa4port("verify", "-k", "wide", cwd=softmax, expect=1).said

    with subprocess.Popen([*COMMAND, "verify", "-k", "ragged", "--json", "x"], cwd=softmax) as run:
        while not processes_in(scratch):
            assert run.poll() is None
            time.sleep(0.05)
        run.send_signal(signal.SIGTERM)
    assert run.returncode == 128 + signal.SIGTERM
    assert not processes_in(scratch)
    assert not list(scratch.iterdir())
    assert not (softmax / "x").exists()


def test_a_wrapper_runs_the_same_binary_and_is_named(softmax):
    wrapper = softmax / "wrap it.py"
    wrapper.write_text(
        "import os, sys\nopen(sys.argv[1], 'a').write('ran ')\nos.execv(sys.argv[2], sys.argv[2:])"
    )
    prefix = f"{sys.executable} '{wrapper}' {softmax}/log"
    said = fa4port("verify", "--runner", "emulator", "--runner-command", prefix, cwd=softmax).said
    assert "2 passed on the gfx942 emulator under" in said
    assert (softmax / "log").read_text() == "ran ran "
    said = fa4port("verify", "--runner-command", "true", cwd=softmax, expect=1).said
    assert "2 failed on gfx942 under `true`" in said


def test_hiding_the_gpus_makes_the_gpu_runner_check_nothing(softmax):
    hidden = {"HIP_VISIBLE_DEVICES": "-1", "CUDA_VISIBLE_DEVICES": "-1"}
    said = fa4port("verify", "--runner", "gpu", cwd=softmax, expect=3, env=hidden).said
    assert "no AMD GPU is visible" in said
    assert "`record` needs" in fa4port("record", cwd=softmax, expect=3, env=hidden).said


def test_a_target_without_an_emulator_is_built_and_said_not_to_have_run(tmp_path):
    ported_copy("examples/softmax", tmp_path, "--target", "gfx1100")
    hidden = {"HIP_VISIBLE_DEVICES": "-1"}
    assert "It was not run" in fa4port("build", cwd=tmp_path).said
    assert "built but not run" in fa4port("verify", cwd=tmp_path, expect=3, env=hidden).said
