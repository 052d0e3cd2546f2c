# RUN: %python %s
# REQUIRES: hip, current-libs
"""Planted bugs are found with their kind and their lines, and their mended twins are not."""

import re

from kilntest import case
from sanitizing import CHIPS, INPUTS, Checked

SOURCE = INPUTS / "bugs.hip"


def planted():
    """Each kernel's name, grid and block, and the kinds that its comments give by line."""
    kernels = []
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1):
        if head := re.fullmatch(r"KERNEL\((\w+)\) \{ +// (\d+) x (\d+)", line):
            kernels.append((head[1], int(head[2]), int(head[3]), {}))
        elif mark := re.search(r"\S +// ([a-z-]+)$", line):
            kernels[-1][3][number] = mark[1]
    return kernels


def wrong_answers(chip, mended, **options):
    checked = Checked(chip, SOURCE, define="MENDED" if mended else "PLANTED", **options)
    for name, grid, block, marks in planted():
        found = checked.launch(name, grid, block)
        lines = {
            line: one.kind
            for one in found
            for line in (one.line, *(other["line"] for other in one.related))
        }
        if lines != ({} if mended else marks):
            yield f"{chip} {name}: {lines}, not {marks}: {[one.message for one in found]}"


@case
def bugs_are_found():
    assert len(planted()) == SOURCE.read_text().count("\nKERNEL(") >= 29
    wrong = [line for chip in CHIPS for line in wrong_answers(chip, mended=False)]
    assert not wrong, "\n".join(wrong)


@case
def mended_twins_are_clean():
    builds = [(chip, {}) for chip in (*CHIPS, "gfx90a", "gfx1030")]
    builds += [(chip, {"opt_level": 0}) for chip in ("gfx942", "gfx1100")]
    builds += [("gfx1201", {"wave_size": 64}), ("gfx1100", {"clang_option": "-mcumode"})]
    wrong = [line for chip, options in builds for line in wrong_answers(chip, True, **options)]
    assert not wrong, "\n".join(wrong)
