# RUN: %python %s
"""Code objects that no compiler would make."""

import re

from editing import assert_round_trip, build, disasm, facts
from kilntest import case, compiled, edit, read, run, write

DESCRIPTOR = """.rodata
.p2align 6
.amdhsa_kernel {name}
.amdhsa_next_free_vgpr 16
.amdhsa_next_free_sgpr 16
{directives}
.end_amdhsa_kernel
"""
METADATA = """.amdgpu_metadata
amdhsa.version: [1, 0]
amdhsa.kernels:
  - {.name: k, .symbol: k.kd, .kernarg_segment_size: 0, .kernarg_segment_align: 4,
     .group_segment_fixed_size: 64, .private_segment_fixed_size: 0, .wavefront_size: 64,
     .sgpr_count: 1, .vgpr_count: 2, .max_flat_workgroup_size: 64}
.end_amdgpu_metadata
"""


def kernel(body, directives=".amdhsa_accum_offset 8", name="k"):
    """As such kernels often are: without a size."""
    code = f".text\n.globl {name}\n.p2align 8\n.type {name},@function\n{name}:\n{body}\ns_endpgm\n"
    return code + DESCRIPTOR.format(name=name, directives=directives)


def assemble(source, target="gfx942"):
    return build(target, "-w", source=write("original.s", source))


def text():
    return read("k.s").decode()


@case
def wrong_metadata_stays_until_the_registers_change():
    assert_round_trip(assemble(kernel("v_accvgpr_write_b32 a7, v5") + METADATA))
    edit("k.s", "\ts_endpgm", "\tv_mov_b32 v5, 0\n\ts_endpgm")
    assert compiled("k.s")["kernels"][0]["registers"] == 2
    edit("k.s", "\ts_endpgm", "\tv_mov_b32 v6, 0\n\ts_endpgm")
    assert compiled("k.s")["kernels"][0]["registers"] == 16


@case
def raw_words_only_where_encoding_differs():
    unusual = ".long 0xd1410001, 0x00000100\n.long 0xbf810007\n.long 0x7e0202ff, 1"
    assert assert_round_trip(assemble(kernel(unusual))) == ""
    assert "\tv_mov_b32_e64 v1, v0\n" in text() and ".long" not in text()
    assert_round_trip(assemble(kernel(".long 0xd4d10000, 0x00020300", ""), "gfx1030"))
    assert "\t.long 0xd4d10000, 0x00020300 ; v_cmpx_lt_u32_e64 v0, v1\n" in text()


@case
def words_that_upset_llvms_decoder():
    lines = [
        "v_fmaak_f32 v0, v1, v2, 0xff",
        "v_fmamk_f32 v0, v1, 0x81, v2",
        "v_mov_b32_e32 v0, 0x80",
    ]
    lines += ["v_fmaak_f16 v0, v1, v2, 0xff"]
    assert_round_trip(assemble(kernel("\n".join(lines), ""), "gfx1030"))
    assert all(f"\t{line}\n" in text() for line in lines)
    reserved_selector = ".long 0x7e0002f9, 0x00070601"
    assert_round_trip(assemble(kernel(reserved_selector)))
    assert ".long 0x7e0002f9" in text()


@case
def unsafe_insertions_are_named():
    unknown = ".long 0xd0310000, 0, 0xbfa00005\ns_nop 3"
    warning = assert_round_trip(assemble(kernel(unknown, ""), "gfx1250"))
    assert "unsafe in 'k'" in warning and "could not be decoded" in warning
    # Its last word is not taken for a branch.
    assert "0x00000000, 0xbfa00005 ; not decoded\n\ts_nop 3" in text()
    assert "; Inserting lines is unsafe here" in text()

    computed = "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, s2\ns_addc_u32 s1, s1, 0\ns_setpc_b64 s[0:1]"
    assert "cannot turn into a label" in assert_round_trip(assemble(kernel(computed)))
    reused = "s_getpc_b64 s[0:1]\ns_mov_b32 s0, 1\ns_add_u32 s0, s0, lit(8)\ns_addc_u32 s1, s1, 0"
    assert "cannot turn into a label" in assert_round_trip(assemble(kernel(reused)))
    assert "@rel32" not in text()


@case
def odd_branches():
    body = """back: s_getpc_b64 s[0:1]
    s_sub_u32 s0, s0, lit(4)
    s_subb_u32 s1, s1, 0
    s_cbranch_scc0 1
    s_mov_b32 s9, 0xbf800001
    s_call_b64 s[2:3], back"""
    assert assert_round_trip(assemble(kernel(body) + METADATA)) == ""
    assert re.search(r"s_sub_u32 s0, s0, \.Lpc\w+-", text())
    assert re.search(r"\.long 0xbe8900ff\n\.LBB\w+:\n\t\.long 0xbf800001", text())


