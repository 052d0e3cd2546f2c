"""A launch for each Triton kernel of the corpus, with numbers whose answer nobody looks at."""

import random
import struct
from array import array

CHANCE = random.Random(1)
# Between -1 and 1, whether they are read as f16, bf16 or f32.
NUMBERS = array("H", (CHANCE.getrandbits(16) & 0x87FF | 0x3800 for _ in range(1 << 17))).tobytes()
ZEROS = bytes(len(NUMBERS))
INDICES = struct.pack("256i", *range(256))
X, OUT = NUMBERS, ZEROS

LAUNCHES = {
    "matmul": ((1, 1), X, X, OUT, 256, 192),
    "attention": (2, X, X, X, OUT, 256, 0.125),
    "layer_norm": (2, X, X, X, OUT, 1008),
    "rms_norm": (2, X, X, OUT, 1008),
    "softmax": (2, X, OUT, 1008),
    "gelu_dropout": (3, X, OUT, 1520, 48),
    "prefix_sum": (2, X, OUT),
    "recurrence": (2, X, X, OUT),
    "histogram": (4, X, OUT, OUT, 2000),
    "locked_sum": (6, INDICES * 6, OUT, ZEROS),
    "convolution": ((1, 2), X, X, OUT, 112, 32),
    "gated_expert": ((2, 1), X, INDICES, X, X, X, OUT, 128, 128),
    "retention": (2, X, X, X, OUT, 128, -0.125),
    "cross_entropy": (2, X, INDICES, OUT, 4000),
    "top_scores": (2, X, OUT),
}


def launch(module):
    """Runs the module's kernel, with all the LDS that any of them takes."""
    (name,) = module
    grid, *values = LAUNCHES[name]
    threads = 4 * (64 if module.device.target.startswith("gfx9") else 32)
    shared = 160 << 10 if module.device.target == "gfx950" else 64 << 10
    arguments = [bytearray(one) if isinstance(one, bytes) else one for one in values]
    # Triton adds two pointers, which these kernels do not use.
    module[name][grid, threads, shared](*arguments, None, None)
