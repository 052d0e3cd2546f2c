# RUN: %python %s
import json
import re
import shutil
from pathlib import Path

from kilntest import (
    INPUTS,
    SOURCE,
    WORKLOADS,
    by_name,
    case,
    compiled,
    edit,
    read,
    run,
    savings,
    write,
)

MANY = WORKLOADS / "many64.amd.ll"
SPLIT = ("-t", "gfx90a", "--split")


def entries():
    return json.loads(run("kiln", "cache", "stats", "--json").stdout)["entries"]


@case
def the_result_depends_on_neither_jobs_nor_the_cache():
    whole = compiled(MANY, "-t", "gfx90a", "--no-cache", "-o", "whole")
    split = compiled(MANY, *SPLIT, "-j2", "-o", "two")
    assert by_name(split) == by_name(whole) and len(by_name(split)) == 64
    assert run("llvm-readelf", "--notes", "two").stdout.count("NT_AMDGPU_METADATA") == 1
    assert compiled(MANY, *SPLIT, "-o", "cached")["cached"] and read("cached") == read("two")

    write("edited.ll", MANY.read_text().replace("fadd float %16, 0.0", "fadd float %16, 99.0", 1))
    before = entries()
    run("kiln", "compile", "edited.ll", *SPLIT, "-o", "partly-cached")
    assert entries() - before == 3  # The module's head, one kernel, and the link.
    run("kiln", "compile", "edited.ll", *SPLIT, "-j1", "--no-cache", "--dump", "d", "-o", "one")
    assert read("one") == read("partly-cached") != read("two")


@case
def kernels_that_share_an_identity_stay_together():
    run("kiln", "compile", INPUTS / "entangled.ll", *SPLIT, "--dump", "d", "-o", "split")
    parts = {
        frozenset(re.findall(r"\.amdhsa_kernel (\w+)", path.read_text()))
        for path in Path("d").glob("*/*/*/4-asm.s")
    }
    together = ["writes reads", "takes_address calls_pointer", "copies_1", "copies_2", ""]
    assert parts == {frozenset(names.split()) for names in together}
    run("kiln", "compile", INPUTS / "entangled.ll", "-t", "gfx90a", "-o", "whole")
    exported = [sorted(run("llvm-nm", "-Dj", name).stdout.split()) for name in ("split", "whole")]
    assert exported[0] == exported[1] and "unreferenced" in exported[0]


@case
def it_says_what_ties_kernels_together():
    said = savings(INPUTS / "entangled.ll", *SPLIT)
    assert "'writes' is tied to 1 other kernel by 'counter'" in said
    assert "'takes_address' is tied to 1 other kernel by function pointers" in said
    write("k.ll", MANY.read_text() + 'module asm ".set n, 1"\n')
    assert "all kernels are tied together by the module's own assembly" in savings("k.ll", *SPLIT)


@case
def a_part_can_be_edited():
    request = ("kiln", "compile", INPUTS / "entangled.ll", *SPLIT, "--dump", "d", "--replace", "d")
    run(*request)
    edit(next(Path("d").glob("*/*/copies_2/4-asm.s")), "\ts_endpgm", "\ts_nop 13\n\ts_endpgm")
    assert "copies_2/4-asm.s: note: replaces" in run(*request, "--strict-replace").stderr
    assert "s_nop 13" in run("llvm-objdump", "-d", "entangled.hsaco").stdout


@case
def an_edited_part_of_version_1_still_opens():
    # That version kept these kernels in one part, for the variable that they share.
    source = INPUTS / "formats/shared-variable.ll"
    assert "made 3 parts" in savings(source, *SPLIT)
    shutil.copytree(INPUTS / "formats/split-dump-1", "d")
    run("kiln", "compile", source, *SPLIT, "--replace=d", "--strict-replace", "-o", "out")
    code = run("llvm-objdump", "-d", "out").stdout
    assert "s_nop 13" in code.partition("<reads>:")[2] and "<writes>:" in code


@case
def debug_information_survives():
    run("kiln", "compile", SOURCE / "examples/kernels.mlir", *SPLIT, "-g", "-o", "k")
    run("llvm-dwarfdump", "--verify", "k")
    assert "kernels.mlir" in run("llvm-dwarfdump", "--debug-line", "k").stdout


@case
def errors_are_those_of_a_whole_compile():
    for name, line in (("undefined_call", 4), ("lds_overflow", 3)):
        error = run("kiln", "compile", INPUTS / f"bad/{name}.ll", *SPLIT, status=1).stderr
        assert f"{name}.ll:{line}:" in error and error.count("error:") == 1
    assert "--split has no effect" in run("kiln", "compile", MANY, *SPLIT, "--emit", "ir").stderr
