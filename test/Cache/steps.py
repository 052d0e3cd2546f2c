# RUN: %python %s
# REQUIRES: hip, ptxas, current-libs
"""An edit costs only the steps that it changed, and the binary is that of one whole compile."""

from pathlib import Path

from kilntest import SOURCE, WORKLOADS, case, edit, read, run, savings, write

MANY = (WORKLOADS / "many64.amd.ll").read_text()
TOGETHER = "the kernels' code was generated together, because "
UNCHANGED = "the device code is unchanged, and came from the cache"


def build(source, *options, chip="gfx90a"):
    """What `--time` says, once the binary has proved to be that of one job."""
    said = savings(source, "-t", chip, *options, "-o", "stepped")
    assert "separately" not in savings(
        source, "-t", chip, *options, "--no-cache", "-j1", "-o", "one"
    )
    assert read("stepped") == read("one")
    return said


def kernel(name, last="", steps=400):
    lines = [f"define amdgpu_kernel void @{name}(ptr addrspace(1) %p, i32 %v0) {{"]
    for step in range(steps):
        lines.append(f"%v{step + 1} = add i32 %v{step}, %v{step // 2}")
        lines.append(f"store volatile i32 %v{step + 1}, ptr addrspace(1) %p")
    return "\n".join([*lines, last, "ret void", "}", ""])


@case
def only_an_edited_kernel_gets_new_code():
    source = write("k.ll", MANY)
    # The other 16 are so small that they share a step.
    assert "48 kernels was generated separately; 0 came" in build(source)
    write(source, MANY.replace("fmul float %17, 3.0", "fmul float %17, 9.0", 1))
    assert "48 kernels was generated separately; 47 came" in build(source)
    assert "generated separately" in savings(source, "-t", "gfx90a", "--no-cache", "-j2")


@case
def the_dumped_assembly_is_that_of_the_whole_module():
    # Far branches and blocks have labels that are numbered through the module.
    loop = """br label %loop
loop:
  call void asm sideeffect "s_nop 0", ""()
  %more = load volatile i32, ptr addrspace(4) null
  %again = icmp ne i32 %more, 0
  br i1 %again, label %far, label %done
far:
  call void asm sideeffect "NOPS", ""()
  br label %loop
done:""".replace("NOPS", "s_nop 1\\0A" * 33000)
    helper = "define void @helper() noinline {\nstore volatile i32 1, ptr null\nret void\n}\n"
    calls = kernel("calls", "call void @helper()\n" + loop)
    source = write("k.ll", kernel("first", loop) + helper + calls + kernel("last", loop))
    for chip in ("gfx90a", "gfx1201"):
        assert "2 kernels was generated separately" in build(source, "--dump=d", chip=chip)
        whole = run("kiln", "compile", source, "-t", chip, "--emit=asm", "-o", "-").stdout
        (dumped,) = Path("d").glob(f"*/{chip}/4-asm.s")
        assert ".Lpost_getpc2" in whole and dumped.read_text() == whole


@case
def shared_memory_and_tables_keep_their_places():
    data = "@a = internal addrspace(3) global [9 x i32] poison\n"
    data += "@b = internal addrspace(3) global [5 x i64] poison\n"
    data += "@table = addrspace(4) constant [2 x i32] [i32 3, i32 4]\n"
    uses = [f"store volatile i32 %v0, ptr addrspace(3) @{name}\n" for name in "ab"]
    look_up = "%at = getelementptr i32, ptr addrspace(4) @table, i32 %v0\n"
    look_up += "%got = load volatile i32, ptr addrspace(4) %at"
    kernels = kernel("both", uses[0] + uses[1]) + kernel("second", uses[1] + look_up)
    assert "2 kernels was generated separately" in build(write("k.ll", data + kernels))


@case
def it_says_when_it_gives_way():
    two = kernel("a") + kernel("b")
    assert build(write("k.ll", kernel("a", steps=9) + kernel("b", steps=9))) == (
        TOGETHER + "they are small"
    )
    sets = kernel("a", 'call void asm sideeffect ".set n, 3", ""()')
    uses = kernel("b", 'call void asm sideeffect "s_nop n", ""()')
    assert build(write("k.ll", sets + uses)) == TOGETHER + "inline assembly has a directive"
    assert "assembly of its own" in build(write("k.ll", 'module asm ".set n, 3"\n' + two))
    assert "--asm-verbose" in build(write("k.ll", two), "--asm-verbose")
    assert "as a whole, because --mllvm" in build("k.ll", "--mllvm=-enable-misched=false")
    assert "line tables are one" in build(WORKLOADS / "many64.amd.mlir", "-g")


@case
def an_error_in_one_kernel_is_that_of_the_whole_module():
    for fault in ('call void asm sideeffect "s_unknown", ""()', "call void @missing()"):
        write("k.ll", kernel("a") + kernel("b", fault) + "declare void @missing()")
        request = ("kiln", "compile", "k.ll", "-t", "gfx90a")
        said = run(*request, status=1).stderr
        assert "error" in said and said == run(*request, "--no-cache", "-j1", status=1).stderr


@case
def an_edit_to_host_code_leaves_the_device_code():
    for name, chip in (("square.hip", "gfx90a"), ("square.cu", "sm_90")):
        source = write(name, (SOURCE / "examples" / name).read_text())
        assert UNCHANGED not in build(source, chip=chip)
        edit(source, "PASSED", "Passed")
        assert UNCHANGED in build(source, chip=chip)
        edit(source, "* in[i]", "+ in[i]")
        assert UNCHANGED not in build(source, chip=chip)


@case
def shared_code_still_belongs_to_its_own_host_code():
    # The host finds a static variable by a name that holds the source's hash.
    program = """#include <hip/hip_runtime.h>
#include <cstdio>
static __device__ int value;
__global__ void k() { value = 7; }
int main() {
  int got = 0;
  k<<<1, 1>>>();
  (void)hipMemcpyFromSymbol(&got, HIP_SYMBOL(value), sizeof got);
  printf("%d", got + ADDED);
}"""
    options = ("-t", "gfx90a", "--code-object-version=4", "--emit=exe", "-o", "program")
    for added in (1, 2):
        run("kiln", "compile", write("k.hip", program.replace("ADDED", str(added))), *options)
        assert run("kiln", "exec", "--", "./program").stdout == str(7 + added)
