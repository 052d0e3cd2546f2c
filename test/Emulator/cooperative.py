# RUN: %python %s
# REQUIRES: hip, current-libs
"""Grid-wide barriers. gfx90a and gfx1030 have them in hardware, and the others in a library."""

from pathlib import Path

from emulated import KERNELS
from kilntest import case, run

CHIPS = ("gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201")
PROGRAM = Path.cwd() / "relay"
run(
    "kiln",
    "compile",
    KERNELS / "cooperative.hip",
    "-t",
    ",".join(CHIPS),
    "--emit=exe",
    "-o",
    PROGRAM,
)


def relay(chip, threads, how, status=0, more=()):
    options = (f"--device=emu:{chip}", f"-j{threads}", "--timeout=60", *more)
    return run("kiln", "exec", *options, PROGRAM, 12, how, status=status).stderr


@case
def all_workgroups_meet_on_any_number_of_threads():
    for chip in CHIPS:
        for threads in (1, 3):
            assert not relay(chip, threads, "together")


@case
def the_barrier_orders_the_workgroups():
    for chip in CHIPS:
        said = relay(chip, 2, "together", more=("--sanitize", "--verify", "--reference", PROGRAM))
        assert "nothing found" in said and "1 gave the same answer" in said, said


@case
def an_ordinary_launch_is_named_as_the_cause():
    for chip in CHIPS:
        assert "needs a cooperative launch" in relay(chip, 2, "apart", 1), chip


@case
def a_workgroup_that_ends_early_is_no_hang():
    for chip in CHIPS:
        assert "can never complete: 11 of 12 workgroups" in relay(chip, 2, "deserted", 1), chip
