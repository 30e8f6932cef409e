"""The calls that stand for CUDA's threads and warps, and how they are kept from being inlined.

They are the functions of the namespace `fa4port::abi` in the helper headers, and those of HIP's
device library.
"""

import re
from collections.abc import Sequence
from functools import cache

from fa4port.ir.module import NAME, Function, Instruction, constant

LOCAL_ID = "__ockl_get_local_id"
LOCAL_SIZE = "__ockl_get_local_size"
GROUP_ID = "__ockl_get_group_id"
MODE_AXIS = 3

BLOCK_BARRIERS = frozenset(
    {"llvm.amdgcn.s.barrier", "llvm.amdgcn.s.barrier.wait", "syncthreads_count"}
    | {"arrive_at_grid_barrier", "wait_at_grid_barrier", "wait_at_cluster_barrier"}
)
WARP_EXCHANGES = frozenset({"ballot", "read_lane", "butterfly", "mma"})

_ABI = re.compile(r"@_ZN7fa4port3abi(\d+)")
_HEAD = re.compile(
    rf"^define (?:internal |linkonce_odr |weak_odr |weak )?(.*? )"
    rf"(@(?:_ZN7fa4port3abi|__ockl_){NAME})"
    r"(\(.*\))[^(]*?(?: comdat\([^)]*\))?((?: ![\w.]+ !\d+)*) \{$",
    re.MULTILINE,
)
_FLUSHING = '"denormal-fp-math-f32"="preserve-sign,preserve-sign"'
# The same in every call by one thread, so LLVM may merge and move their calls.
_POSITIONS = frozenset({LOCAL_ID, LOCAL_SIZE, GROUP_ID, "__ockl_get_num_groups", "lane_id"})


@cache
def name_of(symbol: str) -> str:
    """A function's symbol, or for one of `fa4port::abi` its name there."""
    match = _ABI.match(symbol)
    return symbol[match.end() : match.end() + int(match[1])] if match else symbol[1:]


def called(instruction: Instruction) -> str:
    """The name of what it calls, or "" if it is no call."""
    return name_of(instruction.callee) if instruction.opcode == "call" else ""


def is_primitive(symbol: str) -> bool:
    return symbol.startswith(("@_ZN7fa4port3abi", "@__ockl_"))


def axis_of(call: Instruction) -> int | None:
    return constant(call.operands[0].value)


def float_mode(text: str) -> list[str]:
    """A unit's attribute for flushing denormals, without which a function is not inlined there."""
    return [_FLUSHING] * (_FLUSHING in text)


def hide(text: str) -> str:
    """The module `text` with primitives that LLVM knows nothing about, since they are weak."""

    mode = float_mode(text)

    def opaque(head: re.Match[str]) -> str:
        before, symbol, parameters, metadata = head.groups()
        name = name_of(symbol)
        effects = ["convergent"] * (name not in _POSITIONS)
        effects += ["memory(none)", "willreturn"] * (name in _POSITIONS or name in WARP_EXCHANGES)
        if name == LOCAL_ID and "range(" not in before:
            # So that `int(threadIdx.x) / 32` becomes a shift, whose bits can be followed.
            before = before.replace("i64 ", "range(i64 0, 1024) i64 ")
        attributes = " ".join(["noinline", "nounwind", *effects, *mode])
        return f"define weak {before}{symbol}{parameters} {attributes}{metadata} {{"

    return _HEAD.sub(opaque, text)


def reveal(function: Function, mode: Sequence[str]) -> None:
    """Undo `hide`, so that LLVM inlines the primitive or drops it."""
    head = re.sub(
        r"^define weak (?:hidden |protected |dso_local )*", "define internal ", function.head
    )
    function.head = re.sub(r" #\d+(?=[^)]*$)", " ".join([" convergent nounwind", *mode]), head)
