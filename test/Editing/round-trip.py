# RUN: %python %s
# REQUIRES: rocrand
"""Disassembly builds the same bytes again."""

import os
import re
import sys
from pathlib import Path

from check_round_trip import differences
from editing import assert_round_trip, build, disasm, facts
from kilntest import INPUTS, SOURCE, SQUARE, WORKLOADS, amd_targets, case, edit, read, run, write

ROCRAND = os.environ["TEST_ROCRAND"]


@case
def all_of_rocrand():
    script = SOURCE / "scripts/check_round_trip.py"
    summary = run(sys.executable, "-B", script, ROCRAND, "--kiln", "kiln").stdout
    assert summary.startswith("7 of 7 code objects are identical (560 kernels"), summary


@case
def the_comparison_sees_each_kind_of_change():
    disasm(build("gfx900"))
    for old, new, fault in (
        ("0x777", "0x778", "function first"),
        ("float_round_mode_32 0", "float_round_mode_32 1", "descriptor first.kd"),
        ("workgroup_size: 1024", "workgroup_size: 512", "metadata note"),
        ("kiln-text", "kiln-test", "section .rodata"),
        (".quad viaGot+8", ".quad viaGot+4", "relocation"),
    ):
        write("edited.s", read("k.s").decode())
        edit("edited.s", old, new)
        run("kiln", "compile", "edited.s")
        found = differences(read("original.hsaco"), read("edited.hsaco"))
        assert any(name.startswith(fault) for name in found), (fault, found)


@case
def every_chip_has_readable_descriptors():
    run("kiln", "compile", SQUARE, "-t", ",".join(amd_targets()), "--emit", "bundle", "-o", "all")
    run("kiln", "disasm", "all", "-o", "asm/")
    run("kiln", "compile", *Path("asm").iterdir(), "--emit", "bundle", "-o", "again")
    assert len(list(Path("asm").iterdir())) == len(amd_targets())
    for file in Path("asm").iterdir():
        assert ".amdhsa_next_free_vgpr" in file.read_text() and ".long" not in file.read_text()
    for bundle in ("all", "again"):
        run("kiln", "extract", bundle, "-o", f"{bundle}.images")
    for before in Path("all.images").iterdir():
        target = re.search(r"gfx.*", before.name)[0]
        (after,) = Path("again.images").glob(f"*{target}")
        assert differences(read(before), read(after)) == [], target


@case
def addresses_become_symbols():
    for target, *flags in (
        ("gfx803", "-mcode-object-version=4"),
        ("gfx90a:xnack+", "-mllvm", "-amdgpu-s-branch-bits=5"),
        ("gfx1030", "-mwavefrontsize64"),
        ("gfx1201", "-mllvm", "-amdgpu-s-branch-bits=5"),
        ("gfx1250", "-mllvm", "-amdgpu-s-branch-bits=5"),
    ):
        assert assert_round_trip(build(target, *flags)) == "", target
        text = read("k.s").decode()
        for expected in ("_ZL6scaledi@rel", "counter@rel", ".Lgot.viaGot@rel", ".quad viaGot+8"):
            assert expected in text, (target, expected)
        assert not re.search(r"s_c?branch\w* \d|\.long.*;", text), target
        # It is plain assembly, which other assemblers take too.
        run("clang", "--target=amdgcn-amd-amdhsa", f"-mcpu={target}", *flags[:-2], "-c", "k.s")
        if target == "gfx1030":
            assert "vcc_lo" not in text and ".amdhsa_wavefront_size32 0" in text


@case
def other_layouts_objects_and_stripped_files():
    build("gfx942")
    run("ld.lld", "-shared", "-z", "separate-code", "-z", "max-page-size=65536", "original.o")
    assert_round_trip("a.out")
    run("llvm-strip", "original.hsaco", "-o", "stripped.hsaco")
    assert_round_trip("stripped.hsaco")
    assert read("k.s").count(b"; Function function_") == 4
    disasm("original.o")
    run("kiln", "compile", "k.s")
    assert facts("k.hsaco", "function") == facts("original.hsaco", "function")

    source = "extern int outside;\n[[clang::amdgpu_kernel]] void k() { outside = 1; }"
    assert_round_trip(build("gfx942", "-fvisibility=default", source=write("k.cpp", source)))
    assert ".quad outside" in read("k.s").decode()


@case
def one_kernel_comes_with_what_it_needs():
    disasm(build("gfx942"), "--kernel", "fir*")
    run("kiln", "compile", "k.s")
    assert set(facts("k.hsaco", "function")) == {"first", "_ZL6scaledi"}
    assert (
        "no kernel matches"
        in run("kiln", "disasm", "original.hsaco", "--kernel", "third", status=1).stderr
    )


@case
def losses_are_reported():
    assert "debug information is dropped" in assert_round_trip(build("gfx942", "-g"))
    error = run("kiln", "disasm", ROCRAND, "-o", "k.s", status=1).stderr
    assert "7 images fit" in error and "--image 6: gfx90a:xnack-" in error


@case
def stored_disassembly_still_builds():
    fixture = INPUTS / "formats/disassembly-1.s"
    run("kiln", "compile", fixture, "-o", "k.hsaco")
    shown = run("llvm-readelf", "-S", "--notes", "k.hsaco").stdout
    assert re.search(r"\.text +PROGBITS +0+5000 ", shown) and ".kiln.origin" not in shown
    # The checksum excuses metadata that is too low, and the bits are set.
    assert re.search(r"\.vgpr_count: +1\n", shown)
    assert facts("k.hsaco", "descriptor")["stored.kd"][48] == 0x80

    write("newer.s", fixture.read_text().replace("kiln disassembly 1", "kiln disassembly 2"))
    error = run("kiln", "compile", "newer.s", status=1).stderr
    assert re.search(r"newer.s:\d+:.* reads disassembly of version 1", error)


@case
def damaged_code_objects_get_an_error():
    run("kiln", "compile", WORKLOADS / "tiny.amd.ll", "-t", "gfx942", "-o", "tiny.hsaco")
    whole = read("tiny.hsaco")
    (descriptor,) = facts("tiny.hsaco", "descriptor").values()
    astray = descriptor[:16] + (1 << 40).to_bytes(8, "little") + descriptor[24:]
    for data, cause in (
        (whole[: len(whole) // 2], "truncated or damaged"),
        (whole.replace(descriptor, astray), "does not point to code"),
        (whole.replace(b"saxpy.num_vgpr", b'saxpy"\n.byte 1'), "cannot be written in assembly"),
    ):
        Path("bad.hsaco").write_bytes(data)
        error = run("kiln", "disasm", "bad.hsaco", "-o", "bad.s", status=1).stderr
        assert error.startswith("bad.hsaco: error: ") and cause in error, error
        assert not Path("bad.s").exists()
