"""From HIP source."""

from itertools import count
from pathlib import Path

from harness import (
    KILN,
    LLVM,
    NINE,
    ROOT,
    WORK,
    Action,
    Word,
    command,
    kiln_compile,
    race,
    show_ratio,
    tool_path,
)


def hip_flags(chip: str) -> list[Word]:
    wave_size = 64 if chip.startswith("gfx9") else 32
    return [
        *(LLVM / "clang++", "-x", "hip", "-O3", f"--offload-arch={chip}", "-cuid=square"),
        f"-D__AMDGCN_WAVEFRONT_SIZE={wave_size}",
        f"--rocm-device-lib-path={tool_path('AMD device')}",
        # Debian's HIP headers use these, and clang 22 no longer has them.
        "-D__llvm_amdgcn_rcp_f16=__builtin_amdgcn_rcph",
        "-D__llvm_amdgcn_rcp_2f16(v)=v",
    ]


def step_by_step(source: Path) -> list[Action]:
    """From HIP through assembly to a program, with one tool call for each step."""
    steps, ids, inputs = [], ["host-x86_64-unknown-linux-gnu"], ["--input=/dev/null"]
    for chip in NINE:
        base = WORK / chip
        assembler = (LLVM / "clang", "--target=amdgcn-amd-amdhsa", f"-mcpu={chip}", "-c")
        steps += [
            command(*hip_flags(chip), "--cuda-device-only", "-S", source, "-o", f"{base}.s"),
            command(*assembler, f"{base}.s", "-o", f"{base}.o"),
            command(LLVM / "ld.lld", "-shared", f"{base}.o", "-o", f"{base}.hsaco"),
        ]
        ids.append(f"hipv4-amdgcn-amd-amdhsa--{chip}")
        inputs.append(f"--input={base}.hsaco")
    bundle, host = WORK / "square.hipfb", WORK / "host.s"
    bundler = (LLVM / "clang-offload-bundler", "--type=o", "--bundle-align=4096")
    embed = ("-Xclang", "-fcuda-include-gpubinary", "-Xclang", bundle)
    return [
        *steps,
        command(*bundler, f"--targets={','.join(ids)}", *inputs, f"--output={bundle}"),
        command(*hip_flags(NINE[0]), "--cuda-host-only", *embed, "-S", source, "-o", host),
        command(LLVM / "clang++", host, "-lamdhip64", "-o", WORK / "peer-square"),
    ]


def hip() -> None:
    """From HIP source, just after an edit to its kernel."""
    source, constants = WORK / "square.hip", count(2)

    def edit_kernel() -> None:
        original = (ROOT / "examples/square.hip").read_text()
        source.write_text(original.replace("* in[i];", f"* in[i] + {next(constants)};"))

    def in_turn(steps: list[Action]) -> Action:
        return lambda: [step() for step in steps]

    device_only = ("--cuda-device-only", "--no-gpu-bundle-output", "-c")
    clang = command(*hip_flags("gfx90a"), *device_only, source, "-o", WORK / "peer.hsaco")
    times = race([kiln_compile(source, "-t", "gfx90a"), clang], 11, before=edit_kernel)
    show_ratio("square.hip to a code object", times[0], "clang", times[1], 3.5)

    folder = WORK / "asm"
    files = [folder / "host.s", *(folder / f"square-{chip}.s" for chip in NINE)]
    ours = [
        command(KILN, "compile", source, "-t", ",".join(NINE), "--emit", "asm", "-o", folder),
        command(KILN, "compile", source, "--emit", "host-asm", "-o", files[0]),
        command(KILN, "compile", *files, "--emit", "exe", "-o", WORK / "square"),
    ]
    times = race([in_turn(ours), in_turn(step_by_step(source))], 3, before=edit_kernel)
    show_ratio("nine targets, through assembly", times[0], "30 tool calls", times[1], 4)
