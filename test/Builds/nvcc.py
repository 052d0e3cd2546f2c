# RUN: %python %s
# REQUIRES: ptxas, cuobjdump
"""`kiln cc` against nvcc by itself."""

import json
import os
import re
from pathlib import Path

from builds import dumped, launched, log_of, same_as_alone
from kilntest import case, edit, read, run, write

TEXT = """#include "factor.h"
static __device__ float scale = FACTOR;
__global__ void k(float *p) {
  int unused;
  p[0] = p[1] * scale;
  scale = p[2];
}
int main() { k<<<1, 1>>>(nullptr); }
"""
TWO = ("-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=[sm_90,compute_90]")
COMPILE = ("nvcc", *TWO, "-c", "k.cu", "-o", "k.o")


def sources():
    write("factor.h", "#define FACTOR 3\n")
    write("k.cu", TEXT)


def device_code(path="k.o"):
    """The object itself has the name of a temporary file."""
    return run("cuobjdump", "-all", "-sass", "-ptx", "-elf", path).stdout


@case
def code_messages_and_status_are_the_compilers():
    sources()
    words = (*COMPILE, "-MD", "-MF", "k.d", "-Xptxas=-warn-spills")
    assert "never referenced" in same_as_alone(*words, files=["k.d"])[1]
    cached = device_code()
    run(*words)
    assert cached == device_code() and "FMUL" in cached
    assert {line.split(" ", 3)[3] for line in log_of(*words)} == {"came from the cache"}
    edit("k.cu", "nullptr", "(float *)16")
    assert (log := sorted(log_of(*words))) == [
        "cicc for compute_80 ran",
        "cicc for compute_90 ran",
        "ptxas for sm_80 came from the cache",
        "ptxas for sm_90 came from the cache",
    ], log
    write("factor.h", "#define FACTOR 5\n")
    same_as_alone("nvcc", "-cubin", "-arch=sm_90", "k.cu", files=["k.cubin"])
    write("factor.h", '#define FACTOR 5\n__global__ void bad() { asm("nonsense;"); }\n')
    assert "nonsense" in launched(*COMPILE, status=255).stderr
    write("factor.h", "")
    same_as_alone("nvcc", "-c", "k.cu", files=[], status=2)
    same_as_alone(*COMPILE, files=[], status=2)
    assert not os.listdir(os.environ["TMPDIR"])


@case
def an_edit_to_the_ptx_reaches_the_program():
    sources()
    words = ("nvcc", "-w", "-arch=sm_90", "-rdc=true", "k.cu", "-o", "k")
    assert not launched(*words, dump="stages", replace="stages").stderr
    edit(dumped("k-*/sm_90/4-asm.ptx"), "mul.f32", "add.f32")
    assert "replaces the stage" in launched(*words, replace="stages").stderr
    assert "FADD" in device_code("k") and "FMUL" not in device_code("k")
    edit(dumped("k-*/sm_90/4-asm.ptx"), "add.f32", "nonsense.f32")
    assert "nonsense" in launched(*words, replace="stages", status=255).stderr
    assert not Path("k").exists()
    optimised_at_link = ("nvcc", "-w", "-arch=sm_90", "-dc", "-dlto", "k.cu")
    assert "does not come from PTX" in launched(*optimised_at_link, replace="stages").stderr
    assert "no figures" in launched("nvcc", "-ptx", "k.cu", save_report=1).stderr


@case
def spills_are_known():
    lines = "".join(f"float v{n} = p[{n}];" for n in range(64))
    lines += "__syncthreads();" + "".join(f"p[{n}] = v{n} * v{63 - n};" for n in range(64))
    write("k.cu", f"__global__ void k(volatile float *p) {{ {lines} }}")
    words = ("nvcc", "-arch=sm_90", "-maxrregcount=32", "-c", "k.cu")
    wanted = int(re.search(r"(\d+) bytes spill stores", run(*words, "-Xptxas=-v").stderr)[1])
    assert not launched(*words, save_report=1).stderr
    (module,) = json.loads(read("k.o.kiln.json"))["modules"]
    assert module["kernels"][0]["spill_store_bytes"] == wanted > 0
    assert "breaks --max-spills 0" in launched(*words, max_spills=0, status=3).stderr
    assert not Path("k.o").exists()
