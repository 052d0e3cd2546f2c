# RUN: %python %s
# REQUIRES: hip, ptxas, current-libs, old-libs, libclc, make
"""HIP, CUDA and OpenCL C."""

import os
import shutil
from pathlib import Path

from kilntest import (
    CURRENT_LIBS,
    SOURCE,
    Library,
    case,
    code_of,
    compiled,
    edit,
    read,
    run,
    savings,
    write,
)

RUNTIME = "#include <hip/hip_runtime.h>\n"
SHARED_CACHE = Path.cwd() / "shared-cache"
KERNELS = """#include <hip/hip_runtime.h>
#include <hip/hip_fp16.h>
__device__ float helper(float x) { return sinf(x); }
__global__ void k(float *p, __half2 *h) {
  __shared__ float tile[64];
  tile[threadIdx.x] = helper(p[blockIdx.x * blockDim.x]);
  __syncthreads();
  p[threadIdx.x] = __shfl_down(tile[1], warpSize / 2);
  h[0] = h2rcp(h[1]);
}
"""


def hip(source, *options, **more):
    """Shares a cache between the cases, since precompiling headers takes seconds."""
    return compiled(
        source, "-t", "gfx1100", "--cache-dir", SHARED_CACHE, "-o", "out", *options, **more
    )


def stores():
    return run("llvm-objdump", "-d", "out").stdout


@case
def the_code_is_clangs_with_or_without_precompiled_headers():
    write(
        "k.hip",
        KERNELS.replace("  h[0] = h2rcp(h[1]);\n", "").replace(
            "#include <hip/hip_fp16.h>", "struct __half2;"
        ),
    )
    for source in ("k.hip", SOURCE / "examples/square.hip"):
        device = ("--cuda-device-only", "--no-gpu-bundle-output", "--offload-arch=gfx1100", "-O3")
        libraries = (
            f"--rocm-device-lib-path={CURRENT_LIBS}",
            f"--hip-device-lib-path={CURRENT_LIBS}",
        )
        fence = (
            "-Xclang",
            "-mlink-builtin-bitcode",
            "-Xclang",
            os.environ["TEST_OLD_LIBS"] + "/hip.bc",
        )
        run(
            "clang++",
            "-x",
            "hip",
            source,
            *device,
            *libraries,
            *fence,
            "-D__AMDGCN_WAVEFRONT_SIZE=32",
            "-c",
            "-o",
            "clang",
        )
        hip(source, "--no-cache")
        plain = read("out")
        hip(source)
        assert read("out") == plain and code_of("out") == code_of("clang")


@case
def debians_old_headers_and_libraries_get_what_they_lack():
    write("k.hip", KERNELS)
    hip("k.hip", "--device-libs", os.environ["TEST_OLD_LIBS"])
    assert "s_barrier" in stores() and "v_rcp_f16" in stores()
    assert hip("k.hip", "--wave-size=64", "--no-cache")["kernels"][0]["wave_size"] == 64


@case
def the_language_comes_from_the_includes():
    write("runtime.h", "#include <hip/hip_runtime.h>\n")
    for name, header in (
        ("a.cpp", "<hip/hip_runtime.h>"),
        ("b.cpp", '"runtime.h"'),
        ("c.txt", "<hip/hip_runtime.h>"),
    ):
        assert hip(write(name, f"#include {header}\n__global__ void k() {{}}"))["kernels"]
    plain = run("kiln", "compile", write("d.cpp", "int main() {}"), "-t", "gfx900", status=1).stderr
    assert "plain C++, with no device code" in plain
    assert (
        "this is HIP, so it cannot be built for sm_80"
        in run("kiln", "compile", "a.cpp", "-t", "sm_80", status=1).stderr
    )
    assert "no target" in run("kiln", "compile", "a.cpp", status=1).stderr
    missing = run(
        "kiln", "compile", "a.cpp", "-t", "gfx900", "--rocm-path", "none", status=1
    ).stderr
    assert "HIP's headers were not found; searched none" in missing


@case
def every_header_and_define_is_in_the_key():
    write(
        "src/k.hip",
        RUNTIME + '#include "value.h"\n__global__ void k(int *p) { *p = VALUE + KILN_MORE; }',
    )
    write("second/value.h", "#define VALUE 0x1100")
    Path("first").mkdir()

    def check(more, cached, value):
        assert hip("src/k.hip", "-Ifirst", "-Isecond", f"-DKILN_MORE={more}")["cached"] == cached
        assert value in stores()

    check(1, False, "0x1101")
    os.utime("second/value.h")
    check(1, True, "0x1101")
    check(2, False, "0x1102")
    edit("second/value.h", "0x11", "0x22")
    check(2, False, "0x2202")
    # A new header hides the one that was read.
    write("first/value.h", "#define VALUE 0x3300")
    check(2, False, "0x3302")
    write("src/value.h", "#define VALUE 0x4400")
    check(2, False, "0x4402")


