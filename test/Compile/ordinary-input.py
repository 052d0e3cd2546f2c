# RUN: %python %s
# REQUIRES: ptxas, hip
"""Input as other front ends and people write it."""

import json
import re
import struct

from kilntest import SQUARE, by_name, case, compiled, read, refusal, report, result_of, run, write

STORE = "(ptr addrspace(1) %p) {\n  store i32 7, ptr addrspace(1) %p\n  ret void\n}\n"
VENDORS = (("amdgpu_kernel", "gfx1100"), ("ptx_kernel", "sm_80"))


def moved(*words):
    """The constants that the assembly moves into v0."""
    run("kiln", "compile", *words, "-o", "k.o")
    return re.findall(r"v_mov_b32_e32 v0, (\w+)", run("llvm-objdump", "-d", "k.o").stdout)


@case
def an_alias_of_a_kernel_is_a_kernel():
    for convention, chip in VENDORS:
        aliases = "".join(f"@{name} = alias void (ptr addrspace(1)), ptr @own\n" for name in "ab")
        for linkage, names in (("private", {"a", "b"}), ("", {"a", "b", "own"})):
            write(f"{chip}.ll", f"{aliases}define {linkage} {convention} void @own{STORE}")
            assert by_name(compiled(f"{chip}.ll", "-t", chip)).keys() == names
    assert result_of("gfx1100.ll", "b", "i32[1]") == ["7"]


@case
def dotted_names_become_legal_ptx():
    write("library.ll", f"define void @core.set{STORE}")
    write(
        "k.ll",
        """@anon.17.0 = external addrspace(3) global [0 x i32]
        @demo.count = addrspace(1) global i32 0
        declare void @core.set(ptr addrspace(1))
        define internal ptx_kernel void @demo.fill() {
          store volatile i32 1, ptr addrspace(3) @anon.17.0
          call void @core.set(ptr addrspace(1) @demo.count)
          ret void
        }""",
    )
    made = report("compile", "k.ll", "-t", "sm_80", "--link", "library.ll")
    assert by_name(made["modules"][0]).keys() == {"demo_$_fill"}
    assert "named 'demo_$_fill'" in made["diagnostics"][0]["message"]


@case
def an_alloca_needs_no_address_space():
    write(
        "k.ll",
        """target triple = "amdgcn-amd-amdhsa"
        define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %i, i32 %j) {
          %slots = alloca [64 x i32]
          call void @llvm.lifetime.start.p0(ptr %slots)
          %first = getelementptr i32, ptr %slots, i32 %i
          %second = getelementptr i32, ptr %slots, i32 %j
          store volatile i32 7, ptr %first
          %v = load volatile i32, ptr %second
          call void @llvm.lifetime.end.p0(ptr %slots)
          store i32 %v, ptr addrspace(1) %p
          ret void
        }""",
    )
    for level in ("-O0", "-O3"):
        assert result_of("k.ll", "k", level, "i32[1]", "i32:40", "i32:40") == ["7"]


@case
def nvidias_annotation_does_not_claim_an_amd_kernel():
    annotation = '!nvvm.annotations = !{!0}\n!0 = !{ptr @k, !"kernel", i32 1}\n'
    for triple in ('target triple = "amdgcn-amd-amdhsa"\n', ""):
        write("k.ll", f"{triple}define amdgpu_kernel void @k{STORE}{annotation}")
        assert result_of("k.ll", "k", "i32[1]") == ["7"]
    assert compiled(write("k.ll", f"define void @k{STORE}{annotation}"), "-t", "sm_80")["kernels"]


@case
def a_kernel_has_no_result():
    write("k.ll", "define ptx_kernel i32 @k() {\n  ret i32 1\n}\n")
    assert re.match("k.ll:1:.*cannot have a result", refusal("k.ll", "-t", "sm_80"))


