"""Every backend answers to what was recorded on NVIDIA GPUs."""

import kernel_goldens as goldens
import pytest
import upstream_fa4
from attention.checking import assert_matches, ran
from attention_agreement import UPSTREAM_SOFTCAP_TOLERANCE

from fa4port import attention


def check_recording(name, backend):
    recording = upstream_fa4.load(name)
    causal, window, softcap = (recording.options[key] for key in ("causal", "window", "softcap"))
    tensors = (recording.q, recording.k, recording.v)
    results = attention.flash_attn_func(
        *tensors, None, causal, window or (None, None), softcap, True, backend=backend
    )
    assert [result.dtype for result in results] == [recording.out.dtype, recording.lse.dtype]
    tolerance = UPSTREAM_SOFTCAP_TOLERANCE if softcap else 1e-5
    assert_matches(results, (recording.out, recording.lse), tolerance)


@pytest.mark.parametrize("name", upstream_fa4.CASES)
def test_upstream_recording(device, backend, name):
    check_recording(name, backend)
    assert attention.launch_count() == 1
    assert ran(device, "attention_forward") == (backend == "triton")


@pytest.mark.heavy
def test_ck_serves_prefill_and_leaves_decode_to_the_native_kernel(device):
    check_recording("gqa_causal", "ck")
    assert (ran(device, "ck_tile"), ran(device, "decode_kernel")) == (1, 0)
    check_recording("decode", "ck")
    assert (ran(device, "ck_tile"), ran(device, "decode_kernel")) == (1, 1)


def call_like_the_case(p, backend):
    options = {name: p[name] for name in ("softmax_scale", "causal", "softcap")}
    options |= {name: p[name] for name in p if name.endswith("descale")}
    options |= {"window_size": (p["window_left"], p["window_right"])}
    options |= {"return_lse": True, "backend": backend}
    if "block_table" in p:
        options |= {"block_table": p["block_table"], "num_splits": p["num_splits"]}
        tensors = (p["q"], p["k_cache"], p["v_cache"])
        return attention.flash_attn_with_kvcache(*tensors, cache_seqlens=p["seqlens_k"], **options)
    bounds = (p.get("cu_seqlens_q"), p.get("cu_seqlens_k"))
    return attention.flash_attn_varlen_func(p["q"], p["k"], p["v"], *bounds, **options)


def check_golden(name, backend):
    outputs = goldens.golden(name).outputs
    results = call_like_the_case(goldens.parameters(name), backend)
    assert_matches(results, (outputs["params.out"], outputs.get("params.lse")))


@pytest.mark.heavy
@pytest.mark.parametrize("name", [name for name in goldens.GOOD_CALLS if "fp8" not in name])
def test_triton_matches_the_golden(device, name):
    pytest.importorskip("triton")
    check_golden(name, "triton")


@pytest.mark.parametrize("name", ["prefill_fp8", "decode_fp8_cache"])
def test_fp8_with_descales_matches_the_golden(device, name):
    check_golden(name, "native")


@pytest.mark.heavy
@pytest.mark.parametrize("target", ["gfx90a", "gfx950"])
@pytest.mark.parametrize("name", ["mqa_cross", "rescale", "decode"])
def test_triton_on_other_targets(target, name):
    pytest.importorskip("triton")
    with attention.use_device(target, "emulator"):
        check_recording(name, "triton")
