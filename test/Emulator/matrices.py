# RUN: %python %s
"""MFMA and WMMA against a plain product.

The layouts are those that AMD's matrix instruction calculator prints for each instruction. It
lacks gfx950, whose layouts are from the CDNA 4 manual.
"""

import random
import re
import struct

from emulated import execute
from kilntest import case

CHANCE = random.Random(1)
BITS = {"iu4": 4, "iu8": 8, "i8": 8, "fp8": 8, "bf8": 8, "f16": 16, "bf16": 16, "f64": 64}
BITS |= {"fp4": 4, "fp6": 6, "bf6": 6, "index": 2, "scale": 8}
# The codes of 0, 1, 2 and 3, and the sign. The 8-bit floats of gfx942 are their own.
SMALL = {
    "fp8": (0, 0x38, 0x40, 0x44, 0x80),
    "bf8": (0, 0x3C, 0x40, 0x42, 0x80),
    "fp6": (0, 0x08, 0x10, 0x14, 0x20),
    "bf6": (0, 0x0C, 0x10, 0x12, 0x20),
    "fp4": (0, 2, 4, 5, 8),
}
SMALL_ON_GFX942 = {"fp8": (0, 0x40, 0x48, 0x4C, 0x80), "bf8": (0, 0x40, 0x44, 0x46, 0x80)}
# The first registers of A, B, C and D, and of indices or scales.
A, B, D, EXTRA = 4, 12, 20, 2


def encode(kind, value, chip):
    if kind in ("f16", "f32", "xf32", "f64"):
        return int.from_bytes(
            struct.pack({"f16": "<e", "f64": "<d"}.get(kind, "<f"), value), "little"
        )
    if kind == "bf16":
        return encode("f32", value, chip) >> 16
    if codes := (SMALL_ON_GFX942 if chip == "gfx942" else SMALL).get(kind):
        return codes[abs(value)] | (codes[-1] if value < 0 else 0)
    return value & (1 << BITS.get(kind, 32)) - 1


def matrix(rows, columns):
    return [[CHANCE.randint(-3, 3) for _ in range(columns)] for _ in range(rows)]


def multiply_add(a, b, c):
    columns = list(zip(*b, strict=True))
    return [
        [
            sum(map(int.__mul__, row, column)) + start
            for column, start in zip(columns, sums, strict=True)
        ]
        for row, sums in zip(a, c, strict=True)
    ]


