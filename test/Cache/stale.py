# RUN: %python %s
# REQUIRES: hip, clang-23
"""A cached result equals that of --no-cache. SEEDS sets how many random histories are tried."""

import os
import random
import shutil
import subprocess
import time
from pathlib import Path

from kilntest import (
    BUILD,
    CLANG_23,
    SQUARE,
    Library,
    case,
    compiled,
    edit,
    ir_kernel,
    read,
    result_of,
    run,
    savings,
    write,
)

GFX = ("-t", "gfx942")
OPENCL = "kernel void k(global int *p) { *p = VALUE; }\n"
HIP = 'extern "C" __attribute__((global)) void k(int *p) { *p = VALUE; }\n'


def assembly(first_lines):
    write("base.ll", ir_kernel("store i32 1111, ptr addrspace(1) %p"))
    run("kiln", "compile", "base.ll", *GFX, "-o", "base.s")
    return first_lines + Path("base.s").read_text().replace("0x457", "VALUE")


def stored(*words, **options):
    """What the kernel stores. It must be as without the cache, and cached from now on."""
    compiled(*words, *GFX, "-o", "first.co", **options)
    assert compiled(*words, *GFX, "-o", "again.co", **options)["cached"], savings(*words, *GFX)
    compiled(*words, *GFX, "-o", "fresh.co", "--no-cache", **options)
    assert read("first.co") == read("again.co") == read("fresh.co")
    return int(result_of("first.co", "k", "i32[1]")[0])


def for_clang(*words):
    return [f"--clang-option={word}" for word in words]


@case
def a_new_header_hides_another_on_every_search_path():
    write("k.cl", '#include "deep/er/v.h"\n' + OPENCL)
    write("last/deep/er/v.h", "#define VALUE 1\n")
    words = ["k.cl", "-Ii", *for_clang("-iquote", "q", "-isystem", "s", "-idirafter", "last")]
    variables = {**os.environ, "CPATH": "cpath", "C_INCLUDE_PATH": "c"}
    assert stored(*words, env=variables) == 1
    for value, folder in enumerate(("c", "s", "cpath", "i", "q", "."), start=2):
        write(f"{folder}/deep/er/v.h", f"#define VALUE {value}\n")
        assert stored(*words, env=variables) == value


@case
def a_header_that_was_only_asked_for_counts():
    test = '#if __has_include("v.h")\n#define VALUE 2\n#else\n#define VALUE 1\n#endif\n'
    write("lib/asks.h", test)
    for source in (write("k.cl", test + OPENCL), write("k.hip", "#include <asks.h>\n" + HIP)):
        assert stored(source, "-Ilib") == 1
        write("lib/v.h", "")
        assert stored(source, "-Ilib") == 2
        os.remove("lib/v.h")
        assert stored(source, "-Ilib") == 1


@case
def a_header_beside_the_source_hides_a_precompiled_one():
    write("k.hip", '#include "v.h"\n' + HIP)
    write("lib/v.h", "#define VALUE 1\n")
    assert "1 leading include" in savings("k.hip", "-Ilib", *GFX) and stored("k.hip", "-Ilib") == 1
    write("v.h", "#define VALUE 2\n")
    assert stored("k.hip", "-Ilib") == 2


@case
def files_that_clangs_options_name_count():
    write("k.cl", OPENCL)
    write("outer.rsp", "@inner.rsp")
    ways = {
        "inner.rsp": (["@outer.rsp"], "-DVALUE={}"),
        "my.cfg": (["--config=./my.cfg"], "-DVALUE={}"),
        "forced.h": (["-include", "forced.h"], "#define VALUE {}\n"),
        "macros.h": (["-imacros", "macros.h"], "#define VALUE {}\n"),
    }
    for file, (words, text) in ways.items():
        for value in (1, 2):
            write(file, text.format(value))
            assert stored("k.cl", *for_clang(*words), "--depfile=k.d") == value
        assert file in Path("k.d").read_text()


