# RUN: %python %s
# REQUIRES: current-libs, ptxas, cuda-headers
"""Programs like upstream's integration tests, in the stock mlir-runner."""

import os
import re
import shutil
import sys
from pathlib import Path

from builds import dumped
from kilntest import BUILD, CUDA, SOURCE, case, edit, ir_kernel, run, write

EXAMPLE = (SOURCE / "examples/host.mlir").read_text()
UTILITIES = Path(shutil.which("mlir-runner")).resolve().parents[1] / "lib/libmlir_runner_utils.so"
ASYNCHRONOUS = """
func.func private @printMemrefI32(memref<*xi32>)
func.func @main() {
  %one = arith.constant 1 : index
  %count = arith.constant 4 : index
  %five = arith.constant 5 : i32
  %host = memref.alloc() : memref<4xi32>
  %t0 = gpu.wait async
  %a, %t1 = gpu.alloc async [%t0] () : memref<4xi32>
  %b, %t2 = gpu.alloc async [%t1] () : memref<4xi32>
  %t3 = gpu.memset async [%t2] %a, %five : memref<4xi32>, i32
  %t4 = gpu.memcpy async [%t3] %b, %a : memref<4xi32>, memref<4xi32>
  %t5 = gpu.launch async [%t4] blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
                   threads(%x, %y, %z) in (%sx = %count, %sy = %one, %sz = %one) {
    %value = memref.load %b[%x] : memref<4xi32>
    %lane = arith.index_cast %x : index to i32
    %sum = arith.addi %value, %lane : i32
    memref.store %sum, %b[%x] : memref<4xi32>
    gpu.terminator
  }
  %t6 = gpu.memcpy async [%t5] %host, %b : memref<4xi32>, memref<4xi32>
  %t7 = gpu.dealloc async [%t6] %a : memref<4xi32>
  gpu.wait [%t7]
  %any = memref.cast %host : memref<4xi32> to memref<*xi32>
  call @printMemrefI32(%any) : (memref<*xi32>) -> ()
  return
}
"""


def executed(text, chip="gfx942", kind="bin", status=0, **variables):
    passes = "convert-linalg-to-loops,gpu-kernel-outlining,convert-scf-to-cf,"
    passes += f"gpu.module(convert-gpu-to-rocdl{{chipset={chip}}}),gpu-to-llvm,"
    pipeline = f"--pass-pipeline=builtin.module({passes}reconcile-unrealized-casts)"
    run("mlir-opt", write("in.mlir", text), pipeline, "-o", "lowered.mlir")
    run("kiln", "compile", "lowered.mlir", "-t", chip, "--mlir-format", kind, "-o", "out.mlir")
    libraries = f"--shared-libs={BUILD}/lib/libKilnRunner.so,{UTILITIES}"
    given = {f"KILN_{key.upper()}": value for key, value in variables.items()}
    words = ("mlir-runner", "out.mlir", libraries, "--entry-point-result=void")
    return run(*words, status=status, env=os.environ | given)


@case
def registered_and_allocated_memory():
    for chip, kind in (("gfx942", "bin"), ("gfx1100", "isa"), ("gfx90a", "llvm")):
        device = {"device": f"emu:{chip}"} if kind == "llvm" else {}
        assert "[9,  9,  9,  9]" in executed(EXAMPLE, chip, kind, **device).stdout
    assert "[5,  6,  7,  8]" in executed(ASYNCHRONOUS, sanitize="1").stdout


@case
def through_a_gpus_driver():
    # The mock's every kernel stores the negative of its second argument through its first.
    mock = Path(__file__).parent / "Inputs/libcuda.c"
    run("clang", "-shared", "-fPIC", "-w", f"-I{CUDA}/include", mock, "-o", "libcuda.so.1")
    kernel = ir_kernel("store i32 %x, ptr %p", "", "ptr %p, i32 %x", "ptx_kernel")
    run("kiln", "compile", write("k.ll", kernel), "-t", "sm_90", "-o", "k.cubin")
    program = f"""
from ctypes import *
calls = CDLL("{BUILD}/lib/libKilnRunner.so")
for name in ("ModuleLoad", "ModuleGetFunction", "MemAlloc"):
    getattr(calls, "mgpu" + name).restype = c_void_p
binary, numbers = open("k.cubin", "rb").read(), (c_int * 3)(1, 2, 3)
module = c_void_p(calls.mgpuModuleLoad(binary, c_size_t(len(binary))))
kernel = c_void_p(calls.mgpuModuleGetFunction(module, b"k"))
def launch(address, value):
    values = c_void_p(address), c_int(value)
    arguments = (c_void_p * 2)(*map(addressof, values))
    calls.mgpuLaunchKernel(kernel, *[c_ssize_t(1)] * 6, 0, None, arguments, None, c_size_t(2))
calls.mgpuMemHostRegister(numbers, c_size_t(12))
launch(addressof(numbers) + 4, 7)
first, second, both = (calls.mgpuMemAlloc(c_size_t(4), None, one) for one in (0, 0, 1))
launch(first, 8)
launch(both, 9)
calls.mgpuMemcpy(c_void_p(second), c_void_p(first), c_size_t(4))
calls.mgpuMemcpy(numbers, c_void_p(second), c_size_t(4))
print(list(numbers), c_int.from_address(both).value, flush=True)
for address in (first, second, both):
    calls.mgpuMemFree(c_void_p(address))
calls.mgpuMemHostUnregister(numbers)
calls.mgpuModuleUnload(module)
# The mock would object that the device is still open.
CDLL(None)._exit(0)
"""
    variables = os.environ | {"LD_LIBRARY_PATH": ".", "KILN_DEVICE": "cuda:1"}
    assert run(sys.executable, "-c", program, env=variables).stdout == "[-8, -7, 3] -9\n"


@case
def edits_and_checks_apply():
    executed(EXAMPLE, kind="isa", dump="stages")
    edit(dumped("*/gfx942/4-asm.s"), "v_mul_f32", "v_add_f32")
    assert "[6,  6,  6,  6]" in executed(EXAMPLE, kind="isa", replace="stages").stdout
    unset = re.sub("gpu.memset.*", "gpu.wait async [%t2]", ASYNCHRONOUS)
    assert "uninitialized" in executed(unset, sanitize="1", status=3).stderr


@case
def an_error_ends_the_program():
    done = executed(EXAMPLE.replace("gpu.host_register", "//"), status=1)
    assert "global_load" in done.stderr and not done.stdout
    assert "gfx1100" in executed(EXAMPLE, device="emu:gfx1100", status=1).stderr
