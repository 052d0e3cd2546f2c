# RUN: %python %s
"""Each kind of finding, in as few instructions as it takes. The counts are from AMD's manuals."""

import re

from checking import findings, kernel
from kilntest import case

LOAD = "global_load_dword v{}, v0, s[0:1]\n"
WAVE64 = ".amdhsa_wavefront_size32 0"


def cures(chip, body, descriptor=""):
    """The kind, the body's line and what to insert, for each finding."""
    return [
        (one.kind, one.line - 9, *re.findall(r"(?:insert|` and) `([^`]*)", one.message))
        for one in findings(kernel(chip, body, descriptor))
    ]


def only(chip, body, **parts):
    (found,) = findings(kernel(chip, body, **parts))
    return found


@case
def a_wait_is_the_weakest_that_suffices():
    loads = "".join(map(LOAD.format, (1, 2, 3)))
    assert cures("gfx942", loads + "v_not_b32 v4, v1") == [("wait", 4, "s_waitcnt vmcnt(2)")]
    assert cures("gfx942", loads + "s_waitcnt vmcnt(2)\nv_not_b32 v4, v1") == []
    assert cures("gfx1201", loads + "v_not_b32 v4, v2") == [("wait", 4, "s_wait_loadcnt 1")]
    found = only("gfx942", loads + "v_mov_b32 v2, 0")
    assert (found.kernel, found.instruction) == ("k", "v_mov_b32_e32 v2, 0")
    assert [(one["line"], one["instruction"]) for one in found.related] == [
        (11, LOAD.format(2)[:-1])
    ]


@case
def stores_count_only_on_gfx9():
    body = (
        LOAD.format(1) + "global_store_dword v0, v0, s[0:1]\ns_waitcnt vmcnt(1)\nv_not_b32 v2, v1"
    )
    assert cures("gfx90a:xnack-", body) == []
    assert cures("gfx1030", body) == [("wait", 4, "s_waitcnt vmcnt(0)")]


@case
def scalar_and_flat_loads_keep_no_order():
    body = "s_load_dword s20, s[0:1], 0\ns_load_dword s21, s[0:1], 4\ns_waitcnt lgkmcnt(1)\n"
    assert cures("gfx1100", body + "s_not_b32 s2, s20") == [("wait", 4, "s_waitcnt lgkmcnt(0)")]
    body = "ds_read_b32 v1, v0\ns_load_dword s20, s[0:1], 0\ns_waitcnt lgkmcnt(1)\nv_not_b32 v2, v1"
    assert cures("gfx1100", body) == [("wait", 4, "s_waitcnt lgkmcnt(0)")]
    body = "flat_load_dword v2, v[0:1]\nflat_load_dword v3, v[0:1]\nv_not_b32 v4, v2"
    assert cures("gfx900", body) == [("wait", 3, "s_waitcnt vmcnt(0) lgkmcnt(0)")]


@case
def a_full_counter_retires_the_oldest():
    def body(later):
        return "ds_read_b32 v1, v0\n" + "ds_read_b32 v2, v0\n" * later + "v_not_b32 v3, v1"

    assert cures("gfx942", body(14)) == [("wait", 16, "s_waitcnt lgkmcnt(14)")]
    assert cures("gfx942", body(15)) == []


@case
def two_loads_into_one_register_conflict_on_gfx12():
    assert cures("gfx1100", LOAD.format(1) * 2) == []
    assert cures("gfx1201", LOAD.format(1) * 2) == [("wait", 2, "s_wait_loadcnt 0")]


@case
def a_wait_goes_before_a_clause():
    body = f"{LOAD.format(1)}{LOAD.format(2)}s_clause 1\n{LOAD.format(3)}"
    message = only("gfx1100", body + "global_load_dword v4, v1, s[0:1]").message
    assert message.endswith("insert `s_waitcnt vmcnt(1)` before `s_clause 0x1` at line 12")