@case
def the_same_words_in_another_folder_name_other_files():
    for value in (1, 2):
        write(f"{value}/k.cl", OPENCL)
        write(f"{value}/flags", f"-DVALUE={value}")
        write(f"{value}/llvm", f"-amdgpu-kernarg-preload-count={value - 1}")
    for value in (1, 2):
        os.chdir(str(value))
        assert stored("k.cl", "--clang-option=@flags", "--mllvm=@llvm") == value
        os.chdir("..")


@case
def files_that_llvms_options_name_count():
    loop = "kernel void k(global int *p) { for (int i = 0; i < p[0]; ++i) p[i] ^= p[i * 7]; }"
    run("kiln", "compile", write("k.cl", loop), *GFX, "--emit=ir", "-o", "k.ll")
    for llvm in ({}, {"llvm": CLANG_23}):
        with Library(target="gfx942", mllvm="@options", **llvm) as kiln:
            binaries = set()
            for count in (1, 4, 1):
                write("options", f"-unroll-count={count}")
                binaries.add(binary := kiln.binary(Path("k.ll")))
                assert binary == kiln.binary(Path("k.ll"), no_cache=1)
            assert len(binaries) == 2


@case
def what_assembly_includes_counts():
    write("k.s", assembly('.INCLUDE "v.inc"\n'))
    for llvm in ((), ("--llvm", CLANG_23)):
        shutil.rmtree("a", ignore_errors=True)
        for value, folder in enumerate("bba"):
            write(f"{folder}/v.inc", '.include "w.inc"\n')
            write(f"{folder}/w.inc", f".set VALUE, {value}\n")
            assert stored("k.s", "-Ia", "-Ib", *llvm) == value


@case
def what_inline_assembly_includes_counts():
    include = f".include \\22{Path('v.inc').absolute()}\\22"
    body = f'%v = call i32 asm "{include}\\0Av_mov_b32 $0, VALUE", "=v"()\n'
    write("k.ll", ir_kernel(body + "store i32 %v, ptr addrspace(1) %p"))
    for value in (1, 2):
        write("v.inc", f".set VALUE, {value}\n")
        assert stored("k.ll") == value


def clang_with(name, before="", after=""):
    """A clang that does something around its compile."""
    script = f'#!/bin/bash\n{before}\n{shutil.which("clang")} "$@" || exit\n{after}\n'
    write(name, script).chmod(0o755)
    return f"--clang=./{name}"


@case
def a_header_saved_during_the_compile_is_not_cached_as_read():
    # Another program's doing, as an editor's is: the watch does not follow it.
    clang = clang_with("saves", after="env -i /bin/sh -c '! test -e new || /bin/cat new > v.h'")
    write("k.cl", '#include "v.h"\n' + OPENCL)
    for wait in (0, 2.1):  # From then on, its status alone tells.
        write("v.h", "#define VALUE 1\n")
        write("new", "#define VALUE 2\n")
        time.sleep(wait)
        assert "v.h changed during the compile" in savings("k.cl", *GFX, clang)
        os.remove("new")
        assert stored("k.cl", clang) == 2


@case
def the_time_is_never_cached():
    write("k.cl", "#define GLUE(a, b) a##b\n#define VALUE STAMP[7]\n" + OPENCL)
    write("k.hip", "#include <stamp.h>\n#define VALUE stamp[7]\n" + HIP)
    write("lib/stamp.h", "#define GLUE(a, b) a##b\nconstexpr char stamp[] = STAMP;\n")
    for source in ("k.cl", "k.hip"):
        for macro in ("__TIME__", "__TIMESTAMP__", "GLUE(__DA,TE__)"):
            words = (source, *GFX, "-Ilib", f"-DSTAMP={macro}")
            assert "not cached, because clang used the date or the time" in savings(*words)
            assert not compiled(*words)["cached"]
    fixed = {**os.environ, "SOURCE_DATE_EPOCH": "7"}
    assert stored("k.cl", "-DSTAMP=__TIME__", env=fixed) == ord("7")
    assert stored(write("word.cl", "// __TIME__\n#define VALUE 1\n" + OPENCL)) == 1


