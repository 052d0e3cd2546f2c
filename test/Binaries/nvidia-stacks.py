# RUN: %python %s
# REQUIRES: ptxas
"""A stack that recursion or alloca can outgrow is marked, in cubins that kiln did not make."""

import re

from kilntest import by_name, case, compiled, report, run, write

SOURCE = r"""
#include <cstdio>
#define FUNCTION __device__ __noinline__ int
#define KERNEL extern "C" __global__ void
FUNCTION leaf(int n, int *o) { volatile int a[20]; a[n % 20] = n; return a[*o]; }
FUNCTION twice(int n, int *o) { return leaf(n, o) * leaf(n + 1, o); }
FUNCTION walk(int n, int *o) { return n < 2 ? *o : walk(n - 1, o) * walk(n - 2, o) + 1; }
FUNCTION odd(int n, int *o);
FUNCTION even(int n, int *o) { return n ? odd(n - 1, o) * odd(n / 2, o) + o[n] : 1; }
FUNCTION odd(int n, int *o) { return n ? even(n - 1, o) * even(n / 3, o) - o[n] : 0; }
FUNCTION take(int n, int *o) { auto p = (volatile int *)alloca(n); p[o[1]] = 1; return p[o[2]]; }

KERNEL fixed_none(int *o) { *o = 1; }
KERNEL fixed_aligned(int *o) { alignas(128) volatile int a[64]; a[o[1]] = 1; *o = a[o[2]]; }
KERNEL fixed_calls(int *o) { *o = twice(*o, o) + leaf(o[1], o); }
KERNEL fixed_library(double *o) { printf("%f", sin(*o) / o[1]); }
KERNEL open_recursive(int *o) { volatile int a[6]; a[*o] = 1; *o = walk(*o, o) + a[o[1]]; }
KERNEL open_mutual(int *o) { *o = even(*o, o); }
KERNEL open_callee(int *o) { *o = take(*o, o); }
KERNEL open_alloca(int *o, int n) { auto p = (volatile int *)alloca(n); p[o[1]] = 1; *o = p[o[2]]; }
KERNEL open_loop(int *o, int n) {
#pragma unroll 1
  for (int i = 0; i < n; i++) {
    volatile int *p;
    asm volatile("alloca.u64 %0, 64, 8; cvta.local.u64 %0, %0;" : "=l"(p));
    p[o[1]] = 1;
    *o = p[o[2]];
  }
}
"""
POINTERS = """
__device__ __noinline__ int leaf(int n);
__device__ __noinline__ int again(int n);
__device__ int (*table[])(int) = {leaf, again};
__device__ int leaf(int n) { return n; }
__device__ int again(int n) { return CALL + 1; }
extern "C" __global__ void NAME(int *o) { *o = table[*o](o[1]); }
"""


def check(cubin, count=9):
    kernels = by_name(report("info", cubin)["modules"][0])
    marks = {name: kernel["dynamic_stack"] for name, kernel in kernels.items()}
    assert marks == {name: name.startswith("open") for name in kernels}, (cubin, marks)
    assert len(kernels) == count
    return kernels


@case
def on_every_chip():
    run("nvcc", "-arch=sm_75", "-ptx", write("k.cu", SOURCE))
    for chip in sorted(set(re.findall(r"'(sm_\d+)'", run("ptxas", "--help").stdout))):
        run("ptxas", f"-arch={chip}", "k.ptx", "-o", f"{chip}.cubin")
        assert check(f"{chip}.cubin")["open_recursive"]["stack_bytes"] == 24
    table = run("kiln", "compile", "k.ptx", "-t", "sm_90").stdout
    assert re.search(r"open_recursive .* 24 B\+ ", table) and table.count("+") == 5


@case
def unoptimised_for_a_debugger_and_linked():
    nvcc = ("nvcc", "-arch=sm_90", "-cubin", write("k.cu", SOURCE))
    run(*nvcc, "-Xptxas=-O0", "-o", "slow.cubin")
    run(*nvcc, "-G", "-o", "debug.cubin")
    run(*nvcc, "-rdc=true", "-o", "part.cubin")
    warnings = run("nvlink", "-arch=sm_90", "part.cubin", "-o", "linked.cubin").stderr
    assert "'open_mutual' cannot be statically determined" in warnings
    for cubin in ("slow.cubin", "debug.cubin", "linked.cubin"):
        assert check(cubin)["open_recursive"]["stack_bytes"] >= 24


@case
def through_a_pointer():
    for name, call in (("fixed", "n * n"), ("open", "table[n & 1](n / 2) * table[n & 1](n / 3)")):
        write("k.cu", POINTERS.replace("NAME", name).replace("CALL", call))
        run("nvcc", "-arch=sm_90", "-cubin", "k.cu")
        check("k.cubin", count=1)


@case
def a_notice_of_lost_performance_is_a_warning():
    body = 'call void asm sideeffect "setmaxnreg.dec.sync.aligned.u32 40;", ""()\nret void'
    write("k.ll", f"define ptx_kernel void @k() {{\n{body}\n}}")
    for attempt in ("cold", "cached"):
        (warning,) = report("compile", "k.ll", "-t", "sm_90a")["diagnostics"]
        assert warning["severity"] == "warning" and warning["file"] == "k.ll", attempt
        assert "Performance Loss: 'setmaxnreg' ignored" in warning["message"]
    assert compiled("k.ll", "-t", "sm_90a")["cached"]
