# RUN: %python %s
"""--fast-compile changes only what it says, and only for its own request."""

import re

from kilntest import WORKLOADS, Library, case, run

LARGE, MEDIUM = WORKLOADS / "large.amd.mlir", WORKLOADS / "medium.amd.mlir"


def assembly(source, *options):
    return run("kiln", "compile", source, *options, "--emit", "asm", "-o", "-").stdout


@case
def only_a_long_block_gives_up_vectorisation():
    assert "v_pk_fma_f32" in assembly(LARGE)
    assert "v_pk_fma_f32" not in assembly(LARGE, "--fast-compile")
    assert assembly(MEDIUM, "--fast-compile") == assembly(MEDIUM)


@case
def the_passes_that_it_names_exist():
    # It skips passes by name, so one that LLVM renames would quietly run again.
    def passes(*options):
        flags = ("--mllvm=-print-pass-numbers", "--mllvm=-print-after=load-store-vectorizer")
        log = run("kiln", "compile", LARGE, *flags, *options, "--log").stdout
        return set(re.findall(r"Running pass \d+ (\w+)", log)), "load <" in log

    (usual, vectorised), (fast, still_vectorised) = passes(), passes("--fast-compile")
    assert {"SLPVectorizerPass", "CalledValuePropagationPass", "LoopSinkPass"} <= usual - fast
    assert vectorised and not still_vectorised


@case
def a_warm_worker_forgets_it():
    with Library(no_cache=1, emit="object") as kiln:
        usual, fast = kiln.binary(LARGE), kiln.binary(LARGE, fast_compile=1)
        assert usual != fast
        assert (kiln.binary(LARGE), kiln.binary(LARGE, fast_compile=1)) == (usual, fast)
