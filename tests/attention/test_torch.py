"""torch tensors go in, and torch tensors come out."""

import attention_reference as reference
import pytest
from attention.checking import assert_matches

from fa4port import attention
from fa4port.attention.tensors import adopt

pytestmark = [pytest.mark.heavy, pytest.mark.usefixtures("device")]


@pytest.fixture
def torch():
    module = pytest.importorskip("torch")
    module.manual_seed(0)
    return module


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_transposed_tensors(torch, name):
    dtype = getattr(torch, name)
    tensors = [torch.randn(2, heads, 37, 64, dtype=dtype).transpose(1, 2) for heads in (4, 2, 2)]
    out, lse = attention.flash_attn_func(*tensors, causal=True, return_lse=True)
    assert (out.dtype, lse.dtype) == (dtype, torch.float32)
    expected = reference.attention(*(x.double().numpy() for x in tensors), causal=True)
    assert_matches((adopt("out", out, [name]).data, lse.numpy()), expected)


def test_the_cache_is_updated_in_place(torch):
    q, k, v = torch.randn(3, 1, 1, 2, 64, dtype=torch.bfloat16)
    k_cache, v_cache = torch.zeros(2, 3, 4, 2, 64, dtype=torch.bfloat16)
    cache = {"cache_seqlens": torch.tensor([0]), "block_table": torch.tensor([[2, 0]]).int()}
    out = attention.flash_attn_with_kvcache(q, k_cache, v_cache, k, v, **cache)
    assert torch.equal(k_cache[2, 0], k[0, 0])
    assert torch.equal(out, v)


def test_training_fails_rather_than_losing_gradients(torch):
    q = torch.randn(1, 3, 2, 64, dtype=torch.float16, requires_grad=True)
    out = attention.flash_attn_func(q, q, q)
    with pytest.raises(NotImplementedError, match="no backward pass"):
        (out + q).sum().backward()


def test_tensors_elsewhere_are_refused(torch):
    q = torch.empty(1, 3, 2, 64, dtype=torch.float16, device="meta")
    with pytest.raises(attention.BadArgument, match="q is on meta"):
        attention.flash_attn_func(q, q, q)


def test_tensors_on_a_gpu_are_copied_only_if_the_kernels_cannot_read_them(torch):
    """The stage for GPU tensors, tried on CPU tensors."""
    from fa4port.attention.torch_tensors import TorchStage

    stage = TorchStage("cpu", stream=0)
    whole = torch.randn(2, 4, 6, 128, dtype=torch.float16)
    view = whole.transpose(1, 2)[..., 64:]
    placed = stage.put(view, 64)
    assert (placed.address, placed.strides) == (view.data_ptr(), view.stride())
    for awkward in (whole[..., 1:65], whole[..., ::2], whole[..., :50]):
        placed = stage.put(awkward, 64)
        assert placed.strides == (1536, 384, 64, 1)
        assert not placed.data[..., awkward.shape[-1] :].any()
        assert torch.equal(stage.fetch(placed, awkward.shape[-1]), awkward)
