# RUN: %python %s
# REQUIRES: hip
"""A dump's folder is named by what the user wrote, and jobs may share it."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from kilntest import INPUTS, case, compiled, edit, ir_kernel, read, result_of, run, write

GFX = ("-t", "gfx942")
OPENCL = "kernel void k(global int *p) { *p = VALUE; }\n"


def name(*words, **options):
    folder = Path("named").absolute()
    shutil.rmtree(folder, ignore_errors=True)
    run("kiln", "compile", *words, *GFX, "--dump", folder, "-o", "/dev/null", **options)
    (only,) = os.listdir(folder)
    return only


@case
def the_name_does_not_depend_on_the_cache_or_on_spelling():
    lines = ("<hip/hip_runtime.h>", "<library.h>", '"own.h"', "<complex>")
    write("src/k.hip", "".join(f"#include {line}\n" for line in lines) + "__global__ void k() {}")
    write("src/own.h", "// Mine.")
    write("lib/library.h", "// Ours.")
    Path("link").symlink_to("src")
    here = Path.cwd()
    names = {name("src/k.hip", "-Ilib") for _ in ("cold", "cached")}
    names.add(name("k.hip", "-I../lib", "--no-cache", cwd="src"))
    names.add(name(here / "link/k.hip", f"-I{here}/lib/", "-I/usr/include", "-O1"))
    names.add(name("./src//k.hip", env={**os.environ, "CPATH": str(here / "lib")}))
    assert len(names) == 1, names


@case
def the_name_depends_on_every_file_that_the_user_wrote():
    here = Path.cwd()
    write("src/k.cl", "#include <v.h>\n" + OPENCL)
    write("src/plain.cl", "#ifndef VALUE\n#define VALUE 0\n#endif\n" + OPENCL)
    run("kiln", "compile", write("k.ll", ir_kernel()), *GFX, "-o", "base.s")
    write("k.s", '.include "outer.inc"\n' + Path("base.s").read_text())
    write("outer.inc", '.include "v.inc"\n')
    write("k.S", '#include "v.h"\n' + Path("base.s").read_text())
    define = "#define VALUE {}\n"
    ways = [
        ("far/v.h", define, ["src/k.cl", f"--clang-option=-isystem{here}/far"]),
        ("v.h", define, ["src/plain.cl", f"--clang-option=-include{here}/v.h"]),
        ("flags", "-DVALUE={}", ["src/plain.cl", "--clang-option=@flags"]),
        ("v.inc", ".set VALUE, {}\n", ["k.s"]),
        ("v.h", define, ["k.S"]),
        ("library.ll", "@value = constant i32 {}\n", ["k.ll", "--link=library.ll"]),
    ]
    for file, text, words in ways:
        names = []
        for value in (1, 2, 1):
            write(file, text.format(value))
            names.append(name(*words))
        assert names[0] == names[2] == name(*words, "--no-cache") != names[1], file
    for source, option in (("k.s", "-DX="), ("src/plain.cl", "--clang-option=-DVALUE=")):
        assert name(source, f"{option}1") != name(source, f"{option}2")


@case
def an_edit_may_bring_a_library_of_its_own():
    write("k.ll", ir_kernel("store i32 1, ptr addrspace(1) %p"))
    run("kiln", "compile", "k.ll", *GFX, "--dump=d")
    (ir,) = Path("d").glob("*/*/1-ir.ll")
    edit(ir, "store i32 1", "%v = call i32 @seven()\nstore i32 %v")
    write(ir, ir.read_text() + "declare i32 @seven()\n")
    write("library.ll", "define i32 @seven() { ret i32 7 }")
    compiled("k.ll", *GFX, "--replace=d", "--strict-replace", "--link=library.ll", "-o", "out")
    assert result_of("out", "k", "i32[1]") == ["7"]


def replaced(*words):
    module = compiled(*words, *GFX, "--replace=d", "--dump=d", "-o", "out")
    return bool(module["replaced"]) and result_of("out", "k", "i32[1]") == ["2222"]


@case
def folders_of_version_1_keep_their_edits():
    shutil.copytree(INPUTS / "formats/sources-dump-1", "d")
    shutil.copytree(INPUTS / "formats/sources", "src")
    for words in (["src/included.s"], ["src/flagged.cl", "--clang-option=@src/flags.txt"]):
        for more in ([], [], ["--no-cache"]):
            assert replaced(*words, *more, "--replace=d"), words
    edit("src/own.h", "1110", "1109")
    assert not replaced("src/flagged.cl", "--clang-option=@src/flags.txt")


@case
def version_1_counted_the_systems_headers_beside_a_bare_file_name():
    write("k.cl", "#define VALUE 1111\n" + OPENCL)
    resources = Path(run("clang", "-print-resource-dir").stdout.strip())
    # A copy of the header counts as the user's, which gives the name of version 1.
    shutil.copy(resources / "include/opencl-c-base.h", "copy.h")
    run("kiln", "compile", "k.cl", *GFX, "--clang-option=-includecopy.h", "--dump=d")
    (folder,) = Path("d").glob("*/gfx942")
    edit(folder / "4-asm.s", "0x457", "2222")
    assert not replaced("k.cl")
    record = json.loads(read(folder / ".kiln-dump.json"))
    del record["naming"]
    write(folder / ".kiln-dump.json", json.dumps(record))
    assert replaced("k.cl") and replaced("k.cl", "--no-cache")


@case
def parallel_jobs_never_take_each_others_files_for_edits():
    divide = "%x = load float, ptr addrspace(1) %p\n%y = fdiv float 3.0, %x\n"
    write("k.ll", ir_kernel(divide + "store float %y, ptr addrspace(1) %p"))
    variants = (["-O0"], ["-O3"], ["--fast-math"], ["--split"])
    wanted = []
    for words in variants:
        run("kiln", "compile", "k.ll", *GFX, *words, "-o", "plain")
        wanted.append(read("plain"))
    common = ["kiln", "compile", "k.ll", *GFX, "--dump=d", "--replace=d", "-o", "-"]
    for _ in range(40):
        shutil.rmtree("d", ignore_errors=True)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        jobs = [subprocess.Popen([*common, *words], **pipes) for words in variants * 2]
        for job, binary in zip(jobs, wanted * 2, strict=True):
            made, said = job.communicate()
            assert made == binary and b"warning" not in said and b"note" not in said, said
