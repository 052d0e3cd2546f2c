# RUN: %python %s
# REQUIRES: ptxas, cuobjdump, nvdisasm
"""PTX, SASS, and patching fatbins and CUDA programs."""

import re
from pathlib import Path

from editing import disasm
from kilntest import CUDA, SOURCE, case, code_of, edit, read, report, run, sections, write

KERNEL = """
.visible .entry NAME(.param .u64 out) {
  .reg .b32 %r<2>;
  .reg .b64 %rd<2>;
  ld.param.u64 %rd1, [out];
  ld.global.u32 %r1, [shared];
  add.s32 %r1, %r1, NUMBER; // }
  st.global.u32 [%rd1], %r1;
  ret;
}
"""
PTX = ".version 8.0\n.target sm_80\n.address_size 64\n.global .u32 shared[2] = {1, 2};\n"
PTX += KERNEL.replace("NAME", "one").replace("NUMBER", "0x1111")
PTX += KERNEL.replace("NAME", "two").replace("NUMBER", "0x2222")


def fatbin(*flags):
    """By NVIDIA's tools: two cubins, and the PTX of both."""
    write("k.ptx", PTX)
    images = ["--image3=kind=ptx,sm=80,file=k.ptx"]
    for sm in (80, 86):
        run("ptxas", f"-arch=sm_{sm}", "k.ptx", "-o", f"{sm}.cubin")
        images.append(f"--image3=kind=elf,sm={sm},file={sm}.cubin")
    run("fatbinary", "--create=original.fatbin", "-64", *images, *flags)
    return "original.fatbin"


def numbers(file, kind):
    shown = run("cuobjdump", kind, file).stdout
    return sorted(re.findall(r"0x([1-9])\1{3}\b(?!\w| \*/)", shown))


def refused(file, *options):
    return run("kiln", "patch", file, *options, "-o", "refused", status=1).stderr


@case
def ptx_where_there_is_some_else_sass():
    disasm(fatbin(), "-t", "sm_86", output="shown.ptx")
    assert ".entry one" in read("shown.ptx").decode()
    assert "read-only" in disasm("original.fatbin", "-t", "sm_86", "--sass", "--kernel", "two")
    sass = read("k.s").decode()
    assert sass.startswith("// Read-only SASS") and "0x2222" in sass and "0x1111" not in sass
    assert "SASS is read-only" in refused("original.fatbin", "--with", "k.s")
    disasm("80.cubin")
    assert "0x1111" in read("k.s").decode()
    error = run("kiln", "disasm", "80.cubin", "--cuda-path", "absent", status=1).stderr
    assert "needs nvdisasm" in error and "absent/bin" in error


@case
def edited_ptx_reaches_the_cubins_too():
    for flags in (
        ["--compress=false"],
        ["--compress-all", "--compress-mode=speed"],
        ["--compress-all"],
    ):
        original = fatbin(*flags)
        for selection in ([], ["--kernel", "one"]):
            disasm(original, *selection, output="edited.ptx")
            assert (".entry two" in read("edited.ptx").decode()) == (not selection)
            run("kiln", "patch", original, "--with", "edited.ptx", "-o", "same.fatbin")
            assert read("same.fatbin") == read(original)
            edit("edited.ptx", "0x1111", "0x3333")
            done = run("kiln", "patch", original, "--with", "edited.ptx", "-o", "patched.fatbin")
            assert ("its 1 other kernel may change" in done.stderr) == bool(selection)
            assert numbers("patched.fatbin", "-ptx") == ["2", "3"]
        assert numbers("patched.fatbin", "-sass") == ["2", "2", "3", "3"]
        before, after = (report("info", f)["modules"] for f in (original, "patched.fatbin"))
        assert [m["image"]["compression"] for m in after] == [
            m["image"]["compression"] for m in before
        ]


@case
def cubins_are_replaced_whole():
    original = fatbin()
    run(
        "ptxas", "-arch=sm_86", write("new.ptx", PTX.replace("0x2222", "0x4444")), "-o", "new.cubin"
    )
    done = run("kiln", "patch", original, "--with", "new.cubin", "-o", "patched.fatbin")
    assert "the PTX for sm_80 beside this cubin is not changed" in done.stderr
    assert numbers("patched.fatbin", "-sass") == ["1", "1", "2", "4"]
    run("kiln", "patch", "86.cubin", "--with", "new.ptx", "-o", "patched.cubin")
    assert code_of("patched.cubin") == code_of("new.cubin")
    assert "only as a whole" in refused("86.cubin", "--with", "new.ptx", "--kernel", "one")


@case
def mistakes_are_refused():
    original = fatbin()
    for old, new, cause in (
        ("(.param .u64 out)", "(.param .u64 out, .param .u32 more)", "arguments of kernel 'one'"),
        ("add.s32", "nonsense.s32", r"edited.ptx:\d+.*nonsense"),
        ("{1, 2}", "{1, 3}", "'shared' differs"),
    ):
        disasm(original, "--kernel", "one", output="edited.ptx")
        edit("edited.ptx", old, new)
        assert re.search(cause, refused(original, "--with", "edited.ptx"), re.S), cause


@case
def a_cuda_program_registers_the_grown_fatbin():
    spy = """#include <stdio.h>
    #include <stdlib.h>
    struct wrapper { unsigned magic, version; const unsigned long *fatbin; };
    void __wrap___cudaRegisterFatBinary(struct wrapper *w) {
      fwrite(w->fatbin, 1, 16 + w->fatbin[1], fopen("registered.fatbin", "w")); exit(0); }"""
    source = SOURCE / "examples/square.cu"
    run("kiln", "compile", source, "-t", "sm_80", "--emit", "host-object", "-o", "square.o")
    runtime = ("-Wl,--wrap=__cudaRegisterFatBinary", next(CUDA.glob("lib*/libcudart_static.a")))
    run("clang++", "square.o", *runtime, "-xc", write("spy.c", spy), "-o", "program")
    disasm("program", output="k.ptx")
    write("k.ptx", re.sub(r"mul(\.rn)?\.f32", "div.rn.f32", Path("k.ptx").read_text()))
    run("kiln", "patch", "program", "--with", "k.ptx", "-o", "patched")
    run("strip", "patched")
    run("./patched")
    for file in ("registered.fatbin", "patched"):
        assert "div.rn.f32" in run("cuobjdump", "-ptx", file).stdout, file
        assert "MUFU.RCP" in run("cuobjdump", "-sass", file).stdout, file


@case
def the_compatibility_record_is_fatbinarys():
    """It says which of the chip's features a cubin uses, so it changes with the code."""
    plain = PTX.replace(".version 8.0", ".version 8.7").replace("sm_80", "sm_100a")
    fancy = plain.replace("ret;", "tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned; ret;")
    for name, ptx in (("plain", plain), ("fancy", fancy)):
        run("ptxas", "-arch=sm_100a", write("k.ptx", ptx), "-o", f"{name}.cubin")
    assert sections("plain.cubin")[".nv.compat"] != sections("fancy.cubin")[".nv.compat"]
    for flags in ([], ["--ident=source.cu"]):
        for name in ("plain", "fancy"):
            image = f"--image3=kind=elf,sm=100a,file={name}.cubin"
            run("fatbinary", f"--create={name}.fatbin", "-64", "--compress=false", *flags, image)
        for old, new in (("plain", "fancy"), ("fancy", "plain")):
            run("kiln", "patch", f"{old}.fatbin", "--with", f"{new}.cubin", "-o", "patched")
            assert read("patched") == read(f"{new}.fatbin")
