# RUN: %python %s
# REQUIRES: ptxas, hip, current-libs
"""`check` and `--fix` as commands, and the check of assembly wherever a user supplies it."""

import os
import re
import struct
from pathlib import Path

import kiln
from checking import findings, fixed, kernel
from kilntest import INPUTS, SOURCE, SQUARE, case, code_of, read, report, run, sections, write

HASTY = kernel("gfx942", "global_load_dword v1, v0, s[0:1]\nv_not_b32 v2, v1")
CURE = "s_waitcnt vmcnt(0) ; kiln: waits for global_load_dword\n"


def hasty_square():
    """Writes k.hsaco, and its disassembly without the waits for vector loads."""
    run("kiln", "compile", SQUARE, "-t", "gfx942", "-o", "k.hsaco")
    text = run("kiln", "disasm", "k.hsaco", "-o", "-").stdout
    return write("hasty.s", re.sub(r"\ts_waitcnt vmcnt.*\n", "", text))


@case
def the_status_tells():
    done = run("kiln", "check", write("k.s", HASTY), status=3)
    assert done.stderr.startswith("k.s:11: error: `v_not_b32_e32 v2, v1` reads v1, which `global")
    assert "at line 10 may still be loading; insert `s_waitcnt vmcnt(0)` before it" in done.stderr
    assert done.stdout.startswith("1 kernel: 1 missing wait;")
    assert run("kiln", "check", SQUARE, "-t", "gfx942").stdout == "1 kernel: nothing found\n"
    assert "missing.s" in run("kiln", "check", "k.s", "missing.s", status=1).stderr
    assert "no kernel" in run("kiln", "check", "k.s", "--kernel", "other", status=1).stderr
    assert "k.s:11" not in run("kiln", "check", "-", input=HASTY, status=3).stderr
    nvidia = report("check", INPUTS / "square.nv.ll", "-t", "sm_90")
    assert [found["kind"] for found in nvidia["findings"]] == ["unchecked"]
    assert report("info", "k.s")["findings"] == []


@case
def supplied_assembly_is_checked():
    hasty = hasty_square()
    for words in (
        ("compile", hasty, "-o", "out"),
        ("compile", hasty, "--emit", "object", "-o", "out"),
        ("compile", SQUARE, "-t", "gfx942", "--replace", f"asm={hasty}", "-o", "out"),
        ("patch", "k.hsaco", "--with", hasty, "-o", "out"),
    ):
        # The second run comes from the cache.
        for _ in range(2):
            assert re.search(r"^hasty.s:\d+: warning: .* insert", run("kiln", *words).stderr, re.M)
        Path("out").unlink(missing_ok=True)
        refused = report(*words, "--check", status=3)
        assert any("insert `s_waitcnt" in one["message"] for one in refused["diagnostics"])
        assert not Path("out").exists()


@case
def the_emulators_fault_is_a_finding_too():
    launch = ("square", "--grid=1", "--block=1", "f32[1]", "f32[1]")
    static, dynamic = report("run", hasty_square(), *launch, status=1)["findings"]
    assert (dynamic["kind"], dynamic["address"]) == ("wait", static["address"])
    assert (static["file"], static["line"]) == ("hasty.s", 20)
    assert "hasty.s:20: error" in run("kiln", "run", "hasty.s", *launch, "--check", status=3).stderr
    replacing = {**os.environ, "KILN_JIT_REPLACEMENT_OBJECT": "hasty.s"}
    replaced = run("kiln", "run", SQUARE, *launch, "--device=emu:gfx942", env=replacing, status=1)
    assert "hasty.s:20: warning" in replaced.stderr


@case
def inline_assembly_is_checked_on_request():
    source = write(
        "k.hip",
        """#include <hip/hip_runtime.h>
        __global__ void k(float *p) {
          float x;
          asm volatile("global_load_dword %0, %1, off" : "=v"(x) : "v"(p));
          p[1] = x;
        }""",
    )
    words = (source, "-t", "gfx942:xnack-")
    assert run("kiln", "compile", *words).stderr == ""
    assert (
        "insert `s_waitcnt vmcnt(0)`" in run("kiln", "compile", *words, "--check", status=3).stderr
    )
    (found,) = report("check", *words, "-g", status=3)["findings"]
    assert (Path(found["file"]).name, found["line"], found["related"][0]["line"]) == ("k.hip", 5, 4)


@case
def a_binarys_registers_are_checked():
    run("kiln", "compile", write("k.s", kernel("gfx1100", "v_mov_b32 v100, 0")), "-o", "k.hsaco")
    descriptor = sections("k.hsaco")[".rodata"]
    (resources,) = struct.unpack_from("<I", descriptor, 48)
    smaller = descriptor[:48] + struct.pack("<I", resources & ~63) + descriptor[52:]
    (found,) = findings(read("k.hsaco").replace(descriptor, smaller))
    assert found.kind == "descriptor"
    assert "uses v100, but the descriptor gives the kernel 8 VGPRs" in found.message


