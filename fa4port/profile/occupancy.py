"""The registers and LDS that a kernel takes, and how many of its workgroups then fit on a CU."""

from dataclasses import dataclass
from math import ceil

from fa4port.emulator.code_object import Kernel
from fa4port.profile import machine
from fa4port.profile.machine import MACHINES
from fa4port.targets import Target


@dataclass(frozen=True)
class Occupancy:
    workgroups_per_cu: int
    waves_per_simd: float
    limited_by: str


@dataclass(frozen=True)
class Resources:
    vgprs: int
    agprs: int
    sgprs: int
    vgpr_spills: int
    sgpr_spills: int
    scratch_bytes: int
    lds_bytes: int
    threads: int
    # Worked out for CDNA only.
    occupancy: Occupancy | None

    @property
    def spills(self) -> int:
        return self.vgpr_spills + self.sgpr_spills


def resources(kernel: Kernel, threads: int, lds_bytes: int, target: Target) -> Resources:
    """`lds_bytes` is the launch's: static and dynamic together."""
    return Resources(
        vgprs=kernel.vgprs - kernel.agprs,
        agprs=kernel.agprs,
        sgprs=kernel.sgprs,
        vgpr_spills=kernel.vgpr_spills,
        sgpr_spills=kernel.sgpr_spills,
        scratch_bytes=kernel.scratch_bytes,
        lds_bytes=lds_bytes,
        threads=threads,
        occupancy=occupancy(kernel, threads, lds_bytes, target)
        if target.name in MACHINES
        else None,
    )


def occupancy(kernel: Kernel, threads: int, lds_bytes: int, target: Target) -> Occupancy:
    waves = ceil(threads / machine.LANES)
    allocated = _round_up(kernel.vgprs, machine.VECTOR_REGISTER_GRANULE)
    waves_per_simd = {
        "slots": machine.WAVE_SLOTS,
        "VGPRs": machine.VECTOR_REGISTERS // allocated,
        "SGPRs": machine.SCALAR_REGISTERS // max(kernel.sgprs, 1),
    }
    fitting = {name: most * machine.SIMDS // waves for name, most in waves_per_simd.items()}
    fitting["LDS"] = target.lds_bytes // _round_up(lds_bytes, MACHINES[target.name].lds_granule)
    limit = min(fitting, key=fitting.__getitem__)
    workgroups = max(fitting[limit], 1)
    return Occupancy(workgroups, workgroups * waves / machine.SIMDS, limit)


def _round_up(amount: int, granule: int) -> int:
    return max(ceil(amount / granule), 1) * granule
