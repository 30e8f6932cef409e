"""Sort instructions into kinds, and say what one costs."""

import functools
import re
from dataclasses import dataclass, replace
from enum import StrEnum

from fa4port.emulator.disassembly import FIRST_VGPR, Instruction, Operand
from fa4port.profile import machine
from fa4port.profile.machine import TURN, Machine


class Kind(StrEnum):
    MATRIX = "matrix"
    VECTOR = "vector"
    TRANSCENDENTAL = "transcendental"
    SCALAR = "scalar"
    SCALAR_MEMORY = "scalar_memory"
    LDS = "lds"
    GLOBAL = "global"
    BRANCH = "branch"
    BARRIER = "barrier"
    WAIT = "wait"


# The first pattern that an opcode starts with decides.
KINDS = (
    (r"v_s?mfma", Kind.MATRIX),
    (r"v_(exp|log|rcp|rsq|sqrt|sin|cos)_", Kind.TRANSCENDENTAL),
    (r"v_", Kind.VECTOR),
    (r"ds_", Kind.LDS),
    (r"(global|flat|scratch|t?buffer)_", Kind.GLOBAL),
    (r"s_((buffer_|scratch_)?(load|store|atomic)|mem(real)?time|dcache)", Kind.SCALAR_MEMORY),
    (r"s_(c?branch|setpc|swappc|call)", Kind.BRANCH),
    (r"s_barrier", Kind.BARRIER),
    (r"s_(waitcnt|nop|sleep|setprio|endpgm)", Kind.WAIT),
    (r"", Kind.SCALAR),
)
MATRIX_SHAPE = re.compile(r"_(\d+)x(\d+)x(\d+)(?:_\d+b)?_?(\w+)")
EXCLUDES_MATRIX = re.compile(r"v_(pk_\w+_[fb]32|dot)")
ARITHMETIC = re.compile(r"v_(pk_)?(add|sub|mul|fma|mac|mad|dot2)\w*_b?f(16|32|64)$")
FLOPS = {"add": 1, "sub": 1, "mul": 1, "fma": 2, "mac": 2, "mad": 2, "dot2": 4}
WAIT_COUNTER = re.compile(r"(vm|lgkm)cnt\((\d+)\)")


@dataclass(frozen=True, slots=True)
class Cost:
    kind: Kind
    # Until the same wave can issue again.
    cycles: int = TURN
    matrix_cycles: int = 0
    needs_matrix_pipe: bool = False
    # Of one lane; of the whole wave for a matrix instruction, which ignores EXEC.
    flops: int = 0
    # The vector registers that go to memory, addresses included, and those that come back.
    registers_sent: int = 0
    registers_returned: int = 0
    latency: int = 0
    # It issues only once at most so many of the wave's accesses are in flight.
    vmcnt: int | None = None
    lgkmcnt: int | None = None
    priority: int | None = None


@functools.cache
def kind_of(opcode: str) -> Kind:
    return next(kind for pattern, kind in KINDS if re.match(pattern, opcode))


@functools.lru_cache(maxsize=65536)
def cost_of(instruction: Instruction, gpu: Machine) -> Cost:
    opcode = instruction.opcode
    match kind := kind_of(opcode):
        case Kind.MATRIX:
            return _matrix_cost(instruction, gpu)
        case Kind.TRANSCENDENTAL:
            is_double = opcode.endswith("f64")
            return Cost(kind, machine.QUARTER_RATE if is_double else gpu.transcendental_cycles)
        case Kind.VECTOR:
            excludes_matrix = bool(EXCLUDES_MATRIX.match(opcode))
            return Cost(kind, needs_matrix_pipe=excludes_matrix, flops=_vector_flops(opcode))
        case Kind.LDS:
            return lds_cost(instruction)
        case Kind.GLOBAL:
            is_scratch = opcode.startswith("scratch_")
            latency = machine.SCRATCH_LATENCY if is_scratch else machine.GLOBAL_LATENCY
            return replace(_access_cost(kind, instruction, latency), vmcnt=machine.MAX_VMCNT - 1)
        case Kind.SCALAR_MEMORY:
            return Cost(kind, latency=machine.SCALAR_MEMORY_LATENCY)
        case Kind.WAIT:
            return _wait_cost(instruction)
    return Cost(kind)


def lds_cost(instruction: Instruction) -> Cost:
    access = _access_cost(Kind.LDS, instruction, machine.LDS_LATENCY)
    return replace(access, lgkmcnt=machine.MAX_LGKMCNT - 1)


def _matrix_cost(instruction: Instruction, gpu: Machine) -> Cost:
    shape = MATRIX_SHAPE.search(instruction.opcode)
    assert shape is not None
    rows, columns, depth = map(int, shape.groups()[:3])
    inputs = shape[4]
    results = len(instruction.writes) * machine.LANES // (2 if inputs == "f64" else 1)
    has_several_blocks = results > rows * columns
    is_half_rate = gpu.generation == 2 or has_several_blocks or inputs in ("f32", "f8f6f4")
    cycles = 2 * rows if is_half_rate else rows
    if inputs == "f64":
        cycles = max(2 * rows, machine.QUARTER_RATE)
    runs_alone = inputs == "f64" or (inputs == "f32" and gpu.generation > 2)
    return Cost(
        Kind.MATRIX,
        cycles if runs_alone else gpu.matrix_issue_cycles,
        matrix_cycles=cycles,
        needs_matrix_pipe=True,
        flops=2 * results * depth,
    )


def _vector_flops(opcode: str) -> int:
    arithmetic = ARITHMETIC.match(opcode)
    if arithmetic is None:
        return 0
    return FLOPS[arithmetic[2]] * (2 if arithmetic[1] else 1)


def _access_cost(kind: Kind, instruction: Instruction, latency: int) -> Cost:
    operands, result_count = instruction.syntax.operands, instruction.syntax.result_count
    return Cost(
        kind,
        registers_sent=_vector_registers(operands[result_count:]),
        registers_returned=_vector_registers(operands[:result_count]),
        latency=latency,
    )


def _vector_registers(operands: tuple[Operand, ...]) -> int:
    return sum(number >= FIRST_VGPR for operand in operands for number in operand.registers)


def _wait_cost(instruction: Instruction) -> Cost:
    match instruction.opcode:
        case "s_nop":
            return Cost(Kind.WAIT, (instruction.immediate % 16 + 1) * TURN)
        case "s_sleep":
            return Cost(Kind.WAIT, max(instruction.immediate % 128 * machine.SLEEP_UNIT, TURN))
        case "s_setprio":
            return Cost(Kind.WAIT, priority=instruction.immediate % 4)
        case "s_endpgm":
            return Cost(Kind.WAIT, vmcnt=0, lgkmcnt=0)
    limits = {name: int(count) for name, count in WAIT_COUNTER.findall(instruction.text)}
    return Cost(Kind.WAIT, vmcnt=limits.get("vm"), lgkmcnt=limits.get("lgkm"))
