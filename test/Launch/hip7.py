# RUN: %python %s
# REQUIRES: triton
"""The stand-in for HIP, against the header of HIP 7.1 that comes in Triton's wheel."""

import re
import sys
from pathlib import Path

from kilntest import SOURCE, case, run, write

HERE = Path.cwd()
INCLUDE = SOURCE / ".deps/triton-3.9/triton/backends/amd/include"
FLAGS = ("-D__HIP_PLATFORM_AMD__", "-isystem", INCLUDE, "-w")
HEADER = "#include <hip/hip_runtime_api.h>\n"


def declared_calls():
    """Those of the header, and those of HIP's own table, which has the compiler's too."""
    tree = run("clang", *FLAGS, "-fsyntax-only", "-Xclang", "-ast-dump", write("all.c", HEADER))
    functions = re.findall(r"FunctionDecl .* (_*hip\w+) '.*'(?: extern)?$", tree.stdout, re.M)
    table = (INCLUDE / "hip/amd_detail/hip_api_trace.hpp").read_text()
    # That one is a hook which HIP calls, and does not export.
    return sorted({*functions, *re.findall(r" (_*hip\w+)_fn;", table)} - {"__hipReportDevices"})


def link(source, program):
    """Against a library that has only HIP's names, and is gone when the program runs."""
    run("clang++", "-fPIE", *FLAGS, source, HERE / "names.so", "-Wl,-z,now", "-o", program)


CALLS = declared_calls()
write("names.c", "".join(f"void {call}(void) {{}}\n" for call in CALLS))
write("names.map", "hip_7.1 { global: *; };")
OPTIONS = "-Wl,-soname,libamdhip64.so.7,--version-script=names.map"
run("clang", "-shared", "names.c", OPTIONS, "-o", "names.so")
link(Path(__file__).parent / "Inputs/hip7.cpp", "hip7")
write("append.ll", """define amdgpu_kernel void @append(ptr %number, i32 %digit) {
  %old = load i32, ptr %number
  %shifted = mul i32 %old, 10
  %new = add i32 %shifted, %digit
  store i32 %new, ptr %number
  ret void }""")  # fmt: skip
run("kiln", "compile", "append.ll", "-t", "gfx942", "-o", "append.hsaco")


def messages(part):
    return run("kiln", "exec", HERE / "hip7", part, HERE / "append.hsaco").stderr


@case
def every_call_resolves():
    assert len(CALLS) > 500 and {"hipDrvLaunchKernelEx", "__hipRegisterVar"} < set(CALLS)
    declarations = "".join(f'extern "C" void {call}();\n' for call in CALLS)
    table = f"void (*volatile calls[])() = {{{', '.join(CALLS)}}};"
    link(write("all.cpp", f"{declarations}{table} int main() {{ return !calls[0]; }}"), "all")
    run("kiln", "exec", "./all")


@case
def what_is_not_supported_fails_by_name():
    listed = (SOURCE / "tools/hip-stand-in/Unsupported.def").read_text()
    names = re.findall(r"UNSUPPORTED\((\w+)\)", listed)
    assert "hipCreateTextureObject" in names
    script = """import ctypes, sys
hip = ctypes.CDLL("libamdhip64.so.7")
print({hip[name]() for name in sys.argv[1:]})"""
    done = run("kiln", "exec", "--", sys.executable, "-c", script, *names)
    assert done.stdout == "{801}\n"
    assert re.findall(r"(\w+) is not supported on the emulator", done.stderr) == names


@case
def the_device_and_its_limits():
    assert "the emulator gives each thread a stack of 16" in messages("device")


@case
def pools_and_pointers():
    assert not messages("memory")


@case
def launches_with_attributes():
    assert "of 'append' at once, not 1000" in messages("launches")


@case
def nodes_of_any_type():
    assert "has not been freed since its last launch" in messages("nodes")
    dot = Path("graph.dot").read_text()
    assert re.findall(r'label="(\w+)"', dot) == ["allocation", "memset", "append", "memcpy"]
    assert dot.count(" -> ") == 3


@case
def each_thread_captures_its_own_stream():
    assert not messages("capture")
