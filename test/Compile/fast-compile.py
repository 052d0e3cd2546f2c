# RUN: %python %s
"""--fast-compile changes only what it says, and only for its own request."""

import re

from kilntest import SOURCE, WORKLOADS, Library, case, ir_kernel, run, write

LARGE, MEDIUM = WORKLOADS / "large.amd.mlir", WORKLOADS / "medium.amd.mlir"
LONG_BLOCK = """#include "gpu.h"
KERNEL powers(G float *__restrict out, const G float *in) {
  G float *row = out + TID * 64;
#pragma unroll
  for (int i = 0; i < 64; ++i) {
    float x = in[TID * 64 + i], y = x;
#pragma unroll
    for (int step = 0; step < 60; ++step) y = y * x + x;
    row[i] = y;
  }
}
"""


def assembly(source, *options):
    return run("kiln", "compile", source, *options, "--emit", "asm", "-o", "-").stdout


@case
def only_scattered_stores_cost_a_long_block_its_vectorisation():
    assert "v_pk_fma_f32" in assembly(LARGE)
    assert "v_pk_fma_f32" not in assembly(LARGE, "--fast-compile")
    assert assembly(MEDIUM, "--fast-compile") == assembly(MEDIUM)

    # These stores are all one pointer plus a constant.
    source = write("long.cpp", LONG_BLOCK)
    target = ("--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib")
    unoptimised = ("-O3", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm")
    run("clang++", *target, *unoptimised, f"-I{SOURCE}/bench/workloads/src", source)
    assert assembly("long.ll", "--fast-compile").count("v_pk_fma_f32") == 64 * 60 / 2


def slices(count, offset):
    lines = [
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) #0 {",
        "%array = alloca [128 x i8], align 16, addrspace(5)",
        "%all = load <128 x i8>, ptr addrspace(1) %in",
        "store <128 x i8> %all, ptr addrspace(5) %array",
    ]
    for n in range(count):
        lines += [
            f"%i{n} = load volatile i32, ptr addrspace(1) %in",
            f"%p{n} = getelementptr i8, ptr addrspace(5) %array, i32 {offset.format(n)}",
            f"%x{n} = load <8 x i8>, ptr addrspace(5) %p{n}, align 1",
            f"store volatile <8 x i8> %x{n}, ptr addrspace(1) %out",
        ]
    attributes = '"amdgpu-flat-work-group-size"="64,64" "amdgpu-waves-per-eu"="1,1"'
    return write("k.ll", "\n".join([*lines, "ret void }", f"attributes #0 = {{ {attributes} }}"]))


@case
def only_many_slices_at_run_time_offsets_keep_an_array_in_memory():
    def in_memory(source, *options):
        return "scratch_load" in assembly(source, "-t", "gfx942", *options)

    assert in_memory(slices(4, "%i{}"), "--fast-compile") and not in_memory("k.ll")
    assert not in_memory(slices(1, "%i{}"), "--fast-compile")
    assert not in_memory(slices(40, "{}"), "--fast-compile")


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
def only_a_loop_that_fills_the_registers_goes_without_constant_propagation():
    def propagates(floats, *options):
        loop = """br label %loop
loop:
  %sum = phi T [ zeroinitializer, %0 ], [ %next, %loop ]
  %more = load volatile T, ptr addrspace(1) %p
  %next = fadd T %sum, %more
  store volatile T %next, ptr addrspace(1) %p
  %again = load volatile i1, ptr addrspace(1) %p
  br i1 %again, label %loop, label %done
done:""".replace("T", f"<{floats} x float>")
        request = (write("k.ll", ir_kernel(loop)), "-t", "gfx942", "--mllvm=-print-pass-numbers")
        log = run("kiln", "compile", *request, *options, "--log").stdout
        return set(re.findall(r"Running pass \d+ (\w*SCCP)Pass", log))

    assert propagates(256) == propagates(128, "--fast-compile") == {"SCCP", "IPSCCP"}
    assert not propagates(256, "--fast-compile")


@case
def a_warm_worker_forgets_it():
    with Library(no_cache=1, emit="object") as kiln:
        usual, fast = kiln.binary(LARGE), kiln.binary(LARGE, fast_compile=1)
        assert usual != fast
        assert (kiln.binary(LARGE), kiln.binary(LARGE, fast_compile=1)) == (usual, fast)
