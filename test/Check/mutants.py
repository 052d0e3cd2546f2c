# RUN: %python %s
# REQUIRES: corpus
"""Single nops and waits are taken out of compiled code. Each round takes one from each function."""

import bisect
import random
import re
from collections import Counter

from checking import FAMILIES, HASTY, VARIED, assembly_of, findings, sites
from emulated import CHIPS, Device, Reference
from kilntest import CORPUS, case

BUILDS = [(chip, "-O3") for chip in FAMILIES]
CODE = {source: assembly_of(source, BUILDS) for source in (VARIED, HASTY)}
CHANCE = random.Random(1)


def mutants(text, pattern, rounds):
    """Each round's text, and the line that it changed in each function."""
    places = sites(text, pattern)
    for some in places.values():
        CHANCE.shuffle(some)
    for turn in range(min(rounds, max(map(len, places.values()), default=0))):
        chosen = {name: some[turn] for name, some in places.items() if turn < len(some)}
        lines = text.split("\n")
        for number in chosen.values():
            nop = re.match(r"\ts_nop ([1-9]\d*)", lines[number])
            lines[number] = f"\ts_nop {int(nop[1]) - 1}" if nop and CHANCE.random() < 0.5 else ""
        yield "\n".join(lines), chosen


def outcomes(text, pattern):
    """For each mutant, the kind of finding that asks for a line in its function."""
    starts = sorted(some[0] for some in sites(text, r"[\w$]+:").values())
    for mutant, chosen in mutants(text, pattern, 12):
        cured = [one for one in findings(mutant) if "; insert `" in one.message]
        kinds = {bisect.bisect(starts, one.line - 1): one.kind for one in cured}
        for number in chosen.values():
            kind = kinds.get(bisect.bisect(starts, number), "missed")
            if kind == "missed":
                print("missed:", *(line.strip() for line in text.split("\n")[number - 1 : number + 2]), sep=" | ")  # fmt: skip
            yield kind


@case
def nops_are_found():
    for chip in FAMILIES:
        texts = [builds[chip, "-O3"] for builds in CODE.values()]
        texts += [file.read_text() for file in sorted(CORPUS.glob(f"triton-3.9/{chip}/*.s"))]
        # RDNA has other instructions for the same job. gfx103x needs none.
        pattern = r"\t(s_nop|v_nop|s_waitcnt_depctr|s_wait_alu)"
        counts = Counter(kind for text in texts for kind in outcomes(text, pattern))
        print(chip, dict(counts))
        assert counts.total() > 0 or chip == "gfx1030"
        assert counts["missed"] <= 0.05 * counts.total(), chip


@case
def waits_whose_lack_the_emulator_catches_are_found():
    reference = Reference(VARIED)
    for chip in (*CHIPS, "gfx900", "gfx950", "gfx1010", "gfx1151"):
        caught, device = 0, Device(chip)
        for mutant, _ in mutants(CODE[VARIED][chip, "-O3"], r"\ts_waitcnt ", 5):
            found = {one.address for one in findings(mutant) if one.kind == "wait"}
            for fault in reference.differences(device.load(mutant)):
                assert "before its s_waitcnt" in fault, fault
                assert int(re.search(r"` at (0x\w+)", fault)[1], 16) in found, (chip, fault)
                caught += 1
        print(chip, caught, "caught by both")
        assert caught > 30
