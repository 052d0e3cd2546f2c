"""Compiles the Triton kernels for one chip, with the Triton that Python finds.

usage: with_triton.py FOLDER CHIP finished|unoptimised|large|training

`finished` writes what Triton leaves to its users: the optimised IR, the assembly, the binary, and
the metadata. `unoptimised` writes only the IR that Triton hands to LLVM's optimiser, and
`large` and `training` do the same for their own cases.
"""

import json
import sys
from pathlib import Path
from typing import Any

import triton
from training_kernels import TRAINING_CASES
from triton._C.libtriton import llvm
from triton.backends.compiler import GPUTarget
from triton_kernels import CASES, LARGE_CASES, Case

EXTENSIONS = {"llir": "ll", "amdgcn": "s", "hsaco": "hsaco", "ptx": "ptx", "cubin": "cubin"}
FP8 = {"gfx942": "fp8e4b8", "gfx1100": "fp8e5"}


class ReachedOptimiserError(Exception):
    """Carries the IR out of Triton, and spares it the rest of the compile."""


def stop_at_optimiser(module: object, *_: object, **__: object) -> None:
    raise ReachedOptimiserError(str(module))


def compile_case(case: Case, chip: str) -> Any:
    if chip.startswith("gfx"):
        target = GPUTarget("hip", chip, 64 if chip.startswith("gfx9") else 32)
    else:
        target = GPUTarget("cuda", int(chip.removeprefix("sm_").removesuffix("a")), 32)
    types = case.types.replace("fp8", FP8.get(chip, "fp8e4nv")).split()
    signature = dict(zip(case.function.arg_names, types, strict=False))
    signature |= dict.fromkeys(case.constants, "constexpr")
    # What a launch finds out about ordinary tensors: aligned, and smaller than 2 GB.
    facts = {}
    for index, kind in enumerate(types):
        if kind != "fp32":
            facts[index,] = [["tt.divisibility", 16]]
        if kind.startswith("*") and target.backend == "hip":
            facts[index,].append(["tt.pointer_range", 32])
    source = triton.compiler.ASTSource(case.function, signature, case.constants, facts)
    return triton.compile(source, target=target, options={"enable_fp_fusion": True})


def write_finished(stem: Path, made: Any) -> None:
    for stage in EXTENSIONS.keys() & made.asm.keys():
        code = made.asm[stage]
        data = code.encode() if isinstance(code, str) else code
        stem.with_suffix(f".{EXTENSIONS[stage]}").write_bytes(data)
    launch = {key: getattr(made.metadata, key) for key in ("name", "num_warps", "shared")}
    stem.with_suffix(".json").write_text(json.dumps(launch))


def main() -> None:
    folder, chip, form = sys.argv[1:]
    Path(folder).mkdir(parents=True)
    if form != "finished":
        llvm.optimize_module = stop_at_optimiser
    cases = {"large": LARGE_CASES, "training": TRAINING_CASES}.get(form, CASES)
    for name, case in cases.items():
        try:
            write_finished(Path(folder, name), compile_case(case, chip))
        except ReachedOptimiserError as reached:
            Path(folder, f"{name}.ll").write_text(str(reached))


if __name__ == "__main__":
    main()
