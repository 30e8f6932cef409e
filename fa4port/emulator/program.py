"""Turn a code object into the file that core/runtime/program.cpp loads.

The core runs this module, as `OBJDUMP CODE_OBJECT OUTPUT`, for code that it has not met before.
A file holds numbers (64 bits), texts (a length, then bytes) and lists (a count, then items).
"""

import bisect
import struct
import sys
from collections.abc import Sequence
from pathlib import Path

from fa4port.emulator.code_object import CodeObject, Kernel
from fa4port.emulator.disassembly import Instruction
from fa4port.emulator.encoding import encode
from fa4port.errors import Fa4portError
from fa4port.files import write_atomically

FORMAT_VERSION = 1
LONGEST_POLLING_LOOP = 48

Value = int | str | bytes | tuple["Value", ...] | list["Value"]


def build_program(code: CodeObject) -> bytes:
    instructions = code.instructions
    polling = find_polling_reads(instructions)
    forms: list[Value] = []
    form_numbers: dict[tuple[str, bool], int] = {}
    places = []
    for instruction in instructions:
        key = (instruction.words, instruction.address in polling)
        if key not in form_numbers:
            form_numbers[key] = len(forms)
            name, fields, lane_map = encode(instruction, polls=key[1])
            forms.append((f"{name}\0", fields, lane_map))
        places += [instruction.address, form_numbers[key]]
    symbols = [(name, *symbol) for name, symbol in code.symbols.items()]
    return _serialize(
        (
            *(FORMAT_VERSION, code.target),
            [*code.segments()],
            [*code.pointers()],
            [*symbols],
            forms,
            struct.pack(f"<{len(places)}I", *places),
            [_describe(kernel) for kernel in code.kernels.values()],
        )
    )


def find_polling_reads(instructions: Sequence[Instruction]) -> set[int]:
    """The LDS reads that wait for another wave, which the race check must not report.

    An atomic load is the same instruction as a plain one. But only an atomic or volatile one
    stays in a short loop that stores nothing and leaves its address alone.
    """
    addresses = [instruction.address for instruction in instructions]
    found = set()
    for end, branch in enumerate(instructions):
        if not branch.text.startswith(("s_cbranch", "s_branch")) or branch.immediate >= 0:
            continue
        start = bisect.bisect_left(addresses, branch.address + 4 + 4 * branch.immediate)
        body = instructions[start:end]
        if len(body) > LONGEST_POLLING_LOOP or any(_stores(step) for step in body):
            continue
        changed = frozenset().union(*(step.writes for step in body))
        polled = {_place(step) for step in body if _reads_lds(step) and not step.reads & changed}
        # The compiler may have peeled the loop's first pass.
        nearby = instructions[max(start - LONGEST_POLLING_LOOP, 0) : end]
        found |= {step.address for step in nearby if _reads_lds(step) and _place(step) in polled}
    return found


def _stores(instruction: Instruction) -> bool:
    return "_write" in instruction.opcode or "_store" in instruction.opcode


def _reads_lds(instruction: Instruction) -> bool:
    return instruction.text.startswith(("ds_read", "flat_load"))


def _place(read: Instruction) -> tuple[frozenset[int], str | None]:
    return read.reads, read.syntax.modifiers.get("offset")


def _describe(kernel: Kernel) -> Value:
    arguments: list[Value] = [*kernel.arguments]
    sizes = (kernel.argument_bytes, kernel.max_threads, int(kernel.uses_dynamic_stack))
    return (kernel.name, kernel.descriptor_symbol, *sizes, arguments)


def _serialize(value: Value) -> bytes:
    if isinstance(value, int):
        return value.to_bytes(8, "little")
    if isinstance(value, str):
        return _serialize(value.encode())
    if isinstance(value, bytes):
        return _serialize(len(value)) + value
    items = b"".join(map(_serialize, value))
    return _serialize(len(value)) + items if isinstance(value, list) else items


def main() -> None:
    objdump, code, output = map(Path, sys.argv[1:])
    try:
        write_atomically(output, build_program(CodeObject(code, objdump)))
    except Fa4portError as error:
        sys.exit(f"fa4port: {error}")


if __name__ == "__main__":
    main()
