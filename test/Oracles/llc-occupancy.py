# RUN: %python %s
"""Occupancy, from the binary, equals the comment that llc writes, on every chip.

Where LLVM 22 is wrong, hardware-occupancy.py has the right values.
"""

import random
import re

from kilntest import amd_targets, by_name, case, report, run, write

KERNELS_PER_SETTING = 24


def kernel(name, chip, rng):
    rdna = re.match(r"gfx1[012]", chip)
    # Only blocks of two or three waves meet gfx1250's number of barriers.
    small = [] if chip.startswith("gfx125") else [64, 96]
    block = rng.choice([32, *small, 128, 192, 256, 320, 512, 704, 1024])
    # Stay within what a block of this size may have, or LLVM clamps the count.
    room = 256 if block <= 256 else 128 if block <= 512 else 64
    clobbers = [f"v{rng.randrange(rng.choice([24, room]))}", f"s{rng.randrange(96)}"]
    if chip in ("gfx908", "gfx90a", "gfx942", "gfx950", "gfx9-4-generic") and rng.random() < 0.5:
        clobbers.append(f"a{rng.randrange(room)}")
    granule, pool = {"gfx950": (1280, 160), "gfx1250": (2048, 320), "gfx1251": (2048, 320)}.get(
        chip, (1024 if rdna else 512, 64)
    )
    lds = granule * rng.choice([0, rng.randint(1, 16), rng.randint(1, pool * 1024 // granule)])
    return f"""
@{name}.lds = internal addrspace(3) global [{lds} x i8] poison
define amdgpu_kernel void @{name}() "amdgpu-flat-work-group-size"="{block},{block}" {{
  call void asm sideeffect "", "{",".join(f"~{{{r}}}" for r in clobbers)}"()
  {f"store volatile i8 0, ptr addrspace(3) @{name}.lds" if lds else ""}
  ret void
}}"""


def settings(chip):
    if re.match(r"gfx1(0|1|20|2-)", chip):
        return [
            f"+wavefrontsize{w},{m}cumode" for w, m in ((32, "-"), (64, "-"), (32, "+"), (64, "+"))
        ]
    return [""]


def in_whole_blocks(waves, kernel, features):
    """llc counts the waves that fit the registers, even where they are part of a block."""
    simds = 2 if "+cumode" in features else 4
    per_block = -(-kernel["max_block_size"] // kernel["wave_size"])
    return -(-(waves * simds // per_block * per_block) // simds)


@case
def generated_kernels():
    rng, checked, equal, seen = random.Random(22), 0, 0, set()
    for chip in amd_targets():
        for features in settings(chip):
            names = [f"k{index}" for index in range(KERNELS_PER_SETTING)]
            write("k.ll", "".join(kernel(name, chip, rng) for name in names))
            llc = (
                "llc",
                "-mtriple=amdgcn-amd-amdhsa",
                f"-mcpu={chip}",
                f"-mattr={features}",
                "k.ll",
            )
            comments = run(*llc, "-o", "-").stdout
            theirs = map(int, re.findall(r"; Occupancy: (\d+)", comments))
            reserved = map(int, re.findall(r"; NumSGPRsForWavesPerEU: (\d+)", comments))
            run(*llc, "-filetype=obj", "-o", "k.o")
            ours = by_name(report("info", "k.o")["modules"][0])
            for name, waves, sgprs in zip(names, theirs, reserved, strict=True):
                occupancy, expected = ours[name]["occupancy"], waves
                if re.match("gfx[89]", chip) and sgprs > 64:
                    expected = min(waves, 8 if sgprs <= 80 else 7 if sgprs <= 96 else 6)
                expected = in_whole_blocks(expected, ours[name], features)
                assert occupancy["waves_per_simd"] == expected, (chip, features, waves, ours[name])
                seen.update(occupancy["limited_by"])
                checked += 1
                equal += expected == waves
    print(checked, "kernels, of which", equal, "have llc's very figure")
    assert equal >= 1000 and seen == {"registers", "sgprs", "shared", "block_size"}
