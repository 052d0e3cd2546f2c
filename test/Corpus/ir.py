# RUN: %python %s
# REQUIRES: clang-23, ptxas
"""The IR of Triton and IREE compiles, with kiln's own LLVM and with the user's."""

import re
import statistics

from kilntest import (
    CLANG_23,
    CORPUS,
    case,
    code_of,
    compiled,
    descriptors_of,
    refusal,
    report,
    run,
    write,
)

TRITON = sorted(CORPUS.glob("triton-3.9/*/*.ll"))
IREE = sorted(CORPUS.glob("iree/*/*.ll"))
assert len(TRITON) >= 60 and len(IREE) == 6


def clang(program, source, chip):
    target = ("--target=amdgcn-amd-amdhsa", f"-mcpu={chip}", "-nogpulib", "-Wno-override-module")
    run(program, *target, "-O3", "-c", source, "-o", "clang.o")


def code_bytes(path):
    return sum(map(len, code_of(path).values()))


@case
def own_llvm_takes_all_but_the_newest_intrinsics():
    refused = []
    for source in TRITON + IREE:
        chip = source.parent.name
        if "buffer.load.async.lds" in source.read_text():
            said = refusal(source)
            assert "no intrinsic llvm.amdgcn.raw.ptr.buffer.load.async.lds; --llvm" in said, said
            refused.append(chip)
            continue
        # AMD's triple holds the chip.
        made = report("compile", source, *([] if chip.startswith("gfx") else ["-t", chip]))
        assert made["diagnostics"] == [], source
        assert made["modules"][0]["target"] == chip and made["modules"][0]["kernels"], source
    assert refused == ["gfx950"] * 5


@case
def users_llvm_takes_all_and_gives_its_own_code():
    for source in TRITON + IREE:
        chip = source.parent.name
        assert compiled(source, "-t", chip, "--llvm", CLANG_23, "-o", "kiln.bin")["kernels"]
        if chip.startswith("sm_"):
            continue
        # clang 23 does not know IREE's form of this intrinsic. Its sizes are all constants.
        plain = re.sub(r"(rsrc\.p7\.p1)\.i32(.*?, i16[^,]*), i32", r"\1\2, i64", source.read_text())
        clang(CLANG_23, write("plain.ll", plain), chip)
        assert code_of("kiln.bin") == code_of("clang.o"), source
        assert descriptors_of("kiln.bin") == descriptors_of("clang.o"), source


@case
def nvidia_code_is_as_small_as_tritons():
    ratios = []
    for source in CORPUS.glob("triton-3.9/sm_90a/*.ll"):
        run("kiln", "compile", source, "-t", "sm_90a", "-o", "kiln.cubin")
        ratios.append(code_bytes("kiln.cubin") / code_bytes(source.with_suffix(".cubin")))
    assert 0.9 <= statistics.geometric_mean(ratios) <= 1.1, ratios


@case
def unoptimised_ir_gives_the_code_of_clang_22():
    for chip, name in (("gfx942", "attention"), ("gfx950", "matmul_fp8"), ("gfx1201", "softmax")):
        source = CORPUS / f"triton-3.6/{chip}/{name}.ll"
        run("kiln", "compile", source, "-t", chip, "-o", "kiln.hsaco")
        clang("clang-22", source, chip)
        assert code_of("kiln.hsaco") == code_of("clang.o"), source