@case
def precompiled_headers_follow_defines_and_their_own_files():
    for part in ("include/hip", "share/hip"):
        shutil.copytree(f"/usr/{part}", f"rocm/{part}")
    write(
        "k.hip",
        RUNTIME + "__global__ void k(int *p) { *p = chosen() + KILN_MORE; }",
    )
    header = Path("rocm/include/hip/hip_runtime.h")
    addition = "#ifndef KILN_ONCE\n#define KILN_ONCE\n__device__ int chosen() {\n"
    addition += "#ifdef KILN_OTHER\nreturn 0x2200;\n#endif\nreturn 0x1100; }\n#endif\n"
    write(header, header.read_text() + addition)

    def check(value, reused, *defines):
        said = savings("k.hip", "-t", "gfx1100", "--rocm-path=rocm", *defines, "-o", "out")
        assert value in stores() and ("came precompiled" in said) == reused

    check("0x1101", False, "-DKILN_MORE=1")
    check("0x1102", True, "-DKILN_MORE=2")
    check("0x2202", False, "-DKILN_MORE=2", "-DKILN_OTHER")
    edit(header, "0x1100", "0x3300")
    check("0x3301", False, "-DKILN_MORE=1")


@case
def clangs_messages_arrive_whole_and_once():
    write("own.h", "inline __device__ void f(int) {}\ninline __device__ void g() { f(); }\n")
    write("k.hip", RUNTIME + '#warning mind\n#include "own.h"\n')
    request = ("kiln", "compile", "k.hip", "-t", "gfx1100,gfx900", "--no-cache")
    theirs = run(
        "clang++",
        "-x",
        "hip",
        "k.hip",
        "--cuda-device-only",
        "-fsyntax-only",
        "-nogpulib",
        "-D__AMDGCN_WAVEFRONT_SIZE=64",
        status=1,
    ).stderr
    assert run(*request, status=1).stderr == theirs[: theirs.index("1 warning and")]
    write("own.h", "")
    for _ in ("compiled", "replayed"):
        done = run(*request[:4], "gfx1100", "--cache-dir", SHARED_CACHE)
        assert "k.hip:2:2: warning: mind [-W#warnings]" in done.stderr
    write(
        "k.hip",
        RUNTIME + "__device__ int absent();\n__global__ void k(int *p) { *p = absent(); }",
    )
    assert "k.hip:2:16: error: undefined symbol 'absent()'" in run(*request, status=1).stderr


@case
def dumps_and_replacements_apply():
    write(
        "k.hip",
        RUNTIME + '#include "own.h"\n__global__ void k(int *p) { *p = 0x1234; }',
    )
    write("own.h", "")
    hip("k.hip", "--dump", "d")
    edit(next(Path("d").glob("*/*/1-ir.ll")), str(0x1234), str(0x4321))
    assert hip("k.hip", "--replace", "d", "-O2")["replaced"] and "0x4321" in stores()
    assert not hip("k.hip", "--replace", "d", "-DKILN_X")["replaced"]
    write("own.h", "// changed")
    assert not hip("k.hip", "--replace", "d")["replaced"]


@case
def make_reads_the_depfile():
    write("my dir/k.cl", '#include "odd $#name.h"\nkernel void k() {}')
    header = write("my dir/odd $#name.h", "")
    write(
        "Makefile",
        "out:\n\tkiln compile 'my dir/k.cl' -t gfx900 --depfile out.d -o out\n-include out.d\n",
    )
    run("make")
    run("make", "-q")
    os.utime(header, (2**31, 2**31))
    run("make", "-q", status=1)


@case
def opencl_for_both_vendors():
    write(
        "k.cl",
        "kernel void k(global float *p) { p[get_global_id(0)] = sin(p[0]); barrier(1); }",
    )
    for target in ("gfx942", "sm_80"):
        assert compiled("k.cl", "-t", target)["kernels"][0]["registers"] > 0
    compiled(write("p.cl", 'kernel void k() { printf("%d", 1); }'), "-t", "gfx942", "--std=cl2.0")
    assert "amdhsa.printf" in run("llvm-readelf", "--notes", "p.hsaco").stdout


@case
def source_from_memory_or_another_system():
    source = "kernel void k(global int *p) { *p = 0x1234; }\n"
    compiled(write("k.cl", source), "-t", "gfx900", "-o", "out")
    Path("windows.cl").write_text(source, encoding="utf-16", newline="\r\n")
    compiled("windows.cl", "-t", "gfx900", "-o", "windows")
    with Library(target="gfx900") as library:
        assert library.binary(source, language="opencl") == read("out") == read("windows")
        assert library.compile("\n" + source + "}", language="opencl")[0].startswith(
            "text:3:1: error"
        )
