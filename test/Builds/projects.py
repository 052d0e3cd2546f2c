# RUN: %python %s
"""One project, built through make, through CMake and with `--rdc`, and run."""

import math
import os
import shutil
from pathlib import Path

from builds import HIP_FLAGS, dumped
from kilntest import BUILD, SOURCE, case, edit, refusal, report, run, write

PROJECT = Path(__file__).parent / "Inputs/project"
# 3 * (0 + ... + 7), and each of the eight gains 100 twice.
ANSWER = "sum 1684\n"


def answer(program, chip):
    return run("kiln", "exec", f"--device=emu:{chip}", "--sanitize", "--", program).stdout


@case
def a_makefile_for_hipcc():
    shutil.copytree(PROJECT, ".", dirs_exist_ok=True)
    Path("bin").mkdir()
    Path("bin/hipcc").symlink_to(BUILD / "bin/kiln-hipcc")
    variables = {"PATH": f"bin:{os.environ['PATH']}", "HCC_AMDGPU_TARGET": "gfx942,gfx1100"}
    variables = os.environ | variables | {"KILN_DUMP": "stages", "KILN_REPLACE": "stages"}
    assert not run("make", env=variables).stderr
    assert answer("./program", "gfx942") == answer("./program", "gfx1100") == ANSWER
    assert "shared.h" in Path("main.d").read_text()
    edit(dumped("program-*/gfx942/4-asm.s"), ".long 0x00000064", ".long 0")
    Path("program").unlink()
    run("make", env=variables)
    assert answer("./program", "gfx942") == "sum 84\n"


@case
def hipccs_own_options():
    write("k.cpp", "#include <hip/hip_runtime.h>\n__global__ void k(int *p) { *p = warpSize; }\n")
    write("flags", "--amdgpu-target=gfx1100 --genco\n")
    run("kiln-hipcc", "@flags", "--offload-arch", "gfx90a", "k.cpp", "-o", "k.cpp.co")
    for chip, lanes in (("gfx1100", 32), ("gfx90a", 64)):
        launch = ("k.cpp.co", "k", "i32[1]", "--grid=1", "--block=1", f"--device=emu:{chip}")
        assert f"= {lanes}" in run("kiln", "run", *launch).stdout
    assert "HIP version: 5.2" in run("kiln-hipcc", "--version").stdout
    assert "gfx94" in run("kiln-hipcc", "--offload-arch=gfx94", "k.cpp", status=1).stderr


@case
def hipccs_defaults_suit_the_installed_hip():
    def built(*flags, **variables):
        source = SOURCE / "examples/square.hip"
        run("kiln-hipcc", source, *flags, "-o", "square", env=os.environ | variables)
        assert run("kiln", "exec", "--", "./square").stdout == "PASSED!\n"
        (module,) = report("info", "square")["modules"]
        return module["target"], module["image"]["code_object_version"]

    assert built() == ("gfx942", 4)
    assert built("-mcode-object-version=6") == ("gfx942", 6)
    assert built(KILN_DEVICE_LIBS=os.environ["TEST_OLD_LIBS"]) == ("gfx90a", 4)


@case
def old_libraries_know_whether_denormals_are_flushed():
    write("k.hip", "#include <hip/hip_runtime.h>\n__global__ void k(float *p) { *p = rsqrtf(*p); }")
    variables = os.environ | {"KILN_DEVICE_LIBS": os.environ["TEST_OLD_LIBS"]}
    # The argument is 2 to the -140.
    launch = ("k.co", "k", "f32[1]=7.174648e-43", "--grid=1", "--block=1")
    for flag, root in (("-fno-gpu", 2.0**70), ("-fgpu", float("inf"))):
        words = ("--genco", f"{flag}-flush-denormals-to-zero", "k.hip", "-o", "k.co")
        assert not run("kiln-hipcc", *words, env=variables).stderr
        assert math.isclose(
            float(run("kiln", "run", *launch).stdout.split()[-1]), root, rel_tol=1e-5
        )


@case
def a_cmake_project():
    flags = " ".join([*HIP_FLAGS, f"-include {BUILD}/libexec/kiln/hip-fences.h"])
    # This CMake cannot use Debian's package for HIP, with or without kiln.
    write(
        "rocm/lib/cmake/hip-lang/hip-lang-config.cmake",
        "add_library(runtime INTERFACE IMPORTED)\n"
        "target_link_libraries(runtime INTERFACE amdhip64)\n"
        "set(_CMAKE_HIP_DEVICE_RUNTIME_TARGET runtime)\n",
    )
    run(
        *("cmake", "-S", PROJECT, "-B", "build", "-G", "Ninja", "-DCMAKE_BUILD_TYPE=Release"),
        *("-DCMAKE_HIP_COMPILER=clang++", "-DCMAKE_HIP_ARCHITECTURES=gfx90a"),
        f"-DCMAKE_HIP_COMPILER_ROCM_ROOT={Path.cwd()}/rocm",
        *(f"-DCMAKE_HIP_FLAGS={flags}", "-DCMAKE_HIP_COMPILER_LAUNCHER=kiln;cc"),
    )
    printed = run("cmake", "--build", "build", env=os.environ | {"KILN_LOG": "1"}).stdout
    assert printed.count("clang for gfx90a ran") == 3
    assert answer("build/program", "gfx90a") == ANSWER
    assert "no work to do" in run("cmake", "--build", "build").stdout


@case
def kiln_compile_links_device_code():
    sources = [PROJECT / name for name in ("main.hip", "scale.cpp", "sum.hip")]
    options = ("-DFACTOR=3", "-t", "gfx942,gfx1100", "--emit=exe", "-o", "program")
    assert "--rdc" in refusal(*sources, *options)
    made = report("compile", *sources, *options, "--rdc")
    assert [len(module["kernels"]) for module in made["modules"]] == [3, 3]
    assert answer("./program", "gfx942") == answer("./program", "gfx1100") == ANSWER
    twice = write("twice.hip", "#include <hip/hip_runtime.h>\n__device__ int offset = 1;\n")
    said = refusal(*sources, twice, *options, "--rdc")
    assert said.startswith("twice.hip: error: cannot link") and "'offset'" in said
    assert "'scaled(int)'" in refusal(sources[0], *options, "--rdc")
    assert (
        "no effect"
        in run("kiln", "compile", SOURCE / "examples/square.ll", "-t", "gfx942", "--rdc").stderr
    )
