"""Checks the report's figures against the driver's, and occupancy against what an SM holds."""

import math
from array import array
from itertools import product

import kiln

from .driver import MAX_DYNAMIC_SHARED, REGISTERS, SHARED_BYTES, STACK_BYTES
from .gpu import CASES, Gpu, SkipError, WrongError, expect

THREADS = (32, 64, 96, 160, 256, 384, 640, 1024)
DYNAMIC_SHARED = (0, 7000, 20000)
# Live values, static shared bytes, and stack bytes.
DEMANDS = [(live, 0, 0) for live in (1, 20, 28, 36, 50, 70, 100, 150, 220, 300)]
DEMANDS += [(8, shared, 0) for shared in (100, 6200, 13000, 30000, 44000)] + [(8, 0, 400)]

# The first thread counts its block in and out of its SM, and stays for two milliseconds.
CENSUS = """{
  .reg .pred %p; .reg .b32 %sm, %count; .reg .b64 %at, %now, %end;
  mov.u32 %count, %tid.x; setp.ne.u32 %p, %count, 0; @%p bra DONE;
  mov.u32 %sm, %smid; mad.wide.u32 %at, %sm, 4, $0;
  atom.global.add.u32 %count, [%at+4], 1; add.u32 %count, %count, 1;
  red.global.max.u32 [$0], %count;
  mov.u64 %end, %globaltimer; add.u64 %end, %end, 2000000;
  STAY: mov.u64 %now, %globaltimer; setp.lt.u64 %p, %now, %end; @%p bra STAY;
  atom.global.add.u32 %count, [%at+4], -1; membar.gl;
  DONE: bar.sync 0;
}""".replace("\n", " ")


def demanding_kernel(gpu: Gpu, live: int, shared: int, stack: int) -> str:
    name, space = f"k_{live}_{shared}_{stack}", ", addrspace(5)" * gpu.is_amd
    lines = [f"%v{n} = load volatile i32, ptr addrspace(1) %data" for n in range(live)]
    if not gpu.is_amd:
        lines += [f'call void asm sideeffect "{CENSUS}", "l,~{{memory}}"(ptr addrspace(1) %census)']
    lines += [f"store volatile i32 %v{n}, ptr addrspace(1) %data" for n in range(live)]
    if shared:
        lines += [f"store volatile i8 0, ptr addrspace(3) @{name}_shared"]
    if stack:
        lines += [f"%stack = alloca [{stack} x i8]{space}",
                  f"%at = getelementptr i8, ptr {space[1:]} %stack, i32 %v0",
                  f"store volatile i8 0, ptr {space[1:]} %at"]  # fmt: skip
    convention = "amdgpu_kernel" if gpu.is_amd else "ptx_kernel"
    return "\n".join([
        f"@{name}_shared = internal addrspace(3) global [{shared} x i8] poison",
        f"define {convention} void @{name}(ptr addrspace(1) %data, ptr addrspace(1) %census) {{",
        *lines, "ret void\n}\n"])  # fmt: skip


def demanding_kernels(gpu: Gpu) -> bytes:
    return gpu.compile("".join(demanding_kernel(gpu, *demand) for demand in DEMANDS)).binary


def differences(gpu: Gpu, image: bytes) -> tuple[int, list[str]]:
    """The number of the image's kernels, and each figure in which kiln and the driver differ."""
    driver, found = gpu.driver, []
    module, kernels = driver.load(image), kiln.info(image).kernels
    functions = {name: driver.function(module, name) for name in kernels}
    for name, kernel in kernels.items():
        ours = [kernel.registers, kernel.shared_bytes, kernel.stack_bytes]
        theirs = [driver.number("FuncGetAttribute", which, functions[name])
                  for which in (REGISTERS, SHARED_BYTES, STACK_BYTES)]  # fmt: skip
        if ours != theirs:
            found.append(f"{name}: registers, shared and stack are {ours}, not {theirs}")
        if not gpu.is_amd:
            driver.call("FuncSetAttribute", functions[name], MAX_DYNAMIC_SHARED,
                        min(max(DYNAMIC_SHARED), (64 << 10) - theirs[1]))  # fmt: skip
    for threads, shared in product(THREADS, DYNAMIC_SHARED):
        for name, kernel in kiln.info(
            image, block_size=threads, dynamic_shared=shared
        ).kernels.items():
            # The drivers answer for a block that the kernel forbids, too.
            if threads > (kernel.max_block_size or 1024):
                continue
            assert kernel.occupancy and kernel.wave_size
            waves = driver.resident_blocks(functions[name], threads, shared)
            waves *= math.ceil(threads / kernel.wave_size)
            # A compute unit, or a WGP, has four SIMDs.
            wanted = math.ceil(waves / 4) if gpu.is_amd else waves
            got = kernel.occupancy.waves_per_simd if gpu.is_amd else kernel.occupancy.warps_per_sm
            if got != wanted:
                found.append(f"{name}, {threads} threads, {shared} dynamic bytes: "
                             f"occupancy is {got}, not {wanted}")  # fmt: skip
    driver.call("ModuleUnload", module)
    return len(kernels), found


def figures_equal_the_drivers(gpu: Gpu) -> str:
    images = [demanding_kernels(gpu)]
    images += [file.read_bytes() for file in CASES.glob(f"triton/{gpu.chip}/*.binary")]
    for library in gpu.libraries:
        taken = kiln.extract(library, target=gpu.target).values()
        images += [image for image in taken if image.startswith(b"\x7fELF")]
    counts, found = zip(*(differences(gpu, image) for image in images), strict=True)
    if wrong := [line for lines in found for line in lines]:
        raise WrongError("\n".join([f"{len(wrong)} figures differ", *wrong]))
    return f"{sum(counts)} kernels, {len(THREADS) * len(DYNAMIC_SHARED)} launch shapes"


def an_sm_holds_the_reported_warps(gpu: Gpu) -> str:
    if gpu.is_amd:
        raise SkipError("it counts with NVIDIA's registers")
    multiprocessor_count, count = 16, 0
    sms = gpu.driver.number("DeviceGetAttribute", multiprocessor_count,
                            gpu.driver.number("DeviceGet", gpu.ordinal))  # fmt: skip
    image = demanding_kernels(gpu)
    module = gpu.device.load(image)
    for threads, shared in product(THREADS, DYNAMIC_SHARED):
        for name, kernel in kiln.info(
            image, block_size=threads, dynamic_shared=shared
        ).kernels.items():
            assert kernel.occupancy
            if not (warps := kernel.occupancy.warps_per_sm):
                continue
            blocks, census = warps // (threads // 32), array("i", [0] * 1024)
            module[name][2 * blocks * sms, threads, shared](array("i", [0]), census)
            expect(
                f"blocks of {name}, {threads} threads, {shared} dynamic bytes", census[0], blocks
            )
            count += 1
    return f"{count} launches"
