"""Fills a folder with kiln, the checks, and the cases that take a clang or Triton to make.

usage: python3 -m gpu_check.pack BUILD FOLDER [RANDOM_KERNELS]
"""

import json
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import check_random_kernels as generator
import kiln

HERE = Path(__file__).parent
SOURCE = HERE.parent.parent
START = """import sys

sys.dont_write_bytecode = True
sys.path.insert(1, f"{sys.path[0]}/python")
from gpu_check.main import main

main()
"""
CHIPS = {
    "nvidia": "sm_75,sm_80,sm_86,sm_89,sm_90,sm_100,sm_120",
    "amd": "gfx906,gfx908,gfx90a,gfx942,gfx950,gfx1030,gfx1100,gfx1101,gfx1102,gfx1200,gfx1201",
}
TRIPLES = {"nvidia": "nvptx64-nvidia-cuda", "amd": "amdgcn-amd-amdhsa"}


def run(*words: object) -> None:
    subprocess.run([*map(str, words)], check=True, stdout=subprocess.DEVNULL)


def copy_kiln(build: Path, folder: Path) -> None:
    run("cmake", "--install", build, "--prefix", folder)
    # The other machine may have no ptxas.
    run("cmake", "--install", build, "--prefix", folder, "--component", "nvptxcompiler")
    unwanted = shutil.ignore_patterns("__pycache__", "cases", "pack.py")
    shutil.copytree(SOURCE / "python/kiln", folder / "python/kiln", ignore=unwanted)
    shutil.copytree(HERE, folder / "gpu_check", ignore=unwanted)
    (folder / "__main__.py").write_text(START)


def make_programs(command: Path, vendor: str, folder: Path) -> None:
    folder.mkdir(parents=True)
    is_amd = vendor == "amd"
    square = SOURCE / "examples" / ("square.hip" if is_amd else "square.cu")
    features = HERE / "cases/features.cu"
    # Every release of HIP loads version 4.
    settings = ["-t", CHIPS[vendor], *["--code-object-version=4"] * is_amd]
    build = (command, "compile", *settings)
    run(*build, square, "--emit=exe", "-o", folder / "square")
    run(
        *build, features, "-x", "hip" if is_amd else "cuda", "--emit=exe", "-o", folder / "features"
    )

    parts = folder.parent / "parts"
    run(*build, square, "--emit=asm", "-o", f"{parts}/")
    run(*build, square, "--emit=host-asm", "-o", parts / "host.s")
    run(command, "compile", *parts.iterdir(), "--emit=exe", "-o", folder / "square-from-assembly")
    shutil.rmtree(parts)

    if not is_amd:
        run(*build, square, "--compress", "--emit=exe", "-o", folder / "square-compressed")
        if nvcc := shutil.which("nvcc", path=f"/usr/local/cuda/bin:{SOURCE}/.deps/cuda/bin"):
            chips = CHIPS[vendor].replace("sm_", "").split(",")
            codes = [f"-gencode=arch=compute_{n},code=[sm_{n},compute_{n}]" for n in chips]
            run(nvcc, *codes, square, "-o", folder / "square-by-nvcc")


def make_random_kernels(cases: Path, count: int) -> None:
    for seed in range(1, count + 1):
        chance = random.Random(seed)
        source = generator.source_of(
            [generator.statement(chance) for _ in range(generator.STATEMENTS)]
        )
        inputs, scalars, expected = generator.run_on_host(source, seed)
        sample = {"lanes": generator.LANES, "scalars": scalars,
                  "inputs": list(inputs), "expected": list(expected)}  # fmt: skip
        files = {
            f"{v}/random/{seed}.ll": generator.device_ir(source, t) for v, t in TRIPLES.items()
        }
        for name, text in (files | {f"random/{seed}.json": json.dumps(sample)}).items():
            (cases / name).parent.mkdir(parents=True, exist_ok=True)
            (cases / name).write_text(text)


def copy_triton_kernels(cases: Path) -> None:
    suffixes = {".hsaco": ".binary", ".cubin": ".binary", ".s": ".asm", ".ptx": ".asm"}
    for file in (SOURCE / ".deps/corpus/triton-3.9").glob("*/*"):
        if file.suffix == ".ll":
            try:
                kiln.compile(file, target=file.parent.name, emit="linked")
            except kiln.CompileError as error:
                # gfx950's matrix products have intrinsics that only a newer LLVM knows.
                if "--llvm" not in str(error):
                    raise
                continue
        copy = cases / "triton" / file.parent.name / file.name
        copy.parent.mkdir(parents=True, exist_ok=True)
        # Triton states the PTX version of its own ptxas, but uses nothing so new.
        data = re.sub(rb"\n\.version 9\.\d+\n", b"\n.version 8.7\n", file.read_bytes())
        copy.with_suffix(suffixes.get(file.suffix, file.suffix)).write_bytes(data)


def main() -> None:
    build, folder = map(Path, sys.argv[1:3])
    cases = folder / "cases"
    copy_kiln(build, folder)
    for vendor in CHIPS:
        make_programs(folder / "bin/kiln", vendor, cases / vendor / "programs")
    make_random_kernels(cases, int(sys.argv[3]) if sys.argv[3:] else 40)
    copy_triton_kernels(cases)
    for file in (
        HERE / "cases/answer.mlir",
        HERE / "cases/variables.ll",
        SOURCE / "examples/kernels.mlir",
    ):
        shutil.copy(file, cases)


if __name__ == "__main__":
    main()
