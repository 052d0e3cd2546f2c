# RUN: %python %s
"""What compilers rarely emit, against the rules in AMD's manuals.

A case is assembly, and what it leaves in v1: a number, or a function of the lane.
It starts with the lane's number in v0, OLD in v1, and X and Y in v2 and v3.
"""

import math

from emulated import Device, assembly, float_bits, wave_size, words
from kilntest import case

OLD, X, Y = 0xAAAABBBB, 0x80F17F02, 0x0003FFFE
NAN, INFINITY, SIGN = 0x7FC00000, 0x7F800000, 0x80000000


def check(chip, cases, descriptor="", wave=None):
    lanes = wave or wave_size(chip)
    everyone = "s_mov_b64 exec, -1" if lanes == 64 else "s_mov_b32 exec_lo, -1"
    body = [
        "v_lshlrev_b32 v20, 2, v0",
        "s_movk_i32 s21, 256",
        "s_getreg_b32 s20, hwreg(HW_REG_MODE)",
    ]
    for text, _ in cases:
        body += [f"v_mov_b32 v{n}, {value}" for n, value in ((1, OLD), (2, X), (3, Y))]
        body += [*text.split(";"), everyone, "s_waitcnt 0", "s_setreg_b32 hwreg(HW_REG_MODE), s20"]
        body += ["global_store_dword v20, v1, s[0:1]", "v_add3_u32 v20, v20, s21, 0"]
    output = words(64 * len(cases))
    module = Device(chip).load(assembly(chip, "\n".join(body), descriptor, wave, shared=1024))
    module.launch("test", output, block=(lanes, 1, 1))
    wrong = []
    for index, (text, rule) in enumerate(cases):
        for lane in range(lanes):
            value = rule(lane) if callable(rule) else rule
            wanted = float_bits(value) if isinstance(value, float) else value & 0xFFFFFFFF
            if (got := output[64 * index + lane]) != wanted:
                wrong.append(f"{chip}: {text}: lane {lane} has {got:#x}, not {wanted:#x}")
                break
    assert not wrong, "\n".join(wrong)


def given(*values):
    """Sets v2, v3 and so on."""
    bits = (float_bits(value) if isinstance(value, float) else value for value in values)
    return "".join(f"v_mov_b32 v{2 + n}, {value};" for n, value in enumerate(bits))


def mode(offset, width, value):
    return f"s_setreg_imm32_b32 hwreg(HW_REG_MODE, {offset}, {width}), {value};"


