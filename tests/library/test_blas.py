"""The emulator's hipBLAS and hipBLASLt, against NumPy in float64. blas_calls.cu makes the calls."""

import json
import shutil
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from commands import REPOSITORY, fa4port

M, N, K, LD, STRIDE = 3, 4, 5, 6, 36
ALPHA, BETA = 0.5, -2


def filled(seed):
    i = np.arange(96)
    return ((i * i + seed * i + seed) % 23 - 11) / 8


def matrix(values, rows, columns, start=0, ld=LD):
    """A view of a column-major matrix."""
    return values[start : start + ld * columns].reshape(columns, ld).T[:rows]


def with_matrix(values, new, start=0, ld=LD):
    values = values.copy()
    matrix(values, *new.shape, start, ld)[:] = new
    return values


def gelu(x):
    return 0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


A, B, C, BIAS, AUX, D = map(filled, range(1, 7))


@pytest.fixture(scope="module")
def folder(toolchain, tmp_path_factory):
    folder = tmp_path_factory.mktemp("blas")
    done = fa4port("migrate", Path(__file__).with_name("blas_calls.cu"), cwd=folder)
    assert "approximate" not in done.said
    return folder


@pytest.fixture(scope="module")
def run(folder):
    return fa4port("run", "kernels_out/blas_calls.hip", cwd=folder)


@pytest.fixture(scope="module")
def check(run):
    printed = dict(line.split(":") for line in run.stdout.splitlines())

    def check(name, expected):
        found = np.array(printed[name].split(), float)
        np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-9, err_msg=name)

    return check


def test_the_run_says_that_stand_ins_computed(run):
    assert "AMD's libraries did not run" in run.stderr
    assert {"hipblasSgemm,", "hipblasLtMatmul,"} <= set(run.stderr.split())


def test_gemm_transposes_and_skips_what_a_zero_multiplies(check):
    c = matrix(C, M, N)
    for op_a, a in (("N", matrix(A, M, K)), ("T", matrix(A, K, M).T)):
        for op_b, b in (("N", matrix(B, K, N)), ("T", matrix(B, N, K).T)):
            check(f"gemm {op_a}{op_b}", with_matrix(C, ALPHA * a @ b + BETA * c))
    check("beta zero", with_matrix(C, ALPHA * matrix(A, M, K) @ matrix(B, K, N)))
    check("alpha zero", with_matrix(C, BETA * c))
    check("no terms", with_matrix(C, BETA * c))
    check("geam", with_matrix(C, ALPHA * matrix(A, N, M).T + BETA * matrix(B, M, N)))
    check("refused", [1, 1, 1])


def test_batches_of_pointers(check):
    result = C
    for a, c in ((STRIDE, 0), (0, STRIDE)):
        new = ALPHA * matrix(A, M, K, a) @ matrix(B, K, N) + BETA * matrix(C, M, N, c)
        result = with_matrix(result, new, c)
    check("batched", result)


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        *(("f16", np.float16), ("bf16", ml_dtypes.bfloat16), ("mixed", np.float32)),
        *(("tf32", np.float32), ("f64", np.float64), ("int8", np.int32)),
    ],
)
def test_strided_batches_of_each_type(check, name, stored):
    a, b, c = (values * (8 if name == "int8" else 1) for values in (A, B, C))
    for start in (0, STRIDE):
        new = 2 * matrix(a, K, M, start).T @ matrix(b, K, N) - matrix(c, M, N, start)
        c = with_matrix(c, new, start)
    check(f"ex {name}", c.astype(stored).astype(float))


def test_complex_gemm_conjugates(check):
    a, b, c = (values.view(complex) for values in (A, B, C))
    new = (1 + 2j) * (matrix(a, K, M).conj().T @ matrix(b, K, N) + matrix(c, M, N))
    check("complex", with_matrix(c, new).view(float))


def test_levels_1_and_2_follow_increments(check):
    y = C.copy()
    y[3::-1] = ALPHA * matrix(A, M, N).T @ B[:6:2] + BETA * y[3::-1]
    check("gemv", y)
    check("ger", with_matrix(C, matrix(C, M, N) + ALPHA * np.outer(A[:M], B[:8:2])))
    y = C.copy()
    y[:21:3] += ALPHA * A[12::-2]
    y[30:38:2] *= BETA
    y[40:43], y[50:52], y[60:62], y[70:74:2] = B[:6:2], C[60:62], C[50:52], B[:6:3]
    check("updates", y)
    check("sums", [A[:9] @ B[:18:2], np.linalg.norm(A[:18:2]), abs(A[:9]).sum()])
    check("places", [abs(A).argmax() + 1, abs(A).argmin() + 1])


def test_a_graph_reads_device_scalars_when_it_runs(check):
    check("graph", C + 2 * 3 * A)


def linear(start=0):
    a, b, c = matrix(A, K, M, start), matrix(B, K, N, start), matrix(C, M, N, start)
    return ALPHA * a.T @ b + BETA * c


def test_lt_batches_and_row_order(check):
    check("lt batches", with_matrix(with_matrix(D, linear()), linear(STRIDE), STRIDE))
    by_rows = ALPHA * matrix(A, M, K) @ matrix(B, N, K).T + BETA * matrix(C, N, M).T
    check("lt rows", with_matrix(D, by_rows.T))


def test_lt_epilogues(check):
    biased = linear() + BIAS[:M, None]
    check("lt relu", with_matrix(D, np.maximum(biased, 0)))
    check("lt gelu", with_matrix(D, gelu(biased)))
    check("aux gelu", with_matrix(AUX, biased, ld=8))
    slope = gelu(matrix(AUX, M, N, ld=8) + 1e-20j).imag / 1e-20  # the complex-step derivative
    check("lt dgelu", with_matrix(D, linear() * slope))
    check("bias dgelu", [*(linear() * slope).sum(axis=1), *BIAS[M:]])
    check("bias bgrada", [*matrix(A, K, M).sum(axis=0), *BIAS[M:]])
    check("bias bgradb", [*matrix(B, K, N).sum(axis=0), *BIAS[N:]])
    check("lt bgradb", with_matrix(D, linear()))


def test_fast_mod_div_and_nvml(check):
    check("wrong quotients", [0, 0])
    check("nvml agrees", [1, 1, 1])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("lacking", "unsupported-call: hipblasSrot: the emulator's stand-in lacks this call"),
        ("overrun", "hipblasSgemm: B spans 404 bytes, and its allocation has 384"),
        ("host", "hipblasSaxpy: x does not point to device memory"),
    ],
)
def test_what_cannot_be_computed_is_named(folder, mistake, message):
    done = fa4port("run", "kernels_out/blas_calls.hip", "--", mistake, cwd=folder, expect=1)
    assert message in done.said


def test_verify_names_the_calls_that_stand_ins_answered(toolchain, tmp_path):
    shutil.copytree(REPOSITORY / "examples/softmax", tmp_path / "src")
    (tmp_path / "src/library.h").write_text("#include <cublas_v2.h>\n")
    fa4port("migrate", "src", "--no-compile", cwd=tmp_path)
    with (tmp_path / "kernels_out/softmax.hip").open("a") as port:
        port.write("#include <hipblas/hipblas.h>\nauto refused = hipblasSscal(0, 0, 0, 0, 1);\n")
    done = fa4port("verify", "-k", "ragged", "--json=report.json", cwd=tmp_path)
    assert "the emulator's CPU stand-ins computed hipblasSscal." in done.said
    (case,) = json.loads((tmp_path / "report.json").read_text())["verification"]["cases"]
    assert case["stand_ins"] == ["hipblasSscal"]
