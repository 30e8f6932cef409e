"""Layouts and options of the three functions, against float64."""

import subprocess
import sys

import attention_reference as reference
import numpy as np
import pytest
from attention.checking import assert_matches
from routes.harness import inputs, normal, paged

from fa4port import attention
from fa4port.attention import (
    flash_attn_func,
    flash_attn_varlen_func,
    flash_attn_with_kvcache,
    sequences,
)
from fa4port.errors import CheckFailed

pytestmark = pytest.mark.usefixtures("sanitized")


def test_views_of_any_stride(backend):
    packed = normal(1, "fp16", 2, 3, 128, 40).transpose(0, 3, 1, 2)
    q, k = packed[:, ::-1, :, ::2], packed[:, :, :1, 64:]
    v = np.broadcast_to(packed[:1, :, 1:2, :64], k.shape)
    results = flash_attn_func(q, k, v, 0.2, window_size=(7, 3), return_lse=True, backend=backend)
    assert_matches(results, reference.attention(q, k, v, scale=0.2, window=(7, 3)))
    assert results[0].flags.c_contiguous


@pytest.mark.parametrize(("size", "value_size"), [(40, 40), (1, 64), (96, 24)])
def test_any_head_size(backend, size, value_size):
    q, k, _ = inputs("fp16", size, 35, 50)
    v = normal(3, "fp16", 1, 50, 2, value_size)
    out = flash_attn_func(q, k, v, causal=True, backend=backend)
    assert_matches((out, None), (reference.attention(q, k, v, causal=True)[0], None))


def test_variable_lengths(backend):
    q, k, v = (x[0] for x in inputs("bf16", 64, 70, 100))
    bounds = ([0, 41, 41, 42, 70], np.array([0, 30, 35, 100, 100], np.int64))
    results = flash_attn_varlen_func(
        q, k, v, *bounds, 41, 65, causal=True, return_lse=True, backend=backend
    )
    assert_matches(results, reference.varlen_attention(q, k, v, *bounds, causal=True))


def test_packed_queries_over_pages(backend):
    q, k, v = inputs("fp16", 64, 20, 60, batch=2)
    k_cache, v_cache, cache = paged(k, v, [60, 23], page_size=7)
    table, lengths = cache["block_table"], cache["seqlens_k"]
    options = {"page_table": table, "seqused_k": lengths, "causal": True, "backend": backend}
    out = flash_attn_varlen_func(q[0], k_cache, v_cache, [0, 3, 20], **options)
    keys, values = (np.concatenate([x[0], x[1, :23]]) for x in (k, v))
    expected, _ = reference.varlen_attention(
        q[0], keys, values, [0, 3, 20], [0, 60, 83], causal=True
    )
    assert_matches((out, None), (expected, None))


def test_appending_to_pages(backend):
    q, k, v = inputs("fp16", 64, 3, 40, batch=2)
    k_full, v_full, cache = paged(k, v, [40, 17], page_size=16)
    k_cache, v_cache, _ = paged(k, v, [37, 14], page_size=16)
    new = [np.stack([x[0, 37:40], x[1, 14:17]]) for x in (k, v)]
    table = cache["block_table"]
    options = {"block_table": table, "causal": True, "return_lse": True, "backend": backend}
    results = flash_attn_with_kvcache(q, k_cache, v_cache, *new, cache_seqlens=[37, 14], **options)
    np.testing.assert_array_equal(k_cache, k_full)
    np.testing.assert_array_equal(v_cache, v_full)
    expected = reference.paged_attention(q, k_full, v_full, table, [40, 17], causal=True)
    assert_matches(results, expected)


@pytest.mark.parametrize("rows", [None, [1, 0]])
def test_appending_to_a_cache_without_pages(backend, rows):
    q, k, v = inputs("fp16", 64, 1, 30, batch=2)
    order = rows or [0, 1]
    k_cache, v_cache = k[order], v[order]
    k_cache[:, 20:] = v_cache[:, 20:] = np.nan
    options = {"cache_batch_idx": rows, "return_softmax_lse": True, "backend": backend}
    results = flash_attn_with_kvcache(
        q, k_cache, v_cache, k[:, 20:21], v[:, 20:21], cache_seqlens=20, **options
    )
    assert_matches(results, reference.attention(q, k[:, :21], v[:, :21]))


def test_empty_tensors(backend):
    q, k, v = inputs("fp16", 64, 5, 5)
    assert flash_attn_func(q[:, :0], k, v, backend=backend).shape == (1, 0, 4, 64)
    assert flash_attn_func(q[:0], k[:0], v[:0], backend=backend).shape == (0, 5, 4, 64)
    assert attention.launch_count() == 0
    out, lse = flash_attn_func(q, k[:, :0], v[:, :0], return_lse=True, backend=backend)
    assert (out == 0).all()
    assert np.isneginf(lse).all()


def test_memory_is_freed_after_each_call(sanitized):
    tensors = inputs("fp16", 64, 4, 16)
    flash_attn_func(*tensors)
    peak = sanitized.session.peak_memory()
    flash_attn_func(*tensors)
    assert sanitized.session.peak_memory() == peak > 0


def test_a_fault_is_named_and_the_next_call_runs(monkeypatch, backend):
    tensors = inputs("fp16", 64, 4, 16)
    with monkeypatch.context() as patch:
        patch.setattr(sequences, "_expect_room", lambda *arguments: None)
        with pytest.raises(CheckFailed, match="workgroup"):
            flash_attn_with_kvcache(*tensors, cache_seqlens=100_000, num_splits=1, backend=backend)
    results = flash_attn_func(*tensors, return_lse=True, backend=backend)
    assert_matches(results, reference.attention(*tensors))


def test_an_outer_device_is_restored(sanitized):
    tensors = inputs("fp16", 64, 4, 16)
    with attention.use_device(runner="emulator") as inner:
        flash_attn_func(*tensors)
        flash_attn_func(*tensors)
    flash_attn_func(*tensors)
    assert (inner.launches, sanitized.launches, sanitized.emulated_kernels().total()) == (2, 1, 1)


def test_first_call_needs_no_setup_and_no_torch(tmp_path):
    program = (
        "import sys; sys.modules['torch'] = sys.modules['triton'] = None\n"
        "import numpy as np\n"
        "from fa4port.attention import flash_attn_func, launch_count\n"
        "x = np.full((1, 3, 2, 64), 0.5, np.float16)\n"
        "print(np.unique(flash_attn_func(x, x, x, backend='native')), launch_count())\n"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert done.stdout == b"[0.5] 1\n", done.stderr.decode()
