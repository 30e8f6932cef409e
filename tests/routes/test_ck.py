"""The CK route: real Composable Kernel where it serves, and the native kernels elsewhere."""

import attention_reference as reference
import numpy as np
import pytest
from routes.harness import inputs

from fa4port.routes.kernels import KernelSet

pytestmark = pytest.mark.heavy


@pytest.fixture(scope="module")
def library(build):
    return build(KernelSet("over_ck", (("bf16", "bf16"),), (96, 128, 256), ("prefill",), "ck"))


@pytest.mark.parametrize(
    ("dim", "queries", "keys", "options", "kernel"),
    [
        (128, 150, 333, {}, "ck_tile"),
        (128, 200, 90, {"causal": True}, "ck_tile"),
        (96, 130, 400, {"window": (50, 7)}, "ck_tile"),
        (128, 40, 50, {"softcap": 10.0}, "prefill_kernel"),
        (128, 40, 0, {}, "prefill_kernel"),
        (256, 40, 50, {}, "prefill_kernel"),
    ],
)
def test_matches_float64(library, dim, queries, keys, options, kernel):
    q, k, v = inputs("bf16", dim, queries, keys, batch=2)
    result = library(q, k, v, **options)
    result.assert_matches(*reference.attention(q, k, v, **options))
    assert result.ran(kernel)


def test_other_conventions(library):
    q, k, v = inputs("bf16", 128, 70, 90, batch=2)
    result = library(q, k, v, causal=True, mask_top_left=True, lse_base2=True)
    out, lse = reference.attention(q, k[:, :70], v[:, :70], causal=True)
    result.assert_matches(out, lse / np.log(2))
    assert result.ran("ck_tile")


def test_lse_is_optional(library):
    q, k, v = inputs("bf16", 128, 40, 50)
    result = library(q, k, v, lse=None)
    assert result.ran("ck_tile")
    assert reference.rounding_steps(result.out, reference.attention(q, k, v)[0]) <= 2
