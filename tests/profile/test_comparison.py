"""Routes side by side, and the CK baseline."""

import subprocess
import sys

import pytest
from commands import REPOSITORY, edit, ported_copy

from fa4port.cli.profiling import profile_port
from fa4port.profile import baseline
from fa4port.reports.profile_tables import notes, tables
from fa4port.runners.choice import RunnerOptions

EMULATOR = RunnerOptions("emulator")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(baseline, "cache_dir", lambda: tmp_path / "cache")
    return ported_copy("examples/own_attention", tmp_path)


def demand_baseline_speed(folder, share):
    edit(
        folder / "src/fa4port.yaml", "\ncases:", f"\nthresholds:\n  baseline_speed: {share}\ncases:"
    )


def test_another_route_is_ported_and_profiled_beside_the_ports_own(folder):
    demand_baseline_speed(folder, 0.9)
    profiling = profile_port(
        folder / "kernels_out", ["decode_context"], runner=EMULATOR, routes=["rewrite", "native"]
    )
    (native,), (rewritten,) = profiling.cases, profiling.other_routes
    assert (native.route, rewritten.route) == ("native", "rewrite")
    assert native.kernels[0].counted.mix["matrix"] > 0
    assert rewritten.kernels[0].counted.mix["matrix"] == 0
    labels = [row[0] for row in tables(profiling)[-1].rows]
    assert labels == ["decode_context (native)", "decode_context (rewrite)"]
    # CK has no decode kernel.
    assert profiling.thresholds[0].status == "not evaluated"
    assert "decode_context has no ck profile" in notes(profiling)[0]
    assert baseline.read_speed("gfx942") is None


@pytest.mark.heavy
def test_the_ck_baseline_is_met_by_the_native_kernel_and_its_speed_is_kept(folder):
    demand_baseline_speed(folder, 0.9)
    out = folder / "kernels_out"
    profiling = profile_port(out, ["full"], runner=EMULATOR, routes=["rewrite"])
    assert [case.route for case in profiling.other_routes] == ["rewrite", "ck"]
    (threshold,) = profiling.thresholds
    assert threshold.status == "passed"
    assert "modelled" in threshold.message
    assert baseline.read_speed("gfx942") == baseline.Speed(threshold.value, False, "full")
    assert baseline.read_speed("gfx942", "rewrite").ratio < 0.9


@pytest.mark.heavy
def test_the_native_kernels_meet_their_modelled_targets():
    """The script times nothing: its figures are counts and modelled cycles."""
    script = REPOSITORY / "benchmarks/attention_model.py"
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("\nmet ") == 11