DPP = "v_mov_b32_dpp v1, v0"
ROWS = [
    (f"{DPP} quad_perm:[3,3,0,1]", lambda n: n // 4 * 4 + (3, 3, 0, 1)[n % 4]),
    (f"{DPP} row_shl:3", lambda n: n + 3 if n % 16 < 13 else OLD),
    (f"{DPP} row_shr:2 bound_ctrl:1", lambda n: n - 2 if n % 16 >= 2 else 0),
    (f"{DPP} row_ror:1", lambda n: n - 1 if n % 16 else n + 15),
    (f"{DPP} row_mirror row_mask:0xd", lambda n: OLD if n // 16 == 1 else n + 15 - n % 16 * 2),
    (f"{DPP} row_half_mirror bank_mask:1", lambda n: n + 7 - n % 16 * 2 if n % 16 < 4 else OLD),
    (
        f"s_bitset0_b32 exec_lo, 4; {DPP} row_shr:1",
        lambda n: OLD if n in (4, 5) or n % 16 == 0 else n - 1,
    ),
    ("v_cvt_f32_u32 v2, v0; v_add_f32_dpp v1, -v2, v2 row_ror:8", lambda n: 8.0 if n & 8 else -8.0),
    ("ds_swizzle_b32 v1, v0 offset:swizzle(SWAP,4)", lambda n: n ^ 4),
    ("ds_swizzle_b32 v1, v0 offset:swizzle(BROADCAST,8,5)", lambda n: n // 8 * 8 + 5),
    (
        "ds_swizzle_b32 v1, v0 offset:swizzle(QUAD_PERM,1,1,2,0)",
        lambda n: n // 4 * 4 + (1, 1, 2, 0)[n % 4],
    ),
    ("v_xor_b32 v2, 5, v0; v_lshlrev_b32 v2, 2, v2; ds_permute_b32 v1, v2, v0", lambda n: n ^ 5),
    ("v_writelane_b32 v1, 7, 9", lambda n: 7 if n == 9 else OLD),
    ("v_readlane_b32 s4, v0, 21; v_mov_b32 v1, s4", 21),
    (
        "s_andn2_b32 exec_lo, exec_lo, 7; v_readfirstlane_b32 s4, v0; v_mov_b32 v1, s4",
        lambda n: 3 if n > 2 else OLD,
    ),
    ("v_swap_b32 v1, v0; v_swap_b32 v0, v2; v_mov_b32 v0, v1; v_mov_b32 v1, v2", OLD),
]


@case
def lanes_on_gcn():
    cases = [
        (f"{DPP} wave_shl:1", lambda n: n + 1 if n < 63 else OLD),
        (f"{DPP} wave_ror:1", lambda n: (n - 1) % 64),
        (f"{DPP} row_bcast:15 row_mask:0xa", lambda n: (OLD, 15, OLD, 47)[n // 16]),
        (f"{DPP} row_bcast:31 row_mask:0xc", lambda n: 31 if n >= 32 else OLD),
        (f"{DPP} row_newbcast:6", lambda n: n // 16 * 16 + 6),
        ("v_mov_b32 v2, 160; ds_bpermute_b32 v1, v2, v0 offset:4", 41),
    ]
    check("gfx90a", ROWS + cases)


@case
def lanes_on_rdna():
    selectors = "s_mov_b32 s4, 0x89abcdef; s_mov_b32 s5, 0x01234567;"
    cases = [
        (f"{DPP} dpp8:[7,0,1,2,3,4,5,5]", lambda n: n // 8 * 8 + (7, 0, 1, 2, 3, 4, 5, 5)[n % 8]),
        (f"{DPP} row_xmask:5", lambda n: n ^ 5),
        (
            f"s_bitset0_b32 exec_lo, 3; {DPP} row_share:3 fi:1",
            lambda n: OLD if n == 3 else n // 16 * 16 + 3,
        ),
        (f"{selectors} v_permlane16_b32 v1, v0, s4, s5", lambda n: n ^ 15),
        (f"{selectors} v_permlanex16_b32 v1, v0, s4, s5", lambda n: n ^ 31),
        ("v_mov_b32 v2, 160; ds_bpermute_b32 v1, v2, v0", lambda n: n // 32 * 32 + 8),
    ]
    check("gfx1030", ROWS + cases)
    check("gfx1100", [*ROWS, *cases, ("v_permlane64_b32 v1, v0", lambda n: n ^ 32)], wave=64)


@case
def parts_of_registers():
    sdwa = [
        ("v_mov_b32_sdwa v1, sext(v2) src0_sel:BYTE_2", -15),
        ("v_mov_b32_sdwa v1, v2 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE", 0xAAAA02BB),
        ("v_mov_b32_sdwa v1, v3 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT", 0xFFFFFE00),
        (
            "v_or_b32_sdwa v1, v2, v3 dst_sel:WORD_1 dst_unused:UNUSED_PAD "
            "src0_sel:BYTE_3 src1_sel:WORD_1",
            0x830000,
        ),
    ]
    both = [
        ("v_pk_add_u16 v1, v2, v3 op_sel:[1,0] op_sel_hi:[0,1]", 0x7F0580EF),
        ("v_pk_sub_i16 v1, v2, v3 op_sel:[0,0] op_sel_hi:[1,1] clamp", 0x80EE7F04),
        ("v_pk_add_u16 v1, v2, v3 clamp", 0x80F4FFFF),
        ("v_pk_mul_f16 v1, 2.0, 4.0 op_sel_hi:[0,0] neg_hi:[1,0]", 0xC8004800),
        ("v_mad_u16 v1, v3, v3, 1 op_sel:[1,1,0,1]", 0x000ABBBB),
        (
            given(0x40003C00, 3.0)
            + "v_fma_mixhi_f16 v1, -v2, v3, v2 op_sel:[1,0,0] op_sel_hi:[1,0,1]",
            0xC500BBBB,
        ),
        (given(0x40003C00, 0x44004200) + "v_dot2_f32_f16 v1, v2, v3, 0.5 neg_hi:[1,0,0]", -4.5),
        ("v_dot4_u32_u8 v1, v2, v3, 1", 2 * 254 + 127 * 255 + 241 * 3 + 1),
        (
            "v_perm_b32 v1, v2, v3, v0",
            lambda n: 0xFEFEFE00 | b"\xfe\xff\3\0\2\x7f\xf1\x80\xff\0\0\xff\0\xff"[min(n, 13)],
        ),
        ("v_sad_u8 v1, v2, v3, 0", 252 + 128 + 238 + 128),
    ]
    high_byte = "v_mov_b32 v4, 0; ds_write_b32 v4, v2; ds_read_i8_d16_hi v1, v4 offset:2"
    # gfx9 clears the other half, and so does a load with ECC.
    check("gfx90a", [*sdwa, *both, ("v_add_u16 v1, v2, v3", 0x7F00), (high_byte, 0xFFF10000)])
    kept = [("v_add_nc_u16 v1, v2, v3", 0xAAAA7F00), (high_byte, 0xFFF1BBBB)]
    check("gfx1030", [*sdwa, *both, *kept])
    rdna3 = [
        ("v_dot4_i32_iu8 v1, v2, v3, 0 neg_lo:[1,0,0]", 2 * 254 + 127 * 255 - 15 * 3),
        (given(0x40003F80, 0x40804040) + "v_dot2_f32_bf16 v1, v2, v3, 0.5", 11.5),
        ("v_dual_mov_b32 v2, v1 :: v_dual_mov_b32 v1, v2", X),
    ]
    check("gfx1100", kept + rdna3 + [row for row in both if "op_sel:[1,1,0,1]" not in row[0]])


@case
def float_modes():
    tiny, third = 0x00400000, 1 / 3
    cases = [
        (given(tiny) + mode(4, 2, 3) + "v_mul_f32 v1, 2.0, v2", 2 * tiny),
        (given(tiny) + mode(4, 2, 2) + "v_mul_f32 v1, 2.0, v2", 0),
        (given(2 * tiny) + mode(4, 2, 2) + "v_mul_f32 v1, -0.5, v2", SIGN | tiny),
        (given(2 * tiny) + mode(4, 2, 1) + "v_mul_f32 v1, -0.5, v2", SIGN),
        (given(1) + mode(6, 2, 0) + "v_cvt_f32_f16 v1, v2", 0),
        (given(1, 0) + mode(6, 2, 0) + "v_add_f64 v[4:5], v[2:3], 0; v_mov_b32 v1, v4", 0),
        (given(tiny) + mode(4, 2, 3) + "v_mad_f32 v1, 2.0, v2, 0", 0),
        (given(1e-9) + mode(0, 2, 1) + "v_add_f32 v1, 1.0, v2", float_bits(1) + 1),
        (given(1e-9) + mode(0, 2, 3) + "v_sub_f32 v1, 1.0, v2", float_bits(1) - 1),
        (given(third) + mode(2, 2, 1) + "v_cvt_f16_f32 v2, v2; v_and_b32 v1, 0xffff, v2", 0x3556),
        (given(1e9) + mode(2, 2, 3) + "v_cvt_f16_f32 v2, v2; v_and_b32 v1, 0xffff, v2", 0x7BFF),
        (given(1e9, -0.99999) + "v_cvt_pkrtz_f16_f32 v1, v2, v3", 0xBBFF7BFF),
        # Output modifiers work only without IEEE mode and denormals.
        ("v_add_f32 v1, 1.0, 2.0 mul:4", 3.0),
        (mode(9, 1, 0) + "v_add_f32 v1, 1.0, 2.0 div:2", 1.5),
        (given(NAN) + "v_add_f32 v1, v2, 1.0 clamp", 0),
        (given(NAN) + mode(8, 1, 0) + "v_add_f32 v1, v2, 1.0 clamp", NAN),
        (given(INFINITY + 1) + "v_min_f32 v1, 1.0, v2", NAN + 1),
        (given(INFINITY + 1) + mode(9, 1, 0) + "v_min_f32 v1, 1.0, v2", 1.0),
        (given(SIGN) + "v_min_f32 v1, 0, v2", SIGN),
        (given(NAN) + "v_med3_f32 v1, 4.0, v2, 2.0", 2.0),
        (given(INFINITY) + "v_mul_legacy_f32 v1, 0, v2", 0),
        (given(-1e-20) + "v_fract_f32 v1, v2", float_bits(1) - 1),
        (given(0.75) + "v_sin_f32 v1, v2", -1.0),
        (given(0.125) + "v_cos_f32 v1, v2", math.sqrt(0.5)),
        (given(NAN) + "v_cvt_i32_f32 v1, v2", 0),
        (given(3e9) + "v_cvt_i32_f32 v1, v2", 0x7FFFFFFF),
        (given(-3.0) + "v_cvt_u32_f32 v1, v2", 0),
    ]
    for chip in ("gfx90a", "gfx1010"):
        check(chip, cases)
    # 240 is the largest FP8 of gfx942, and 0x80 its NaN.
    fp8 = [
        (given(240.0, 1000.0) + "v_cvt_pk_fp8_f32 v1, v2, v3 op_sel:[0,0,1]", 0x807FBBBB),
        (given(0xC400) + "v_cvt_f32_bf8_sdwa v1, v2 src0_sel:BYTE_1", -2.0),
    ]
    check("gfx942", fp8)


@case
def constants():
    cases = [
        ("s_mov_b64 s[4:5], 0x80000000; v_mov_b32 v1, s5", 0),
        ("s_mov_b64 s[4:5], -5; v_mov_b32 v1, s5", -1),
        ("s_ashr_i64 s[4:5], 0x80000000, 4; v_mov_b32 v1, s5", -1),
        ("s_mov_b64 s[4:5], 0.15915494309189532; v_mov_b32 v1, s4", 0x6DC9C882),
        ("v_cvt_f32_f64 v1, 0x40590000", 100.0),
        ("v_cvt_f32_f16 v1, -0.5", -0.5),
        ("s_movk_i32 s4, 0x8000; s_cmpk_lt_u32 s4, 0x8001; v_mov_b32 v1, src_scc", 0),
    ]
    for chip in ("gfx942", "gfx1100"):
        check(chip, cases)


@case
def literals_that_llvm_misreads():
    keep_denormals = mode(4, 4, 15)
    cases = [
        (keep_denormals + "v_fmaak_f32 v1, 0, v2, 0xf2", 0xF2),
        (keep_denormals + "v_fmaak_f16 v1, 0, v0, 0xff", 0xAAAA00FF),
        (mode(0, 8, 0xC3) + "s_getreg_b32 s4, hwreg(HW_REG_MODE, 0, 8); v_mov_b32 v1, s4", 0xC3),
    ]
    check("gfx1030", cases)
    dual = "v_dual_fmaak_f32 v1, 0, v2, 0x81 :: v_dual_mov_b32 v4, v3"
    check("gfx1100", [(keep_denormals + dual, 0x81)])


@case
def older_encodings():
    """`v_cmpx_gt_u32_e64 5, v0`, with 0 in the unused destination field."""
    compare = ".long 0xd4d40000, 0x00020085; v_mov_b32 v1, 1"
    check("gfx1030", [(compare, lambda n: 1 if n < 5 else OLD)])


@case
def buffers_drop_what_is_out_of_range():
    """The first case leaves the lanes' numbers in the buffer, of which 40 bytes are in range."""
    for chip, flags in (("gfx942", 0x20000), ("gfx1030", 0x31014000)):
        buffer = f"s_mov_b64 s[4:5], s[0:1]; s_mov_b32 s6, 40; s_mov_b32 s7, {flags};"
        buffer += "v_lshlrev_b32 v4, 2, v0;"
        cases = [
            ("v_mov_b32 v1, v0", lambda n: n),
            (
                buffer + "buffer_load_dword v1, v4, s[4:7], 0 offen offset:4",
                lambda n: n + 1 if n < 9 else 0,
            ),
            (
                buffer + "buffer_load_dwordx2 v[2:3], v4, s[4:7], 0 offen; s_waitcnt 0; "
                "v_add3_u32 v1, v2, v3, 0",
                lambda n: 2 * n + 1 if n < 9 else 9 if n == 9 else 0,
            ),
            (buffer + "buffer_store_dword v2, v4, s[4:7], 0 offen offset:40", OLD),
            (
                buffer + "s_buffer_load_dwordx2 s[8:9], s[4:7], 36; s_waitcnt 0; "
                "s_add_u32 s8, s8, s9; v_mov_b32 v1, s8",
                9,
            ),
            (
                buffer + "s_mov_b32 m0, 8; buffer_load_dword v4, s[4:7], 0 offen lds; s_waitcnt 0; "
                "ds_read_b32 v1, v4 offset:8",
                lambda n: n if n < 10 else 0,
            ),
        ]
        check(chip, cases)


@case
def packing_to_halves_rounds_to_nearest_whatever_the_mode():
    """The CDNA4 manual's V_CVT_PK_F16_F32. The mode here rounds towards zero."""
    almost_two = given(1.9999, -1.9999) + mode(0, 4, 15)
    check("gfx950", [(almost_two + "v_cvt_pk_f16_f32 v1, v2, v3", 0xC0004000)])
    check("gfx950", [(almost_two + "v_cvt_f16_f32 v1, v2", 0x3FFF)])


@case
def the_range_of_a_buffer_on_rdna():
    """RDNA 3's manual: the scalar offset shrinks it, and a resource without a format is unbound."""
    for chip in ("gfx1100", "gfx1201"):
        buffer = "s_mov_b64 s[4:5], s[0:1]; s_mov_b32 s6, 16; s_mov_b32 s7, {}; s_mov_b32 s8, 8;"
        load = "v_lshlrev_b32 v4, 2, v0; buffer_load_dword v1, v4, s[4:7], s8 offen"
        store = "v_mov_b32 v4, 0; buffer_store_dword v2, v4, s[4:7], s8 offen;"
        cases = [
            ("v_mov_b32 v1, v0", lambda n: n),
            (buffer.format(0x31000000) + store + load, 0),
            (buffer.format(0x31027000) + load, lambda n: n + 2 if n < 2 else 0),
        ]
        check(chip, cases)


@case
def the_clock_is_a_message_from_gfx11_on():
    later = "s_sendmsg_rtn_b64 s[4:5], sendmsg(MSG_RTN_GET_REALTIME); s_waitcnt 0;"
    for chip in ("gfx1100", "gfx1201"):
        check(chip, [(later + "s_cmp_lg_u64 s[4:5], 0; v_mov_b32 v1, src_scc", 1)])


@case
def lanes_and_lds_on_gfx950():
    """After the CDNA 4 manual. A transposed read swaps rows and columns among 16 lanes."""
    others = "v_add_u32 v1, 100, v0; v_mov_b32 v2, v0;"
    halves = "v_lshlrev_b32 v4, 1, v0; v_lshlrev_b32 v5, 3, v0;"
    for part in range(4):
        halves += f"v_add_u32 v6, {64 * part}, v0; ds_write_b16 v4, v6 offset:{128 * part};"
    lds = "s_mov_b32 m0, 0; v_lshlrev_b32 v4, 4, v0; v_and_b32 v5, 0xf0, v4;"
    cases = [
        ("v_mov_b32 v1, v0", lambda n: n),
        (others + "v_permlane32_swap_b32 v1, v2", lambda n: n - 32 if n & 32 else 100 + n),
        (others + "v_permlane16_swap_b32 v2, v1", lambda n: 100 + n if n & 16 else n + 16),
        (
            halves + "ds_read_b64_tr_b16 v[2:3], v5; s_waitcnt 0; v_mov_b32 v1, v3",
            lambda n: 0x10001 * (n // 16 * 64 + n % 16 + 32) + (16 << 16),
        ),
        (
            lds + "global_load_lds_dwordx4 v5, s[0:1]; s_waitcnt 0; ds_read_b32 v1, v4 offset:12",
            lambda n: n % 16 * 4 + 3,
        ),
        ("v_bitop3_b32 v1, v1, v2, v3 bitop3:0xca", OLD & X | ~OLD & Y),
        ("v_prng_b32 v1, v2", X << 1 ^ 197),
        ("v_ashr_pk_i8_i32 v4, v2, v3, 12; v_and_b32 v1, 0xffff, v4", 0x3F80),
        (given(0.5, 3.0) + "v_cvt_pk_f16_f32 v1, v2, v3 clamp", 0x3C003800),
    ]
    check("gfx950", cases)
