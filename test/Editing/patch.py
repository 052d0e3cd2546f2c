# RUN: %python %s
# REQUIRES: comgr, clang-offload-bundler, rocrand
"""Patching AMD code objects and bundles."""

import ctypes
import os
import re
import shutil
from pathlib import Path

import comgr
from check_round_trip import code_objects, differences
from editing import LINKED, build, disasm, facts, grow, launch, scaled
from kilntest import Library, case, edit, read, report, run, write

FIRST = [scaled(x) + 100 + 0x777 for x in range(64)]
SECOND = [scaled(x) - 100 for x in range(64)]


def patch(file, *options, output="patched", status=0):
    return run("kiln", "patch", file, *options, "-o", output, status=status)


def refused(file, *options):
    error = patch(file, *options, output="refused", status=1).stderr
    assert not Path("refused").exists()
    return error


def results(file, target="gfx942"):
    return launch(file, "first", target), launch(file, "second", target)


def bundler(targets, *words, **options):
    ids = ",".join(f"hipv4-amdgcn-amd-amdhsa--{target}" for target in targets)
    host = "" if "--unbundle" in words else "host-x86_64-unknown-linux-gnu,"
    run("clang-offload-bundler", "--type=o", f"--targets={host}{ids}", *words, **options)


@case
def unedited_disassembly_gives_the_same_code():
    original = build("gfx942")
    for selection in ([], *(["--kernel", name] for name in ("everything", "first", "second"))):
        disasm(original, *selection)
        patch(original, "--with", "k.s")
        assert differences(read(original), read("patched")) == [], selection


@case
def some_kernels_replace_just_those():
    original = build("gfx942")
    disasm(original, "--kernel", "first")
    edit("k.s", "0x777", "0x778")
    grow("k.s", "first", 100)
    assert "replaced first in the hsaco for gfx942" in patch(original, "--with", "k.s").stdout
    assert results("patched") == ([value + 1 for value in FIRST], SECOND)
    before, after = facts(original, "function"), facts("patched", "function")
    assert set(after) == set(before) and after["_ZL6scaledi"] == before["_ZL6scaledi"]
    assert len(after["first"]) > len(before["first"]) + 400

    # The other kernels keep their function and their constants, but share the variables.
    disasm(original, "--kernel", "first")
    edit("k.s", "0x1234", "0x1235")
    edit("k.s", "0x00000002, 0x00000003", "0x00000004, 0x00000003")
    edit("k.s", "0x00000064", "0x00000065")
    patch(original, "--with", "k.s")
    edited = [scaled(x, 0x1235) + 2 * (x % 8 == 0) + 101 + 0x777 for x in range(64)]
    assert results("patched") == (edited, [value - 1 for value in SECOND])
    arguments = ("everything", "gfx942", "i32:5")
    assert launch("patched", *arguments) == [v + 1 for v in launch(original, *arguments)]
    assert facts("patched", "export").keys() == facts(original, "export").keys()


@case
def a_compiled_kernel_or_several_files():
    original = build("gfx942")
    source = LINKED.read_text()
    alone = source[: source.index("KERNEL everything")] + source[source.index("KERNEL second") :]
    build("gfx942", source=write("second.cpp", alone.replace("- counter", "* counter")), output="k")
    disasm(original, "--kernel", "first")
    edit("k.s", "0x777", "0x778")
    patch(original, "--with", "k", "--with", "k.s")
    assert results("patched") == ([v + 1 for v in FIRST], [scaled(x) * 100 for x in range(64)])
    assert "'first' is replaced by k.s too" in refused(original, "--with", "k.s", "--with", "k.s")

    disasm(original)
    edit("k.s", "0x1234", "0x1235")
    patch(original, "--with", "k.s", "--kernel", "second")
    assert results("patched") == (FIRST, [scaled(x, 0x1235) - 100 for x in range(64)])


@case
def variables_without_symbols_stay_shared():
    source = LINKED.read_text().replace(
        '[[gnu::visibility("protected")]] int counter', "int counter"
    )
    run("llvm-strip", build("gfx942", source=write("k.cpp", source)), "-o", "stripped")
    disasm("stripped", "--kernel", "first")
    edit("k.s", "0x00000064", "0x00000065")
    patch("stripped", "--with", "k.s")
    assert results("patched") == ([v + 1 for v in FIRST], [v - 1 for v in SECOND])
    edit("k.s", "\t.long 0x00000065", "\t.zero 64\n\t.long 0x00000065")
    assert "a variable without a symbol" in refused("stripped", "--with", "k.s")


@case
def in_memory_through_the_c_api():
    def perform(action, *inputs):
        request = ctypes.c_void_p(library.api.kiln_request_create(action))
        for name, data in inputs:
            library.api.kiln_request_add_input(request, name, data, ctypes.c_size_t(len(data)))
        error, _, artifacts = library.run(request)
        assert error is None, error
        return artifacts

    original = read(build("gfx942"))
    with Library() as library:
        text = perform(b"disasm", (b"k.hsaco", original))["k/gfx942/asm"]
        edited = (b"edited", text.replace(b"0x777", b"0x778"))
        Path("patched").write_bytes(perform(b"patch", (b"k.hsaco", original), edited)["patched"])
    assert results("patched") == ([v + 1 for v in FIRST], SECOND)


