"""The path for AMD GPUs, with the emulator in the GPU's place and a stand-in for rocprofv3."""

import json
import os
import shlex
import sys
from pathlib import Path

import pytest
from commands import fa4port, ported_copy

from fa4port import emulator
from fa4port.errors import Missing
from fa4port.profile import hardware
from fa4port.runners.base import Runner
from fa4port.targets import TARGETS

STAND_IN = Path(__file__).with_name("rocprof_stand_in.py")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = ported_copy("tests/profile/project", tmp_path_factory.mktemp("hardware"))
    (folder / "rocprofv3").write_text(f"#!{sys.executable}\n{STAND_IN.read_text()}")
    (folder / "rocprofv3").chmod(0o755)
    return folder


@pytest.fixture
def measure(folder, toolchain):
    def run(nanoseconds, expect, **variables):
        variables |= {"STAND_IN_NANOSECONDS": str(nanoseconds)}
        variables |= {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
        with emulator.session(toolchain, TARGETS["gfx942"]) as session:
            wrapper = shlex.join(["env", *map("=".join, session.env.items())])
            options = ["-k", "padded", "--json=p.json", "--runner-command", wrapper]
            done = fa4port("profile", *options, cwd=folder, expect=expect, env=variables)
            done.launches = len(session.launches())
        done.report = json.loads((folder / "p.json").read_text())["profile"]
        done.verdicts = {limit["name"]: limit["status"] for limit in done.report["thresholds"]}
        return done

    return run


def test_a_short_case_is_measured_and_emulated(measure):
    done = measure(4000, expect=1)
    (case,) = done.report["cases"]
    (kernel,) = case["kernels"]
    # Under events, under the trace, and once for the counters.
    assert done.launches == 2 * (1 + hardware.TIMED_CALLS) + 1
    assert case["measured_seconds"] > 0
    assert kernel["measured"]["seconds"] == pytest.approx(4e-6)
    assert kernel["measured"]["lds_conflicts"] == 0.25
    assert kernel["modelled"]["cycles"] > 0
    assert case["gpu_use"] == pytest.approx(20 / 29.5)
    assert (done.verdicts["gpu_use"], done.verdicts["coalescing"]) == ("failed", "passed")
    assert "Measured by rocprofv3" in done.said


def test_a_long_case_is_only_measured_and_needs_no_counters(measure):
    done = measure(9_000_000, expect=1, STAND_IN_DENIES_COUNTERS="1")
    (kernel,) = done.report["cases"][0]["kernels"]
    assert (kernel["counted"], kernel["modelled"]) == (None, None)
    assert kernel["measured"] == {"seconds": 9e-3, "lds_conflicts": None, "counters": {}}
    assert kernel["name"] == "void transpose<1>(float const*, float*)"
    assert (kernel["resources"]["threads"], kernel["resources"]["lds_bytes"]) == (1024, 4608)
    assert (done.verdicts["spills"], done.verdicts["coalescing"]) == ("passed", "not evaluated")
    assert "no permission to read counters" in done.said


def test_a_profiler_that_traces_nothing_is_no_pass(measure):
    done = measure(0, expect=3)
    assert "rocprofv3 traced none" in done.said
    assert set(done.verdicts.values()) == {"not evaluated"}


def test_a_gpu_without_rocprofv3_is_reported(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("ROCM_PATH", str(tmp_path))
    with pytest.raises(Missing, match="--runner emulator"):
        hardware.measure(pytest.fail, Runner("gpu", "a GPU"), is_call=True, counters=())
