# RUN: %python %s
# REQUIRES: clang-23
"""Occupancy where LLVM 22 is wrong, against AMD's manuals and LLVM 23."""

import re

from kilntest import CLANG_23, by_name, case, compiled, edit, report, run, write


def kernel(register, block, name="k", shared=0):
    return f"""
@{name}.lds = internal addrspace(3) global [{shared} x i8] poison
define amdgpu_kernel void @{name}() "amdgpu-flat-work-group-size"="1,{block}" {{
  call void asm sideeffect "", "~{{{register}}}"()
  {f"store volatile i8 0, ptr addrspace(3) @{name}.lds" if shared else ""}
  ret void
}}"""


def occupancy(source, target, *options):
    found = compiled(write("k.ll", source), "-t", target, *options)["kernels"][0]["occupancy"]
    return found["waves_per_simd"], found["limited_by"], found["next_step"]


@case
def the_trap_handlers_sgprs_count_as_in_llvm_23():
    write("k.ll", "".join(kernel(f"s{last}", 64, f"k{last}") for last in range(40, 96)))
    seen = set()
    for chip in ("gfx803", "gfx900", "gfx908", "gfx90a", "gfx942", "gfx950"):
        clang = (CLANG_23, "--target=amdgcn-amd-amdhsa", f"-mcpu={chip}", "-nogpulib", "-O2", "-w")
        comments = run(*clang, "-S", "-fverbose-asm", "k.ll", "-o", "-").stdout
        theirs = [int(waves) for waves in re.findall(r"; Occupancy: (\d+)", comments)]
        run(*clang, "-c", "k.ll", "-o", "k.o")
        ours = by_name(report("info", "k.o")["modules"][0])
        assert [k["occupancy"]["waves_per_simd"] for k in ours.values()] == theirs, chip
        seen.update(theirs)
    assert seen == {6, 7, 8, 10}


@case
def what_a_real_gfx942_held():
    """28 waves in a compute unit at 92 SGPRs, says ROCm/rocm-systems#10618."""
    assert occupancy(kernel("s85", 64), "gfx942") == (7, ["sgprs"], "12 fewer SGPRs give 8 waves")


@case
def padding_is_blamed_only_when_nothing_else_is():
    # For the 7 waves that its LDS allows, LLVM reserves 81 SGPRs.
    waves, limits, step = occupancy(kernel("s8", 256, shared=9216), "gfx942")
    assert (waves, limits, step) == (7, ["shared"], "1024 fewer shared bytes give 8 waves")
    run("kiln", "compile", write("k.ll", kernel("s8", 64)), "-t", "gfx942", "-o", "k.s")
    edit("k.s", ".amdhsa_next_free_sgpr 9", ".amdhsa_next_free_sgpr 90")
    run("llvm-mc", "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-filetype=obj", "k.s", "-o", "k.o")
    found = report("info", "k.o")["modules"][0]["kernels"][0]["occupancy"]
    assert found["waves_per_simd"] == 7 and "fewer reserved SGPRs" in found["next_step"]


@case
def only_whole_blocks_count():
    # 96 registers leave room for 5 waves on each of 4 SIMDs, 92 SGPRs for 7.
    for register, limit, expected in (
        ("v95", "registers", {64: 5, 256: 5, 512: 4, 768: 3, 1024: 4}),
        ("s85", "sgprs", {64: 7, 256: 7, 512: 6, 1024: 4}),
    ):
        for block, waves in expected.items():
            found = occupancy(kernel(register, 1024), "gfx942", f"--block-size={block}")
            assert found[:2] == (waves, [limit]), (register, block, found)
    assert occupancy(kernel("v95", 1024), "gfx942")[2] == "32 fewer registers give 8 waves"


@case
def gfx1250_has_32_barriers_and_64_named_ones():
    """The CDNA5 manual, 2.2 and 5.6."""
    # LLVM 22 pads the registers of this one down to the 8 waves that it expects.
    waves, _, step = occupancy(kernel("v1", 64).replace("1,64", "64,64"), "gfx1250")
    assert waves == 8 and "reserved registers" in step
    for block in (32, 64, 96):
        assert occupancy(kernel("v1", 1024), "gfx1250", f"--block-size={block}")[0] == 16
    run("kiln", "compile", "k.ll", "-t", "gfx1250", "-o", "k.s")
    edit("k.s", ".amdhsa_named_barrier_count 0", ".amdhsa_named_barrier_count 2")
    for block, waves in ((32, 16), (64, 4), (128, 8), (256, 16)):
        found = compiled("k.s", f"--block-size={block}")["kernels"][0]["occupancy"]
        assert found["waves_per_simd"] == waves, block
