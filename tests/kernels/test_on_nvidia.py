"""The CUDA kernels against float64 on seeded random problems. These need a Hopper GPU."""

import shutil

import attention_reference as reference
import ml_dtypes
import numpy as np
import pytest
import upstream_fa4
from attention_agreement import assert_agrees, assert_agrees_with_upstream

pytestmark = pytest.mark.heavy

PREFILL_ENTRIES = ("fa4_prefill", "fa4_prefill_hopper")
FP8 = ml_dtypes.float8_e4m3fn
PROBLEMS_PER_TEST = 100


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    if not (shutil.which("nvcc") and shutil.which("nvidia-smi")):
        pytest.skip("needs nvcc and an NVIDIA GPU")
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available() or torch.cuda.get_device_capability() != (9, 0):
        pytest.skip("needs a Hopper GPU")
    from cuda_library import Library

    return Library(tmp_path_factory.mktemp("fa4"))


def run(prepare, *arguments, **options):
    """Make a call with NumPy arrays in and out."""
    import torch

    def to_device(value):
        if not isinstance(value, np.ndarray):
            return value
        words = torch.from_numpy(np.ascontiguousarray(value).view(np.uint8))
        return words.cuda().view(getattr(torch, value.dtype.name))

    options = {name: to_device(value) for name, value in options.items()}
    out, lse = prepare(*map(to_device, arguments), **options)()
    dtype = np.float16 if out.dtype == torch.float16 else ml_dtypes.bfloat16
    return out.float().cpu().numpy().astype(dtype), lse.cpu().numpy()


class Problem:
    """Random features and sizes that straddle the kernels' tiles."""

    def __init__(self, seed, descaled):
        self.rng = np.random.RandomState(seed)
        self.batch = self.pick(1, 2, 5)
        self.heads_kv = self.pick(1, 2, 3)
        self.heads_q = self.heads_kv * self.pick(1, 3, 4, 20)
        self.head_dim = self.pick(64, 128, 256)
        self.dtype = self.pick(np.float16, ml_dtypes.bfloat16)
        self.is_fp8 = self.pick(False, False, False, True)
        self.options = {
            "causal": self.pick(False, True),
            "window": self.pick(None, None, (0, 0), (70, 9), (-1, 30), (200, -1), (2**31 - 1,) * 2),
            "softcap": self.pick(0.0, 0.0, 0.0, 5.0, 50.0),
        }
        for name in descaled if self.is_fp8 else ():
            factors = self.rng.uniform(0.5, 1.5, (self.batch, self.heads_kv))
            self.options[f"{name}_descale"] = factors.astype(np.float32)

    def pick(self, *choices):
        return choices[self.rng.randint(len(choices))]

    def tensor(self, dtype, *shape):
        values = self.rng.standard_normal((*shape, self.head_dim)) * self.pick(1, 1, 3)
        return values.astype(np.float32).astype(dtype)

    def prefill_inputs(self, tokens_q, tokens_k):
        dtype = FP8 if self.is_fp8 else self.dtype
        q = self.tensor(dtype, *tokens_q, self.heads_q)
        return q, *(self.tensor(dtype, *tokens_k, self.heads_kv) for _ in "kv")


def check_prefill(library, seed):
    problem = Problem(seed, descaled="qkv")
    tokens_q = (problem.batch, problem.pick(1, 17, 64, 129))
    tokens_k = (problem.batch, problem.pick(1, 63, 128, 257, 700))
    inputs = problem.prefill_inputs(tokens_q, tokens_k)
    expected = reference.attention(*inputs, **problem.options)
    for entry in PREFILL_ENTRIES:
        assert_agrees(*run(library.prefill, entry, *inputs, **problem.options), *expected)


def check_variable_lengths(library, seed):
    problem = Problem(1000 + seed, descaled="qkv")
    for name in ("cu_seqlens_q", "cu_seqlens_k"):
        lengths = [problem.pick(0, 1, 40, 128, 300) for _ in range(problem.batch - 1)]
        problem.options[name] = np.cumsum([0, *lengths, 77], dtype=np.int32)
    totals = (problem.options[name][-1:] for name in ("cu_seqlens_q", "cu_seqlens_k"))
    inputs = problem.prefill_inputs(*totals)
    expected = reference.varlen_attention(*inputs, **problem.options)
    for entry in PREFILL_ENTRIES:
        assert_agrees(*run(library.prefill, entry, *inputs, **problem.options), *expected)


def check_decode(library, seed):
    """Unused tokens hold NaN and unused table entries are wild, so reading either shows."""
    problem = Problem(2000 + seed, descaled="kv")
    page_size = problem.pick(1, 16, 16, 24, 256)
    lengths = np.int32([problem.pick(0, 1, 33, 64, 500, 1000) for _ in range(problem.batch)])
    pages_per_seq = 1000 // page_size + 1
    pages = problem.batch * pages_per_seq
    table = problem.rng.permutation(pages).astype(np.int32).reshape(problem.batch, -1)
    q = problem.tensor(problem.dtype, problem.batch, problem.pick(1, 1, 3), problem.heads_q)
    cache_dtype = FP8 if problem.is_fp8 else problem.dtype
    k, v = (problem.tensor(cache_dtype, pages, page_size, problem.heads_kv) for _ in "kv")
    for row, length in zip(table, lengths, strict=True):
        page, token = np.divmod(np.arange(length, pages_per_seq * page_size), page_size)
        k[row[page], token] = v[row[page], token] = np.nan
        row[-(-length // page_size) :] = 2**30

    inputs = (q, k, v, table, lengths)
    results = run(library.decode, *inputs, problem.pick(1, 2, 7, 128), **problem.options)
    assert_agrees(*results, *reference.paged_attention(*inputs, **problem.options))


@pytest.mark.parametrize("check", [check_prefill, check_variable_lengths, check_decode])
def test_random_problems(library, check):
    for seed in range(PROBLEMS_PER_TEST):
        print(f"seed {seed}")
        check(library, seed)


def test_logits_of_billions_select_one_key(library):
    random = np.random.RandomState(0)
    q, k, v = (random.uniform(-6e4, 6e4, (1, n, 1, 128)).astype(np.float16) for n in (9, 400, 400))
    expected = reference.attention(q, k, v)
    for entry in PREFILL_ENTRIES:
        assert_agrees(*run(library.prefill, entry, q, k, v), *expected)
    one_page = (np.int32([[0]]), np.int32([400]))
    assert_agrees(*run(library.decode, q, k, v, *one_page, 3), *expected)


@pytest.mark.parametrize("entry", PREFILL_ENTRIES)
@pytest.mark.parametrize("name", upstream_fa4.CASES)
def test_agrees_with_upstream(library, entry, name):
    recording = upstream_fa4.load(name)
    inputs = (recording.q, recording.k, recording.v)
    assert_agrees_with_upstream(
        *run(library.prefill, entry, *inputs, **recording.options), recording
    )
