# RUN: %python %s
# REQUIRES: hip, ptxas, current-libs
"""Precompiled headers are used, and never change the program."""

from pathlib import Path

from kilntest import SOURCE, case, edit, read, refusal, result_of, run, savings, write

RUNTIME = "#include <hip/hip_runtime.h>\n"
KERNEL = 'extern "C" __global__ void k(int *p) { *p = VALUE; }\n'
OPTIONS = ("-t", "gfx942", "-Ilib")
MADE, USED = "were precompiled for the next time", "came precompiled"


def build(source, *options):
    """What `--time` says, once the binary has proved to be that of `--no-cache`."""
    said = savings(source, *options, "-o", "out")
    assert "because there is no cache" in savings(source, *options, "--no-cache", "-o", "plain")
    assert read("out") == read("plain")
    return said


def check(value, said, *defines):
    assert said in build("k.hip", *OPTIONS, *defines)
    assert result_of("out", "k", "i32[1]") == [str(value)]


def with_library(header, before=""):
    write("lib/lib.h", header)
    write("k.hip", before + RUNTIME + "#include <lib.h>\n" + KERNEL)


def touch_source():
    write("k.hip", Path("k.hip").read_text() + "// more\n")


@case
def cuda_files_use_them():
    source = write("square.cu", (SOURCE / "examples/square.cu").read_text())
    assert MADE in build(source, "-t", "sm_90")
    edit(source, "* in[i]", "+ in[i]")
    assert USED in build(source, "-t", "sm_90")


@case
def a_library_from_an_include_folder_is_among_them():
    with_library("#pragma once\n#define VALUE (11 + own())\n", before="/* a */ // b\n")
    edit("k.hip", "extern", "__device__ int own() { return OWN; }\nextern")
    check(12, f"2 leading includes {MADE}", "-DOWN=1")
    check(13, f"2 leading includes {USED}", "-DOWN=2")
    edit("lib/lib.h", "11", "22")
    check(24, MADE, "-DOWN=2")


@case
def they_get_every_define_that_can_reach_them():
    header = "#define JOIN(a, b) a##b\n#if LIB_TILE >= 64 || JOIN(PAS, TED)\n#define VALUE 2\n"
    with_library(header + "#else\n#define VALUE 1\n#endif\n")
    check(1, MADE, "-DMY_TILE=32", "-DLIB_TILE=MY_TILE")
    check(2, MADE, "-DMY_TILE=64", "-DLIB_TILE=MY_TILE")
    check(2, MADE, "-DPASTED=1")


@case
def a_header_without_a_guard_is_read_as_often_as_it_is_included():
    with_library("#ifdef VALUE\n#undef VALUE\n#define VALUE 2\n#else\n#define VALUE 1\n#endif\n")
    check(1, MADE)
    edit("k.hip", "extern", "int later;\n#include <lib.h>\nextern")
    check(2, USED)


@case
def lines_and_counters_go_on():
    with_library("constexpr int first = __COUNTER__;\n#define VALUE __LINE__ * 10 + __COUNTER__\n")
    check(31, MADE)
    edit("k.hip", RUNTIME, "\n" + RUNTIME)
    check(41, USED)


@case
def a_file_from_windows_uses_them_too():
    with_library("#define VALUE __LINE__\n")
    check(3, MADE)
    source = Path("k.hip").read_text()
    # clang gets UTF-16 converted, on standard input, and so with another search path.
    for encoding, said in (("utf-8-sig", USED), ("utf-16", MADE), ("utf-16", USED)):
        Path("k.hip").write_text(f"{source}// {said}", encoding=encoding, newline="\r\n")
        check(3, said)


@case
def what_follows_a_define_in_the_source_is_left_out():
    with_library("#ifdef EARLY\n#define VALUE 2\n#else\n#define VALUE 1\n#endif\n")
    edit("k.hip", RUNTIME, RUNTIME + "#define EARLY\n")
    check(2, f"1 leading include {MADE}")


@case
def they_give_way_to_the_date():
    with_library("constexpr char day[] = __DATE__;\n#define VALUE sizeof day\n")
    check(12, "not precompiled, because they use __DATE__")


@case
def they_give_way_where_clang_would_forget_something():
    # That the host uses this variable is not stored, and the device would then drop it.
    header = "static __device__ int unseen = 5;\nvoid *where() { return &unseen; }\n"
    with_library(header + "#define VALUE 1\n")
    for _ in range(2):
        check(1, "not precompiled, because that would change the program")
        assert "unseen" in run("llvm-nm", "out").stdout
        touch_source()


@case
def a_later_overload_still_counts_in_a_librarys_template():
    header = """namespace lib { struct Tag {}; }
__device__ inline int pick(...) { return 1; }
template <class T> __device__ int choose(T tag) { return pick(tag); }
__device__ inline int chosen() { return choose(lib::Tag()); }
#define VALUE chosen()
"""
    with_library(header)
    check(1, MADE)
    edit("k.hip", "extern", "namespace lib { __device__ int pick(Tag) { return 2; } }\nextern")
    check(2, USED)


@case
def messages_are_those_of_a_plain_run():
    with_library("#warning mind\n#define VALUE 1\n", before="\n\n")
    for _ in range(2):
        said = run("kiln", "compile", "k.hip", *OPTIONS).stderr
        assert "k.hip:4:" in said
        assert said == run("kiln", "compile", "k.hip", *OPTIONS, "--no-cache").stderr
        touch_source()
    edit("k.hip", "VALUE", "absent")
    assert refusal("k.hip", *OPTIONS) == refusal("k.hip", *OPTIONS, "--no-cache")