@case
def capital_s_goes_through_the_preprocessor():
    write("include/sizes.h", "#define TILE 16\n")
    source = """#include "sizes.h"
    ; It's a comment.
    #ifdef __gfx942__
    .amdgcn_target "amdgcn-amd-amdhsa--gfx942"
    #else
    .amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
    #endif
    v_mov_b32 v0, TILE
    #ifdef TWICE
    v_mov_b32 v0, TWICE
    #endif
    """
    common = (write("k.S", source), "-I", "include", "-t")
    assert moved(*common, "gfx90a", "--depfile", "k.d") == ["16"]
    assert "include/sizes.h" in read("k.d").decode()
    assert moved(*common, "gfx942", "-DTWICE=TILE+1") == ["16", "17"]
    write("include/sizes.h", "#define TILE 32\n")
    assert moved(*common, "gfx90a") == ["32"]

    assert refusal(*common, "gfx90a", "-DTWICE=v999").startswith("k.S:10:")
    write("include/sizes.h", "\n\nv_nothing\n")
    assert refusal(*common, "gfx90a", "-DTILE=1").startswith("include/sizes.h:3:")
    assert re.match("k.S:1:.*sizes.h", refusal("k.S", "-t", "gfx90a"))
    write("k.s", "v_mov_b32 v0, 1\n# if it is so\n#ifdef TWICE\n#endif\n")
    said = run("kiln", "compile", "k.s", "-t", "gfx90a", "-o", "k.o").stderr
    assert said.startswith("k.s:3: warning: #ifdef is only a comment"), said


@case
def defines_are_symbols_of_assembly():
    write("k.s", "v_mov_b32 v0, TILE\n.ifdef MORE\nv_mov_b32 v0, MORE\n.endif\n")
    assert moved("k.s", "-t", "gfx90a", "-D", "TILE=0x10") == ["16"]
    assert moved("k.s", "-t", "gfx90a", "-DTILE=3", "-DTILE=-4", "-DMORE") == ["1"]
    said = run(
        "kiln", "compile", "k.s", "-tgfx90a", "-DTILE=1", "-DMORE=x", "-DOTHER", "-o", "k.o"
    ).stderr
    assert "MORE=x has no effect: a symbol's value must be an integer" in said
    assert "OTHER has no effect" in said


@case
def included_text_may_be_saved_anyhow_and_bytes_stay():
    write("k.s", '.include "v.inc"\nv_mov_b32 v0, VALUE\n.rodata\n.incbin "v.inc"\n')
    for value, encoding in enumerate(("utf-8-sig", "utf-16")):
        content = f".set VALUE, {value}\r\n".encode(encoding)
        write("v.inc", "").write_bytes(content)
        assert moved("k.s", "-t", "gfx90a") == [str(value)] and content in read("k.o")
        assert compiled("k.s", "-t", "gfx90a", "-o", "k.o")["cached"]


@case
def a_no_break_space_is_named():
    for name, text in (("k.s", "v_mov_b32\xa0v0, 1"), ("k.ll", "define void\xa0@f() { ret void }")):
        assert "no-break space" in refusal(write(name, text), "-t", "gfx942")


@case
def a_batch_may_be_utf_16():
    line = json.dumps(
        {"input": str(SQUARE), "target": "gfx942", "output": "é.hsaco"}, ensure_ascii=False
    )
    write("jobs.jsonl", "").write_bytes(f"{line}\r\n".encode("utf-16"))
    run("kiln", "batch", "jobs.jsonl")
    assert read("é.hsaco").startswith(b"\x7fELF")


@case
def words_in_comments_and_strings_do_not_decide_the_language():
    kernel = "kernel void k(global int *p) { *p = 1; }\n"
    for start in (
        "/* For other tiles,\n   define TILE first. */\n",
        "typedef int T; /* We\n declare it here. */\n",
        "#if 0\n.version 8.0\n#endif\n",
    ):
        assert compiled(write("k.cl", start + kernel), "-t", "gfx942")["kernels"]
    write("k.s", "; ModuleID = 'k'\n/*\n define TILE\n*/\nv_mov_b32 v0, 1\n")
    assert moved("k.s", "-t", "gfx942") == ["1"]
    # Code still counts for more than a name.
    assert compiled(write("ir.cpp", SQUARE.read_text()), "-t", "gfx942")["kernels"]


@case
def clangs_back_end_options_are_not_lost_in_silence():
    common = ("kiln", "compile", write("k.cl", "kernel void k() {}"), "-t", "gfx942")
    said = run(*common, "--clang-option=-mllvm", "--clang-option=-unroll-threshold=1").stderr
    assert "--clang-option=-mllvm does not reach" in said and "use --mllvm" in said
    assert run(*common, "--clang-option=-Wall").stderr == ""