@case
def a_repair_changes_nothing_else():
    wanted = HASTY.replace("v_not", CURE + "v_not")
    for encode in (str.encode, lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode()):
        Path("k.s").write_bytes(encode(HASTY))
        run("kiln", "check", "k.s", "--fix", "-o", "safe.s")
        assert read("safe.s") == encode(wanted)
    assert fixed(wanted) == wanted
    assert "k.s" in run("kiln", "check", "k.s", "--fix", "-o", "k.s", status=1).stderr
    assert "-o" in run("kiln", "check", "k.s", "--fix", status=2).stderr
    assert "compile it first" in run("kiln", "check", SQUARE, "--fix", "-o", "x", status=1).stderr
    labelled = HASTY.replace("v_not", "again: v_not")
    assert f"again:\n\t{CURE}\tv_not" in fixed(labelled)


@case
def what_is_left_still_fails():
    write("k.s", HASTY.replace("s_endpgm", "v_add_f32 v1, v0, v9\ns_endpgm"))
    done = run("kiln", "check", "k.s", "--fix", "-o", "safe.s", status=3)
    assert "safe.s:13: error: `v_add_f32" in done.stderr
    assert CURE in Path("safe.s").read_text()


@case
def macros_are_repaired_in_their_bodies():
    macros = """.macro fetch to
        global_load_dword \\to, v0, s[0:1]

        v_not_b32 v9, \\to
        .endm
        .rept 3
        fetch v1
        ds_read_b32 v2, v0
        v_not_b32 v9, v2
        .endr"""
    text = kernel("gfx942", macros)
    assert [(found.line, found.count) for found in findings(text)] == [(13, 3), (18, 3)]
    assert fixed(text).count("; kiln:") == 2
    write("k.S", "#define RESULT v2\n" + HASTY.replace("v2", "RESULT"))
    run("kiln", "check", "k.S", "--fix", "-o", "safe.S")
    assert CURE + "v_not_b32 RESULT" in Path("safe.S").read_text()
    write("body.inc", "\nv_not_b32 v2, v1\n")
    write("k.s", HASTY.replace("v_not_b32 v2, v1", '.include "body.inc"'))
    assert "body.inc:2: error" in run("kiln", "check", "k.s", "--fix", "-o", "o.s", status=3).stderr


@case
def a_repair_moves_no_address():
    numbered = HASTY.replace("global_load", "s_cbranch_scc1 3\nglobal_load")
    refused = run("kiln", "check", write("k.s", numbered), "--fix", "-o", "safe.s", status=1)
    assert "its distance is written as a number" in refused.stderr
    assert not Path("safe.s").exists()
    address = """v_mov_b32 v1, s2
        s_getpc_b64 s[2:3]
        s_add_co_u32 s2, s2, table@rel32@lo+4
        s_add_co_ci_u32 s3, s3, table@rel32@hi+12"""
    repaired = fixed(kernel("gfx1201", address) + "table: .long 1, 2, 3, 4\n")
    assert re.findall(r"@(lo|hi)\+(\d+)", repaired) == [("lo", "8"), ("hi", "16")]


@case
def a_program_is_repaired_in_place_of_its_code():
    run(
        "kiln",
        "compile",
        SOURCE / "examples/square.hip",
        "-t",
        "gfx942",
        "--emit=exe",
        "-o",
        "good",
    )
    text = re.sub(r"\ts_waitcnt.*\n", "", run("kiln", "disasm", "good", "-o", "-").stdout)
    run("kiln", "patch", "good", "--with", write("k.s", text), "-o", "bad")
    run("kiln", "check", "bad", status=3)
    guarded = run("kiln", "exec", "--check", "--device=emu:gfx942", "--", "./bad", status=2)
    assert "; insert `s_waitcnt" in guarded.stderr
    run("kiln", "check", "bad", "--fix", "-o", "mended")
    run("kiln", "check", "mended")
    assert "PASSED" in run("kiln", "exec", "--device=emu:gfx942", "--", "./mended").stdout
    run("kiln", "check", "bad", "--fix", "-o", "mended.s")
    Path("again.hsaco").write_bytes(kiln.compile(Path("mended.s")).binary)
    Path("inside.hsaco").write_bytes(*kiln.extract("mended").values())
    assert code_of("again.hsaco") == code_of("inside.hsaco")
    run("kiln", "check", "good", "--fix", "-o", "same")
    assert read("same") == read("good")