@case
def every_path_is_followed():
    loop = f"v_mov_b32 v1, 0\nagain:\nv_not_b32 v2, v1\n{LOAD.format(1)}s_cbranch_scc1 again"
    assert cures("gfx942", loop) == [("wait", 3, "s_waitcnt vmcnt(0)")]
    skip = "v_readfirstlane_b32 s20, v0\ns_cbranch_scc1 on\ns_nop 7\non:\n"
    assert cures("gfx900", skip + "buffer_load_dword v1, off, s[0:3], s20") == [
        ("hazard", 5, "s_nop 3")
    ]
    far = f"""{LOAD.format(1)}s_getpc_b64 s[20:21]
        here: s_add_u32 s20, s20, (far - here) & 0xffffffff
        s_addc_u32 s21, s21, (far - here) >> 32
        s_setpc_b64 s[20:21]
        .long 0xffffffff
        far: v_not_b32 v2, v1"""
    assert cures("gfx942", far) == [("wait", 7, "s_waitcnt vmcnt(0)")]


@case
def calls_are_followed_and_kept_apart():
    body = f"""{LOAD.format(1)}s_call_b64 s[20:21], helper
        v_not_b32 v3, v2
        s_call_b64 s[20:21], helper
        v_not_b32 v3, v1
        s_endpgm
        helper: ds_read_b32 v2, v0
        s_setpc_b64 s[20:21]"""
    assert cures("gfx942", body) == [
        ("wait", 3, "s_waitcnt lgkmcnt(0)"),
        ("wait", 5, "s_waitcnt vmcnt(0)"),
    ]
    # The first call's load does not come back from the second.
    body = body.replace("v_not_b32 v3, v2", "s_waitcnt 0")
    assert cures("gfx942", body) == []


@case
def loads_into_lds_are_followed_by_range():
    def body(offset, between=""):
        return f"""v_and_b32 v1, 60, v0
            ds_write_b32 v1, v0
            s_waitcnt lgkmcnt(0)
            s_movk_i32 m0, 0x400
            s_nop 0
            buffer_load_dword v1, s[0:3], 0 offen lds
            {between}
            ds_read_b32 v2, v1 offset:{offset}"""

    assert cures("gfx942", body(0x400)) == [("wait", 8, "s_waitcnt vmcnt(0)")]
    assert cures("gfx942", body(0x400, "s_waitcnt vmcnt(0)")) == []
    assert cures("gfx942", body(0x300)) == cures("gfx942", body(0x500)) == []
    assert cures("gfx942", body(0, "v_mov_b32 v1, s4")) == [("unchecked", 8)]
    assert only("gfx942", body(0x400, "s_barrier")).message.endswith("`s_barrier` at line 16")
    store = "ds_write_b32 v0, v0\ns_barrier"
    assert cures("gfx942", store) == [("unchecked", 2, "s_waitcnt lgkmcnt(0)")]


@case
def hazards_have_the_manuals_distances():
    read = "\nv_not_b32 v40, v16"
    product = "v_mfma_f32_32x32x8_f16 v[16:31], v[0:1], v[0:1], 0"
    assert cures("gfx942", product + read) == [("hazard", 2, "s_nop 7", "s_nop 2")]
    assert cures("gfx950", product + read) == [("hazard", 2, "s_nop 7", "s_nop 3")]
    assert cures("gfx942", product + "\ns_nop 10" + read) == []
    assert cures("gfx942", "v_exp_f32 v16, v0" + read) == [("hazard", 2, "s_nop 0")]
    assert cures("gfx90a", "v_exp_f32 v16, v0" + read) == []
    assert cures("gfx1100", "v_exp_f32 v16, v0" + read) == [("hazard", 2, "s_waitcnt_depctr 0xfff")]
    assert cures("gfx1100", "v_exp_f32 v16, v0" + "\nv_not_b32 v1, v0" * 6 + read) == []
    assert cures("gfx1151", "v_exp_f32 v16, v0" + read) == []


@case
def hazards_of_three_instructions():
    body = "v_mov_b32 v1, s3\ns_mov_b32 s2, 1\nv_mov_b32 v1, s2"
    assert cures("gfx1201", body) == [("hazard", 3, "s_wait_alu 0xfffe")]
    assert cures("gfx1201", body.replace("s3", "s4")) == []
    body = "v_cndmask_b32 v1, 0, 1, s[2:3]\ns_mov_b64 s[2:3], 0\ns_not_b32 s4, s2"
    assert cures("gfx1100", body, WAVE64) == [("hazard", 3, "s_waitcnt_depctr 0xfffe")]
    body = "v_mov_b32 v1, 0\ns_mov_b64 exec, -1\nv_mov_b32 v2, 0\nv_add_f32 v3, v1, v2"
    assert cures("gfx1100", body, WAVE64) == [("hazard", 4, "s_waitcnt_depctr 0xfff")]
    assert cures("gfx1030", body, WAVE64) == []
    body = "ds_read_b32 v1, v0\ns_branch on\non: " + LOAD.format(2)
    assert cures("gfx1010", body) == [("hazard", 3, "s_waitcnt_vscnt null, 0")]
    assert cures("gfx1010", body.replace("s_branch on", "")) == []


