# RUN: %python %s
# REQUIRES: hip, ld.bfd, strip
"""Patched HIP programs and libraries run the edit, before and after strip."""

import itertools
import os
import re
from pathlib import Path

from editing import disasm, grow
from kilntest import case, edit, read, report, run, sections, write

KERNEL = """#include <hip/hip_runtime.h>
__device__ int NAMEBase = 1;
extern "C" __global__ void NAMEKernel(int *out) { *out = NAMEBase + 0x1000; }
extern "C" __global__ void NAMEOther(int *out) { *out += NAMEBase; }
extern "C" int NAME() {
  int *device, result = 0, base = 20;
  (void)hipMalloc(&device, sizeof result);
  (void)hipMemcpyToSymbol(HIP_SYMBOL(NAMEBase), &base, sizeof base);
  NAMEKernel<<<1, 1>>>(device);
  NAMEOther<<<1, 1>>>(device);
  (void)hipMemcpy(&result, device, sizeof result, hipMemcpyDeviceToHost);
  return result;
}
"""
MAIN = '#include <stdio.h>\nint one(), two();\nint main() { printf("%d %d", one(), two()); }'
BUILT = Path("built").absolute()
ORIGINAL, EDITED = "4136 4136", "8232 4136"

for name, form in itertools.product(("one", "two"), ("plain", "compressed")):
    source = write(BUILT / f"{name}.hip", KERNEL.replace("NAME", name))
    options = ["-t", "gfx942", "--emit", "host-object", *["--compress"] * (form == "compressed")]
    run("kiln", "compile", source, *options, "-o", BUILT / f"{name}-{form}.o")
run("clang", "-c", "-fPIC", write(BUILT / "main.c", MAIN), "-o", BUILT / "main.o")


def edited(name, words=2000):
    disasm(BUILT / f"{name}-plain.o", "--kernel", f"{name}Kernel", output=f"{name}.s")
    edit(f"{name}.s", "0x1000", "0x2000")
    grow(f"{name}.s", f"{name}Kernel", words)
    return f"--with={name}.s"


def link(output, *words, form="plain"):
    objects = (BUILT / f"{name}-{form}.o" for name in ("one", "two"))
    run("clang", *words, *objects, "-lamdhip64", "-o", output)
    return output


def answer(program):
    variables = {**os.environ, "LD_LIBRARY_PATH": "."}
    return run("kiln", "exec", "--device", "emu:gfx942", "--", f"./{program}", env=variables).stdout


def segments(file):
    return re.findall(r"^  ([A-Z_]+) +0x", run("readelf", "-lW", file).stdout, re.M)


def check_patch(file, program, change):
    """`program` is the file itself, or uses it."""
    assert answer(program) == ORIGINAL
    os.replace(file, "unpatched")
    run("kiln", "patch", "unpatched", change, "-o", "patched")
    assert sorted(segments("patched")) == sorted([*segments("unpatched"), "LOAD"])
    assert run("readelf", "-aW", "patched").stderr == ""
    before, after = sections("unpatched"), sections("patched")
    assert all(after[name] == before[name] for name in (".text", ".rodata", ".gnu.hash"))
    assert len(report("info", "patched")["modules"]) == 2
    for tool in (["cp"], ["strip"], ["llvm-strip"]):
        copy = ["patched", *["-o"] * (tool != ["cp"]), file]
        assert run(*tool, *copy).stderr == ""
        assert answer(program) == EDITED, tool


@case
def every_kind_of_program():
    change = edited("one")
    for kind, linker, form in itertools.product(
        ("-pie", "-no-pie"), ("bfd", "lld"), ("plain", "compressed")
    ):
        print(kind, linker, form)
        link("program", BUILT / "main.o", kind, f"-fuse-ld={linker}", form=form)
        check_patch("program", "program", change)


@case
def packed_relocations_and_shared_libraries():
    change = edited("one")
    for linker in ("-fuse-ld=bfd", "-fuse-ld=lld"):
        link("program", BUILT / "main.o", "-pie", linker, "-Wl,-z,pack-relative-relocs")
        check_patch("program", "program", change)
        for notes in ("-Wl,--build-id", "-Wl,--build-id=none"):
            link("libboth.so", "-shared", linker, notes)
            run("clang", BUILT / "main.o", "-L.", "-lboth", "-o", "user")
            check_patch("libboth.so", "user", change)


@case
def again_and_again_and_two_bundles_at_once():
    link("program", BUILT / "main.o", "-s")
    for words in (1000, 2000, 3000, 10):
        run("kiln", "patch", "program", edited("one", words), edited("two", words), "-o", "next")
        os.replace("next", "program")
        assert answer("program") == "8232 8232"
    run("strip", "program")
    assert answer("program") == "8232 8232" and len(report("info", "program")["modules"]) == 2


@case
def an_edit_that_fits_changes_only_its_bundle():
    link("program", BUILT / "main.o")
    run("kiln", "patch", "program", edited("one", 0), "-o", "patched")
    before, after = sections("program"), sections("patched")
    assert [name for name in after if after[name] != before[name]] == [".hip_fatbin"]
    assert len(read("patched")) == len(read("program")) and answer("patched") == EDITED


@case
def objects_and_archives():
    objects = [BUILT / "one-compressed.o", BUILT / "two-plain.o"]
    run("ld.lld", "-r", *objects, "-o", "both.o")
    run("llvm-ar", "rc", "both.a", *objects)
    for file in ("both.o", "both.a"):
        run("kiln", "patch", file, edited("one"), "-o", f"patched-{file}")
        run("clang", BUILT / "main.o", f"patched-{file}", "-lamdhip64", "-o", "program")
        assert answer("program") == EDITED


@case
def damaged_headers_are_not_trusted():
    program = bytearray(read(link("program", BUILT / "main.o")))
    table = 64 + 56 * segments("program").index("DYNAMIC")
    program[table + 32 : table + 40] = (1 << 39).to_bytes(8, "little")
    Path("program").write_bytes(program)
    run("kiln", "patch", "program", edited("one"), "-o", "patched")
    assert len(report("info", "patched")["modules"]) == 2


@case
def code_among_other_data_cannot_grow():
    run("kiln", "compile", BUILT / "one.hip", "-t", "gfx942", "-o", "image.hsaco")
    source = 'const char image[] = {\n#embed "image.hsaco"\n};\nint main() { return image[9]; }'
    run("clang", "-w", write("embeds.c", source), "-o", "program")
    error = run("kiln", "patch", "program", edited("one"), "-o", "patched", status=1).stderr
    assert "in .rodata, would grow" in error and not Path("patched").exists()
