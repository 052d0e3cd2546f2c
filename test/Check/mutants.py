# RUN: %python %s
# REQUIRES: corpus, rocprim, hip, current-libs
"""Single nops and waits are taken out of compiled code. Each round takes one from each function."""

import bisect
import random
import re
from collections import Counter

import kiln
from checking import FAMILIES, HASTY, VARIED, assembly_of, findings, sites
from emulated import CHIPS, WAIT, Device, Reference
from kilntest import CORPUS, SOURCE, case

BUILDS = [(chip, "-O3") for chip in FAMILIES]
CODE = {source: assembly_of(source, BUILDS) for source in (VARIED, HASTY)}
QUIET = "-Wno-missing-template-arg-list-after-template-kw"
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
                print("missed:", *text.split("\n")[number - 1 : number + 2], sep=" |")
            yield kind


@case
def nops_are_found():
    too_few, total = [], 0
    for chip in FAMILIES:
        texts = [builds[chip, "-O3"] for builds in CODE.values()]
        texts += [file.read_text() for file in sorted(CORPUS.glob(f"triton-3.9/{chip}/*.s"))]
        if chip in ("gfx900", "gfx908", "gfx90a", "gfx1010"):
            library = kiln.compile(
                SOURCE / "corpus/primitives.hip", target=chip, emit="asm", clang_option=QUIET
            )
            texts.append(library.stages["asm"])
        # RDNA has other instructions for the same job. LLVM often puts a second
        # on a path, which the first makes needless.
        for pattern, share in ((r"\t[sv]_nop", 0.95), (r"\ts_wait(cnt_depctr|_alu)", 0.9)):
            counts = Counter(kind for text in texts for kind in outcomes(text, pattern))
            print(chip, pattern, dict(counts))
            total += counts.total()
            if counts["missed"] > (1 - share) * counts.total():
                too_few.append((chip, pattern))
    assert too_few == []
    assert total > 2000


@case
def waits_whose_lack_the_emulator_catches_are_found():
    reference = Reference(VARIED)
    for chip in (*CHIPS, "gfx900", "gfx1010", "gfx1151"):
        caught, device = 0, Device(chip)
        for mutant, _ in mutants(CODE[VARIED][chip, "-O3"], WAIT, 5):
            found = {one.address for one in findings(mutant) if one.kind == "wait"}
            for fault in reference.differences(device.load(mutant)):
                assert "before its s_waitcnt" in fault, fault
                assert int(re.search(r"` at (0x\w+) \(", fault)[1], 16) in found, (chip, fault)
                caught += 1
        print(chip, caught, "caught by both")
        assert caught > 30