class Registers:
    """Each lane's vector registers, as one large number."""

    def __init__(self, chip, lanes):
        self.chip, self.lanes, self.counts = chip, [0] * lanes, {}

    def put(self, first, lane, position, kind, value):
        self.lanes[lane] |= encode(kind, value, self.chip) << 32 * first + position
        self.counts[first] = max(
            self.counts.get(first, 0), -(-(position + BITS.get(kind, 32)) // 32)
        )

    def name(self, first):
        last = first + self.counts[first] - 1
        return f"v[{first}:{last}]" if last > first else f"v{first}"

    def run(self, mnemonic, modifiers, operands=(D, A, B, D)):
        """What D holds afterwards."""
        text = f"{mnemonic} {', '.join(map(self.name, operands))} {modifiers}"
        return [lane >> 32 * D << 32 * D for lane in execute(self.chip, self.lanes, text)]


# By type and size: the item and the lane of D[i][j] in block b.
OUTPUTS = {
    32: lambda b, i, j: (16 * b + 4 * (i // 8) + i % 4, 32 * (i // 4) % 64 + j),
    16: lambda b, i, j: (4 * b + i % 4, 16 * (i // 4) + j),
    4: lambda b, i, j: (i, 4 * b + j),
    ("f64", 16): lambda b, i, j: (i // 4, 16 * (i % 4) + j),
    ("f64", 4): lambda b, i, j: (0, 16 * i + 4 * b + j),
}


def check_mfma(chip, name, blocks=1, modifiers="", a_from=lambda b: b, b_from=lambda b: b):
    pattern = r"(\w\d\d)_(\d+)x\d+x(\d+)_?(?:\d+b_)?([a-z]+\d+)(?:_([bf][fp]8))?"
    result, size, depth, left, right = re.match(pattern, name).groups()
    size, depth, right = int(size), int(depth), right or left
    per_lane, width = size * depth * blocks // 64, BITS.get(left, 32)
    place = OUTPUTS.get((result, size), OUTPUTS[size])
    a = [matrix(size, depth) for _ in range(blocks)]
    b = [matrix(depth, size) for _ in range(blocks)]
    registers, expected = Registers(chip, 64), Registers(chip, 64)
    for block in range(blocks):
        c = matrix(size, size)
        d = multiply_add(a[a_from(block)], b[b_from(block)], c)
        for i in range(size):
            for k in range(depth):
                lane = i + size * (block + blocks * (k // per_lane))
                registers.put(A, lane, k % per_lane * width, left, a[block][i][k])
                registers.put(B, lane, k % per_lane * width, right, b[block][k][i])
            for j in range(size):
                item, lane = place(block, i, j)
                registers.put(D, lane, item * BITS.get(result, 32), result, c[i][j])
                expected.put(D, lane, item * BITS.get(result, 32), result, d[i][j])
    assert registers.run(f"v_mfma_{name}", modifiers) == expected.lanes, (chip, name)


@case
def mfma():
    for name in ("f32_32x32x2f32", "f32_16x16x4f32", "f32_32x32x8f16", "f32_16x16x16bf16_1k"):
        check_mfma("gfx90a", name)
    for name in ("f32_16x16x8bf16", "i32_32x32x8i8", "f64_16x16x4f64"):
        check_mfma("gfx90a", name)
    for name in ("f32_16x16x16_f16", "f32_32x32x8_bf16", "i32_16x16x32_i8", "f32_16x16x8_xf32"):
        check_mfma("gfx942", name)
    check_mfma("gfx942", "f32_32x32x16_fp8_bf8")
    for name in ("f32_16x16x32_f16", "f32_32x32x16_bf16", "i32_16x16x64_i8"):
        check_mfma("gfx950", name)
    check_mfma("gfx950", "f32_16x16x32_bf8_fp8")


@case
def mfma_of_several_blocks():
    check_mfma("gfx90a", "f32_32x32x1f32", 2)
    check_mfma("gfx90a", "f64_4x4x4f64", 4)
    check_mfma("gfx942", "f32_4x4x4_16b_f16", 16)
    check_mfma("gfx942", "f32_16x16x4_4b_f16", 4, "cbsz:1 abid:1", a_from=lambda b: b | 1)
    check_mfma("gfx942", "i32_16x16x4_4b_i8", 4, "blgp:3", b_from=lambda b: (b + 1) % 4)
    check_mfma("gfx942", "f32_16x16x1_4b_f32", 4, "blgp:6", b_from=lambda b: 2)


def check_wmma(result, kind, lanes, modifiers=""):
    a, b, c = matrix(16, 16), matrix(16, 16), matrix(16, 16)
    d = multiply_add(a, b, c)
    registers, expected = Registers("gfx1100", lanes), Registers("gfx1100", lanes)
    for i in range(16):
        for j in range(16):
            for lane in range(i, lanes, 16):
                registers.put(A, lane, j * BITS[kind], kind, a[i][j])
                registers.put(B, lane, j * BITS[kind], kind, b[j][i])
            item, lane = divmod(16 * i + j, lanes)
            position = 32 * item + (16 if "op_sel" in modifiers else 0)
            registers.put(D, lane, position, result, c[i][j])
            expected.put(D, lane, position, result, d[i][j])
    name = f"v_wmma_{result}_16x16x16_{kind}"
    assert registers.run(name, modifiers) == expected.lanes, (name, lanes)


@case
def wmma():
    check_wmma("f32", "f16", 32)
    check_wmma("f32", "bf16", 64)
    check_wmma("f16", "f16", 32, "op_sel:[0,0,1]")
    check_wmma("bf16", "bf16", 32)
    check_wmma("i32", "iu8", 32, "neg_lo:[1,1,0]")
    check_wmma("i32", "iu4", 64, "neg_lo:[1,1,0]")


def in_runs(size, run, lanes=64):
    """A factor whose lanes take turns to hold `run` steps: the item and the lane of step k."""
    groups = lanes // size
    return lambda i, k: (k // (run * groups) * run + k % run, k // run % groups * size + i)


def check_product(chip, lanes, name, places, modifiers="", kinds=None, first_index=0, byte=0):
    """`places` are those of A, B and D. That of a sparse A counts only the steps that it has."""
    pattern = r"v_\w+?_([a-z]+\d\d)_(\d+)x\d+x(\d+)_([a-z]+\d+)(?:_([bf][fp]8))?"
    result, size, depth, left, right = re.match(pattern, name).groups()
    size, depth, (left, right) = int(size), int(depth), kinds or (left, right or left)
    a, b, c = matrix(size, depth), matrix(depth, size), matrix(size, size)
    registers, expected = Registers(chip, lanes), Registers(chip, lanes)
    is_sparse, is_scaled = "mac_" in name, "_scale_" in name
    for i in range(size):
        steps = range(depth)
        if is_sparse:
            steps = [k + n for k in steps[::4] for n in sorted(CHANCE.sample(range(4), 2))]
            a[i] = [value * (k in steps) for k, value in enumerate(a[i])]
        for stored, k in enumerate(steps):
            item, lane = places[0](i, stored)
            registers.put(A, lane, item * BITS[left], left, a[i][k])
            if is_sparse:
                registers.put(EXTRA, lane, first_index + 2 * item, "index", k % 4)
        for k in range(depth):
            item, lane = places[1](i, k)
            registers.put(B, lane, item * BITS[right], right, b[k][i])
        for block in range(depth // 32 * is_scaled):
            powers = CHANCE.randrange(4), CHANCE.randrange(4)
            registers.put(EXTRA, i + size * block, 8 * byte, "scale", 127 + powers[0])
            registers.put(EXTRA + 1, i + size * block, 0, "scale", 127 + powers[1])
            for k in range(32 * block, 32 * block + 32):
                a[i][k] <<= powers[0]
                b[k][i] <<= powers[1]
    for i, row in enumerate(multiply_add(a, b, c)):
        for j, value in enumerate(row):
            item, lane = places[2](i, j)
            registers.put(D, lane, item * BITS.get(result, 32), result, c[i][j])
            expected.put(D, lane, item * BITS.get(result, 32), result, value)
    operands = (D, A, B, EXTRA) if is_sparse else (D, A, B, D) + (EXTRA, EXTRA + 1) * is_scaled
    assert registers.run(name, modifiers, operands) == expected.lanes, (name, lanes, modifiers)


def mfma_sums(size):
    return lambda i, j: OUTPUTS[size](0, i, j)


@case
def mfma_on_mixed_and_scaled_formats():
    formats = ("fp8", "bf8", "fp6", "bf6", "fp4")
    for size, depth in ((16, 128), (32, 64)):
        for left, right in ((0, 1), (1, 4), (2, 0), (3, 2), (4, 3)):
            places = [in_runs(size, 16 if kind < 2 else 32) for kind in (left, right)]
            given = (*places, mfma_sums(size)), f"cbsz:{left} blgp:{right}"
            kinds, shape = (formats[left], formats[right]), f"f32_{size}x{size}x{depth}_f8f6f4"
            check_product("gfx950", 64, f"v_mfma_{shape}", *given, kinds)
            byte = left % 4
            choice = f"op_sel:[{byte % 2},0,0] op_sel_hi:[{byte // 2},0,0] {given[1]}"
            check_product("gfx950", 64, f"v_mfma_scale_{shape}", given[0], choice, kinds, byte=byte)


@case
def sparse_mfma():
    for chip, name, runs, modifiers, first_index in (
        ("gfx942", "f32_16x16x32_f16", (4, 8), "", 0),
        ("gfx942", "f32_32x32x16_bf16", (4, 8), "abid:3", 24),
        ("gfx942", "i32_16x16x64_i8", (8, 16), "abid:1", 16),
        ("gfx942", "f32_32x32x32_fp8_bf8", (8, 16), "", 0),
        ("gfx950", "f32_16x16x64_bf16", (8, 8), "abid:1", 16),
        ("gfx950", "f32_32x32x32_f16", (8, 8), "", 0),
        ("gfx950", "i32_32x32x64_i8", (16, 16), "", 0),
        ("gfx950", "f32_16x16x128_bf8_fp8", (16, 16), "", 0),
    ):
        size = int(name[4:6])
        places = in_runs(size, runs[0]), in_runs(size, runs[1]), mfma_sums(size)
        check_product(chip, 64, f"v_smfmac_{name}", places, modifiers, first_index=first_index)


def halved(run):
    """Wave64 on gfx12: the upper 32 lanes have the second half of each `run` steps."""
    return lambda i, k: (k % (run // 2), k // (run // 2) % 2 * 32 + k // run * 16 + i)


@case
def wmma_on_gfx12():
    def two(run):
        return in_runs(16, run, 32)

    signed = "neg_lo:[1,1,0]"
    for name, narrow, wide, modifiers in (
        ("wmma_f32_16x16x16_f16", [two(4)] * 2, [in_runs(16, 4)] * 2, ""),
        ("wmma_bf16_16x16x16_bf16", [two(4)] * 2, [in_runs(16, 4)] * 2, ""),
        ("wmma_f32_16x16x16_fp8_bf8", [two(8)] * 2, [halved(8)] * 2, ""),
        ("wmma_i32_16x16x16_iu8", [two(8)] * 2, [halved(8)] * 2, signed),
        ("wmma_i32_16x16x16_iu4", [two(8)] * 2, [two(8)] * 2, signed),
        ("wmma_i32_16x16x32_iu4", [two(16)] * 2, [halved(16)] * 2, signed),
        ("swmmac_f32_16x16x32_f16", [two(4), two(8)], [in_runs(16, 4), in_runs(16, 8)], ""),
        ("swmmac_f16_16x16x32_f16", [two(4), two(8)], [in_runs(16, 4), in_runs(16, 8)], ""),
        ("swmmac_f32_16x16x32_bf8_fp8", [two(8), two(16)], [halved(8), halved(16)], ""),
        ("swmmac_i32_16x16x32_iu4", [two(8), two(16)], [two(8), halved(16)], signed),
        ("swmmac_i32_16x16x64_iu4", [two(16), two(32)], [halved(16), halved(32)], signed),
    ):
        for lanes, factors, sums in ((32, narrow, two(8)), (64, wide, halved(8))):
            places = (*factors, lambda i, j, sums=sums: sums(j, i))
            check_product("gfx1201", lanes, f"v_{name}", places, modifiers)
