# RUN: %venv %s
# REQUIRES: numpy
"""Every Triton kernel of the corpus, as Triton compiled it, against NumPy and --sanitize.

With KILN_DEVICE, Triton itself compiles and launches them for that chip, through kiln.triton.
"""

import json
import os
from math import erf

import kiln
import numpy as np
from kilntest import CORPUS, case
from numbers_in_bits import BF8, BF16, F16, F32, FP8, FP8_FNUZ

CHANCE = np.random.default_rng(1)
CHIPS = ("gfx942", "gfx950", "gfx1100", "gfx1201")


def own_fp8(chip):
    return {"gfx942": FP8_FNUZ, "gfx1100": BF8}.get(chip, FP8)


def through_triton(name, grid, chip):
    import kiln.triton  # noqa: F401
    from triton_kernels import CASES

    known = CASES[name]
    kinds = {"*fp8": own_fp8(chip), "*fp16": F16, "*bf16": BF16, "*fp32": F32}

    def launch(*arguments):
        pairs = zip(arguments, known.types.split(), strict=True)
        typed = [one.view(kinds[kind].dtype) if kind in kinds else one for one, kind in pairs]
        known.function[grid if isinstance(grid, tuple) else (grid,)](*typed, **known.constants)

    return launch


def launches(name, grid):
    """For each chip, a function that runs the kernel."""
    if chip := os.environ.get("KILN_DEVICE", "").removeprefix("emu:"):
        yield chip, through_triton(name, grid, chip)
        return
    for chip in CHIPS:
        binary = CORPUS / f"triton-3.9/{chip}/{name}.hsaco"
        shape = json.loads(binary.with_suffix(".json").read_text())
        kernel = kiln.Device(f"emu:{chip}", timeout=60, sanitize=True).load(binary)[shape["name"]]
        lanes = 64 if chip.startswith("gfx9") else 32
        launch = kernel[grid, lanes * shape["num_warps"], shape["shared"]]
        # Triton adds two pointers, to scratch memory that these kernels do not use.
        spare = (np.zeros(1, np.float32), np.zeros(1, np.float32))
        yield chip, lambda *arguments, launch=launch, spare=spare: launch(*arguments, *spare)


def draw(kind, *shape):
    """Random numbers as they are stored, and their values."""
    stored = kind.encode(CHANCE.normal(size=shape))
    return stored, kind.decode(stored)


def unwritten(kind, *shape):
    return kind.encode(np.full(shape, np.nan))


def compare(chip, kind, got, wanted, slack=1):
    """Allows for one rounding of the result, and for `slack` of what led to it."""
    np.testing.assert_allclose(
        kind.decode(got),
        wanted,
        rtol=kind.epsilon,
        atol=slack * F32.epsilon * 16 * np.abs(wanted).max(),
        err_msg=chip,
    )


@case
def matmuls():
    m, n, k = 256, 256, 192
    for name, columns, result in (("f16", 128, F16), ("bf16", 64, BF16), ("fp8", 64, F16)):
        for chip, launch in launches(f"matmul_{name}", (m // 128, n // columns)):
            kind = own_fp8(chip) if name == "fp8" else result
            (a, left), (b, right) = draw(kind, m, k), draw(kind, n, k)
            out = unwritten(result, m, n)
            launch(a, b, out, n, k)
            total = 0.3 * left @ right.T
            compare(chip, result, out, np.where(total > 0, total, 0.01 * total))


@case
def attention():
    length, scale = 192, 0.125
    for name, kind in (("attention", F16), ("causal_attention", BF16)):
        (q, queries), (k, keys), (v, values) = (draw(kind, length, 64) for _ in range(3))
        shares = np.exp(queries @ keys.T * scale)
        shares = np.tril(shares) if name.startswith("causal") else shares
        wanted = shares @ values / shares.sum(1, keepdims=True)
        for chip, launch in launches(name, length // 64):
            out = unwritten(kind, length, 64)
            launch(q, k, v, out, length, scale)
            # The kernel rounds the shares to the inputs' type.
            compare(chip, kind, out, wanted, kind.epsilon / F32.epsilon / 32)


@case
def norms():
    rows, n = 3, 1008
    (x, values), (gain, gains), (bias, biases) = draw(F16, rows, n), draw(F16, n), draw(F16, n)
    centred = values - values.mean(1, keepdims=True)
    wanted = centred / np.sqrt(values.var(1, keepdims=True) + 1e-5) * gains + biases
    for chip, launch in launches("layer_norm", rows):
        launch(x, gain, bias, out := unwritten(F16, rows, n), n)
        compare(chip, F16, out, wanted)
    (x, values), (gain, gains) = draw(BF16, rows, n), draw(BF16, n)
    wanted = values / np.sqrt((values**2).mean(1, keepdims=True) + 1e-6) * gains
    for chip, launch in launches("rms_norm", rows):
        launch(x, gain, out := unwritten(BF16, rows, n), n)
        compare(chip, BF16, out, wanted)


@case
def softmax():
    x, values = draw(F32, 3, 1008)
    for chip, launch in launches("softmax", 3):
        launch(x, out := unwritten(F32, *x.shape), 1008)
        compare(chip, F32, out, np.exp(values) / np.exp(values).sum(1, keepdims=True))


def uniform_as_triton(seed, count):
    """The first word of Philox 4x32-10, for each counter."""
    word = 0xFFFFFFFF
    a, b, c, d = np.arange(count, dtype=np.uint64), 0, np.uint64(0), 0
    for turn in range(10):
        first, second = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        keys = seed + turn * 0x9E3779B9 & word, turn * 0xBB67AE85 & word
        a, b, c, d = (
            second >> 32 ^ b ^ keys[0],
            second & word,
            first >> 32 ^ d ^ keys[1],
            first & word,
        )
    return np.minimum(a, word - a) / 2**31


@case
def gelu_dropout():
    n, seed = 1520, 48
    x, values = draw(F16, n)
    gelu = 0.5 * values * (1 + np.vectorize(erf)(values / np.sqrt(2)))
    wanted = np.where(uniform_as_triton(seed, n) > 0.1, gelu / 0.9, 0)
    for chip, launch in launches("gelu_dropout", 3):
        launch(x, out := unwritten(F16, n), n, seed)
        compare(chip, F16, out, wanted)


@case
def scans():
    x = CHANCE.integers(-1000, 1000, (2, 1024), np.int32)
    for chip, launch in launches("prefix_sum", 2):
        launch(x, out := np.zeros_like(x))
        assert (out == x.cumsum(1)).all(), chip
    decays = CHANCE.uniform(-1, 1, (2, 512)).astype(np.float32)
    x, wanted = draw(F32, 2, 512)
    for step in range(1, 512):
        wanted[:, step] += decays[:, step] * wanted[:, step - 1]
    for chip, launch in launches("recurrence", 2):
        launch(decays, x, out := unwritten(F32, 2, 512))
        compare(chip, F32, out, wanted)


@case
def atomics_and_a_lock():
    x = CHANCE.uniform(-1, 11, 4000).astype(np.float32)
    bins = np.clip(x * np.float32(6.4), 0, 63).astype(int)
    for chip, launch in launches("histogram", 8):
        launch(x, counts := np.zeros(64, np.int32), sums := np.zeros(64, np.float32), len(x))
        assert (counts == np.bincount(bins)).all(), chip
        compare(chip, F32, sums, np.bincount(bins, x))
    x, values = draw(F32, 24, 256)
    for chip, launch in launches("locked_sum", 24):
        launch(x, total := np.zeros(256, np.float32), np.zeros(1, np.int32))
        compare(chip, F32, total, values.sum(0))
