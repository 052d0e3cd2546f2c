# RUN: %python %s
# REQUIRES: clang-23, ptxas, current-libs, old-libs, hip
"""--llvm is a table of stages like kiln's own."""

import os
import re
import shutil
import time
from pathlib import Path

from kilntest import (
    CLANG_23,
    CURRENT_LIBS,
    ENDLESS,
    SOURCE,
    SQUARE,
    WORKLOADS,
    case,
    code_of,
    compiled,
    edit,
    ir_kernel,
    read,
    refusal,
    report,
    result_of,
    run,
    write,
)

LLVM = ("--llvm", CLANG_23)
MEDIUM = WORKLOADS / "medium.amd.ll"


def printed(*words, stage="asm"):
    return run("kiln", "compile", *words, *LLVM, "--emit", stage, "-o", "-").stdout


def script(name, text):
    write(name, f"#!/bin/sh\n{text}\n").chmod(0o755)
    return f"./{name}"


@case
def the_code_is_that_of_the_clang():
    for clang in (CLANG_23, "clang-22"):
        for chip, ours, theirs in (
            ("gfx90a:xnack+", [], []),
            ("gfx1100", ["--wave-size=64", "-O1"], ["-mwavefrontsize64", "-O1"]),
            (
                "gfx1201",
                ["--mllvm=-amdgpu-sched-strategy=max-ilp"],
                ["-mllvm=-amdgpu-sched-strategy=max-ilp"],
            ),
        ):
            run("kiln", "compile", MEDIUM, "-t", chip, "--llvm", clang, *ours, "-o", "kiln.hsaco")
            target = (
                "--target=amdgcn-amd-amdhsa",
                f"-mcpu={chip}",
                f"--rocm-device-lib-path={CURRENT_LIBS}",
            )
            run(clang, *target, "-O3", *theirs, "-c", MEDIUM, "-o", "clang.o")
            assert code_of("kiln.hsaco") == code_of("clang.o"), (clang, chip)
    run("kiln", "compile", MEDIUM, "-t", "gfx1201", *ours, "-o", "own.hsaco")
    assert code_of("own.hsaco") == code_of("kiln.hsaco")
    run("kiln", "compile", MEDIUM, "-t", "gfx1201", *ours, *LLVM, "-o", "newer.hsaco")
    assert code_of("own.hsaco") != code_of("newer.hsaco")


@case
def each_dumped_stage_gives_the_same_bytes():
    for source, chip, count in ((MEDIUM, "gfx1100", 6), (WORKLOADS / "medium.nv.ll", "sm_90", 5)):
        common = (source, "-t", chip, "--fast-math", *LLVM)
        run("kiln", "compile", *common, "-o", "plain.bin")
        made = compiled(*common, "--dump", "dump", "-o", "dumped.bin")
        assert read("plain.bin") == read("dumped.bin") and made["kernels"][0]["registers"] > 0
        files = list(Path("dump").glob(f"*/{chip}/[0-9]-*"))
        assert len(files) == count
        for file in files:
            run(
                "kiln",
                "compile",
                *common,
                "--replace",
                f"{file.stem[2:]}={file}",
                "-o",
                "again.bin",
            )
            assert code_of("again.bin") == code_of("plain.bin"), file


@case
def edits_are_used_and_checked():
    launch = ("square", "--grid=1", "--block=256", "f32[256]", "f32[256]=3")
    variables = {**os.environ, "KILN_LLVM": str(CLANG_23), "KILN_DUMP": "d", "KILN_REPLACE": "d"}
    assert "= 9 9" in run("kiln", "run", SQUARE, *launch, env=variables).stdout
    (folder,) = Path("d").glob("*/gfx942")
    assert ".set .Lsquare.num_vgpr" in read(folder / "4-asm.s").decode()
    edit(folder / "3-optimized.ll", "fmul", "fadd")
    # An edit may outdate the order of uses.
    edit(folder / "3-optimized.ll", "ret void", "ret void\nuselistorder ptr @square, { 1, 0 }")
    assert "= 6 6" in run("kiln", "run", SQUARE, *launch, env=variables).stdout

    common = (SQUARE, "-t", "gfx942", *LLVM, "--replace")
    ir, assembly = (read(folder / name).decode() for name in ("3-optimized.ll", "4-asm.s"))
    write("more.ll", ir.replace("@square(", "@square(i32 %more, "))
    assert "changes the arguments of kernel 'square'" in refusal(*common, "optimized=more.ll")
    write("wrong.ll", ir.replace("fadd", "fodd"))
    line = ir[: ir.index("fadd")].count("\n") + 1
    assert f"wrong.ll:{line}:" in refusal(*common, "optimized=wrong.ll")
    line = assembly[: assembly.index("s_endpgm")].count("\n") + 1
    for instead, said in (("v_mov_b32_e32 v40, 0", "uses v40"), ("v_nothing v1", "invalid instr")):
        write("wrong.s", assembly.replace("s_endpgm", f"{instead}\ns_endpgm"))
        assert re.search(f"wrong.s:{line}:.*{said}", refusal(*common, "asm=wrong.s"))