@case
def what_the_host_relies_on_cannot_change():
    original = build("gfx942")
    source = LINKED.read_text()
    for old, new, cause in (
        ("first(int GLOBAL *out)", "first(int GLOBAL *out, int)", "arguments of kernel 'first'"),
        ("int rounds", "long rounds", "argument 1 was by_value of 4 bytes at 8 and is now"),
        ("zeroed[64]", "zeroed[65]", "'zeroed' had 256 bytes and now has 260"),
        ("KERNEL first", "KERNEL renamed", "has the kernel 'renamed'"),
    ):
        build("gfx942", source=write("k.cpp", source.replace(old, new)), output="k.hsaco")
        error = refused(original, "--with", "k.hsaco")
        assert error.startswith("k.hsaco: error: ") and cause in error, error
    build("gfx900", output="k.hsaco")
    assert "its images are for gfx942" in refused(original, "--with", "k.hsaco")
    build("gfx942", "-mcode-object-version=5", output="k.hsaco")
    assert "--code-object-version 6" in refused(original, "--with", "k.hsaco", "--kernel", "first")
    assert "patch takes AMD assembly" in refused(original, "--with", LINKED)


@case
def the_input_stays_and_the_mode_is_kept():
    original = build("gfx942")
    before = read(original)
    disasm(original)
    edit("k.s", "0x777", "0x778")
    os.link(original, "link")
    for output in (original, "link", "k.s"):
        assert "would overwrite" in patch(original, "--with", "k.s", output=output, status=1).stderr
    assert "-o" in run("kiln", "patch", original, "--with", "k.s", status=2).stderr
    assert "--with" in patch(original, status=2).stderr
    for mode in (0o751, 0o440):
        os.chmod(original, mode)
        patch(original, "--with", "k.s")
        assert os.stat("patched").st_mode & 0o7777 == mode
    assert read(original) == before


@case
def bundles_plain_and_compressed():
    targets = ("gfx900", "gfx942", "gfx1100")
    inputs = ["--input=/dev/null", *(f"--input={build(t, output=t)}" for t in targets)]
    disasm("gfx942")
    edit("k.s", "0x777", "0x778")
    grow("k.s", "first")
    run("kiln", "compile", "k.s")
    for version, flag in (("", "--bundle-align=4096"), ("2", "--compress"), ("3", "--compress")):
        variables = {**os.environ, "COMPRESSED_BUNDLE_FORMAT_VERSION": version or "3"}
        bundler(targets, *inputs, flag, "--output=bundle", env=variables)
        patch("bundle", "--with", "k.s")
        assert read("patched")[:8] == read("bundle")[:8]
        bundler(targets, "--unbundle", "--input=patched", *(f"--output={t}.out" for t in targets))
        assert [read(f"{t}.out") for t in targets] == [*map(read, ("gfx900", "k.hsaco", "gfx1100"))]
        if not version:
            assert comgr.look_up(read("patched"), "gfx942") == read("k.hsaco")
            assert read("patched").index(read("gfx1100")) % 4096 == 0

    run("kiln", "compile", *targets, "--emit", "offload", "-o", "offload")
    patch("offload", "--with", "k.s")
    for target in targets:
        run("llvm-offload-binary", "patched", f"--image=file={target}.bin,arch={target}")
        assert read(f"{target}.bin") == read("k.hsaco" if target == "gfx942" else target)


@case
def several_fitting_images_need_a_choice():
    targets = ("gfx90a:xnack+", "gfx90a:xnack-")
    bundler(
        targets, "--input=/dev/null", *(f"--input={build(t, output=t)}" for t in targets),
        "--output=bundle",
    )  # fmt: skip
    either = build("gfx90a", "-O1", output="either")
    error = refused("bundle", "--with", either)
    assert "2 images fit" in error and "--image 1: gfx90a:xnack-" in error
    for choice in (["--image", "1"], ["-t", "gfx90a:xnack-"]):
        patch("bundle", "--with", either, *choice)
        assert list(code_objects(Path("patched"))) == [read(targets[0]), read(either)]


@case
def one_kernel_of_a_real_library():
    library = Path(shutil.copy(os.environ["TEST_ROCRAND"], "library.so"))
    selection = ("-t", "gfx90a:xnack-", "--kernel", "*init_engines*xorwow*")
    disasm(library, *selection)
    (name,) = re.findall(r"^\t\.amdhsa_kernel (\S+)", read("k.s").decode(), re.M)
    grow("k.s", name, 1000)
    (module,) = report("patch", library, "--with", "k.s", "-o", "patched.so")["modules"]
    assert [kernel["name"] for kernel in module["kernels"]] == [name]
    before, after = (list(code_objects(file)) for file in (library, Path("patched.so")))
    assert before[:6] == after[:6]
    changed = differences(before[6], after[6])
    assert [change for change in changed if name not in change] == [
        "section .rodata",
        "section .text",
    ]