@case
def cuda_has_clusters():
    source = """#include <cooperative_groups.h>
    __global__ void __cluster_dims__(2, 1, 1) k(unsigned *p) {
      *p = cooperative_groups::this_cluster().block_rank();
    }"""
    ptx = run("kiln", "compile", write("k.cu", source), "-tsm_90", "--emit=asm", "-o-").stdout
    assert "%cluster_ctarank" in ptx


@case
def advice_about_a_hidden_symbol_works():
    call = "define amdgpu_kernel void @k() {\n  call void @later()\n  ret void\n}\n"
    common = (write("k.ll", f"{call}declare hidden void @later()"), "-tgfx942", "--allow-undefined")
    said = refusal(*common)
    assert re.match("k.ll:2:.*undefined hidden symbol 'later'.*--emit object", said), said
    assert "--allow-undefined" not in said and compiled(*common, "--emit", "object")["kernels"]


@case
def a_library_by_name_brings_the_runtime_if_it_needs_it():
    source = "#include <hip/hip_runtime.h>\n__global__ void k() {}\n"
    write("k.hip", source + "int go() { k<<<1, 1>>>(); return hipDeviceSynchronize(); }")
    run(
        "kiln",
        "compile",
        "k.hip",
        "-tgfx90a",
        "--code-object-version=4",
        "--emit=host-object",
        "-o",
        "k.o",
    )
    run("ar", "rc", "libk.a", "k.o")
    for body, is_needed in (("go()", True), ("0", False)):
        write("main.cpp", f"int go();\nint main() {{ return {body}; }}")
        run("kiln", "compile", "main.cpp", "-L.", "-lk", "--emit=exe", "-o", "program")
        assert ("libamdhip64" in run("llvm-readelf", "-d", "program").stdout) == is_needed
        run("kiln", "exec", "--", "./program")


def offload_binary(entries):
    """Version 2, as llvm/Object/OffloadBinary.h has it. An entry is flags, a chip, an image."""
    pairs, words, records, images = b"", b"", b"", b""
    table = 32 + 40 * len(entries)
    text = table + 48 * len(entries)
    for _, chip, _ in entries:
        for key, value in ((b"triple", b"amdgcn-amd-amdhsa"), (b"arch", chip.encode())):
            at = text + len(words)
            pairs += struct.pack("<QQQ", at, at + len(key) + 1, len(value))
            words += key + b"\0" + value + b"!"  # A value has a length, and needs no end.
    words += bytes(-len(words) % 8)
    for index, (flags, _, image) in enumerate(entries):
        place = text + len(words) + len(images)
        records += struct.pack("<HHIQQQQ", 1, 4, flags, table + 48 * index, 2, place, len(image))
        images += image + bytes(-len(image) % 8)
    body = records + pairs + words + images
    return b"\x10\xff\x10\xad" + struct.pack("<IQQQ", 2, 32 + len(body), 32, len(entries)) + body


@case
def offload_binaries_of_version_2():
    entries = [(1, "gfx900", b"")]
    for chip in ("gfx942", "gfx1100"):
        run("kiln", "compile", SQUARE, "-t", chip, "-o", "k.hsaco")
        entries.append((0, chip, read("k.hsaco")))
    write("v2.bin", "").write_bytes(offload_binary(entries))
    assert [one["target"] for one in report("compile", "v2.bin", "-o", "out/")["modules"]] == [
        "gfx942",
        "gfx1100",
    ]

    run("kiln", "disasm", "v2.bin", "-t", "gfx942", "-o", "k.s")
    write("k.s", read("k.s").decode().replace("v_mul_f32", ".rept 2000\ns_nop 0\n.endr\nv_add_f32"))
    run("kiln", "patch", "v2.bin", "--with", "k.s", "-o", "patched.bin")
    assert read("patched.bin")[4] == 2
    for chip, wanted in (("gfx942", "6"), ("gfx1100", "9")):
        launch = (
            "square",
            f"--device=emu:{chip}",
            "--grid=1",
            "--block=256",
            "f32[256]",
            "f32[256]=3",
        )
        assert f"= {wanted} {wanted}" in run("kiln", "run", "patched.bin", *launch).stdout
