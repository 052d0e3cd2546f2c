# RUN: %python %s
"""What barriers, waits and loads into LDS order, in assembly."""

import kiln
from emulated import assembly, words
from kilntest import case, edit, report, run, write
from sanitizing import findings_of


def races(chip, text, waves=2):
    """v1 is a work-item's own offset, and v2 that of one in the other wave."""
    lanes = 64 if chip.startswith("gfx9") else 32
    body = f"v_lshlrev_b32 v1, 2, v0\nv_xor_b32 v2, {4 * lanes}, v1\n" + text.replace(";", "\n")
    device = kiln.Device(f"emu:{chip}", sanitize=True, timeout=60)
    launch = device.load(assembly(chip, body, shared=1024))["test"][1, waves * lanes]
    found = findings_of(device, lambda: launch(words(256)))
    assert all(one.kind == "race" for one in found), found
    return " ".join(one.message for one in found)


@case
def a_barrier_orders_only_what_was_waited_for():
    for chip in ("gfx942", "gfx1100"):
        write, read, wait = "ds_write_b32 v1, v0", "ds_read_b32 v3, v2", "s_waitcnt lgkmcnt(0)"
        for first, second in ((write, read), (read, write)):
            assert not races(chip, f"{first};{wait};s_barrier;{second}")
            assert "not waited for" in races(chip, f"{first};s_barrier;{wait};{second}")
        later = "ds_write_b32 v1, v0 offset:512"
        assert not races(chip, f"{write};{later};s_waitcnt lgkmcnt(1);s_barrier;{read}")
        assert races(chip, f"{later};{write};s_waitcnt lgkmcnt(1);s_barrier;{read}")


@case
def global_stores_need_a_wait_where_a_workgroup_has_two_caches():
    text = "global_store_dword v1, v0, s[0:1];{};s_barrier;global_load_dword v3, v2, s[0:1]"
    assert not races("gfx942", text.format(""))
    assert races("gfx1100", text.format("s_waitcnt 0"))
    assert not races("gfx1100", text.format("s_waitcnt_vscnt null, 0"))


@case
def a_split_barrier_releases_at_its_signal_and_acquires_at_its_wait():
    write, read = "ds_store_b32 v1, v0;s_wait_dscnt 0", "ds_load_b32 v3, v2"
    signal, wait = "s_barrier_signal -1", "s_barrier_wait -1"
    assert not races("gfx1201", f"{write};{signal};v_nop;{wait};{read}")
    assert races("gfx1201", f"{signal};{write};{wait};{read}")
    assert races("gfx1201", f"{write};{signal};{read};{wait}")


@case
def a_load_into_lds_is_over_only_after_its_wait():
    start = "s_nop 4;v_readfirstlane_b32 s2, v1;s_mov_b32 m0, s2;s_nop 0"
    start += ";global_load_lds_dword v1, s[0:1]"
    wait, own, other = "s_waitcnt vmcnt(0)", "ds_read_b32 v3, v1", "ds_read_b32 v3, v2"
    for chip in ("gfx942", "gfx950"):
        assert not races(chip, f"{start};{wait};{own}")
        assert "the same wave" in races(chip, f"{start};s_waitcnt lgkmcnt(0);{own}", waves=1)
        assert not races(chip, f"{start};{wait};s_barrier;{other}")
        assert "not waited for" in races(chip, f"{start};s_barrier;{wait};{other}")


@case
def neighbouring_bytes_are_apart():
    halves = "v_lshrrev_b32 v3, 6, v0;v_lshlrev_b32 v3, 1, v3;ds_write_b{} v3, v0"
    assert not races("gfx942", halves.format(16))
    assert races("gfx942", halves.format(32))
    assert races("gfx942", "v_mov_b32 v3, 1;ds_write_b8 v3, v0")


@case
def a_deleted_nop_is_found_as_by_check():
    product = "call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float 1.0, float 2.0, <4 x float> %c"
    body = f"%c = load <4 x float>, ptr %p\n%d = {product}, i32 0, i32 0, i32 0)"
    body += "\nstore <4 x float> %d, ptr %p"
    write("k.ll", f"define amdgpu_kernel void @k(ptr %p) {{\n{body}\nret void\n}}")
    launch = ("k", "f32[4]", "--grid=1", "--block=64", "--sanitize")
    for chip in ("gfx942", "gfx950"):
        run("kiln", "compile", "k.ll", "-t", chip, "-o", "k.s")
        assert not report("run", "k.s", *launch)["findings"]
        edit("k.s", "s_nop", "; s_nop")
        made = report("run", "k.s", *launch, status=3)
        assert made["findings"] == report("check", "k.s", status=3)["findings"]
        assert {one["severity"] for one in made["diagnostics"]} == {"error", "note"}
        run("kiln", "compile", "k.s", "-o", "k.hsaco")
        assert report("run", "k.hsaco", *launch, status=3)["findings"][0]["kind"] == "hazard"
