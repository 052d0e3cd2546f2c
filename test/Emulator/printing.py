# RUN: %python %s
# REQUIRES: hip, current-libs, triton
"""What a kernel asks of the host: printf, assert, malloc, and its constructors."""

import json
import os
import sys
from pathlib import Path

from emulated import KERNELS
from kilntest import SOURCE, case, report, result_of, run, write

CHIPS = ("gfx90a", "gfx950", "gfx1100", "gfx1201")
# One cache for all cases, which keeps HIP's precompiled headers.
SHARED = {**os.environ, "KILN_CACHE_DIR": os.path.abspath("cache")}


def kiln(*words, **options):
    return run("kiln", *words, env=SHARED, **options)


def hip(text):
    return write("k.hip", "#include <hip/hip_runtime.h>\n#include <cassert>\n" + text)


def launch(file, *words, block=1, grid=1, **options):
    return kiln("run", file, "k", f"--grid={grid}", f"--block={block}", *words, **options)


@case
def printf_gives_what_the_hosts_does():
    for flags in ((), ("-O0",), ("--clang-option=-mprintf-kind=buffered",)):
        targets = ",".join(CHIPS)
        kiln("compile", KERNELS / "printing.hip", "-t", targets, "--emit=exe", "-o", "a", *flags)
        formats, crowd = (kiln("exec", "./a", "host", part).stdout for part in ("formats", "crowd"))
        assert formats.count("\n") == 11 and crowd.count("\n") > 2700
        for chip in CHIPS:
            command = ("exec", "--device", f"emu:{chip}", "-j3", "./a", "device")
            assert kiln(*command, "formats").stdout == formats, (chip, flags)
            lines = kiln(*command, "crowd").stdout.splitlines()
            assert sorted(lines) == sorted(crowd.splitlines()), (chip, flags)
            assert (lines[0], lines[-1]) == ("before", "after")


@case
def opencl_has_vectors():
    write("k.cl", r"""kernel void k(int one) {
      printf("%d: %s\t%v4hld %.1v3hlf %#v2hhx %f\n", one, "a:b", (int4)(1, 2, 3, -4) * one,
             (float3)(0.5f, 1, 2) * one, (uchar2)(255, 16), one / 4.f); }""")  # fmt: skip
    for chip in CHIPS:
        printed = launch("k.cl", "i32:1", f"--device=emu:{chip}").stdout
        assert printed == "1: a:b\t1,2,3,-4 0.5,1.0,2.0 0xff,0x10 0.250000\n", (chip, printed)


@case
def a_wrong_format_stays_text():
    hip(r'__global__ void k() { printf("%n %y %d %s %9999999999d|%", (int *)8, 5); }')
    assert launch("k.hip").stdout == " %y 5 %s %9999999999d|%"


@case
def python_prints_and_json_stays_clean():
    hip(r'__global__ void k(int n) { printf("got %d\n", n); }')
    done = launch("k.hip", "i32:7", "--json")
    assert done.stderr == "got 7\n" and json.loads(done.stdout)["findings"] == []
    script = """import kiln, pathlib
print("first", flush=True)
kiln.Device().load(pathlib.Path("k.hip"))["k"][1, 1](8)
print("last")"""
    assert run(sys.executable, "-c", script, env=SHARED).stdout == "first\ngot 8\nlast\n"


@case
def an_assertion_is_told_once_with_its_line():
    hip("__global__ void k(unsigned n) {\n  assert(threadIdx.x < n);\n}\n")
    for chip in CHIPS:
        words = ("k.hip", f"--device=emu:{chip}")
        assert not launch(*words, "u32:128", block=128).stderr
        said = launch(*words, "u32:70", block=128, grid=4, status=1).stderr
        first, source = said.splitlines()[:2]
        assert first.startswith("k.hip:4: error: ") and "`threadIdx.x < n' failed" in first, said
        assert "assert(threadIdx.x < n);" in source and said.count("' failed") == 1, said
    (finding,) = json.loads(launch(*words, "u32:0", "--json", status=1).stdout)["findings"]
    assert (finding["kind"], finding["file"], finding["line"]) == ("trap", "k.hip", 4)


@case
def a_verbose_trap_has_its_message():
    hip('__global__ void k(int n) {\n  if (n) __builtin_verbose_trap("input", "too big");\n}\n')
    assert launch("k.hip", "i32:1", status=1).stderr.startswith("k.hip:4: error: input: too big\n")