@case
def a_callee_right_after_its_caller_is_not_taken_for_a_label():
    body = """s_call_b64 s[30:31], next
    s_endpgm
    .size k, .-k
    .type next,@function
    next: v_mov_b32 v1, 0"""
    other = kernel("", name="other")
    disasm(assemble(kernel(body) + other), "--kernel", "k")
    assert "s_call_b64 s[30:31], next" in text() and "v_mov_b32_e32 v1, 0" in text()
    assert "other" not in text()


@case
def names_that_the_assembler_could_misread():
    load = "s_getpc_b64 s[0:1]\n" + "s_add_u32 s0, s0, {0}@rel32@lo+4\n"
    load += "s_addc_u32 s1, s1, {0}@rel32@hi+12\n"
    names = ('"v1"', '"exec"', '"a b;c"', '"1st"', '"é"')
    data = "".join(f".type {n},@object\n.size {n}, 4\n{n}: .long 1\n" for n in names)
    source = kernel("".join(load.format(name) for name in names), name='"s0"') + data
    assert assert_round_trip(assemble(source)) == ""


@case
def metadata_that_yaml_would_change():
    original = assemble(kernel("") + METADATA.replace(".name: k,", ".name: 'k __ x',"))
    assert_round_trip(original)
    assert ".amdgpu_metadata" in text()
    for name in (b"k ;  x", b"k\n.a\nx", b"k // x"):
        write("odd.hsaco", "").write_bytes(read(original).replace(b"k __ x", name))
        assert_round_trip("odd.hsaco")


@case
def descriptors_that_directives_cannot_express():
    original = assemble(kernel("v_mov_b32 v1, 0") + METADATA)
    descriptor = facts(original, "descriptor")["k.kd"]
    for offset, value, has_directives in ((12, 0x55, True), (49, 0x0C, True), (44, 9, False)):
        changed = bytearray(descriptor)
        changed[offset] |= value
        write("odd.hsaco", "").write_bytes(read(original).replace(descriptor, changed))
        assert_round_trip("odd.hsaco")
        assert (".amdhsa_kernel" in text()) == has_directives
    edit("k.s", "v_mov_b32_e32 v1", "v_mov_b32_e32 v99")
    assert "uses v99" in run("kiln", "compile", "k.s", status=1).stderr


@case
def both_wave_sizes_in_one_file():
    for size, carry in ((64, "vcc"), (32, "vcc_lo")):
        flag = f".amdhsa_wavefront_size32 {int(size == 32)}"
        write(f"{size}.s", kernel(f"v_cmp_eq_u32 {carry}, v0, v1", flag, f"k{size}"))
        run("kiln", "compile", f"{size}.s", "-t", "gfx1030", "-o", f"{size}.o")
    for objects in (("32.o", "64.o"), ("64.o", "32.o")):
        run("ld.lld", "-shared", *objects, "-o", "both.hsaco")
        assert_round_trip("both.hsaco")
        assert "vcc, v0, v1" in text() and "vcc_lo, v0, v1" in text()


@case
def the_entry_for_preloaded_arguments_stays_in_place():
    directives = """.amdhsa_accum_offset 8
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_user_sgpr_kernarg_preload_length 1"""
    body = "s_load_dword s2, s[0:1], 0\ns_branch main\n.p2align 8\nmain: s_mov_b32 s3, 5"
    assert_round_trip(assemble(kernel(body, directives)))
    edit("k.s", "\ts_branch", "\ts_waitcnt 0\n\ts_branch")
    run("kiln", "compile", "k.s")
    assert facts("k.hsaco", "function")["k"][256:] == facts("original.hsaco", "function")["k"][256:]
    edit("k.s", "\ts_branch", "\ts_waitcnt 0\n" * 64 + "\ts_branch")
    assert ".org" in run("kiln", "compile", "k.s", status=1).stderr


@case
def special_sgprs_are_kept_free():
    disasm(assemble(kernel("s_mov_b32 s15, vcc_lo", ""), "gfx900:xnack-"))
    assert ".amdhsa_next_free_sgpr 22\n\t\t.amdhsa_reserve_vcc 1" in text()
    edit("k.s", "s15", "s22")
    assert "uses s22" in run("kiln", "compile", "k.s", status=1).stderr
