"""Checks that programs which kiln linked or patched run."""

import random
from pathlib import Path

import kiln

from .gpu import CASES, Gpu, SkipError, command, edited, expect, run

# What examples/square.cu and square.hip say once their multiply is an add.
ADDED = "FAILED: 0.5 squared is not 1"


def programs(gpu: Gpu, pattern: str) -> list[Path]:
    found = sorted((CASES / gpu.vendor / "programs").glob(pattern))
    chips = {module.target for module in kiln.info(found[0]).modules}
    if gpu.chip.removesuffix("a") not in chips and gpu.chip not in chips:
        raise SkipError(f"the packed programs have no code for {gpu.chip}")
    return found


def printed_by(gpu: Gpu, program: Path) -> str:
    variables: dict[str, object] = {"CUDA_VISIBLE_DEVICES": gpu.ordinal}
    if gpu.is_amd:
        # The programs ask for the HIP that they were linked with. Their calls are in every release.
        for version in (5, 6, 7):
            if not (link := Path(f"libamdhip64.so.{version}")).exists():
                link.symlink_to(gpu.hip_library)
        variables = {"HIP_VISIBLE_DEVICES": gpu.ordinal, "LD_LIBRARY_PATH": Path.cwd()}
    done = run(program.absolute(), **variables)
    return (done.stdout + done.stderr).strip()


def linked_programs_run(gpu: Gpu) -> str:
    found = programs(gpu, "*")
    for program in found:
        expect(program.name, printed_by(gpu, program), "PASSED!")
    return f"{len(found)} programs"


def edits(gpu: Gpu, text: str) -> dict[str, str]:
    """An edit that fits the old image's place, and one that makes the image move."""
    noise = ",".join(map(str, random.Random(1).randbytes(1 << 16)))
    if gpu.is_amd:
        added = edited(text, "v_mul_f32", "v_add_f32")
        padding = f"s_endpgm\n.byte {noise}"
        return {"in place": added, "grown": edited(added, "s_endpgm", padding)}
    added = edited(text, r"\bmul((\.rn)?\.f32)", r"add\1")
    table = f".address_size 64\n.visible .global .b8 noise[] = {{{noise}}};"
    return {"in place": added, "grown": edited(added, r"\.address_size 64", table)}


def patched_programs_run_the_edit(gpu: Gpu) -> str:
    count = 0
    target = gpu.chip if gpu.is_amd else gpu.chip.removesuffix("a")
    for program in programs(gpu, "square*"):
        for name, text in edits(gpu, kiln.disasm(program, target=target)).items():
            Path("edited").write_text(text)
            command("patch", program, "--with", "edited", "-o", "patched")
            expect(f"{program.name}, {name}", printed_by(gpu, Path("patched")), ADDED)
            count += 1
    return f"{count} patches"
