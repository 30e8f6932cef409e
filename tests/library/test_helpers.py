"""What no recording can show: the tables, the chosen instructions, and code that only compiles."""

import re
import subprocess

import pytest
from commands import fa4port
from recorded_programs import check_build

from fa4port.rules.lookup import UNPORTABLE, read_table
from fa4port.targets import get_target
from fa4port.templates import is_helper

NAMES = read_table("library.tsv", 5)
HEADERS = read_table("headers.tsv", 3)


def port(folder, text, *options):
    (folder / "program.cu").write_text(text)
    fa4port("migrate", "program.cu", "--out", "out", *options, cwd=folder)
    return folder / "out/program.hip"


def assembly(toolchain, source, target):
    flags = toolchain.hip_flags(get_target(target))
    command = [toolchain.clang, *flags, "-O2", "--cuda-device-only", "-S", "-o", "-", source]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_tables_name_each_thing_once_and_only_helpers_that_exist():
    for table, header_column in ((NAMES, 2), (HEADERS, 1)):
        assert len({row[0] for row in table}) == len(table)
        headers = {row[header_column] for row in table} - {""}
        assert [name for name in headers if not name.startswith("<") and not is_helper(name)] == []


def test_no_replacement_would_split_a_macro_argument():
    assert [row for row in NAMES if "," in row[1]] == []


def test_every_replacement_is_declared(toolchain, tmp_path):
    rows = [row for row in NAMES if row[1] != UNPORTABLE and row[1].startswith("fa4port::")]
    includes = {f'#include "fa4port/{row[2]}"' for row in rows}
    declarations = {f"using {row[1]};" for row in rows}
    text = "\n".join([*sorted(includes), "namespace checked {", *sorted(declarations), "}"])
    assert "amdgcn" in assembly(toolchain, port(tmp_path, text), "gfx942")


FP8_ROUND_TRIP = """
#include <cuda_fp8.h>
__global__ void round_trip(float* x) { *x = float(__nv_fp8_e4m3(*x)); }
"""


@pytest.mark.parametrize(
    ("target", "fp8", "instructions"),
    [
        ("gfx950", "auto", {"v_cvt_pk_fp8_f32", "v_cvt_f32_fp8"}),
        ("gfx950", "fp16", set()),
        ("gfx942", "auto", set()),
    ],
)
def test_only_ocp_hardware_converts_fp8(target, fp8, instructions, toolchain, tmp_path):
    source = port(tmp_path, FP8_ROUND_TRIP, "--target", target, "--fp8", fp8)
    code = assembly(toolchain, source, target)
    assert set(re.findall(r"v_cvt_(?:pk_fp8_f32|f32_fp8)", code)) == instructions


def test_a_spread_launch_past_512_threads_says_why(tmp_path):
    text = """
    __global__ void kernel() {}
    int main(int argc, char**) { kernel<<<1, 600 * argc>>>(); }
    """
    source = port(tmp_path, text, "--wavefront", "32")
    done = fa4port("run", source, cwd=tmp_path, expect=1)
    assert "600 threads a block, but at most 512 fit" in done.said


def test_cublas_calls_compile(tmp_path):
    source = tmp_path / "gemm.cu"
    source.write_text("""
    #include <cublasLt.h>
    #include <cublas_v2.h>
    #include <cuda_bf16.h>
    const char* gemms(cublasHandle_t h, half* x, __nv_bfloat16* y, void** many, float one) {
      const cublasOperation_t n = CUBLAS_OP_N;
      const cudaDataType bf16 = CUDA_R_16BF;
      cublasSetMathMode(h, CUBLAS_TENSOR_OP_MATH);
      cublasHgemm(h, n, n, 8, 8, 8, x, x, 8, x, 8, x, x, 8);
      cublasGemmEx(h, n, n, 8, 8, 8, &one, y, bf16, 8, y, bf16, 8, &one, y, bf16, 8, CUDA_R_32F,
                   CUBLAS_GEMM_DEFAULT_TENSOR_OP);
      cublasLtMatrixLayout_t layout;
      cublasLtMatrixLayoutCreate(&layout, CUDA_R_16F, 8, 8, 8);
      return cublasGetStatusString(cublasGemmBatchedEx(
          h, n, n, 8, 8, 8, &one, many, bf16, 8, many, bf16, 8, &one, many, bf16, 8, 2,
          CUBLAS_COMPUTE_32F, CUBLAS_GEMM_ALGO3));
    }
    """)
    check_build(source, tmp_path)
    assert "hipblaslt" in (tmp_path / "out/CMakeLists.txt").read_text()
