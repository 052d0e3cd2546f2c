# RUN: %python %s
"""Assembly that a user wrote or edited."""

import re

from kilntest import SOURCE, SQUARE, WORKLOADS, case, compiled, edit, read, report, run, write


def assembly(target, source=SQUARE, *options):
    run("kiln", "compile", source, "-t", target, *options, "-o", "k.s")
    return read("k.s").decode()


def insert(instruction, before="\ts_endpgm"):
    """Returns the new line's number."""
    edit("k.s", before, f"\t{instruction}\n{before}")
    return read("k.s").decode().splitlines().index(f"\t{instruction}") + 1


def follow_advice():
    """Raises the directives that the error names, at the lines that it names."""
    error = run("kiln", "compile", "k.s", status=1).stderr
    lines = read("k.s").decode().splitlines()
    for name, line, value in re.findall(r"(\.amdhsa_\w+) \(line (\d+)\) from \d+ to (\d+)", error):
        assert name in lines[int(line) - 1]
        lines[int(line) - 1] = f"{name} {value}"
    write("k.s", "\n".join(lines))
    return error


@case
def registers_beyond_the_descriptor_are_refused_until_it_is_raised():
    for target, instruction, named, field, count in (
        ("gfx900", "v_mov_b32 v40, 0", "v40", "registers", 41),
        ("gfx900", "s_mov_b64 s[60:61], 0", "s61", "sgprs", 66),
        ("gfx908", "v_accvgpr_write_b32 a30, 0", "a30", "registers", 31),
        ("gfx942", "v_mov_b32 v40, 0", "v40", "vgprs", 41),
        ("gfx942", "v_accvgpr_write_b32 a9, 0", "a9", "registers", 14),
        ("gfx1100", "global_load_b128 v[96:99], v0, s[0:1]", "v99", "registers", 100),
    ):
        assembly(target)
        line = insert(instruction)
        assert f"k.s:{line}: error: kernel 'square' uses {named}, " in follow_advice()
        assert compiled("k.s")["kernels"][0][field] == count, (target, instruction)
        assert instruction.split()[0] in run("llvm-objdump", "-d", "k.hsaco").stdout


@case
def callees_and_macros_count():
    calls = SOURCE / "bench/workloads/src/calls.cpp"
    flags = ("--target=amdgcn-amd-amdhsa", "-mcpu=gfx900", "-nogpulib", "-O2", "-S", "-emit-llvm")
    run("clang++", *flags, calls, "-o", "calls.ll")
    text = assembly("gfx900", "calls.ll")
    run("kiln", "compile", "calls.ll", "-o", "direct.hsaco")
    assert compiled("k.s")["kernels"][0]["dynamic_stack"] and read("k.hsaco") == read(
        "direct.hsaco"
    )
    write("k.s", ".macro clear n\nv_mov_b32 v[\\n], 0\n.endm\n" + text)
    edit("k.s", "_Z5otheri:\n", "_Z5otheri:\nclear 200\n")
    assert "kernel 'saxpy' uses v200" in run("kiln", "compile", "k.s", status=1).stderr


@case
def each_kernel_is_checked_against_its_own_descriptor():
    for target in ("gfx803", "gfx90a", "gfx1201"):
        assembly(target, WORKLOADS / "many64.amd.ll", "-O1")
        run("kiln", "compile", WORKLOADS / "many64.amd.ll", "-t", target, "-O1", "-o", "direct")
        run("kiln", "compile", "k.s")
        assert read("k.hsaco") == read("direct")


@case
def metadata_follows_the_descriptor():
    assembly("gfx900")
    edit("k.s", ".amdhsa_group_segment_fixed_size 0", ".amdhsa_group_segment_fixed_size 4096")
    assert compiled("k.s")["kernels"][0]["shared_bytes"] == 4096
    assert ".group_segment_fixed_size: 4096" in run("llvm-readelf", "--notes", "k.hsaco").stdout


@case
def without_a_target_directive():
    text = assembly("gfx90a")
    write("k.s", re.sub(r".*(\.amdgcn_target|amdhsa\.target:).*\n", "", text))
    assert "no target" in run("kiln", "compile", "k.s", status=1).stderr
    run("kiln", "compile", "k.s", "-t", "gfx90a:xnack+")
    shown = run("llvm-readelf", "-h", "--notes", "k.hsaco").stdout
    assert "gfx90a, xnack+" in shown and "amdgcn-amd-amdhsa--gfx90a:xnack+" in shown


@case
def wave_size_and_version_come_from_the_text():
    options = ("--wave-size=64", "--code-object-version=4")
    write("k.s", assembly("gfx1100", SQUARE, *options).replace(".amdhsa_code_object_version 4", ""))
    run("kiln", "compile", SQUARE, "-t", "gfx1100", *options, "-o", "direct")
    run("kiln", "compile", "k.s")
    assert read("k.hsaco") == read("direct")
    assert "assembly is for 64" in run("kiln", "compile", "k.s", "--wave-size=32", status=1).stderr


@case
def errors_have_their_line():
    assembly("gfx900")
    line = insert("v_nonsense v0")
    assert (
        f"k.s:{line}:2: error: invalid instruction"
        in run("kiln", "compile", "k.s", status=1).stderr
    )
    edit("k.s", "v_nonsense v0", "s_add_u32 s0, s0, nowhere@rel32@lo")
    error = run("kiln", "compile", "k.s", status=1).stderr
    assert f"k.s:{line}:" in error and "undefined symbol 'nowhere'" in error


@case
def included_files_are_checked_on_each_hit():
    assembly("gfx900")
    insert('.include "extra.inc"')
    for nops, cached in ((1, False), (1, True), (7, False)):
        write("include/extra.inc", f"s_nop {nops}\n")
        assert compiled("k.s", "-I", "include")["cached"] == cached
        assert f"s_nop {nops}" in run("llvm-objdump", "-d", "k.hsaco").stdout


@case
def objects_link_into_one_note():
    run("kiln", "compile", WORKLOADS / "tiny.amd.ll", "-t", "gfx900", "-o", "tiny.o")
    module = compiled(SQUARE, "-t", "gfx900", "--link", "tiny.o")
    assert [kernel["name"] for kernel in module["kernels"]] == ["square", "saxpy"]
    assert run("llvm-readelf", "--notes", "square.hsaco").stdout.count("NT_AMDGPU_METADATA") == 1
    wrong = run("kiln", "compile", SQUARE, "-t", "gfx942", "--link", "tiny.o", status=1).stderr
    assert "tiny.o: error: the code is for gfx900" in wrong


@case
def a_kernels_name_stays_text():
    def compile_named(name, **options):
        write("k.ll", f'define amdgpu_kernel void @"{name}"() {{ ret void }}')
        return report("compile", "k.ll", "-t", "gfx942", **options)

    for name in ("a<b", "two words", "größe"):
        assert compile_named(name)["modules"][0]["kernels"][0]["name"] == name
    for name in ("a\\0As_trap 1", "a;b", "9lives"):
        (error,) = compile_named(name, status=1)["diagnostics"]
        assert "which assembly cannot hold" in error["message"]
