# RUN: %python %s
# REQUIRES: current-libs
"""kiln's machine code is what clang -O3 makes of the same IR."""

from pathlib import Path

from kilntest import CURRENT_LIBS, WORKLOADS, amd_targets, case, code_of, run, sections


def compare(source, target, kiln=(), clang=(), level="-O3"):
    run("kiln", "compile", source, "-t", target, level, *kiln, "-o", "kiln.hsaco")
    run(
        *("clang", "--target=amdgcn-amd-amdhsa", f"-mcpu={target}", level, *clang),
        # Outside HIP, clang builds the libraries to flush denormals on gfx8, whatever the IR says.
        "-fdenormal-fp-math=ieee",
        *("-Xclang", "-fdenormal-fp-math-f32=ieee"),
        f"--rocm-device-lib-path={CURRENT_LIBS}",
        *(["-nogpulib"] if "__ocml" not in source.read_text() else []),
        *(source, "-o", "clang.hsaco"),
    )
    assert code_of("kiln.hsaco") == code_of("clang.hsaco"), (source, target)
    # All of the first descriptor but the distance to its code.
    ours, theirs = (sections(name)[".rodata"] for name in ("kiln.hsaco", "clang.hsaco"))
    assert ours[:16] + ours[24:64] == theirs[:16] + theirs[24:64], (source, target)


@case
def every_chip():
    for target in amd_targets():
        compare(WORKLOADS / "tiny.amd.ll", target)


@case
def every_workload():
    for target in ("gfx803", "gfx908", "gfx90a:xnack+", "gfx942", "gfx1030", "gfx1100", "gfx1201"):
        compare(WORKLOADS / "medium.amd.ll", target)
    for name in ("empty", "large", "many64"):
        for target in ("gfx90a", "gfx1100"):
            compare(WORKLOADS / f"{name}.amd.ll", target)


@case
def other_settings():
    medium = WORKLOADS / "medium.amd.ll"
    compare(medium, "gfx1100", ["--wave-size=64"], ["-mwavefrontsize64"])
    compare(medium, "gfx90a", level="-O2")
    compare(medium, "gfx90a", level="-O1")


@case
def mlir_gives_the_code_of_its_translation():
    for name in ("tiny", "medium", "large"):
        source = WORKLOADS / f"{name}.amd.mlir"
        run("kiln", "compile", source, "-o", "direct.hsaco")
        run("kiln", "compile", source, "--emit", "ir", "-o", "translated.ll")
        compare(Path("translated.ll"), "gfx90a")
        assert code_of("direct.hsaco") == code_of("clang.hsaco")
