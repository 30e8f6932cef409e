"""backend="auto" follows what `fa4port profile` stored."""

import attention_reference as reference
import numpy as np
import pytest
from attention.checking import assert_matches, ran
from routes.harness import inputs

from fa4port.attention import flash_attn_func, triton_launch
from fa4port.errors import Missing
from fa4port.profile.baseline import Speed, write_speed

TENSORS = inputs("fp16", 64, 40, 40)


def store(ratio, target="gfx942"):
    write_speed(target, "native", Speed(ratio, measured=False, case="prefill"))


@pytest.mark.parametrize(("ratio", "target"), [(0.9, "gfx942"), (0.5, "gfx950")])
def test_native_kernels_stay_unless_slow_on_this_target(device, capsys, ratio, target):
    store(ratio, target)
    flash_attn_func(*TENSORS)
    assert ran(device, "prefill_kernel") == 1
    assert "baseline" not in capsys.readouterr().err


@pytest.mark.heavy
def test_a_slow_port_gives_way_to_triton_and_says_so_once(device, capsys):
    pytest.importorskip("triton")
    store(0.89)
    for _ in range(2):
        assert_matches(flash_attn_func(*TENSORS, return_lse=True), reference.attention(*TENSORS))
    assert device.emulated_kernels() == {"attention_forward": 2}
    said = capsys.readouterr().err
    assert said.count("at 89.0% of the FA-2 baseline (modelled, case prefill)") == 1
    assert "using the Triton kernel" in said

    flash_attn_func(*TENSORS, backend="native")
    flash_attn_func(*TENSORS, k_descale=np.ones((1, 2)))
    assert ran(device, "prefill_kernel") == 2


def test_without_triton(device, capsys, monkeypatch):
    monkeypatch.setattr(triton_launch, "is_installed", lambda: False)
    store(0.5)
    flash_attn_func(*TENSORS)
    assert ran(device, "prefill_kernel") == 1
    assert "Triton is not installed" in capsys.readouterr().err
    with pytest.raises(Missing, match=r"fa4port\[triton\]"):
        flash_attn_func(*TENSORS, backend="triton")