@case
def the_cache_knows_the_clang_and_its_libraries():
    real = Path(CLANG_23).resolve()
    shutil.copy(real, write("llvm/bin/clang", ""))
    Path("llvm/lib").mkdir()
    for library in (real.parents[1] / "lib").glob("*.so*"):
        Path("llvm/lib", library.name).symlink_to(library)
    wrapper = script("wrapper", f'exec {Path.cwd()}/llvm/bin/clang "$@"')

    def is_cached():
        return compiled(SQUARE, "-t", "gfx942", "--llvm", wrapper)["cached"]

    compiled(SQUARE, "-t", "gfx942")
    assert [is_cached(), is_cached()] == [False, True]
    for file in map(Path, ("llvm/bin/clang", "llvm/lib/libclang-cpp.so.23.1")):
        content = read(file)
        file.unlink()
        file.write_bytes(content + b"\0")
        file.chmod(0o755)
        assert [is_cached(), is_cached()] == [False, True], file

    write("k.s", '.include "v.inc"\nv_mov_b32 v0, VALUE + MORE\n')
    for value in (1, 2):
        write("v.inc", f".set VALUE, {value}\n")
        run("kiln", "compile", "k.s", "-t", "gfx942", "-DMORE=10", *LLVM, "-o", "k.o")
        assert f"v0, 1{value}" in run("llvm-objdump", "-d", "k.o").stdout


@case
def a_time_limit_ends_the_clang():
    start = time.monotonic()
    said = refusal(write("endless.s", ENDLESS), "-t", "gfx942", *LLVM, "--timeout=2")
    assert "2 s" in said and time.monotonic() - start < 60, said


@case
def options_apply_to_the_text():
    body = "%s = fadd float %a, %b\n%d = fsub float %s, %a\nstore float %d, ptr addrspace(1) %p"
    write(
        "k.ll",
        ir_kernel(body, "#0", "ptr addrspace(1) %p, float %a, float %b")
        + 'attributes #0 = { denormal_fpenv(ieee) "target-features"="+dl-insts" }',
    )
    launch = ("k.ll", "k", "f32[1]", "f32:1e30", "f32:1", *LLVM)
    assert result_of(*launch) == ["0"] and result_of(*launch, "--fast-math") == ["1"]
    assert "denorm_mode_32 3" in printed("k.ll", "-t", "gfx942")
    assert "denorm_mode_32 0" in printed("k.ll", "-t", "gfx942", "--ftz")
    assert "wavefront_size32 0" in printed("k.ll", "-t", "gfx1100", "--wave-size=64")
    assert "code_object_version 5" in printed("k.ll", "-t", "gfx942", "--code-object-version=5")
    assert "ex2.approx.ftz" in printed(WORKLOADS / "medium.nv.ll", "-t", "sm_90", "--ftz")
    # clang 23 by itself would ignore the one, and take the other for true.
    write(
        "old.ll",
        ir_kernel("", '"denormal-fp-math-f32"="preserve-sign" "uniform-work-group-size"="false"'),
    )
    assembly = printed("old.ll", "-t", "gfx942")
    assert "denorm_mode_32 0" in assembly and "uniform_work_group_size" not in assembly


