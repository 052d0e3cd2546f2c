"""What every device must do. The argument names one."""

import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_double, c_int8, c_int32, c_uint64
from pathlib import Path

from kilntest import SOURCE, case, report, run, write
from launching import Device, answer_ir, build_example, refused, with_variables

NAME = sys.argv[1]
device = Device(NAME, cache_dir=Path.cwd() / "cache")
IS_AMD = device.target.startswith("gfx")
KERNEL = "amdgpu_kernel" if IS_AMD else "ptx_kernel"
# What every release of HIP loads.
PORTABLE = ["--code-object-version", "4"] if IS_AMD else []


@case
def the_example_and_its_replacements():
    jit = build_example()
    assert run(jit, NAME).stdout == f"{NAME}: 42\n"
    edited = write("edited.ll", answer_ir("add i32 %x, 1", KERNEL))
    stage = "object" if IS_AMD else "asm"
    run("kiln", "compile", edited, "-t", device.target, *PORTABLE, "--emit", stage, "-o", "edited")
    for variables in (
        {"KILN_JIT_REPLACEMENT_MODULE": edited},
        {"KILN_JIT_REPLACEMENT_OBJECT": "edited"},
    ):
        assert run(jit, NAME, **with_variables(**variables)).stdout == f"{NAME}: 8\n"


@case
def several_groups_from_mlir_and_from_a_package():
    source = SOURCE / "examples/kernels.mlir"
    targets = f"{device.target},{'gfx900' if IS_AMD else 'sm_75'}"
    run("kiln", "compile", source, "-t", targets, *PORTABLE, "--compress", "--emit", "bundle",
        "-o", "package")  # fmt: skip

    def memref(data):
        return ["null", data, "i64:0", "i64:700", "i64:1"]

    for file in (source, "package"):
        buffers = report("run", file, "saxpy", "--device", NAME, "--grid", 3, "--block", 256,
                         "f32:2", *memref("f32[700]=iota"), *memref("f32[700]=1"))  # fmt: skip
        assert buffers["buffers"]["7"] == [2 * i + 1 for i in range(700)]


@case
def variables_padding_and_dynamic_shared_memory():
    source = (SOURCE / "scripts/gpu_check/cases/variables.ll").read_text()
    module = device.load(source.replace("ptx_kernel", KERNEL))
    total, size = device.variable(module, "total")
    assert size == 8 and device.download(total, c_double).value == 1.5
    device.upload(c_double(10), total)
    # More than NVIDIA gives without being asked.
    device.launch(device.kernel(module, "add"), c_int8(13), c_double(0.25), shared=56 << 10)
    device.call("synchronize", device.handle)
    assert device.download(total, c_double).value == 10.25
    assert "no variable is named 'add2'" in refused(device.variable, module, "add2")
    device.api.kiln_module_destroy(module)


@case
def threads_and_mistakes():
    module = device.load(answer_ir("mul i32 %x, 6", KERNEL))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(device.answer, [module] * 16)) == [42] * 16
    out = device.upload(c_int32(0))
    device.call("free", device.handle, out)
    assert "live allocation" in refused(device.call, "free", device.handle, out)
    refused(device.upload, c_int32(0), c_uint64(8))
    assert device.answer(module) == 42
    if not NAME.startswith("emu"):
        assert "the driver sees" in refused(Device, NAME.replace(":0", ":99"))
