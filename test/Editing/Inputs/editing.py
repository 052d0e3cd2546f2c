"""What the tests of disasm and patch share."""

import re
from pathlib import Path

from check_round_trip import CodeObject, differences
from kilntest import read, report, run, write

LINKED = Path(__file__).with_name("linked.cpp")
PRIMES = [2, 3, 5, 7, 11, 13, 17, 19]


def build(target, *flags, source=LINKED, output="original.hsaco"):
    """With clang and lld, so that kiln has no part in the original."""
    chip = ("--target=amdgcn-amd-amdhsa", f"-mcpu={target}", "-nogpulib", "-O2")
    run("clang", *chip, *flags, "-c", source, "-o", "original.o")
    run("ld.lld", "-shared", "original.o", "-o", output)
    return output


def disasm(file, *options, output="k.s"):
    """Returns the warnings."""
    return run("kiln", "disasm", file, *options, "-o", output).stderr


def assert_round_trip(file):
    warnings = disasm(file)
    run("kiln", "compile", "k.s", "-o", "rebuilt.hsaco")
    assert differences(read(file), read("rebuilt.hsaco")) == [], file
    return warnings


def facts(file, kind):
    return {name: v for (k, name), v in CodeObject(read(file)).facts().items() if k == kind}


def insert_everywhere(path, filler="s_nop 0"):
    """Puts one to three instructions before each instruction."""
    lines = []
    for number, line in enumerate(Path(path).read_text().splitlines()):
        if re.match(r"\t[a-z]", line):
            lines += [f"\t{filler}"] * (1 + number % 3)
        lines.append(line)
    write(path, "\n".join(lines) + "\n")


def grow(path, kernel, words=2000):
    """Adds code that neither does anything nor compresses."""
    filler = "".join(f"\ts_cmp_eq_u32 0, {n * n * 2654435761 % 2**32}\n" for n in range(words))
    text, count = re.subn(rf"^{kernel}:\n", rf"\g<0>{filler}", Path(path).read_text(), flags=re.M)
    assert count == 1
    write(path, text)


def launch(file, kernel, target, *arguments):
    shape = ("--grid", 1, "--block", 64, "--device", f"emu:{target}")
    return report("run", file, kernel, *shape, "i32[64]", *arguments)["buffers"]["0"]


def scaled(x, factor=0x1234):
    return x * factor + PRIMES[x & 7]