@case
def what_kiln_cannot_see_or_replay_is_not_cached():
    write("k.cl", '#include "v.h"\n' + OPENCL)
    write("v.h", "#define VALUE 1\n")
    hidden = clang_with("hides", before="unset LD_PRELOAD")
    assert "not cached, because kiln did not see clang open" in savings("k.cl", *GFX, hidden)
    run("kiln", "compile", "k.cl", *GFX, hidden, "--depfile=k.d")
    assert "v.h" in Path("k.d").read_text()
    for _ in range(2):
        said = savings("k.cl", *GFX, *for_clang("-Xclang", "-stats-file=figures"))
        assert "not cached, because clang writes figures" in said
        os.remove("figures")


@case
def a_shared_library_of_clangs_counts():
    def build(value):
        code = f'#include <stdlib.h>\nvoid choose(void) {{ setenv("CPATH", "{value}", 1); }}'
        run("clang", "-shared", "-fPIC", write("lib.c", code), "-o", "libchoice.so")
        write(f"{value}/v.h", f"#define VALUE {value}\n")

    build(1)
    main = f'int main(int n, char **w) {{ choose(); execv(*w = "{shutil.which("clang")}", w); }}'
    write("main.c", "#include <unistd.h>\nvoid choose(void);\n" + main)
    run("clang", "main.c", "-L.", "-lchoice", "-Wl,-rpath,$ORIGIN", "-o", "my-clang")
    write("k.cl", "#include <v.h>\n" + OPENCL)
    assert stored("k.cl", "--clang=./my-clang") == 1
    build(2)
    assert stored("k.cl", "--clang=./my-clang") == 2


@case
def the_front_ends_code_is_part_of_kilns_build():
    inputs = run("ninja", "-C", BUILD, "-t", "query", "tools/kiln-worker/build-id.txt").stdout
    parts = ("FrontEnd", "JobRunner", "UserFiles", "Compile")
    assert all(f"libkiln{part}.a" in inputs for part in parts)


@case
def what_llvm_prints_reaches_the_user():
    for _ in range(2):
        done = run("kiln", "compile", SQUARE, *GFX, "--mllvm=-time-passes", "--log", "--time")
        assert "InstCombinePass" in done.stdout and "Greedy Register Allocator" in done.stdout
        assert "not cached, because -time-passes" in done.stdout
    sums = "float a[64]; for (int i = 0; i < 64; ++i) a[i] = p[i]; for (int j = 0; j < n; ++j) "
    sums += "for (int i = 0; i < 64; ++i) a[i] = a[i] * p[j] + a[63 - i]; "
    sums += "for (int i = 0; i < 64; ++i) p[i] = a[i];"
    limit = "__attribute__((amdgpu_num_vgpr(16)))"
    write("k.cl", f"{limit} kernel void k(global float *p, int n) {{\n{sums} }}")
    for llvm in ((), (), ("--llvm", CLANG_23)):
        said = run("kiln", "compile", "k.cl", *GFX, *llvm, "--clang-option=-Rpass-missed=regalloc")
        assert "spills" in said.stderr and "note:" in said.stderr, said.stderr
    said = run("kiln", "compile", "k.cl", *GFX, "--clang-option=-Rpass-analysis=kernel-res").stderr
    assert "k.cl:1" in said and "VGPRs: " in said


