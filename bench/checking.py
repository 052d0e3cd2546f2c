"""How fast `kiln check` is, and how its time grows."""

import random
import re
import subprocess
from pathlib import Path

from harness import KILN, LLVM, ROOT, WORK, Action, command, race, show_figure, show_ratio

ROCRAND = Path("/usr/lib/x86_64-linux-gnu/librocrand.so.1")
GOAL = 1_000_000


def instructions_in(binary: Path) -> int:
    listing = subprocess.check_output([LLVM / "llvm-objdump", "-d", binary], text=True)
    return len(re.findall(r"^\t(?!s_code_end|s_nop)[a-z]", listing, re.MULTILINE))


def checking(*binaries: Path) -> Action:
    """A whole command, on one core."""
    return command(KILN, "check", "--no-cache", "-j1", *binaries)


def one_kernel_of(copies: int) -> Path:
    """Triton's attention so many times over, as one kernel. Each copy has constants of its own."""
    text = (ROOT / ".deps/corpus/triton-3.9/gfx942/attention.s").read_text()
    start, end = text.index("\n.LBB"), text.rindex("\ts_endpgm")
    body = re.sub(r"^\s*(\.loc|\.file|\.Ltmp).*\n", "", text[start:end], flags=re.MULTILINE)
    body = body.replace("\ts_endpgm\n", "")
    chance = random.Random(1)

    def copy(number: int) -> str:
        own = re.sub(r"offset:\d+", lambda _: f"offset:{chance.randrange(256) * 16}", body)
        return own.replace(".LBB", f".LBB{number}_") + "\ts_waitcnt 0\n\ts_nop 7\n"

    source = WORK / f"attention-{copies}.s"
    source.write_text(text[:end] + "".join(map(copy, range(copies))) + text[end:])
    command(KILN, "compile", source, "-o", source.with_suffix(".hsaco"))()
    return source.with_suffix(".hsaco")


def check() -> None:
    """Checks real code, against llvm-objdump's time to list it; then ten times one kernel."""
    folder = WORK / "rocrand"
    command(KILN, "extract", ROCRAND, "-o", f"{folder}/")()
    # gfx803 is not checked, so it must not be counted.
    images = [image for image in sorted(folder.iterdir()) if "gfx803" not in image.name]
    taken, peer = race([checking(*images), command(LLVM / "llvm-objdump", "-d", *images)], 7)
    show_ratio(f"rocRAND's {len(images)} images", taken, "llvm-objdump -d", peer)
    rate = sum(map(instructions_in, images)) / taken * 1000
    show_figure("  instructions a second", f"{rate:,.0f}", f"{GOAL:,}", rate >= GOAL)
    small, large = one_kernel_of(100), one_kernel_of(1000)
    usual, tenfold = race([checking(small), checking(large)], 7)
    rate = instructions_in(large) / tenfold * 1000
    show_figure("one kernel, instructions a second", f"{rate:,.0f}", f"{GOAL:,}", rate >= GOAL)
    figure = f"{usual:.0f} to {tenfold:.0f} ms: {tenfold / usual:.1f}x"
    show_figure("ten times its code", figure, "at most 12x", tenfold <= 12 * usual)
