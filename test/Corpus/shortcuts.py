# RUN: %python %s
# REQUIRES: ptxas
"""The shortcuts in LLVM change no byte, and each of their answers is LLVM's."""

import re

from kilntest import BUILD, CORPUS, SOURCE, case, read, run


def binary(source, chip, mode):
    flag = f"--mllvm=-kiln-shortcuts={mode}"
    run("kiln", "compile", source, "-t", chip, flag, "--no-cache", "-o", "out")
    return read("out")


@case
def the_corpus_is_the_same_with_and_without_them():
    sources = [*CORPUS.glob("triton-3.6/*/*.ll"), *CORPUS.glob("iree/*/*.ll")]
    sources += [*CORPUS.glob("triton-3.9/sm_90a/*.ll"), CORPUS / "large/gfx942/matmul_256x256.ll"]
    assert len(sources) > 70
    for source in sources:
        chip = source.parent.name
        # With `check`, the shortcuts' answers are the ones that are used.
        assert binary(source, chip, "check") == binary(source, chip, "off"), source


@case
def variables_are_still_followed():
    source = SOURCE / "bench/workloads/src/medium.cpp"
    target = ("--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib")
    run("clang++", *target, "-O3", "-g", "-S", "-emit-llvm", source, "-o", "debug.ll")
    assert binary("debug.ll", "gfx90a", "on") == binary("debug.ll", "gfx90a", "off")
    assert "DW_OP_bregx VGPR" in run("llvm-dwarfdump", "--debug-loclists", "out").stdout


@case
def llvm_calls_each_of_them():
    # The linker ignores a --wrap of a symbol that LLVM has renamed, or calls only within one file.
    code = "".join(path.read_text() for path in SOURCE.glob("tools/kiln-worker/Shortcuts/*.cpp"))
    wrapped = set(re.findall(r'KILN_WRAP[^"]+"([^"]+)', re.sub(r'"\s+"', "", code)))
    kept = run("llvm-nm", "-j", BUILD / "libexec/kiln/kiln-worker").stdout.split()
    assert len(wrapped) > 15 and {f"__wrap_{name}" for name in wrapped} <= set(kept)