@case
def every_kind_of_input_works():
    assert (
        len(
            report("compile", SOURCE / "examples/kernels.mlir", "-t", "gfx942,sm_90", *LLVM)[
                "modules"
            ]
        )
        >= 2
    )
    hip = (SOURCE / "examples/square.hip", "-t", "gfx90a", "--code-object-version=4")
    for level in ("-O0", "-O3"):
        run("kiln", "compile", *hip, level, *LLVM, "--emit", "exe", "-o", "square")
        assert "PASSED" in run("kiln", "exec", "--", "./square").stdout
    run(
        "kiln",
        "compile",
        SOURCE / "examples/square.cu",
        "-t",
        "sm_90",
        *LLVM,
        "--emit",
        "exe",
        "-o",
        "cuda",
    )
    write("k.cl", "kernel void k(global float *p) { p[get_global_id(0)] = exp2(p[0]); }")
    assert result_of("k.cl", "k", "f32[1]=3", *LLVM, "--clang", CLANG_23) == ["8"]

    # Unoptimised, the libraries still have functions for other chips, which LLVM drops.
    write("say.hip", "#include <hip/hip_runtime.h>\n__global__ void k() { free(malloc(4)); }")
    assert run("kiln", "compile", "say.hip", "-t", "gfx90a", "-O0", "-g", *LLVM).stderr == ""

    # Bitcode that only the newer LLVM reads, as the input and as a library.
    write("seven.ll", "define i32 @seven() noipa { ret i32 7 }")
    write(
        "k.ll",
        ir_kernel("%x = call i32 @seven()\nstore i32 %x, ptr addrspace(1) %p")
        + "declare i32 @seven()",
    )
    run("kiln", "compile", "seven.ll", "-t", "gfx942", *LLVM, "--emit=ir", "-o", "seven.bc")
    assert "--llvm CLANG" in refusal("k.ll", "-t", "gfx942", "--link", "seven.bc")
    for library in ("seven.ll", "seven.bc"):
        assert result_of("k.ll", "k", "i32[1]", "--link", library, *LLVM) == ["7"]
    write(
        "zig.ll",
        "@fill = alias void (ptr addrspace(1)), ptr @k\n"
        + ir_kernel().replace("define", "define private"),
    )
    assert compiled("zig.ll", "-t", "gfx942", *LLVM)["kernels"][0]["name"] == "fill"


@case
def what_llvm_passes_over_is_still_an_error():
    dot = "%x = call float @__ockl_fdot2(<2 x half> poison, <2 x half> poison, float 0.0, i1 0)"
    old = ["--device-libs", os.environ["TEST_OLD_LIBS"]]
    for ir, options, said in (
        (
            ir_kernel("call void @none()") + "declare void @none()",
            [],
            "k.ll:2:.*undefined symbol 'none'",
        ),
        (
            ir_kernel("store i32 1, ptr @none") + "@none = external global i32",
            [],
            "undefined symbol 'none'",
        ),
        (ir_kernel("", '"target-cpu"="gfx1100"'), [], "k.ll:1:.*made for gfx1100"),
        (ir_kernel("", '"target-features"="+gfx11-insts"'), [], "k.ll:1:.*would drop the function"),
        (
            'target triple = "nvptx64-nvidia-cuda"\n' + ir_kernel(),
            [],
            "k.ll:1:.*the IR is for nvptx64",
        ),
        (
            ir_kernel('call void asm sideeffect "v_mov_b32 v90, 0", ""()'),
            [],
            "uses the register v90",
        ),
        (
            ir_kernel(dot) + "declare float @__ockl_fdot2(<2 x half>, <2 x half>, float, i1)",
            old,
            "predates",
        ),
        (
            ir_kernel("call i32 (ptr, ...) @printf(ptr null)\ncall i64 @_Z13get_global_idj(i32 0)")
            + "declare i32 @printf(ptr, ...)\ndeclare i64 @_Z13get_global_idj(i32)",
            old,
            "opencl.bc: error: its printf prints nothing",
        ),
        (ir_kernel("%x = add i32 1"), ["--emit=ir"], "k.ll:3:.*expected ','.*from .*clang-23"),
    ):
        message = refusal(write("k.ll", ir), "-t", "gfx942", *LLVM, *options)
        assert re.search(said, message), message


@case
def a_wrong_choice_is_explained():
    common = (SQUARE, "-t", "gfx942", "--llvm")
    only_nvidia = script("nvidia", f'{CLANG_23} "$@" | grep -v amdg; exit 0')
    for clang, said in (
        ("no-such-clang", "is not in PATH"),
        ("./none", "does not exist"),
        (CLANG_23.parent, "is a folder"),
        ("/bin/true", "is none"),
        (script("old", "echo clang version 14.0.6"), "clang 18 or later"),
        (only_nvidia, "no back end for AMD"),
    ):
        assert said in refusal(*common, clang), clang
    for option in ("--fast-compile", "--passes=instcombine"):
        assert "does not go with --llvm" in refusal(*common, CLANG_23, option)
    assert "--split has no effect" in run("kiln", "compile", *common, CLANG_23, "--split").stderr
    assert "no-such-option" in refusal(*common, CLANG_23, "--mllvm=-no-such-option")


@case
def doctor_lists_the_clangs():
    listed = run("kiln", "doctor").stdout
    assert re.search(r"for --llvm +found +\S+clang-23 \(23\.1\.\d+, for AMD and NVIDIA\)", listed)
    assert "unfit" in run("kiln", "doctor", "--llvm", "/bin/true", status=1).stdout
