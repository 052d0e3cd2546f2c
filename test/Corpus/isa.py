# RUN: %python %s
# REQUIRES: rocrand, rocprim, hip, current-libs
"""lib/Isa against the emulator, on every instruction of real code."""

import os
import re
from pathlib import Path

from kilntest import CORPUS, SOURCE, case, run

# The made-up values do not bring out these uses, which LLVM lists.
IDLE_USES = (
    r"reads (mode|exec|exec_lo)$|S_SENDMSG_gfx1[12] reads m0|"
    r"V_CMPX_\w+_F\d\d_\w+ writes exec_lo|S_CMP_LG_U64_vi reads use 1"
)


def compare(files):
    rows = [line.split("\t") for line in run("kiln-compare-isa", *files).stdout.splitlines()]
    return {subject: (int(count), example) for count, subject, example in rows}


def about(tally, prefix):
    return {subject: entry for subject, entry in tally.items() if subject.startswith(prefix)}


def real_code():
    run("kiln", "extract", os.environ["TEST_ROCRAND"], "-o", "code/")
    quiet = "--clang-option=-Wno-missing-template-arg-list-after-template-kw"
    primitives = SOURCE / "corpus/primitives.hip"
    run("kiln", "compile", primitives, "-t", "gfx90a,gfx1030", quiet, "-o", "code/")
    for number, source in enumerate(CORPUS.glob("*/gfx*/*.ll")):
        if "triton-3.9" not in source.parts:
            run("kiln", "compile", source, "-t", source.parent.name, "-o", f"code/{number}.hsaco")
    return [*Path("code").iterdir(), *CORPUS.glob("triton-3.9/gfx*/*.hsaco")]


@case
def uses_agree_with_what_happens():
    tally = compare(real_code())
    print(*(f"{count:8} {subject}" for subject, (count, _) in tally.items()), sep="\n")
    assert about(tally, "wrong") == about(tally, "always faults") == {}
    assert tally["distinct instructions compared"][0] > 150_000
    assert tally["uses confirmed"][0] > 3000
    assert [use for use in about(tally, "not confirmed") if not re.search(IDLE_USES, use)] == []
    assert about(tally, "not emulated") == {}
