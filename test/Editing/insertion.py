# RUN: %python %s
"""Disassembly stays right when lines are inserted."""

import re

from editing import assert_round_trip, build, disasm, facts, insert_everywhere, launch, scaled
from kilntest import case, compiled, edit, read, run, write

ROUNDS = 6


def everything(value):
    """The kernel of that name in linked.cpp."""
    for turn in range(ROUNDS):
        low = value & 0xFF
        if (value + turn) & 1:
            value = (scaled(low + 1) ^ [11, 22, 33, 44][low & 3]) + b"kiln-text"[value & 7]
        else:
            value += (low * low if turn >> 1 & 1 else 0x4321 - low) + 33
    return value + 100


@case
def results_on_the_emulator_do_not_change():
    expected = [everything(thread) for thread in range(64)]
    long_branches = ("-mllvm", "-amdgpu-s-branch-bits=5")
    for target, *flags in (
        ("gfx900", "-mcode-object-version=4"),
        ("gfx90a", *long_branches),
        ("gfx942",),
        ("gfx1030", "-mwavefrontsize64"),
        ("gfx1100", *long_branches),
    ):
        original = build(target, *flags)
        assert launch(original, "everything", target, f"i32:{ROUNDS}") == expected, target
        disasm(original)
        insert_everywhere("k.s")
        # Data moves too, by more than the gap before the code.
        edit("k.s", "\t.type _ZL6primes", "\t.zero 10000\n\t.type _ZL6primes")
        run("kiln", "compile", "k.s")
        before, after = facts(original, "function"), facts("k.hsaco", "function")
        assert all(len(after[name]) > 1.5 * len(code) for name, code in before.items())
        assert launch("k.hsaco", "everything", target, f"i32:{ROUNDS}") == expected, target
        # What was edited can be edited again.
        assert assert_round_trip("k.hsaco") == ""


@case
def addresses_hold_on_chips_that_the_emulator_lacks():
    def targets(file):
        """What each s_get_pc and the literals after it add up to, by llvm-objdump."""
        listing = run("llvm-objdump", "-d", file).stdout
        symbols = re.findall(r"^(\w+) . (\S+)", run("llvm-nm", file).stdout, re.M)
        names, found = {int(address, 16): name for address, name in symbols}, []
        steps = r"s_get_?pc.*// (\w+):(?:.*\n)*?\ts_add\w* .*// \w+: \w+ (\w+)"
        for start, literal in re.findall(steps, listing):
            found.append(names.get((int(start, 16) + 4 + int(literal, 16)) % 2**32))
        return found

    for target in ("gfx1201", "gfx1250"):
        disasm(build(target))
        insert_everywhere("k.s")
        run("kiln", "compile", "k.s")
        assert targets("k.hsaco") == targets("original.hsaco")
        assert {"counter", "_ZL6scaledi", "_ZL6primes"} <= set(targets("k.hsaco"))


@case
def a_new_register_is_refused_until_the_descriptor_has_it():
    for target in ("gfx900", "gfx942", "gfx1100"):
        disasm(build(target))
        edit("k.s", "first:\n", "first:\n\tv_mov_b32 v100, 0\n")
        patch = ("kiln", "patch", "original.hsaco", "--with", "k.s", "-o", f"{target}.hsaco")
        error = run(*patch, status=1).stderr
        assert re.match(r"k.s:\d+:.* kernel 'first' uses v100", error), error
        lines = read("k.s").decode().splitlines()
        for name, line, value in re.findall(
            r"(\.amdhsa_\w+) \(line (\d+)\) from \d+ to (\d+)", error
        ):
            lines[int(line) - 1] = f"{name} {value}"
        write("k.s", "\n".join(lines))
        run(*patch)
        before, after = (facts(f, "function")["first"] for f in ("original.hsaco", patch[-1]))
        assert len(after) == len(before) + 4
        assert re.search(
            r"first\.kd\n.*\n +\.vgpr_count: +101\n", run("llvm-readelf", "-n", patch[-1]).stdout
        )
        assert launch(patch[-1], "first", target) == [scaled(x) + 100 + 0x777 for x in range(64)]


@case
def functions_count_however_they_are_called():
    disasm(build("gfx900"))
    text = read("k.s").decode()
    for function in ("_ZL6scaledi", "_ZL7squaredi"):
        write("k.s", text.replace(f"{function}:\n", f"{function}:\n\tv_mov_b32 v200, 0\n"))
        assert "uses v200" in run("kiln", "compile", "k.s", status=1).stderr
    # Only `everything` calls through a pointer.
    write("k.s", re.sub(r"(kernel everything\n.*vgpr) \d+", r"\1 201", read("k.s").decode()))
    registers = {kernel["name"]: kernel["registers"] for kernel in compiled("k.s")["kernels"]}
    assert registers["everything"] == 201 and registers["first"] < 100
