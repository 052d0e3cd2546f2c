"""What the tests of `check` share."""

import re
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import kiln
from emulated import KERNELS, build

warnings.simplefilter("ignore", kiln.CompileWarning)

FAMILIES = "gfx900 gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1100 gfx1151 gfx1201".split()  # noqa: SIM905
WIDE = [(chip, "-mwavefrontsize64") for chip in ("gfx1010", "gfx1100", "gfx1201")]
VARIED, HASTY = KERNELS / "kernels.cpp", Path(__file__).parent / "hasty.cpp"


def assembly_of(source, builds):
    """What clang makes for each of `builds`, which is a chip and then flags."""

    def one(words):
        output = f"{source.stem}{''.join(words)}.s"
        return build(source, *words, "-S", output=output).read_text()

    return dict(zip(builds, ThreadPoolExecutor(2).map(one, builds), strict=True))


def findings(source, **options):
    return kiln.check(source, **options).findings


def fixed(source, **options):
    return kiln.check(source, fix=True, **options).artifacts["fixed"].decode()


def sites(text, pattern):
    """The numbers, from 0, of the lines that match, for each function that has some.

    Those between an `s_getpc_b64` and its use are left out: the address counts their bytes.
    """
    found, function, counts_bytes = {}, None, False
    for number, line in enumerate(text.split("\n")):
        if start := re.match(r"([\w$]+):", line):
            function = start[1]
        counts_bytes = "s_getpc" in line or (counts_bytes and "32@hi" not in line)
        if re.match(pattern, line) and not counts_bytes:
            found.setdefault(function, []).append(number)
    return found


def without(text, pattern):
    gone = {number for some in sites(text, pattern).values() for number in some}
    return "\n".join(line for at, line in enumerate(text.split("\n")) if at not in gone)


def kernel(chip, body, descriptor="", start=".globl k\n.p2align 8\n.type k,@function"):
    """The kernel `k`, whose body starts on line 10. s[0:15] and v0 have values."""
    if chip.startswith(("gfx90a", "gfx942", "gfx950")):
        descriptor += "\n.amdhsa_accum_offset 64"
    head = f'.amdgcn_target "amdgcn-amd-amdhsa--{chip}"\n.text\n{start}\nk:'
    return f"""{head}{chr(10) * (9 - head.count(chr(10)))}{body}
s_endpgm
.rodata
.p2align 6
.amdhsa_kernel k
.amdhsa_user_sgpr_count 15
.amdhsa_next_free_vgpr 128
.amdhsa_next_free_sgpr 48
{descriptor}
.end_amdhsa_kernel
"""
