"""Run a few lines of assembly on one wave, from given registers."""

import tempfile
from pathlib import Path

import numpy as np

from fa4port import processes
from fa4port.emulator.device import open_device
from fa4port.targets import get_target

REGISTERS = 64
LANES = np.arange(64)

KERNEL = """
.globl {name}
.p2align 8
.type {name},@function
{name}:
  s_load_dwordx2 s[4:5], s[0:1], 0
  v_lshlrev_b32 v100, 8, v0
  s_waitcnt lgkmcnt(0)
  .irp n, {quads}
    global_load_dwordx4 v[\\n:\\n+3], v100, s[4:5] offset:4*\\n
  .endr
  s_waitcnt vmcnt(0)
  {body}
  s_mov_b64 exec, -1
  s_waitcnt vmcnt(0) lgkmcnt(0)
  .irp n, {quads}
    global_store_dwordx4 v100, v[\\n:\\n+3], s[4:5] offset:4*\\n
  .endr
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel {name}
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_group_segment_fixed_size 16384
  .amdhsa_float_denorm_mode_32 3
  .amdhsa_next_free_vgpr 128
  .amdhsa_next_free_sgpr 32
  .amdhsa_accum_offset 104
.end_amdhsa_kernel
.text
"""
METADATA = """
  - {{.name: {name}, .symbol: {name}.kd, .kernarg_segment_size: 8, .kernarg_segment_align: 8,
     .group_segment_fixed_size: 16384, .private_segment_fixed_size: 0, .wavefront_size: 64,
     .sgpr_count: 32, .vgpr_count: 128, .max_flat_workgroup_size: 64}}"""


def assemble(toolchain, target, bodies):
    """A code object with a kernel for each body: `k0`, `k1` and so on."""
    quads = ", ".join(map(str, range(0, REGISTERS, 4)))
    names = [f"k{index}" for index in range(len(bodies))]
    lines = [KERNEL.format(name=n, body=b, quads=quads) for n, b in zip(names, bodies, strict=True)]
    lines += [".amdgpu_metadata", "---", "amdhsa.version: [1, 2]", "amdhsa.kernels:"]
    lines += [*(METADATA.format(name=name) for name in names), "...", ".end_amdgpu_metadata", ""]
    with tempfile.TemporaryDirectory() as folder:
        source, code = Path(folder, "kernels.s"), Path(folder, "kernels.co")
        source.write_text("\n".join(lines))
        triple = ["--target=amdgcn-amd-amdhsa", f"-mcpu={target}", "--no-default-config"]
        processes.run_tool([toolchain.clang, *triple, "-nogpulib", source, "-o", code])
        return code.read_bytes()


class Bench:
    """Assembles all the bodies at once. v0 to v63 go in and come out; s[4:5] points at them."""

    def __init__(self, toolchain, target, bodies):
        self.toolchain, self.target = toolchain, get_target(target)
        self.bodies = list(bodies)
        self.code = assemble(toolchain, target, self.bodies)

    def run(self, body, registers, options=None):
        """`registers` maps the first register of an operand to its values, one row a lane."""
        state = np.zeros((64, REGISTERS), np.uint32)
        for first, values in registers.items():
            words = np.ascontiguousarray(values).reshape(64, -1).view(np.uint32)
            state[:, first : first + words.shape[1]] = words
        with open_device(self.toolchain, self.target, options) as device:
            array = device.upload(state)
            kernel = device.load(self.code, f"k{self.bodies.index(body)}")
            device.launch(kernel, (1, 1, 1), (64, 1, 1), [array])
            (self.launch,) = device.session.launches()
            return device.download(array)
