# RUN: %python %s
"""Seeded random expressions give what they give on the host.

usage: expressions.py [SEED [KERNELS]]
"""

import random
import re
import sys

from emulated import CHIPS, Reference
from kilntest import write

INTEGERS = ("u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64")
FLOATS = ("f16", "f32", "f64")
# A, B and C have the result's type T, I is an integer and F a float.
PLACEHOLDER = r"\b[ABCIFT]\b"
EITHER = ("A + B", "A - B", "A * B", "-A", "A < B ? C : A", "F >= F ? A : B", "I != I ? A : B")
ON_INTEGERS = (
    *("A & B", "A | B", "A ^ B", "~A", "A * B + C", "min(A, B)", "max(A, B)", "I"),
    *("A / divisor(B)", "A % divisor(B)", "toInteger<T>(F)"),
    *("A << (B & (8 * sizeof(T) - 1))", "A >> (B & (8 * sizeof(T) - 1))"),
)
ON_FLOATS = (
    *("A / B", "smaller(A, B)", "larger(A, B)", "i32(I)", "f32(F)"),
    *(f"__builtin_elementwise_{name}" for name in ("fma(A, B, C)", "abs(A)", "floor(A)")),
)


def leaf(chance, kind):
    slot = chance.randrange(8)
    if kind in FLOATS:
        constant = chance.choice(("0.5", "-1", "2", "4", "0.15915494", "3.25", "1000"))
        choices = (f"tame<{kind}>(in, {slot})",) * 3
    else:
        constant = str(chance.choice((1, 5, 64, -16, 255, 0xFFFF, chance.getrandbits(40))))
        choices = (f"get<{kind}>(in, {slot})",)
    anything = (f"get<{kind}>(in, {slot})", f"uniform<{kind}>(in, {slot})", f"{kind}({constant})")
    return chance.choice(choices + anything)


def expression(chance, kind, depth):
    if depth == 0 or chance.random() < 0.1:
        return leaf(chance, kind)
    pattern = chance.choice(EITHER + (ON_FLOATS if kind in FLOATS else ON_INTEGERS))
    kinds = {"A": kind, "B": kind, "C": kind}
    kinds |= {"I": chance.choice(INTEGERS), "F": chance.choice(FLOATS)}

    def fill(match):
        return kind if match[0] == "T" else expression(chance, kinds[match[0]], depth - 1)

    return f"{kind}({re.sub(PLACEHOLDER, fill, pattern)})"


def kernel(chance, number):
    values = [expression(chance, chance.choice(INTEGERS + FLOATS), 3) for _ in range(5)]
    return f"""KERNEL(random{number}) {{
  Results results{{out}};
  results << {values[0]} << {values[1]} << {values[2]};
  for (u32 turn = get(in, 9) % 3; turn > 0; --turn)
    results << (get(in, turn) & 1 ? {values[3]} : 1);
  if (uniform(in, 9) & 3)
    results << {values[4]};
}}
"""


seed = int(sys.argv[1]) if len(sys.argv) > 1 else 1
count = int(sys.argv[2]) if len(sys.argv) > 2 else 24
chance = random.Random(seed)
kernels = "".join(kernel(chance, number) for number in range(count))
source = write("random.cpp", f'#include "lanes.h"\n{kernels}')
builds = [(chip, level) for chip in CHIPS for level in ("-O0", "-O3")]
Reference(source, seed).check(source, builds)
