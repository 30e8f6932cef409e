"""Which lane each lane reads under DPP and ds_swizzle_b32."""

from collections.abc import Callable

LANES = range(64)
NO_SOURCE = 255

# From a lane, its position in its row of 16 and the control's number, to the source or None.
DPP_CONTROLS: dict[str, Callable[[int, int, int], int | None]] = {
    "row_shl": lambda lane, column, count: lane + count if column + count < 16 else None,
    "row_shr": lambda lane, column, count: lane - count if column >= count else None,
    "row_ror": lambda lane, column, count: lane - column + (column - count) % 16,
    "wave_shl": lambda lane, column, count: lane + 1 if lane < 63 else None,
    "wave_shr": lambda lane, column, count: lane - 1 if lane > 0 else None,
    "wave_rol": lambda lane, column, count: (lane + 1) % 64,
    "wave_ror": lambda lane, column, count: (lane - 1) % 64,
    "row_mirror": lambda lane, column, count: lane ^ 15,
    "row_half_mirror": lambda lane, column, count: lane ^ 7,
    "row_bcast": lambda lane, column, last: _broadcast_source(lane, last),
    "row_newbcast": lambda lane, column, chosen: lane - column + chosen,
}


def dpp_sources(modifiers: dict[str, str]) -> bytes:
    """Empty if the control is unknown."""
    if "quad_perm" in modifiers:
        order = [int(digit) for digit in modifiers["quad_perm"].strip("[]").split(",")]
        return bytes(lane - lane % 4 + order[lane % 4] for lane in LANES)
    for name in modifiers.keys() & DPP_CONTROLS.keys():
        sources = [DPP_CONTROLS[name](lane, lane % 16, int(modifiers[name] or 0)) for lane in LANES]
        return bytes(NO_SOURCE if source is None else source for source in sources)
    return b""


def dpp_enabled_lanes(modifiers: dict[str, str]) -> int:
    rows, banks = int(modifiers["row_mask"], 0), int(modifiers["bank_mask"], 0)
    return sum(1 << lane for lane in LANES if rows >> (lane // 16) & banks >> (lane // 4 % 4) & 1)


def swizzle_sources(pattern: int) -> bytes:
    return bytes(lane & 32 | _swizzle_source(lane & 31, pattern) for lane in LANES)


def _broadcast_source(lane: int, last: int) -> int | None:
    """Lane 15 of each row goes to the next row, or lane 31 to the upper half."""
    if lane <= last:
        return None
    return 31 if last == 31 else lane - lane % 16 - 1


def _swizzle_source(lane: int, pattern: int) -> int:
    """Within a half of the wave."""
    mask = pattern & 31
    if pattern >= 0xE000:  # bit reversal, for FFTs
        reversed_lane = int(f"{lane:05b}"[::-1], 2)
        return reversed_lane >> mask.bit_count() | lane & mask
    if pattern >= 0xC000:  # rotation
        distance = (pattern >> 5 & 31) * (-1 if pattern & 0x400 else 1)
        return (lane & mask | (lane + distance) & ~mask) & 31
    if pattern >= 0x8000:  # any order within four lanes
        return lane & ~3 | pattern >> 2 * (lane & 3) & 3
    return (lane & mask | pattern >> 5 & 31) ^ pattern >> 10 & 31
