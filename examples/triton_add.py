"""An ordinary Triton program, which one import lets run without a GPU.

pip install 'kiln-gpu[triton]'
KILN_DEVICE=emu:gfx1100 python examples/triton_add.py
"""

import kiln.triton  # noqa: F401
import numpy as np
import triton
import triton.language as tl


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = places < n
    tl.store(out + places, tl.load(x + places, inside) + tl.load(y + places, inside), inside)


x = np.arange(1000, dtype=np.float32)
y, out = np.full_like(x, 3), np.empty_like(x)
add[(triton.cdiv(len(x), 256),)](x, y, out, len(x), BLOCK=256)
print(out[:4], out[-1])
