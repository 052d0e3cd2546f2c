# RUN: %python %s
# REQUIRES: hip, ptxas, comgr, cuobjdump, clang-offload-bundler
"""From source, through edited assembly, to a program."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import comgr
from kilntest import SOURCE, case, code_of, edit, read, run, sections, write

NINE = "gfx900,gfx906,gfx908,gfx1010,gfx1030,gfx1100,gfx1101,gfx1102,gfx1103"
SHARED_CACHE = str(Path.cwd() / "shared-cache")


def kiln(*words, **options):
    """Shares a cache between the cases, since precompiling headers takes seconds."""
    return run("kiln", "compile", *words, "--cache-dir", SHARED_CACHE, **options)


def split_source(source, targets, folder="asm"):
    kiln(source, "-t", targets, "--emit", "asm", "-o", f"{folder}/")
    kiln(source, "--emit", "host-asm", "-o", f"{folder}/host.s")
    return sorted(Path(folder).iterdir())


def unbundle(bundle, target):
    Path("bundle").write_bytes(bundle)
    entry = f"--targets=hipv4-amdgcn-amd-amdhsa--{target}"
    run(
        "clang-offload-bundler", "--unbundle", "--type=o", entry, "--input=bundle", "--output=image"
    )
    return read("image")


@case
def three_commands_for_nine_targets():
    files = split_source(SOURCE / "examples/square.hip", NINE)
    assert len(files) == 10
    for target in NINE.split(","):
        edit(f"asm/square-{target}.s", "v_mul_f32", "v_add_f32")
    kiln(*files, "--emit", "exe", "-o", "square")
    assert (
        os.access("square", os.X_OK) and "libamdhip64" in run("llvm-readelf", "-d", "square").stdout
    )

    bundle = sections("square")[".hip_fatbin"]
    for target in NINE.split(","):
        image = unbundle(bundle, target)
        assert comgr.look_up(bundle, target) == image and bundle.index(image) % 4096 == 0
        assert str(comgr.metadata(image)["amdhsa.target"]).endswith(target)
        code = run("llvm-objdump", "-d", "image").stdout
        assert "v_add_f32" in code and "v_mul_f32" not in code


@case
def the_program_hands_the_runtime_its_bundle():
    spy = """#include <stdio.h>
    #include <stdlib.h>
    struct wrapper { unsigned magic, version; const char *bundle; };
    void __hipRegisterFatBinary(struct wrapper *w) {
      printf("%x %.24s %d", w->magic, w->bundle, (int)((size_t)w->bundle % 4096)); exit(0); }"""
    run("clang", "-shared", "-fPIC", write("spy.c", spy), "-o", "spy.so")
    source = SOURCE / "examples/square.hip"
    kiln(source, "-t", "gfx900,gfx1100", "--emit", "exe", "-o", "direct")
    shown = run("./direct", env={"LD_PRELOAD": "./spy.so"}).stdout
    assert shown == "48495046 __CLANG_OFFLOAD_BUNDLE__ 0"

    kiln(*split_source(source, "gfx900,gfx1100"), "--emit", "host-object", "-o", "square.o")
    run("clang++", "square.o", "-lamdhip64", "-o", "linked")
    assert run("./linked", env={"LD_PRELOAD": "./spy.so"}).stdout == shown
    for target in ("gfx900", "gfx1100"):
        images = [unbundle(sections(name)[".hip_fatbin"], target) for name in ("direct", "linked")]
        assert images[0] == images[1]


@case
def cuda_with_edited_ptx():
    files = split_source(SOURCE / "examples/square.cu", "sm_80,sm_90a,sm_100f")
    for ptx in Path("asm").glob("*.ptx"):
        write(ptx, re.sub(r"mul(\.rn)?\.f32", "add.f32", ptx.read_text()))
    for compress in ([], ["--compress"]):
        kiln(*files, "--emit", "exe", *compress, "-o", "square")
        ptx = run("cuobjdump", "-ptx", "square").stdout
        assert re.findall(r"\.target (\w+)", ptx) == ["sm_100f", "sm_80", "sm_90a"]
        assert ptx.count("add.f32") == 3 and not re.search(r"mul\S*f32", ptx)
        run("cuobjdump", "-xelf", "all", "square")
        kiln("asm/square-sm_80.ptx", "-o", "edited.cubin")
        assert code_of(next(Path().glob("square*sm_80.cubin"))) == code_of("edited.cubin")
    # The runtime takes the registration, then finds no GPU or runs the edit.
    done = subprocess.run(["./square"], capture_output=True, text=True)
    assert "CUDA: " in done.stderr or "FAILED" in done.stdout


@case
def several_sources_and_libraries_link_into_one_program():
    for name in ("a", "b"):
        kernel = f"static __global__ void k() {{}}\nvoid {name}() {{ k<<<1, 1>>>(); }}"
        write(f"{name}.hip", f"#include <hip/hip_runtime.h>\n{kernel}\n")
    write("hostonly.hip", "#include <hip/hip_runtime.h>\nint unused() { return 0; }")
    write("main.cpp", 'void a(), b(); extern "C" int seven();\nint main(int n, char **) {\n'
          "  if (n > 1) a(), b();\n  return seven(); }")  # fmt: skip
    run("clang", "-c", write("lib/seven.c", "int seven(void) { return 7; }"), "-o", "seven.o")
    run("llvm-ar", "rc", "lib/libseven.a", "seven.o")
    mixed = ["main.cpp", "a.hip", "hostonly.hip", *split_source("b.hip", "gfx900")]
    request = (*mixed, "-t", "gfx900", "--emit", "exe", "-o", "program")
    assert re.search(r"error: cannot link: .*seven", kiln(*request, status=1).stderr, re.S)
    assert not Path("program").exists()
    for libraries in (["-Llib", "-lseven"], ["lib/libseven.a"], ["lib/seven.c"]):
        kiln(*request, *libraries)
        run("./program", status=7)
    assert sections("program")[".hip_fatbin"].count(b"__CLANG_OFFLOAD_BUNDLE__") == 2

    kiln("a.hip", "b.hip", "-t", "gfx900", "--emit", "host-object", "-o", "both.o")
    kiln("main.cpp", "both.o", "seven.o", "--emit", "exe", "-o", "program")
    run("./program", status=7)


@case
def inputs_that_do_not_belong_together():
    def refused(*words):
        return kiln(*words, "--emit", "exe", "-o", "program", status=1).stderr

    for extension, target, device in (("hip", "gfx900", "s"), ("cu", "sm_80", "ptx")):
        source = shutil.copy(SOURCE / f"examples/square.{extension}", ".")
        split_source(source, target, extension)
        host, code = f"{extension}/host.s", f"{extension}/square-{target}.{device}"
        edit(source, "in[i] * in[i]", "in[i]")
        kiln(source, "--emit", "host-asm", "-o", "other.s")
        assert "from another source than the host code in other.s" in refused("other.s", code)
        assert f"two images for {target}" in refused(
            host, code, shutil.copy(code, f"copy.{device}")
        )
        assert "no input is device code" in refused(host)
        assert "no input is host code" in refused(code)
        edit(code, "_Z6square", "_Z6sqUare")
        assert "launches 'square(float*, float const*, unsigned int)'" in refused(host, code)

    write("rocm/include/hip/hip_runtime.h", "")
    split_source("square.hip", "gfx900")
    both = sorted(Path("asm").iterdir())
    assert "needs the HIP runtime, which was not found" in refused(*both, "--rocm-path", "rocm")
    assert "needs clang, which was not found; searched absent" in refused(
        *both, "--clang", "absent"
    )
    edit("asm/host.s", "\tretq", "\tnonsense")
    assert re.search(r"asm/host.s:\d+:2: error: invalid instruction", refused(*both))