class History:
    """A project that is edited at random, and whose files often return to what they were."""

    FOLDERS = (".", "src", "a", "b", "a/sub", "cpath")

    def __init__(self, seed):
        self.chance, self.options, self.path = random.Random(seed), {}, "cpath"
        self.done = []
        leading = '#include <one.h>\n#include "two.h"\n'
        value = "#define VALUE ONE + 10 * TWO + 100 * MAYBE + 1000 * FLAG + 10000 * 0\n"
        maybe = "#if __has_include(<three.h>)\n#include <three.h>\n#else\n#define THREE 0\n#endif\n"
        value = maybe + "#ifndef FLAG\n#define FLAG 0\n#endif\n" + value.replace("MAYBE", "THREE")
        write("src/k.cl", leading + value + OPENCL)
        write("src/k.hip", leading + value + HIP)
        code = assembly('.include "one.inc"\n.include "two.inc"\n.set VALUE, ONE + 10 * TWO\n')
        write("src/k.s", code)
        write("src/k.S", leading + assembly("#define VALUE ONE + 10 * TWO\n"))
        for name in ("one", "two"):
            self.define("last", name)
        self.response_file()

    def define(self, folder, name):
        value = self.chance.randrange(5)
        write(f"{folder}/{name}.h", f"#pragma once\n#define {name.upper()} {value}\n")
        write(f"{folder}/{name}.inc", f".set {name.upper()}, {value}\n")

    def header(self):
        # The first two folders hide all others, so they get few.
        (folder,) = self.chance.choices([*self.FOLDERS, "last"], [1, 1, 4, 4, 3, 4, 4])
        self.define(folder, self.chance.choice(["one", "two", "three"]))

    def removal(self):
        found = sorted(path for path in Path().rglob("*.h") if path.parts[0] != "last")
        if found:
            path = self.chance.choice(found)
            path.unlink()
            path.with_suffix(".inc").unlink()

    def link(self):
        Path("linked").unlink(missing_ok=True)
        Path("linked").symlink_to(self.chance.choice(self.FOLDERS))

    def search_path(self):
        folders = self.chance.sample(["a", "b", "a/sub", "linked"], self.chance.randrange(4))
        self.options["folders"] = [f"-I{folder}" for folder in folders]
        self.path = ":".join(self.chance.sample(["cpath", "b"], self.chance.randrange(3)))

    def response_file(self):
        write("flags", self.chance.choice(["", "-DFLAG=1", "-DFLAG=2", "-Ib"]))

    def option(self):
        choices = ["-O1", "-O3", "--clang-option=@flags", "-DFLAG=3", "--mllvm=-enable-misched=0"]
        self.options["other"] = self.chance.sample(choices, self.chance.randrange(2))

    def source(self):
        old, new = ("10000 * 0", "10000 * 1")
        for source in map(Path, ("src/k.cl", "src/k.hip")):
            edit(source, *((old, new) if old in source.read_text() else (new, old)))

    def step(self):
        edits = [self.header] * 4 + [self.removal] * 2 + [self.search_path] * 2
        change = self.chance.choice(
            [*edits, self.link, self.response_file, self.option, self.source]
        )
        change()
        self.done.append(change.__name__)

    def outcome(self, source, *more):
        words = [word for group in self.options.values() for word in group]
        command = ["kiln", "compile", source, *GFX, *words, "-Ilast", "-o", "-", "--time", *more]
        done = subprocess.run(command, capture_output=True, env={**os.environ, "CPATH": self.path})
        assert done.returncode == 0, done.stderr
        return done.stdout, b"(cached;" in done.stderr


@case
def random_edits_never_leave_a_stale_result():
    for seed in range(int(os.environ.get("SEEDS", 1))):
        Path(str(seed)).mkdir()
        os.chdir(str(seed))
        history, binaries, hits = History(seed), set(), 0
        for step in range(60):
            history.step()
            # HIP takes a second each time.
            for source in ["src/k.cl", "src/k.s", "src/k.S"] + ["src/k.hip"] * (step % 6 == 0):
                binary, was_cached = history.outcome(source)
                assert binary == history.outcome(source, "--no-cache")[0], (seed, history.done)
                binaries.add(binary)
                hits += was_cached
        # Neither a cache that never hits nor edits without an effect would pass.
        assert hits > 30 and len(binaries) > 20, (hits, len(binaries))
        os.chdir("..")
