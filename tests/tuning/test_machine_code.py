"""What a tuned kernel executes between its first and last MFMA."""

import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from commands import fa4port

from fa4port import emulator
from fa4port.port import require_port
from fa4port.verify.build import PortBuilder

ROUNDS = 4
FORMS = {"plain": "f16, 2, 2, 2, 4, 2, 1, 0, none", "transposed": "bf16, 4, 1, 1, 4, 3, 0, 1, none"}


@pytest.fixture(scope="module", params=["-O3", "--use_fast_math"])
def main_loops(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    shutil.copy(Path(__file__).with_name("tiles.cuh"), folder)
    launches = "".join(
        f"product<{form}><<<1, 128>>>(b.in, b.choices, b.out, {ROUNDS});" for form in FORMS.values()
    )
    main = f"int main() {{ const Buffers b(f16); {launches} return cudaDeviceSynchronize(); }}"
    (folder / "k.cu").write_text(f'#include "tiles.cuh"\n{main}\n')
    launches = launches_of(folder, f"--nvcc-flag={request.param}")
    return dict(zip(FORMS, map(between_products, launches), strict=True))


def launches_of(folder, *options):
    fa4port("migrate", "k.cu", "--out", "out", *options, cwd=folder)
    builder = PortBuilder(folder / "out", require_port(folder / "out"))
    (unit,) = builder.build_all()
    with emulator.session(builder.toolchain, builder.target, emulator.Options(profile=True)) as run:
        subprocess.run([unit.program], env=run.env, check=True)
        return run.launches()


def opcodes_of(launch):
    return [step.instruction.opcode for step in launch.profile.trace()[0]]


def between_products(launch):
    opcodes = opcodes_of(launch)
    products = [at for at, opcode in enumerate(opcodes) if opcode.startswith("v_mfma")]
    return Counter(opcodes[products[0] : products[-1] + 1])


@pytest.mark.parametrize("form", FORMS)
def test_a_main_loop_has_no_flat_access_permute_call_or_spill(form, main_loops):
    slow = ("flat_", "ds_bpermute", "ds_permute", "ds_swizzle", "s_swappc", "scratch_")
    assert [opcode for opcode in main_loops[form] if opcode.startswith(slow)] == []
    assert any(opcode.startswith("ds_read") for opcode in main_loops[form])


@pytest.mark.parametrize(("form", "products"), [("plain", 2 * 4), ("transposed", 1 * 4)])
def test_no_half_of_an_mfma_is_wasted(form, products, main_loops):
    """Two warps' m16n8k16 are the work of one 16x16x16, and a round has two steps."""
    executed = sum(count for opcode, count in main_loops[form].items() if "mfma" in opcode)
    assert executed == products * 2 * ROUNDS


WIDENING = """\
#include <cuda_fp8.h>
#include <cuda_pipeline.h>
__global__ void widen(float* x) {
  __shared__ __align__(16) __nv_fp8_e4m3 tile[64][16];
  __pipeline_memcpy_async(tile[threadIdx.x], x + 4 * threadIdx.x, 16);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  float sum = 0;
  for (int i = 0; i < 16; i++) sum += x[256 + i] * float(tile[threadIdx.x][i]);
  x[512 + threadIdx.x] = sum;
}
int main() {
  float* x;
  cudaMalloc(&x, 4096);
  widen<<<1, 64>>>(x);
  return cudaDeviceSynchronize();
}
"""


def test_widening_fp8_takes_no_branch_for_each_element(tmp_path):
    (tmp_path / "k.cu").write_text(WIDENING)
    (launch,) = launches_of(tmp_path)
    assert require_port(tmp_path / "out").is_tuned
    assert sum("saveexec" in opcode for opcode in opcodes_of(launch)) < 16
