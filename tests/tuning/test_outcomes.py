"""What the tuner says that it did, and what becomes of kernels that it cannot help."""

import os
import signal
import subprocess
import sys
import threading

import pytest
from commands import fa4port, profiled_kernels

from fa4port import processes
from fa4port.port import require_port
from fa4port.tuning import tuner
from fa4port.verify.build import PortBuilder

PRODUCT = """\
#include <cstdio>
__global__ void product(float* d, const unsigned* x) {
  float c[4] = {};
  if (CONDITION)  // the branch
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4,%4,%4}, {%4,%4},"
        "{%0,%1,%2,%3};" : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3]) : "r"(x[threadIdx.x]));
  d[threadIdx.x] = c[0] + c[1] + c[2] + c[3];
}
int main() {
  unsigned* x;
  cudaMallocManaged(&x, 512);
  for (int i = 0; i < 64; i++) x[i] = 0x3c003c00;
  product<<<1, 64>>>((float*)x + 64, x);
  cudaDeviceSynchronize();
  printf("%g", ((float*)x)[127]);
}
"""
WITHOUT_OPT = """\
#!/bin/sh
[ "$3" = '-###' ] || exec echo compiled "$@"
echo " \\"$0\\"" '"-cc1" "-emit-obj"' >&2
echo ' "lld"' >&2
echo " \\"$0\\"" '"-cc1" "-emit-obj" "-fcuda-include-gpubinary"' >&2
"""
CROWDED = """\
#include <cstdio>
__global__ void crowded(float* y, int rounds) {
  float values[160];
#pragma unroll
  for (int i = 0; i < 160; i++) values[i] = y[i] + threadIdx.x;
  for (int round = 0; round < rounds; round++) {
#pragma unroll
    for (int i = 0; i < 160; i++) values[i] += values[(i + 7) % 160];
  }
  float sum = 0;
#pragma unroll
  for (int i = 0; i < 160; i++) sum += values[i];
  if (threadIdx.x == blockDim.x - 1) y[160] = sum;
}
int main(int count, char**) {
  float* y;
  cudaMallocManaged(&y, 1024);
  cudaMemset(y, 0, 1024);
  for (int threads : {128 * count, 512 * count}) {
    crowded<<<1, threads>>>(y, count - 1);
    printf("%d ", cudaDeviceSynchronize());
    printf("%g\\n", y[160]);
  }
}
"""


def outcomes(kernel):
    return {each["name"]: each["applied"] for each in kernel["tuning"]}


def test_profile_names_the_branch_that_stops_seating(tmp_path):
    (kernel,) = profiled_kernels(PRODUCT.replace("CONDITION", "x[threadIdx.x / 32]"), tmp_path)
    assert outcomes(kernel).items() >= {"fit": True, "seat": False}.items()
    ported = (tmp_path / "kernels_out/main.hip").read_text().splitlines()
    line = next(at for at, text in enumerate(ported, 1) if "the branch" in text)
    assert f"seat stopped at main.hip:{line}:" in fa4port("profile", cwd=tmp_path).said


def test_a_kernel_without_a_bound_gets_registers_and_still_runs_in_large_blocks(tmp_path):
    roomy, general = profiled_kernels(CROWDED, tmp_path)
    assert outcomes(roomy) == {"bound": True}
    assert roomy["resources"]["vgpr_spills"] == 0 < general["resources"]["vgpr_spills"]
    printed = fa4port("run", "kernels_out/main.hip", cwd=tmp_path).stdout
    assert printed == f"0 {160 * 127}\n0 {160 * 511}\n"


def builder_of(folder, **sources):
    for name, text in sources.items():
        # The folder's name makes the unit one that no other run has cached.
        (folder / f"{name}.cu").write_text(f'{text}\nconst char* name = "{folder}";\n')
    fa4port("migrate", ".", "--out", "out", "--no-compile", cwd=folder)
    return PortBuilder(folder / "out", require_port(folder / "out"), jobs=2)


def test_two_units_are_tuned_at_the_same_time(tmp_path, monkeypatch):
    both = threading.Barrier(2, timeout=120)
    monkeypatch.setattr(tuner, "run_passes", lambda *_: both.wait())
    source = PRODUCT.replace("CONDITION", "x[0]")
    builder_of(tmp_path, a=source, b=source).build_all()
    assert not both.broken


def test_an_interrupt_is_heeded_after_the_kernel_at_hand(tmp_path, monkeypatch):
    tuned = []

    def interrupt(_, tuning, __):
        tuned.append(tuning)
        os.kill(os.getpid(), signal.SIGINT)
        processes._cancelled.wait(60)

    kernel = PRODUCT.replace("CONDITION", "x[0]").partition("int main")[0]
    builder = builder_of(tmp_path, k=kernel + kernel.replace("product", "another"))
    monkeypatch.setattr(tuner, "run_passes", interrupt)
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        builder.build_all()
    signal.signal(signal.SIGINT, earlier)
    assert len(tuned) == 1


def test_without_opt_the_launcher_says_so_and_compiles(tmp_path):
    builder_of(tmp_path, k=PRODUCT.replace("CONDITION", "x[0]"))
    compiler = tmp_path / "clang"
    compiler.write_text(WITHOUT_OPT)
    compiler.chmod(0o755)
    command = [sys.executable, tmp_path / "out/fa4port/tuner.pyz", compiler, "-c", "k.hip"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout == "compiled -c k.hip\n"
    assert f"not tuned: LLVM's opt is not beside {compiler}" in done.stderr


def test_a_fault_in_a_pass_costs_only_speed(tmp_path, monkeypatch):
    builder = builder_of(tmp_path, k=PRODUCT.replace("CONDITION", "x[0]"))
    monkeypatch.setattr(tuner, "run_passes", lambda *_: 1 // 0)
    builder.build_all()
    said = {(each.name, each.applied) for some in builder.outcomes().values() for each in some}
    assert said == {("tuner", False)}
    assert fa4port("run", "out/k.hip", cwd=tmp_path).stdout == "64"