@case
def mlir_prints_and_asserts():
    write("k.mlir", r"""gpu.module @m {
      gpu.func @k(%n: i32, %x: f32) kernel {
        gpu.printf "%d and %.1f\n", %n, %x : i32, f32
        %one = arith.constant 1 : i32
        %above = arith.cmpi sge, %n, %one : i32
        %below = arith.cmpi sle, %n, %one : i32
        cf.assert %above, "too small"
        cf.assert %below, "too large"
        gpu.return
      }
    }""")  # fmt: skip
    for chip in CHIPS:
        words = ("k.mlir", f"--device=emu:{chip}")
        assert launch(*words, "i32:1", "f32:2.5").stdout == "1 and 2.5\n"
        for n, line, message in ((0, 7, "too small"), (2, 8, "too large")):
            done = launch(*words, f"i32:{n}", "f32:0", status=1)
            assert done.stderr.startswith(f"k.mlir:{line}: error: assertion failed: {message}\n"), (
                done.stderr
            )
            assert done.stdout == f"{n} and 0.0\n"


@case
def malloc_in_many_waves():
    hip("""__global__ void k(int *sums, int count, int mistake) {
      int id = blockIdx.x * blockDim.x + threadIdx.x;
      volatile int *own = (int *)malloc(count * sizeof(int));
      for (int i = 0; i < count + (mistake == 1); ++i) own[i] = id;
      __syncthreads();
      atomicAdd(sums, own[0] + own[count - 1]);
      free((void *)own);
      if (mistake == 2) own[0] = 0;
    }""")
    for chip in CHIPS:
        for count in (3, 1000):
            words = ("k.hip", f"--device=emu:{chip}", "-j3", "i32[1]", f"i32:{count}")
            assert launch(*words, "i32:0", block=96, grid=3).stdout == f"0: i32[1] = {288 * 287}\n"
    said = launch(*words, "i32:1", status=1).stderr
    assert said.startswith("k.hip:6: ") and "4000 of a 4000-byte block from malloc" in said, said
    assert "block that has been freed" in launch(*words, "i32:2", status=1).stderr


@case
def constructors_run_at_the_load_and_destructors_at_the_unload():
    write("k.ll", """
      @x = addrspace(1) global i32 1
      @llvm.global_ctors = appending addrspace(1) global [1 x { i32, ptr, ptr }]
        [{ i32, ptr, ptr } { i32 1, ptr @first, ptr null }]
      @llvm.global_dtors = appending addrspace(1) global [1 x { i32, ptr, ptr }]
        [{ i32, ptr, ptr } { i32 1, ptr @last, ptr null }]
      define void @first() { store i32 42, ptr addrspace(1) @x
        ret void }
      define void @last() { %x = load i32, ptr addrspace(1) @x
        %fine = icmp eq i32 %x, 0
        br i1 %fine, label %end, label %bad
        bad: call void @llvm.trap()
        unreachable
        end: ret void }
      define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %new) {
        %x = load i32, ptr addrspace(1) @x
        store i32 %x, ptr addrspace(1) %p
        store i32 %new, ptr addrspace(1) @x
        ret void }""")  # fmt: skip
    assert result_of("k.ll", "k", "i32[1]", "i32:0") == ["42"]
    words = ("run", "k.ll", "k", "--grid=1", "--block=1", "i32[1]", "i32:5")
    (finding,) = report(*words, status=1)["findings"]
    assert (finding["kind"], finding["kernel"]) == ("trap", "amdgcn.device.fini")


@case
def triton_prints_and_asserts():
    write("talk.py", """import sys, triton, triton.language as tl
from triton.backends.compiler import GPUTarget

@triton.jit
def k(numbers):
    x = tl.load(numbers + tl.arange(0, 128))
    tl.device_print("x", x)
    tl.device_assert(x < 200, "x is too large")

for chip in sys.argv[1:]:
    target = GPUTarget("hip", chip, 64 if chip.startswith("gfx9") else 32)
    source = triton.compiler.ASTSource(k, {"numbers": "*i32"})
    options = {"debug": True, "num_warps": 128 // target.warp_size}
    open(f"{chip}.hsaco", "wb").write(triton.compile(source, target, options).asm["hsaco"])
""")  # fmt: skip
    variables = {"PYTHONPATH": str(SOURCE / ".deps/triton-3.9"), "TRITON_HOME": str(Path.cwd())}
    run(sys.executable, "talk.py", *CHIPS, env={**os.environ, **variables})
    for chip in CHIPS:
        lines = launch(f"{chip}.hsaco", "i32[128]=iota", "null", "null", block=128).stdout
        printed = sorted(line for line in lines.splitlines() if line.startswith("pid"))
        assert printed == [f"pid (0, 0, 0) idx ({n:3}) x: {n}" for n in range(128)], printed
        said = launch(f"{chip}.hsaco", "i32[128]=200", "null", "null", block=128, status=1).stderr
        assert said.startswith("talk.py:8: error: ") and said.count("x is too large") == 2, said
