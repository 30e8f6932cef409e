"""Cross-lane instructions, conversions and memory rules, against what AMD's ISA guides say."""

import ml_dtypes
import numpy as np
import pytest
from emulator.assembly import LANES, Bench

from fa4port.emulator import Options

OLD = 999
COLUMN, ROW = LANES % 16, LANES // 16
VALUES = LANES + 100


def where(condition, source_lanes, otherwise=OLD):
    return np.where(condition, source_lanes + 100, otherwise)


def dpp(control, masks="row_mask:0xf bank_mask:0xf"):
    return f"v_mov_b32_dpp v0, v1 {control} {masks}"


EVEN_LANES = "s_mov_b32 exec_lo, 0x55555555\ns_mov_b32 exec_hi, 0x55555555\n"
# v0 starts as OLD and v1 as VALUES. v2 holds 4 * (5 * lane + 1).
MOVES = {
    dpp("quad_perm:[1,0,3,2]"): where(True, LANES ^ 1),
    dpp("quad_perm:[3,3,0,1]"): where(True, LANES // 4 * 4 + np.tile([3, 3, 0, 1], 16)),
    dpp("row_shl:3"): where(COLUMN < 13, LANES + 3),
    dpp("row_shr:2"): where(COLUMN >= 2, LANES - 2),
    dpp("row_shr:2") + " bound_ctrl:1": where(COLUMN >= 2, LANES - 2, 0),
    dpp("row_ror:8"): where(True, LANES ^ 8),
    dpp("row_ror:1"): where(True, 16 * ROW + (COLUMN - 1) % 16),
    dpp("wave_shl:1"): where(LANES < 63, LANES + 1),
    dpp("wave_shr:1"): where(LANES > 0, LANES - 1),
    dpp("wave_ror:1"): where(True, np.roll(LANES, 1)),
    dpp("row_mirror"): where(True, 16 * ROW + 15 - COLUMN),
    dpp("row_half_mirror"): where(True, LANES // 8 * 8 + 7 - LANES % 8),
    dpp("row_newbcast:5"): where(True, 16 * ROW + 5),
    dpp("row_bcast:15", "row_mask:0xa bank_mask:0xf"): where(ROW % 2 == 1, 16 * ROW - 1),
    dpp("row_bcast:31", "row_mask:0xc bank_mask:0x3"): where((ROW >= 2) & (COLUMN < 8), 31),
    EVEN_LANES + dpp("row_shl:1"): where(False, LANES),
    "ds_swizzle_b32 v0, v1 offset:0x101f": where(True, LANES ^ 4),
    "ds_swizzle_b32 v0, v1 offset:0x401f": where(True, LANES ^ 16),
    "ds_swizzle_b32 v0, v1 offset:0x0078": where(True, LANES // 8 * 8 + 3),
    "ds_swizzle_b32 v0, v1 offset:0x801b": where(True, LANES ^ 3),
    "ds_bpermute_b32 v0, v2, v1": where(True, (5 * LANES + 1) % 64),
    "ds_bpermute_b32 v0, v2, v1 offset:8": where(True, (5 * LANES + 3) % 64),
    EVEN_LANES + "ds_bpermute_b32 v0, v2, v1": np.where(LANES % 2, OLD, 0),
    "ds_permute_b32 v0, v2, v1": where(True, np.argsort((5 * LANES + 1) % 64)),
    "v_readlane_b32 s8, v1, 37\nv_writelane_b32 v0, s8, 2": where(LANES == 2, 37),
    "s_mov_b64 exec, 0\nv_readfirstlane_b32 s8, v1\nv_writelane_b32 v0, s8, 9": where(
        LANES == 9, 0
    ),
    "v_mbcnt_lo_u32_b32 v0, 6, 0\nv_mbcnt_hi_u32_b32 v0, 1, v0": sum(n < LANES for n in (1, 2, 32)),
    "v_permlane16_swap_b32 v0, v1": where(ROW % 2 == 1, LANES - 16),
    "v_permlane32_swap_b32 v0, v1": where(LANES >= 32, LANES - 32),
    "v_permlane32_swap_b32 v1, v0": where(LANES < 32, LANES + 32),
    "v_bitop3_b32 v0, v0, v1, v2 bitop3:0xca": OLD & VALUES | ~OLD & 4 * (5 * LANES + 1),
}


@pytest.fixture(scope="module")
def moves(toolchain):
    return Bench(toolchain, "gfx950", MOVES)


@pytest.mark.parametrize("body", MOVES)
def test_moves_between_lanes(moves, body):
    start = np.stack([np.full(64, OLD), VALUES, 4 * (5 * LANES + 1)], axis=1).astype(np.uint32)
    np.testing.assert_array_equal(moves.run(body, {0: start})[:, 0], MOVES[body])


FP8_FORMATS = [
    ("gfx942", "fp8", ml_dtypes.float8_e4m3fnuz),
    ("gfx942", "bf8", ml_dtypes.float8_e5m2fnuz),
    ("gfx950", "fp8", ml_dtypes.float8_e4m3fn),
    ("gfx950", "bf8", ml_dtypes.float8_e5m2),
]


@pytest.mark.parametrize(("target", "name", "dtype"), FP8_FORMATS)
def test_fp8_conversions_on_every_code_and_every_tie(toolchain, target, name, dtype):
    decode = f"""
        v_cvt_pk_f32_{name} v[2:3], v0
        v_cvt_f32_{name}_sdwa v4, v0 src0_sel:BYTE_2
        v_cvt_f32_{name}_sdwa v5, v0 src0_sel:BYTE_3"""
    encode = f"""
        v_cvt_pk_{name}_f32 v0, v2, v3
        v_cvt_pk_{name}_f32 v0, v4, v5 op_sel:[0,0,1]"""
    bench = Bench(toolchain, target, [decode, encode])
    codes = np.arange(256, dtype=np.uint8)
    values = codes.view(dtype).astype(np.float32)
    decoded = bench.run(decode, {0: codes})[:, 2:6].ravel().view(np.float32)
    np.testing.assert_array_equal(decoded, values)
    with np.errstate(invalid="ignore"):
        ties = (values + np.roll(values, -1)) / 2
        for inputs in (values, ties, np.nextafter(ties, 0), values * np.float32(1.3)):
            encoded = bench.run(encode, {2: inputs})[:, 0].copy().view(dtype)
            np.testing.assert_array_equal(encoded.astype("f4"), inputs.astype(dtype).astype("f4"))


@pytest.mark.parametrize(("bits", "dtype"), [(16, np.uint16), (8, np.uint8)])
def test_transposing_lds_reads_give_each_lane_a_column(toolchain, bits, dtype):
    body = f"ds_write_b64 v2, v[0:1]\nds_read_b64_tr_b{bits} v[4:5], v2"
    matrices = np.random.default_rng(0).integers(0, 256, (4, 64 // bits, 16), dtype)
    state = Bench(toolchain, "gfx950", [body]).run(body, {0: matrices, 2: 8 * LANES.astype("u4")})
    columns = state[:, 4:6].copy().view(dtype).reshape(4, 16, -1)
    np.testing.assert_array_equal(columns, matrices.swapaxes(1, 2))


def test_buffers_clip_word_by_word_and_load_straight_to_lds(toolchain):
    body = """
        s_movk_i32 s6, 24
        s_mov_b32 s7, 0x20000
        s_movk_i32 m0, 512
        buffer_load_dwordx4 v[8:11], v6, s[4:7], 0 offen
        buffer_load_dword v6, s[4:7], 4 offen lds
        s_waitcnt vmcnt(1)
        ds_read_b32 v13, v6 offset:512
        s_waitcnt vmcnt(0)
        ds_read_b32 v12, v6 offset:512"""
    words = np.tile(np.arange(1, 7, dtype=np.uint32), (64, 1))
    state = Bench(toolchain, "gfx942", [body]).run(body, {0: words, 6: 4 * LANES.astype("u4")})
    positions = LANES[:, None] + np.arange(4)
    np.testing.assert_array_equal(state[:, 8:12], np.where(positions < 6, positions + 1, 0))
    np.testing.assert_array_equal(state[:, 12], np.where(LANES < 5, LANES + 2, 0))
    assert (state[:, 13] != state[:, 12]).all(), "the data must not be there before its wait"


def test_the_mode_register_sets_rounding_and_denormals(toolchain):
    body = """
        s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 1
        v_add_f32 v3, v0, v1
        v_mul_f32 v4, v0, v2
        s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 6), 0
        v_add_f32 v5, v0, v1
        v_mul_f32 v6, v0, v2"""
    start = np.tile(np.float32([1, 2**-30, 2**-140]), (64, 1))
    state = Bench(toolchain, "gfx942", [body]).run(body, {0: start})
    assert state[0, 3:7].view(np.float32).tolist() == [1 + 2**-23, 2**-140, 1, 0]


def test_a_scaled_quotient_is_rounded_once(toolchain):
    body = "s_mov_b64 vcc, -1\nv_div_fmas_f32 v3, v0, v1, v2"
    # The exact sum lies just above a tie, by less than a double holds.
    terms = np.float32([-(2**-24) * (1 - 2**-23), 2**40 * (1 + 2**-23), 2**40 * (1 + 2**-23)])
    state = Bench(toolchain, "gfx942", [body]).run(body, {0: np.tile(terms, (64, 1))})
    assert state[0, 3].view(np.float32) == 2**104 * (1 + 2**-23)


# An instruction, the bytes between its lanes' addresses, then bytes, lines, cycles and conflicts.
TRAFFIC = [
    ("gfx942", "global_load_dword v1, v0, s[4:5]", 4, (256, 2, 0, 0)),
    ("gfx942", "global_load_dword v1, v0, s[4:5] offset:4", 4, (256, 3, 0, 0)),
    ("gfx942", "global_load_dword v1, v0, s[4:5]", 128, (256, 64, 0, 0)),
    ("gfx942", "global_load_dwordx2 v[2:3], v0, s[4:5]", 0, (8, 1, 0, 0)),
    ("gfx942", "ds_read_b32 v1, v0", 4, (0, 0, 2, 0)),
    ("gfx942", "ds_read_b32 v1, v0", 0, (0, 0, 2, 0)),
    ("gfx942", "ds_read_b32 v1, v0", 8, (0, 0, 4, 2)),
    ("gfx942", "ds_write_b32 v0, v1", 128, (0, 0, 64, 62)),
    ("gfx942", "ds_add_u32 v0, v1", 0, (0, 0, 64, 62)),
    ("gfx942", "ds_read_b128 v[4:7], v0", 16, (0, 0, 8, 0)),
    ("gfx942", "ds_read_b128 v[4:7], v0", 64, (0, 0, 32, 24)),
    ("gfx950", "ds_read_b128 v[4:7], v0", 16, (0, 0, 4, 0)),
]


@pytest.mark.parametrize(("target", "body", "stride", "expected"), TRAFFIC)
def test_the_profile_counts_lines_and_bank_conflicts(toolchain, target, body, stride, expected):
    bench = Bench(toolchain, target, [body])
    bench.run(body, {0: stride * LANES.astype(np.uint32)}, Options(profile=True))
    profile = bench.launch.profile
    (steps,) = profile.trace()
    (step,) = (step for step in steps if step.instruction.text == body)
    assert profile.counters[step.instruction.address] == (1, 64, *expected)
    assert (step.global_lines, step.lds_cycles) == expected[1:3]
    assert profile.workgroup_instructions == [len(steps)] == [profile.total.executions]
    assert profile.distinct_lines == 64 * 256 // 128
    assert profile.executions_by_opcode()["global_store_dwordx4"] == 16
