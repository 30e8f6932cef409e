"""What it means for a kernel's results to agree with float64, or with another kernel's."""

import numpy as np
from attention_reference import rounding_steps

ALLOWED_STEPS = 2
UPSTREAM_SOFTCAP_TOLERANCE = 1e-4  # upstream's approximate tanh puts its LSE 7.4e-5 from float64


def assert_agrees(out, lse, expected_out, expected_lse, lse_tolerance=1e-5):
    assert out.shape == expected_out.shape
    assert rounding_steps(out, expected_out) <= ALLOWED_STEPS
    if lse is not None:
        np.testing.assert_allclose(
            lse, expected_lse, rtol=lse_tolerance, atol=lse_tolerance, equal_nan=False
        )


def assert_agrees_with_upstream(out, lse, recording):
    tolerance = UPSTREAM_SOFTCAP_TOLERANCE if recording.options["softcap"] else 1e-5
    assert_agrees(out, lse, recording.out, recording.lse, tolerance)
