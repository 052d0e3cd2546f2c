"""Looks for miscompiles: random kernels must give on the emulator what they give on the host.

usage: PYTHONPATH=build/python python3 scripts/check_random_kernels.py [--seeds FIRST:LAST] [...]

Each kernel is compiled by kiln at every -O for several chips. One that differs is cut down to the
statements that matter, and saved. The fault may be LLVM's or the emulator's; trying it with
--llvm and a newer clang helps to tell.
"""

import argparse
import ctypes
import random
import re
import subprocess
import sys
import tempfile
from array import array
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import kiln

LANES, SLOTS, STATEMENTS = 64, 16, 10
INTEGERS = ("u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64")
FLOATS = ("f16", "f32", "f64")
VECTORS = {"u64x2": ("u64", 2), "u32x4": ("u32", 4), "u16x4": ("u16", 4), "f32x2": ("f32", 2)}
FLAGS = ("-std=c++20", "-ffp-contract=off", "-fwrapv", "-fno-math-errno", "-fno-exceptions", "-w")
CLANG = ("clang++-22", *FLAGS, "-x", "c++", "-")

# Nothing here is undefined. `bits` hides what is allowed to differ: NaNs, and the sign of a zero.
PRELUDE = """
using u8 = unsigned char; using u16 = unsigned short; using u32 = unsigned;
using u64 = unsigned long; using i8 = signed char; using i16 = short; using i32 = int;
using i64 = long; using f16 = _Float16; using f32 = float; using f64 = double;
template <class T, int N> using Vector = T __attribute__((ext_vector_type(N)));
using u64x2 = Vector<u64, 2>; using u32x4 = Vector<u32, 4>;
using u16x4 = Vector<u16, 4>; using f32x2 = Vector<f32, 2>;
template <class T> T divisor(T b) { return b == 0 || b == T(-1) ? 7 : b; }
template <class T> T tame(u64 x) { return T(f32(i32(x % 2001) - 1000) / 8); }
template <class T> T clamped(f64 x) { return x > 0 && x < 127 ? T(x) : 3; }
template <class T> u64 bits(T x) {
  if constexpr (!__is_floating_point(T)) return x;
  else return x != x ? 1 : x == 0 ? 0 : __builtin_bit_cast(u64, f64(x));
}
static void body(const u64 *in, u64 *out, u32 lane, u32 s0, u32 s1) {
BODY
}
#ifdef __AMDGPU__
extern "C" [[clang::amdgpu_kernel]] void k(const u64 *in, u64 *out, u32 s0, u32 s1) {
  body(in, out, __builtin_amdgcn_workitem_id_x(), s0, s1);
}
#elif defined(__NVPTX__)
extern "C" [[clang::nvptx_kernel]] void k(const u64 *in, u64 *out, u32 s0, u32 s1) {
  body(in, out, __nvvm_read_ptx_sreg_tid_x(), s0, s1);
}
#else
extern "C" void k(const u64 *in, u64 *out, u32 s0, u32 s1) {
  for (u32 lane = 0; lane < LANES; ++lane) body(in, out, lane, s0, s1);
}
#endif
"""

# A, B and C have the result's type T. I is any integer, F any float; U is the same in all lanes.
EITHER = (
    *("A + B", "A - B", "A * B", "-A", "A < B ? C : A", "F >= F ? A : B", "(U & 1) ? A : B"),
    *("I != I ? A : B", "(U & 4) == 0 ? A : B"),
)
ON_INTEGERS = (
    *("A & B", "A | B", "A ^ B", "~A", "A * B + C", "I", "A / divisor(B)", "A % divisor(B)"),
    *("A << (B & (8 * sizeof(T) - 1))", "A >> (B & (8 * sizeof(T) - 1))", "clamped<T>(F)"),
    *("__builtin_bswap64(A)", "__builtin_bswap32(A)", "__builtin_bswap16(A)", "A < B", "!A"),
    *("__builtin_popcountl(A)", "__builtin_clzl(A | 1)", "__builtin_bitreverse64(A)"),
    *("__builtin_rotateleft32(A, B)", "__builtin_rotateright64(A, B)"),
    *(f"__builtin_elementwise_{name}(A, B)" for name in ("min", "max", "add_sat", "sub_sat")),
)
ON_FLOATS = (
    *("A / B", "tame<T>(I)", "f32(F)", "i16(I)", "__builtin_elementwise_fma(A, B, C)"),
    *(f"__builtin_elementwise_{name}(A)" for name in ("abs", "floor", "trunc")),
)


