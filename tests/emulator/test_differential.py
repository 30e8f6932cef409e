"""Random functions must give the same bits on the host and, compiled for a GPU, in the emulator.

FA4PORT_DIFFERENTIAL_PROGRAMS=2000 runs at least that many in place of the quick subset.
"""

import itertools
import math
import os

import pytest
from emulator.building import EMULATED, PROGRAMS, run
from emulator.random_programs import program

from fa4port.emulator import runtime_library

CONFIGURATIONS = list(itertools.product(EMULATED, ["-O0", "-O1", "-O2", "-O3"]))
PROGRAM_COUNT = int(os.environ.get("FA4PORT_DIFFERENTIAL_PROGRAMS", "96"))
BATCH_SIZE = min(math.ceil(PROGRAM_COUNT / len(CONFIGURATIONS)), 84)
BATCHES = [
    pytest.param(target, level, range(first, first + BATCH_SIZE), id=f"{target}{level}-{first}")
    for first, (target, level) in zip(
        range(0, PROGRAM_COUNT, BATCH_SIZE), itertools.cycle(CONFIGURATIONS)
    )
]
# LLVM 21 emits wrong machine code for these functions, as their disassembly shows.
MISCOMPILED = {
    186: "0.0f - x becomes -x, which differs for x = 0",
    301: "the upper half of (r & a) | (~r & -3) is left undefined",
    909: "(x & 0xffffff) * 21 + y loses its mask in v_mad_u64_u32",
    1845: "ctz(bitreverse(x)) of 8 bits becomes a clz of 32",
    1920: "ctz(bitreverse(x)) of 16 bits becomes a clz of 32",
}
# Both sides then follow IEEE 754 and two's complement exactly.
EXACT = ["-g0", "-w", "-fwrapv", "-ffp-contract=off", f"-I{PROGRAMS}", "-Xarch_host", "-O0"]


def compare(folder, target, level, seeds, **options):
    seeds = [seed for seed in seeds if seed not in MISCOMPILED]
    source = folder / "functions.hip"
    source.write_text(program(seeds))
    result = run(source, target=target, flags=[level, *EXACT], **options)
    result.expect_clean()
    assert len(result.launches) == 2 * len(seeds)


@pytest.mark.parametrize(("target", "level", "seeds"), BATCHES)
def test_random_functions_agree_with_the_host(tmp_path, target, level, seeds):
    compare(tmp_path, target, level, seeds, sanitize=True)


@pytest.mark.heavy
def test_the_portable_build_agrees_too(tmp_path, toolchain):
    folder = runtime_library(toolchain, portable=True).parent
    compare(tmp_path, "gfx942", "-O3", range(40), env={"LD_LIBRARY_PATH": str(folder)})
