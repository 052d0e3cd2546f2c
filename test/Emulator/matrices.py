# RUN: %python %s
"""MFMA and WMMA against a plain product.

The layouts are those that AMD's matrix instruction calculator prints for each instruction.
"""

import random
import re
import struct
from array import array

from emulated import Device, assembly
from kilntest import case

CHANCE = random.Random(1)
BITS = {"iu4": 4, "iu8": 8, "i8": 8, "fp8": 8, "bf8": 8, "f16": 16, "bf16": 16, "f64": 64}
# The first registers of A, B, and C and D.
A, B, D = 4, 12, 20


def encode(kind, value):
    if kind in ("f16", "f32", "xf32", "f64"):
        return int.from_bytes(
            struct.pack({"f16": "<e", "f64": "<d"}.get(kind, "<f"), value), "little"
        )
    if kind == "bf16":
        return encode("f32", value) >> 16
    if kind in ("fp8", "bf8"):
        sizes = {"fp8": (0, 0x40, 0x48, 0x4C), "bf8": (0, 0x40, 0x44, 0x46)}[kind]
        return sizes[abs(value)] | (0x80 if value < 0 else 0)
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

    def __init__(self, lanes):
        self.lanes, self.counts = [0] * lanes, {}

    def put(self, first, lane, position, kind, value):
        self.lanes[lane] |= encode(kind, value) << 32 * first + position
        self.counts[first] = max(
            self.counts.get(first, 0), -(-(position + BITS.get(kind, 32)) // 32)
        )

    def name(self, first):
        last = first + self.counts[first] - 1
        return f"v[{first}:{last}]" if last > first else f"v{first}"

    def run(self, chip, mnemonic, modifiers):
        """What D holds afterwards."""
        body = ["v_lshlrev_b32 v1, 8, v0"]
        quads = [(f"v[{n}:{n + 3}]", f"s[0:1] offset:{4 * n}") for n in range(4, 52, 4)]
        body += [f"global_load_dwordx4 {quad}, v1, {place}" for quad, place in quads]
        body += ["s_waitcnt 0", f"{mnemonic} {', '.join(map(self.name, (D, A, B, D)))} {modifiers}"]
        body += [f"global_store_dwordx4 v1, {quad}, {place}" for quad, place in quads]
        data = array("B", b"".join(lane.to_bytes(256, "little") for lane in self.lanes))
        module = Device(chip).load(assembly(chip, "\n".join(body), wave=len(self.lanes)))
        module.launch("test", data, block=(len(self.lanes), 1, 1))
        return [
            int.from_bytes(data[at : at + 256], "little") >> 32 * D << 32 * D
            for at in range(0, len(data), 256)
        ]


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
    registers, expected = Registers(64), Registers(64)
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
    assert registers.run(chip, f"v_mfma_{name}", modifiers) == expected.lanes, (chip, name)


@case
def mfma():
    for name in ("f32_32x32x2f32", "f32_16x16x4f32", "f32_32x32x8f16", "f32_16x16x16bf16_1k"):
        check_mfma("gfx90a", name)
    for name in ("f32_16x16x8bf16", "i32_32x32x8i8", "f64_16x16x4f64"):
        check_mfma("gfx90a", name)
    for name in ("f32_16x16x16_f16", "f32_32x32x8_bf16", "i32_16x16x32_i8", "f32_16x16x8_xf32"):
        check_mfma("gfx942", name)
    check_mfma("gfx942", "f32_32x32x16_fp8_bf8")
    check_mfma("gfx950", "f32_16x16x32_f16")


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
    registers, expected = Registers(lanes), Registers(lanes)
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
    assert registers.run("gfx1100", name, modifiers) == expected.lanes, (name, lanes)


@case
def wmma():
    check_wmma("f32", "f16", 32)
    check_wmma("f32", "bf16", 64)
    check_wmma("f16", "f16", 32, "op_sel:[0,0,1]")
    check_wmma("bf16", "bf16", 32)
    check_wmma("i32", "iu8", 32, "neg_lo:[1,1,0]")
    check_wmma("i32", "iu4", 64, "neg_lo:[1,1,0]")
