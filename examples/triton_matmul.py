"""Compiles a Triton matmul with Triton and with kiln, in one process, and compares the two.

    pip install triton
    python examples/triton_matmul.py [--kiln-first]

It needs no GPU. Each brings its own LLVM; --kiln-first has kiln load before Triton does.
"""

import sys

if "--kiln-first" in sys.argv:
    import kiln

    kiln.compile("define amdgpu_kernel void @k() { ret void }", target="gfx942")

import kiln
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.compiler import get_ptxas


@triton.jit
def matmul(a, b, c, n, k, SCALE: tl.constexpr, TILE: tl.constexpr, STEP: tl.constexpr):
    """c = SCALE * a @ b, for sizes that are multiples of the tile's."""
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, STEP):
        inner = start + tl.arange(0, STEP)
        left = tl.load(a + rows[:, None] * k + inner[None, :])
        right = tl.load(b + inner[:, None] * n + columns[None, :])
        total = tl.dot(left, right, total)
    tl.store(c + rows[:, None] * n + columns[None, :], (SCALE * total).to(tl.float16))


def compile_with_triton(target, scale, tile):
    constants = {"SCALE": scale, "TILE": tile, "STEP": 32}
    signature = {"a": "*fp16", "b": "*fp16", "c": "*fp16", "n": "i32", "k": "i32"}
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(len(signature))}
    signature |= dict.fromkeys(constants, "constexpr")
    source = triton.compiler.ASTSource(matmul, signature, constants, aligned)
    return triton.compile(source, target=target, options={"enable_fp_fusion": True})


def show(origin, kernel):
    if kernel.spilled_vgprs is not None:
        spills = f"{kernel.spilled_vgprs} VGPRs"
    elif kernel.spill_store_bytes is not None:
        spills = f"{kernel.spill_store_bytes} B"
    else:
        spills = "?"  # A cubin does not record them.
    sizes = f"{kernel.stack_bytes:>7} B{kernel.code_bytes:>8} B"
    print(f"  {origin:<26}{kernel.registers:>9}{spills:>12}{sizes}")


def compare(chip, target, scale, tile):
    made = compile_with_triton(target, scale, tile)
    options = {"target": chip, "dynamic_shared": made.metadata.shared}
    assembly, binary = ("amdgcn", "hsaco") if target.backend == "hip" else ("ptx", "cubin")
    if target.backend == "cuda":
        # Triton writes PTX for its own ptxas, which may be newer than the one kiln would find.
        options["ptxas"] = get_ptxas(target.arch).path
        options["ptxas_option"] = ["--regAllocOptLevel=2", "-lineinfo"]  # As Triton 3.9 passes.

    print(
        f"\n{f'{chip}, {tile}x{tile}, scale {scale}':<28}registers      spills    stack      code"
    )
    own = kiln.info(made.asm[binary]).kernels["matmul"]
    show("Triton's binary", own)
    # Triton has optimised its IR already, and fuses multiplies and adds only afterwards.
    for stage, more in (("llir", {"skip_opt": True, "fp_contract": "fast"}), (assembly, {})):
        result = kiln.compile(made.asm[stage], name=f"matmul.{stage}", **options, **more)
        show(f"kiln, from its {stage}", result.kernels["matmul"])
    if target.backend == "hip":
        assert result.kernels["matmul"].registers == own.registers
        show("kiln.kernel_info(amdgcn)", kiln.kernel_info(made.asm["amdgcn"])["matmul"])


print(f"Triton {triton.__version__}, kiln {kiln.__version__}")
for chip, target in (
    ("gfx942", GPUTarget("hip", "gfx942", 64)),
    ("sm_90a", GPUTarget("cuda", 90, 32)),
):
    # The larger tile spills. 0.3 is a constant that newer LLVMs print in a way of their own.
    for scale, tile in ((1.0, 128), (1.0, 256), (0.3, 128)):
        compare(chip, target, scale, tile)