def uniform(chance: random.Random) -> str:
    return chance.choice(
        ("s0", "s1", f"in[{chance.randrange(8)}]", f"(s0 >> {chance.randrange(9)})")
    )


def leaf(chance: random.Random, kind: str) -> str:
    raw = chance.choice((f"in[lane + {chance.randrange(LANES)}]", uniform(chance)))
    choices = [f"v_{kind}", f"tame<{kind}>({raw})" if kind in FLOATS else f"{kind}({raw})"] * 2
    choices.append(f"{kind}({chance.choice((0, 1, 2, -2, 5, 64, 255, chance.getrandbits(15)))})")
    for vector, (element, length) in VECTORS.items():
        if element == kind:
            choices.append(f"{kind}(v_{vector}[{index(chance, length)}])")
    return chance.choice(choices)


def index(chance: random.Random, length: int) -> str:
    return f"{chance.choice((uniform(chance), uniform(chance), 'v_u32', '1'))} & {length - 1}"


def expression(chance: random.Random, kind: str, depth: int) -> str:
    if depth == 0 or chance.random() < 0.15:
        return leaf(chance, kind)
    kinds = {"I": chance.choice(INTEGERS), "F": chance.choice(FLOATS)}

    def fill(match: re.Match[str]) -> str:
        if match[0] in "TU":
            return kind if match[0] == "T" else uniform(chance)
        return expression(chance, kinds.get(match[0], kind), depth - 1)

    pattern = chance.choice(EITHER + (ON_FLOATS if kind in FLOATS else ON_INTEGERS))
    filled = re.sub(r"\b[ABCIFTU]\b", fill, pattern)
    return f"{kind}({filled})"


def statement(chance: random.Random, depth: int = 1) -> str:
    kind = chance.choice(INTEGERS + FLOATS)
    vector = chance.choice(list(VECTORS))
    element, length = VECTORS[vector]
    shape = chance.randrange(8 if depth else 5)
    if shape < 3:
        return f"v_{kind} = {expression(chance, kind, 2)};"
    if shape == 3:
        return f"v_{vector}[{index(chance, length)}] = {expression(chance, element, 2)};"
    if shape == 4:
        operator, right = chance.choice("+-*/"), expression(chance, element, 1)
        return f"v_{vector} {operator}= {right if element in FLOATS else f'divisor({right})'};"
    count = chance.choice((uniform(chance), expression(chance, "u32", 1)))
    if shape == 5:
        return f"for (u32 turn = {count} % 4; turn > 0; --turn) {statement(chance, 0)}"
    return f"if ({count} & 2) {statement(chance, 0)} else {statement(chance, 0)}"


def source_of(statements: list[str]) -> str:
    lines, results = [], []
    for number, kind in enumerate((*INTEGERS, *FLOATS, *VECTORS)):
        element, length = VECTORS.get(kind, (kind, 1))
        loads = [f"in[lane + {number + part}]" for part in range(length)]
        form = "tame<{0}>({1})" if element in FLOATS else "{0}({1})"
        lines.append(f"{kind} v_{kind} = {{{', '.join(form.format(element, x) for x in loads)}}};")
        parts = [f"v_{kind}[{part}]" for part in range(length)] if length > 1 else [f"v_{kind}"]
        mixed = " + ".join(f"bits({element}({x})) * {2 * at + 1}" for at, x in enumerate(parts))
        results.append(f"out[lane * {SLOTS} + {number}] = {mixed};")
    return PRELUDE.replace("BODY", "\n".join(lines + statements + results)).replace(
        "LANES", str(LANES)
    )


