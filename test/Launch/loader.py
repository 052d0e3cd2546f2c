# RUN: %python %s
"""The emulator refuses the code objects that would not load or start on a GPU."""

from pathlib import Path

from kilntest import case, ir_kernel, result_of, run, write

write("k.ll", ir_kernel("store i32 7, ptr addrspace(1) %p"))
run("kiln", "compile", "k.ll", "-t", "gfx942", "-o", "k.s")
ASSEMBLY = Path("k.s").read_text()


def refusal(file):
    """clang makes the code object, so kiln has had no say in it."""
    run("clang", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-nogpulib", file, "-o", "k.hsaco")
    return run("kiln", "run", "k.hsaco", "k", "--grid=1", "--block=1", "i32[1]", status=1).stderr


@case
def a_kernel_must_be_global():
    local = ASSEMBLY.replace(".globl\tk", "")
    assert "'k' is local or hidden" in refusal(write("local.s", local))
    assert "'k' is local or hidden" in refusal(write("hidden.s", ".hidden k\n" + ASSEMBLY))
    assert result_of(write("mended.s", ".globl k\n" + local), "k", "i32[1]") == ["7"]


@case
def a_kernel_starts_at_a_multiple_of_256():
    shifted = ASSEMBLY.replace("\nk:", "\ns_nop 0\nk:")
    assert "04, but a GPU starts only at a multiple of 256" in refusal(write("shifted.s", shifted))
    mended = write("mended.s", shifted.replace("\nk:", "\n.p2align 8\nk:"))
    assert result_of(mended, "k", "i32[1]") == ["7"]


@case
def a_weak_symbol_must_be_defined():
    body = "store ptr addrspace(1) @hook, ptr addrspace(1) %p"
    weak = write("weak.ll", "@hook = extern_weak addrspace(1) global i32\n" + ir_kernel(body))
    assert "'hook', which it does not define; AMD's loader refuses" in refusal(weak)
