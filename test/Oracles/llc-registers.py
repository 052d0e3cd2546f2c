# RUN: %python %s
"""The worker shortens LLVM's search for used registers, and must find those that llc does."""

import random
import re

from kilntest import case, read, run, write

CHIPS = ("gfx803", "gfx908", "gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250")
# Inline assembly cannot name the registers above v255 that gfx1250 has.
CROWDED = """define amdgpu_kernel void @crowded(ptr %p) #0 {
  %all = load volatile <320 x i32>, ptr %p
  store volatile <320 x i32> %all, ptr %p
  ret void
}
define void @leaf() #0 { ret void }
attributes #0 = { noinline "amdgpu-flat-work-group-size"="1,64" }
"""


def defines(kind, count, rng):
    """Writes one register or a tuple, often the last that there is."""
    width = rng.choice([1, 2, 4, 8, 16])
    highest = count // width - 1
    first = width * rng.choice([highest, rng.randint(0, highest)])
    name = f"{kind}{first}" if width == 1 else f"{kind}[{first}:{first + width - 1}]"
    return f'call <{width} x i32> asm sideeffect "", "={{{name}}}"()'


def function(index, chip, rng):
    files = [("v", 256), ("s", 96), *([("a", 256)] if chip.startswith("gfx9") else [])]
    steps = [defines(kind, count, rng) for kind, count in files if rng.random() < 0.7]
    steps += rng.choice([[], [], ["call void @leaf()"], ["call void %out()"]])
    steps += rng.choice([[], ["store ptr %out, ptr %out"], ["store half 1.0, ptr %out"]])
    convention = rng.choice(["amdgpu_kernel", ""])
    return f"define {convention} void @f{index}(ptr %out) #0 {{ {' '.join(steps)} ret void }}\n"


def counts_and_code(assembly):
    lines = [line.partition(";")[0].rstrip() for line in assembly.splitlines()]
    return [line for line in lines if re.match(r"\t[a-z]|\t\.set .*\.num(_|bered)", line)]


@case
def generated_functions():
    rng = random.Random(8)
    for chip in CHIPS:
        write("f.ll", CROWDED + "".join(function(index, chip, rng) for index in range(60)))
        run("kiln", "compile", "f.ll", "-t", chip, "--emit", "optimized", "-o", "optimized.ll")
        run("kiln", "compile", "f.ll", "-t", chip, "-o", "kiln.s")
        theirs = run("llc", "-O3", "-relocation-model=pic", "optimized.ll", "-o", "-").stdout
        assert counts_and_code(read("kiln.s").decode()) == counts_and_code(theirs), chip
        counts = {int(count) for count in re.findall(r"\.num_vgpr, (\d+)", theirs)}
        assert len(counts) > 8 and (max(counts) > 256) == (chip == "gfx1250"), (chip, counts)
