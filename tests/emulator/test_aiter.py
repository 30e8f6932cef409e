"""AMD's hand-written attention kernels, unchanged, against float64."""

import ml_dtypes
import numpy as np
import pytest
from attention_reference import attention

from fa4port.emulator import Options
from fa4port.emulator.aiter import aiter_attention
from fa4port.emulator.device import open_device
from fa4port.errors import CheckFailed
from fa4port.targets import get_target


def inputs():
    random = np.random.default_rng(4)
    shapes = [(2, 300, 4, 128), (2, 420, 2, 128), (2, 420, 2, 128)]
    return [random.standard_normal(shape).astype(ml_dtypes.bfloat16) for shape in shapes]


@pytest.mark.parametrize(
    ("target", "causal", "rounding"),
    [
        ("gfx942", False, "rtne"),
        ("gfx942", True, "rtne"),
        ("gfx942", True, "rtna"),
        ("gfx942", False, "rtz"),
        ("gfx950", False, "rtne"),
    ],
)
def test_matches_float64_with_no_alarm_and_no_bank_conflict(toolchain, target, causal, rounding):
    tensors = inputs()
    with open_device(toolchain, get_target(target), Options(sanitize=True, profile=True)) as device:
        out, lse = aiter_attention(device, *tensors, causal=causal, rounding=rounding)
        faults, (launch,) = device.session.faults(), device.session.launches()
    expected_out, expected_lse = attention(*tensors, causal=causal)
    # bf16 has 8 bits, and both the probabilities and the output are rounded to it.
    row_sizes = np.abs(expected_out).max(axis=-1, keepdims=True)
    assert (np.abs(out.astype(np.float64) - expected_out) <= 2**-6 * row_sizes).all()
    np.testing.assert_allclose(lse, expected_lse, rtol=0, atol=1e-5)
    assert faults == []
    # AMD laid the LDS out to avoid conflicts, so this tests the profiler's lane groups.
    total = launch.profile.total
    assert (total.lds_cycles > 0, total.lds_conflict_cycles) == (True, 0)


def test_a_fault_in_this_process_is_an_error_and_the_next_device_works(toolchain, monkeypatch):
    target = get_target("gfx942")
    with open_device(toolchain, target) as device:
        upload = device.upload
        monkeypatch.setattr(device, "upload", lambda x: _claim_shape(upload(x[:1]), x.shape))
        with pytest.raises(CheckFailed, match=r"hipErrorIllegalAddress\nglobal-out-of-bounds"):
            aiter_attention(device, *inputs())
    with open_device(toolchain, target) as device:
        assert np.isfinite(aiter_attention(device, *inputs())[1]).all()


def _claim_shape(array, shape):
    return type(array)(array.address, shape, array.dtype)
