# RUN: %python %s
# REQUIRES: clang-23
"""The AMD assembly of Triton and IREE gives the machine code that their own LLVM makes."""

import kiln
from kilntest import CLANG_23, CORPUS, case, code_of, descriptors_of, run

TRITON = sorted(CORPUS.glob("triton-3.9/gfx*/*.s"))
assert len(TRITON) >= 48


@case
def tritons_assembly_gives_tritons_code():
    for source in TRITON:
        assert run("kiln", "compile", source, "-o", "kiln.hsaco").stderr == ""
        own = source.with_suffix(".hsaco")
        assert code_of("kiln.hsaco") == code_of(own), source
        assert descriptors_of("kiln.hsaco") == descriptors_of(own), source


@case
def kernel_info_reads_all_of_it():
    for source in TRITON:
        ((name, kernel),) = kiln.kernel_info(source.read_text()).items()
        own = kiln.info(source.with_suffix(".hsaco")).kernels[name]
        for figure in ("registers", "sgprs", "spilled_vgprs", "stack_bytes", "occupancy"):
            assert getattr(kernel, figure) == getattr(own, figure), (source, figure)


@case
def irees_assembly_gives_what_clang_23_makes_of_it():
    for chip in ("gfx942", "gfx1100"):
        (source,) = CORPUS.glob(f"iree/{chip}/*.rocmasm")
        run("kiln", "compile", source, "-o", "own.hsaco")
        run("kiln", "compile", source, "--llvm", CLANG_23, "-o", "clang.hsaco")
        assert code_of("own.hsaco") == code_of("clang.hsaco")
        assert descriptors_of("own.hsaco") == descriptors_of("clang.hsaco")
