"""The GPU runner, on a model of the driver's files."""

import sys

import pytest

from fa4port.errors import Missing
from fa4port.runners import amd
from fa4port.runners.choice import RunnerOptions, choose_runner
from fa4port.targets import get_target


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch, toolchain):
    for node, version in {0: 0, 2: 90010, 10: 90402}.items():
        (tmp_path / str(node)).mkdir()
        (tmp_path / f"{node}/properties").write_text(
            f"simd_count 4\ngfx_target_version {version}\n"
        )
    (tmp_path / "lib").mkdir()
    (tmp_path / f"lib/libamdhip64.so.{toolchain.hip_version[0]}").touch()
    monkeypatch.setattr(amd, "TOPOLOGY", tmp_path)
    monkeypatch.setattr(amd, "DRIVER", tmp_path)
    monkeypatch.setenv("ROCM_PATH", str(tmp_path))
    for variable in (*amd.VISIBILITY_VARIABLES, "LD_LIBRARY_PATH"):
        monkeypatch.delenv(variable, raising=False)


@pytest.mark.parametrize(
    ("selection", "gpus"),
    [("0,1", ["gfx90a", "gfx942"]), ("1", ["gfx942"]), ("1,7,0", ["gfx942"]), ("-1", [])],
)
def test_hip_visible_devices_selects_gpus(monkeypatch, selection, gpus):
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", selection)
    assert amd.visible_gpus() == gpus


def test_a_gpu_of_another_architecture_is_not_used(toolchain):
    target = get_target("gfx942")
    assert choose_runner(toolchain, target, RunnerOptions()).name == "emulator"
    with pytest.raises(Missing, match="gfx90a, not gfx942"):
        choose_runner(toolchain, target, RunnerOptions("gpu"))


def test_a_matching_gpu_gets_the_real_runtime_and_the_users_settings(
    toolchain, tmp_path, monkeypatch
):
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "1")
    monkeypatch.setenv("HIP_LAUNCH_BLOCKING", "1")
    runner = choose_runner(toolchain, get_target("gfx942"), RunnerOptions())
    script = "import os, sys; print(*map(os.environ.get, sys.argv[1:]))"
    names = ["LD_LIBRARY_PATH", "HIP_VISIBLE_DEVICES", "HIP_LAUNCH_BLOCKING"]
    seen = runner.execute([sys.executable, "-c", script, *names]).finished.stdout.decode()
    assert (runner.name, seen.split()) == ("gpu", [str(tmp_path / "lib"), "1", "1"])