@case
def a_rule_in_doubt_does_not_fail():
    carry = "v_cmp_eq_u32 vcc, 0, v0\nv_cndmask_b32 v1, 0, v0, vcc"
    assert cures("gfx942", carry) == [("unchecked", 2, "s_nop 1")]
    clause = "s_load_dword s20, s[0:1], 0\ns_load_dwordx2 s[0:1], s[0:1], 8"
    assert cures("gfx90a:xnack+", clause) == [("hazard", 2, "s_nop 0")]
    assert cures("gfx90a", clause) == [("unchecked", 2, "s_nop 0")]
    assert cures("gfx90a:xnack-", clause) == []
    # The scalar unit's result takes the place of the vector unit's.
    body = "v_readfirstlane_b32 s20, v0\ns_and_b32 s20, s20, 255\nv_mul_lo_u32 v1, v0, s20"
    assert cures("gfx942", body) == []


@case
def what_will_not_load_or_run():
    local = only("gfx942", "", start=".p2align 8\n.type k,@function")
    assert (local.kind, ".globl k" in local.message) == ("descriptor", True)
    shifted = only("gfx942", "", start=".globl k\n.p2align 8\n.long 0\n.type k,@function")
    assert ".p2align 8" in shifted.message
    scratch = "scratch_store_dword off, v0, off"
    assert ".amdhsa_enable_private_segment" in only("gfx942", scratch).message
    assert cures("gfx942", scratch, ".amdhsa_enable_private_segment 1") == []
    weak = """@hook = extern_weak addrspace(1) global i32
        define amdgpu_kernel void @k(ptr addrspace(1) %p) {
          store ptr addrspace(1) @hook, ptr addrspace(1) %p
          ret void
        }"""
    (found,) = findings(weak, target="gfx942")
    assert (found.kind, "'hook'" in found.message) == ("descriptor", True)


@case
def a_register_that_nothing_writes():
    assert cures("gfx942", "v_add_f32 v1, v0, v9") == [("uninitialized", 1)]
    assert cures("gfx942", "v_mov_b32 v1, s20\nv_add_f32 v1, v0, v1") == [("uninitialized", 2)]
    assert cures("gfx942", "s_cbranch_scc1 on\nv_mov_b32 v9, 0\non: v_add_f32 v1, v0, v9") == []
    # These chips give each dimension a register of its own.
    assert cures("gfx1030", "v_not_b32 v3, v1") == [("uninitialized", 1)]
    assert cures("gfx1030", "v_not_b32 v3, v1", ".amdhsa_system_vgpr_workitem_id 1") == []


@case
def what_cannot_be_judged_is_not_clean():
    for chip, body, reason in (
        ("gfx942", "s_setpc_b64 s[2:3]", "jumps to an address that is not known"),
        ("gfx942", "s_swappc_b64 s[30:31], s[2:3]", "calls an address that is not known"),
        ("gfx942", ".long 0xbfff0000", "the instruction 0xbfff0000 is not known"),
        ("gfx942", LOAD.format(1) + "s_set_gpr_idx_on s2, 1", "chooses a register by its number"),
        (
            "gfx942",
            "s_endpgm\n.type f,@function\nf: s_nop 0",
            "a function whose callers are not known",
        ),
        ("gfx803", "", "hazards of gfx803 are not known"),
        ("gfx1250", "", "hazards of gfx1250 are not known"),
    ):
        found = only(chip, body)
        assert (found.kind, reason in found.message) == ("unchecked", True), found


@case
def the_old_wait_waits_for_everything_on_gfx12():
    assert cures("gfx1201", LOAD.format(1) + "s_waitcnt lgkmcnt(3)\nv_not_b32 v2, v1") == []
