# RUN: %python %s
# REQUIRES: hip, current-libs
"""Planted bugs are found with their kind and their lines. Right code draws no finding."""

import os
from functools import partial
from pathlib import Path

import kiln
from kilntest import case
from sanitizing import CHIPS, INPUTS, findings_of, launch_with_buffers, planted

BUGS = INPUTS / "bugs.hip"
# Precompiling HIP's headers takes seconds.
CACHE = os.path.abspath("cache")
OTHER_BUILDS = [
    ("gfx90a", {}),
    ("gfx942", {"opt_level": 0}),
    ("gfx1100", {"opt_level": 0}),
    ("gfx1100", {"clang_option": "-mcumode"}),
    ("gfx1201", {"wave_size": 64}),
]


def found_in(source, chip, jobs=None, **options):
    device = kiln.Device(f"emu:{chip}", sanitize=True, timeout=60, jobs=jobs, cache_dir=CACHE)
    module = device.load(source, **options)
    for name, grid, block, marks in planted(Path(source)):
        yield (
            name,
            marks,
            findings_of(device, partial(launch_with_buffers, module, name, grid, block)),
        )


def check_clean(source, **common):
    wrong = [
        f"{chip} {options} {name}: {found[0].message}"
        for chip, options in [*((chip, {}) for chip in CHIPS), *OTHER_BUILDS]
        for name, _, found in found_in(source, chip, **common, **options)
        if found
    ]
    assert not wrong, "\n".join(wrong)


@case
def bugs_are_found():
    assert len(planted()) >= 29
    for chip in CHIPS:
        for name, marks, found in found_in(BUGS, chip):
            lines = {
                line: one.kind
                for one in found
                for line in (one.line, *(other["line"] for other in one.related))
            }
            assert marks and lines == marks, (chip, name, found)
            assert len(found) == 1, (chip, name, found)


@case
def threads_make_no_difference():
    one, many = (
        [found for name, _, found in found_in(BUGS, "gfx942", jobs) if name != "writes_past_buffer"]
        for jobs in (1, 5)
    )
    assert one == many


@case
def mended_twins_are_clean():
    check_clean(BUGS, define="MENDED")


@case
def idioms_are_clean():
    check_clean(INPUTS / "idioms.hip")
