# RUN: env PYTHONPATH=$PYTHONPATH:%{source}/scripts %python %s
# REQUIRES: hip, ptxas, cuda-headers, corpus, current-libs
"""What scripts/check-gpu packs, on the HIP stand-in and on a mock of NVIDIA's driver."""

import sys
from pathlib import Path

from kilntest import BUILD, CUDA, case, run

PACKED = Path("packed").absolute()
run(sys.executable, "-B", "-m", "gpu_check.pack", BUILD, PACKED, 3)
# The other machine has no tools, and none of this checkout.
BARE = {"PATH": "/absent"}


def check(*options, under=(), status=0, **variables):
    return run(*under, sys.executable, PACKED, *options, status=status, env=BARE | variables)


@case
def it_passes_on_the_stand_in():
    for chip in ("gfx942", "gfx1100"):
        stand_in = (PACKED / "bin/kiln", "exec", "--device", f"emu:{chip}", "--")
        said = check("--device=hip:0", under=stand_in).stdout
        assert f"hip:0 is {chip}" in said and "10 passed, 0 failed, 2 skipped" in said, said


@case
def it_fails_where_kernels_give_wrong_answers():
    mock = Path(__file__).parent / "Inputs/libcuda.c"
    run("clang", "-shared", "-fPIC", "-w", f"-I{CUDA}/include", mock, "-o", "libcuda.so.1")
    on_mock = {"status": 1, "LD_LIBRARY_PATH": Path.cwd()}
    said = check("--device=cuda:0", "--only=loads", **on_mock).stdout
    assert said.count("-7, not 42") == 2 and "0 passed, 2 failed" in said, said
    done = check("--device=cuda:0", NO_GPU="1", **on_mock)
    assert "CUDA_ERROR_NO_DEVICE" in done.stdout and "Nothing was checked" in done.stderr