def device_ir(source: str, triple: str = "amdgcn-amd-amdhsa") -> str:
    device = (f"--target={triple}", "-nogpulib", "-O1", "-Xclang", "-disable-llvm-passes")
    return subprocess.check_output(
        [*CLANG, *device, "-S", "-emit-llvm", "-o", "-"], input=source, text=True
    )


@dataclass(frozen=True)
class Build:
    chip: str
    level: int
    llvm: str | None


def run_on_host(source: str, seed: int) -> tuple["array[int]", list[int], "array[int]"]:
    """Seeded inputs and scalars, and what the host computes from them."""
    chance = random.Random(seed)
    inputs = array("Q", (chance.getrandbits(chance.choice((3, 64, 64))) for _ in range(2 * LANES)))
    scalars = [chance.getrandbits(31) for _ in range(2)]
    expected = array("Q", [0] * LANES * SLOTS)
    with tempfile.TemporaryDirectory() as folder:
        host = ("-shared", "-fPIC", "-Xclang", "-ffloat16-excess-precision=none")
        subprocess.run([*CLANG, *host, "-o", f"{folder}/k.so"], input=source.encode(), check=True)
        addresses = (ctypes.c_void_p(one.buffer_info()[0]) for one in (inputs, expected))
        ctypes.CDLL(f"{folder}/k.so").k(*addresses, *scalars)
    return inputs, scalars, expected


def wrong_builds(source: str, seed: int, builds: list[Build]) -> Iterator[tuple[Build, str]]:
    inputs, scalars, expected = run_on_host(source, seed)
    ir = device_ir(source)
    for build in builds:
        output = array("Q", [0] * len(expected))
        options = {"llvm": build.llvm} if build.llvm else {}
        try:
            chip = kiln.Device(f"emu:{build.chip}", no_cache=True, jobs=1)
            buffers = (memoryview(one).cast("B") for one in (inputs, output))
            chip.load(ir, opt_level=build.level, **options)["k"][1, LANES](*buffers, *scalars)
        except kiln.Error as error:
            yield build, str(error).splitlines()[0]
            continue
        for place, (got, wanted) in enumerate(zip(output, expected, strict=True)):
            if got != wanted:
                yield (
                    build,
                    "lane {}, result {}: {:#x}, not {:#x}".format(
                        *divmod(place, SLOTS), got, wanted
                    ),
                )
                break


def check(seed: int, builds: list[Build], folder: Path) -> list[str]:
    chance = random.Random(seed)
    statements = [statement(chance) for _ in range(STATEMENTS)]
    wrong = list(wrong_builds(source_of(statements), seed, builds))
    if not wrong:
        return []
    for candidate in statements.copy():
        fewer = [one for one in statements if one is not candidate]
        if next(wrong_builds(source_of(fewer), seed, [wrong[0][0]]), None):
            statements = fewer
    folder.mkdir(parents=True, exist_ok=True)
    saved = folder / f"seed-{seed}.cpp"
    saved.write_text(source_of(statements))
    return [f"{saved}: {build.chip} -O{build.level}: {what}" for build, what in wrong]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", default="1:100", metavar="FIRST:LAST")
    parser.add_argument("--chips", default="gfx90a,gfx942,gfx1030,gfx1100")
    parser.add_argument("--llvm", metavar="CLANG", help="compile with this clang")
    parser.add_argument("--save", type=Path, default=Path("build/random-kernels"), metavar="DIR")
    arguments = parser.parse_args()
    first, last = map(int, arguments.seeds.split(":"))
    chips = arguments.chips.split(",")
    builds = [Build(chip, level, arguments.llvm) for chip in chips for level in range(4)]
    seeds, wrong = range(first, last + 1), 0
    with ProcessPoolExecutor() as processes:
        for lines in processes.map(partial(check, builds=builds, folder=arguments.save), seeds):
            wrong += len(lines)
            for line in lines:
                print(line, flush=True)
    print(f"{wrong} of {len(seeds) * len(builds)} builds differ from the host")
    sys.exit(1 if wrong else 0)


if __name__ == "__main__":
    main()
