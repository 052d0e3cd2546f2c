"""Uncached compiles from IR: the command, the server and the warm library."""

import subprocess
from functools import partial

from harness import (
    KILN,
    LLVM,
    NINE,
    WORK,
    command,
    cuda_root,
    kiln_compile,
    mlir_opt,
    race,
    show_figure,
    show_ratio,
    tool_path,
    workload,
)
from libraries import Comgr, Kiln, for_older_llvm, worker_memory

ROUNDS = {"tiny": 41, "medium": 31, "large": 21}


def amd() -> None:
    """The command, uncached, to a gfx90a code object."""
    for name, goal in (("tiny", 3.5), ("medium", 2.4), ("large", 1.15)):
        mlir, llvm = workload(f"{name}.amd.mlir"), workload(f"{name}.amd.ll")
        clang = command(
            LLVM / "clang",
            *("--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-O3", "-nogpulib"),
            *("-Xclang", "-mlink-builtin-bitcode", "-Xclang", WORK / "rocm/amdgcn/bitcode/ocml.bc"),
            *library_constants(),
            *(llvm, "-o", WORK / "peer.hsaco"),
        )
        from_mlir = kiln_compile(mlir, "--no-cache")
        from_llvm = kiln_compile(llvm, "--no-cache", "-t", "gfx90a")
        times = race([from_mlir, mlir_opt(mlir), from_llvm, clang], ROUNDS[name])
        show_ratio(f"{name}, MLIR", times[0], "mlir-opt", times[1], goal)
        show_ratio(f"{name}, LLVM IR", times[2], "clang", times[3])

    nine = WORK / "nine.amd.mlir"
    one = '#rocdl.target<chip = "gfx90a", O = 3>'
    targets = ", ".join(one.replace("gfx90a", chip) for chip in NINE)
    nine.write_text(workload("tiny.amd.mlir").read_text().replace(one, targets))
    ours, peer = race(
        [command(KILN, "compile", nine, "--no-cache", "-o", WORK / "nine"), mlir_opt(nine)], 21
    )
    show_ratio("tiny, nine targets", ours, "mlir-opt", peer, 4.5)


def server() -> None:
    """The command with --server, uncached."""
    try:
        for name, goal in (("tiny", 8), ("medium", 3.3)):
            mlir = workload(f"{name}.amd.mlir")
            ours, peer = race(
                [kiln_compile(mlir, "--no-cache", "--server"), mlir_opt(mlir)], ROUNDS[name]
            )
            show_ratio(f"{name}, MLIR", ours, "mlir-opt", peer, goal)
    finally:
        subprocess.run([KILN, "server", "stop"], stdout=subprocess.DEVNULL, check=True)


def library_constants() -> list[str]:
    """Has clang link the constants that ocml reads, and no larger library."""
    names = "unsafe_math_off finite_only_off daz_opt_off correctly_rounded_sqrt_on isa_version_90a"
    files = [f"{WORK}/rocm/amdgcn/bitcode/oclc_{name}.bc" for name in names.split()]
    return [
        word for file in files for word in ("-Xclang", "-mlink-builtin-bitcode", "-Xclang", file)
    ]


def nvidia() -> None:
    """The command, uncached, to an sm_90 cubin."""
    for name, rounds in ROUNDS.items():
        mlir = workload(f"{name}.nv.mlir")
        with_program = kiln_compile(mlir, "--no-cache", "--cuda-path", cuda_root())
        times = race([kiln_compile(mlir, "--no-cache"), with_program, mlir_opt(mlir)], rounds)
        show_ratio(
            f"{name}, default", times[0], "mlir-opt", times[2], 2.5 if name == "tiny" else None
        )
        show_ratio(f"{name}, with the ptxas program", times[1], "mlir-opt", times[2])


def warm() -> None:
    """An uncached call to a warm library."""
    extra = 8
    kiln = Kiln({"no-cache": "1"})
    for name, goal in (("tiny", 5.0), ("medium", 1.8)):
        one = workload(f"{name}.amd.mlir")
        first, body = one.read_text().rstrip().removesuffix("}").split("\n", 1)
        copies = [body.replace(f"@{name} ", f"@m{n} ") for n in range(extra + 1)]
        many = WORK / "many-modules.amd.mlir"
        many.write_text("\n".join([first, *copies, "}"]))

        def compile_several(source: bytes = one.read_bytes()) -> None:
            for _ in range(extra):
                kiln.compile(source)

        serial = "--mlir-disable-threading"
        times = race([compile_several, mlir_opt(one, serial), mlir_opt(many, serial)], 15)
        one_more = (times[2] - times[1]) / extra
        show_ratio(f"{name}, MLIR", times[0] / extra, "mlir-opt, one more", one_more, goal)
    kiln.close()
    warm_comgr()


def warm_comgr() -> None:
    if not Comgr.PREFIX.exists():
        print("comgr: skipped, since it comes from conda-forge and there is no conda client")
        return
    ocml = ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", f"{tool_path('AMD device')}/ocml.bc"]
    kiln = Kiln({"no-cache": "1", "target": "gfx90a"})
    for name, goal, rounds in (("tiny", 2.5, 601), ("medium", 1, 101)):
        source = for_older_llvm(workload(f"{name}.amd.ll").read_text())
        libraries = ocml + library_constants() if b"__ocml" in source else []
        comgr = Comgr("gfx90a", ["-O3", "-nogpulib", "-mcode-object-version=5", *libraries])
        times = race([partial(kiln.compile, source), partial(comgr.compile, source)], rounds)
        show_ratio(f"{name}, LLVM IR", times[0], "comgr", times[1], goal)
    kiln.close()


def memory() -> None:
    """The resident memory of one worker."""
    kiln = Kiln({"no-cache": "1"})
    for name in ROUNDS:
        for vendor in ("amd", "nv"):
            kiln.compile(workload(f"{name}.{vendor}.mlir").read_bytes())
    peak = worker_memory()[1]
    show_figure("peak, all workloads, both vendors", f"{peak:.0f} MB", "under 200 MB", peak < 200)
    kiln.close()

    kiln = Kiln({"no-cache": "1"})
    tiny = workload("tiny.amd.mlir").read_text()
    samples = []
    for index in range(5000):
        kiln.compile(tiny.replace("saxpy", f"k{index}").replace("(8 :", f"({index} :").encode())
        # A worker is replaced after 1,000 jobs, and each compile is two.
        if index % 500 == 498:
            samples.append(worker_memory()[1])
    kiln.close()
    early, late = max(samples[:2]), max(samples[-2:])
    steady = late < early * 1.05
    show_figure("first and last 1,000 of 5,000", f"{early:.0f}, {late:.0f} MB", "steady", steady)
