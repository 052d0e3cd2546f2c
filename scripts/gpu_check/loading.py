"""Checks that what kiln writes loads, and that the JIT obeys its variables."""

import json
from array import array
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import kiln

from .gpu import CASES, Gpu, SkipError, WrongError, command, edited, expect

ANSWER = CASES / "answer.mlir"


def written(gpu: Gpu, source: str | Path = ANSWER, **options: Any) -> Path:
    output = Path("-".join(map(str, ["made", *options.values()])))
    gpu.compile(source, output=output, **options)
    return output


def kiln_loads_every_output(gpu: Gpu) -> str:
    stages = ["ir", "linked", "optimized", "asm", "binary", *["object"] * gpu.is_amd]
    kinds: list[dict[str, Any]] = [{"emit": kind} for kind in (*stages, "bundle", "offload")]
    kinds += [{"emit": "bundle", "compress": True}]
    kinds += [{"emit": "mlir", "mlir_format": form} for form in ("llvm", "isa", "bin", "fatbin")]
    kinds += [{"emit": "iree-hip" if gpu.is_amd else "iree-cuda", "block_size": 1}]
    for options in kinds:
        expect(str(options), gpu.answer(written(gpu, **options)), 42)
    return f"{len(kinds)} kinds"


def the_driver_loads_them_by_itself(gpu: Gpu) -> str:
    several = f"{'gfx900' if gpu.is_amd else 'sm_75'},{gpu.target}"
    kinds: list[dict[str, Any]] = [{"emit": "binary"}, {"emit": "bundle", "target": several}]
    # HIP reads compressed bundles from 6.2 on.
    if not gpu.is_amd or gpu.driver.number("RuntimeGetVersion") >= 60200000:
        kinds += [{"emit": "bundle", "target": several, "compress": True}]
    if not gpu.is_amd:
        # With no cubin for its chip, the driver compiles the fatbin's PTX.
        older = {"emit": "bundle", "target": "sm_75", "ptx_version": "7.0"}
        kinds += [{"emit": "asm"}, older, older | {"compress": True}]
    for options in kinds:
        expect(str(options), gpu.driver.answer(written(gpu, **options).read_bytes()), 42)
    return f"{len(kinds)} kinds"


def each_jit_variable_acts(gpu: Gpu) -> str:
    ir = written(gpu, emit="ir")

    def answer(**variables: object) -> int:
        named = {f"KILN_JIT_{name}": value for name, value in variables.items()}
        printed = command("run", ir, "answer", "--device", gpu.name, "--grid=1", "--block=1",
                          "--json", "i32[1]", "i32:7", **named)  # fmt: skip
        return int(json.loads(printed)["buffers"]["0"][0])

    # Only the optimiser takes a dead instruction out of the IR.
    ir.write_text(edited(ir.read_text(), "  ret void", "  %dead = add i32 1, 2\n  ret void"))
    settings: list[dict[str, int]] = [{}, {"SKIP_OPT": 1}, *({"OPT_LEVEL": n} for n in range(4))]
    for setting in settings:
        dumps = {"PRE_OPT_IR_MODULE": "before.ll", "POST_OPT_IR_MODULE": "after.ll"}
        expect(str(setting), answer(**setting, **dumps), 42)
        dead = ["%dead" in Path(file).read_text() for file in dumps.values()]
        is_kept = setting in ({"SKIP_OPT": 1}, {"OPT_LEVEL": 0})
        expect(f"dead code before and after {setting}", dead, [True, is_kept])

    Path("sum.ll").write_text(edited(Path("before.ll").read_text(), r"\bmul\b", "add"))
    expect("REPLACEMENT_MODULE", answer(REPLACEMENT_MODULE="sum.ll"), 13)
    for stage in ("asm", "binary", *["object"] * gpu.is_amd):
        finished = written(gpu, Path("sum.ll"), emit=stage)
        expect(f"REPLACEMENT_OBJECT as {stage}", answer(REPLACEMENT_OBJECT=finished), 13)
    return "6 variables"


def variables_and_threads_and_shared_memory_work(gpu: Gpu) -> str:
    source = (CASES / "variables.ll").read_text()
    module = gpu.device.load(source.replace("ptx_", "amdgpu_") if gpu.is_amd else source)
    # More than NVIDIA gives without being asked.
    module["add"][1, 1, 56 << 10](13, 0.25)
    expect("the variable", array("d", module.variable("total").read())[0], 1.75)
    with ThreadPoolExecutor(4) as threads:
        expect("from threads", list(threads.map(gpu.answer, [ANSWER] * 16)), [42] * 16)

    x, y = array("f", range(700)), array("f", [1] * 700)
    saxpy = gpu.device.load(CASES / "kernels.mlir")["saxpy"]
    saxpy[3, 256](2.0, None, x, 0, 700, 1, None, y, 0, 700, 1)
    expect("saxpy", list(y), [2 * i + 1 for i in range(700)])
    return ""


def a_fault_is_an_error(gpu: Gpu) -> str:
    if gpu.is_amd:
        raise SkipError("HIP ends the process on a fault")
    try:
        gpu.device.load(ANSWER)["answer"][1, 1](None, 7)
    except kiln.DeviceError as error:
        expect(f"'{error}' names the cause", "ILLEGAL_ADDRESS" in str(error), True)
        return ""
    raise WrongError("a store to null went unnoticed")
