# RUN: %python %s
# REQUIRES: corpus, rocrand
"""What compilers make has no findings, and comes back to that from a repair."""

import os
import re

import kiln
from checking import FAMILIES, HASTY, VARIED, WIDE, assembly_of, findings, fixed, without
from emulated import CHIPS, Device, Reference
from kilntest import CORPUS, case

TARGETS = [(chip,) for chip in FAMILIES] + WIDE
BUILDS = [(*target, level) for target in TARGETS for level in ("-O0", "-O3")]
CODE = {source: assembly_of(source, BUILDS) for source in (VARIED, HASTY)}
PADDING = r"\t(s_nop|s_wait|v_nop)"


def wait_states(text):
    return sum(int(count) + 1 for count in re.findall(r"^\s*s_nop (\d+)", text, re.M))


@case
def llvm_22_has_none():
    for source, builds in CODE.items():
        for words, text in builds.items():
            for found in findings(text):
                assert found.kind == "unchecked", (source.name, words, found)
                assert "calls an address that is not known" in found.message, (words, found)
                # Unoptimised code can pass a callee's address through the stack.
                assert found.kernel == "functionPointers" or "-O0" in words, (words, found)


@case
def triton_and_rocrand_have_none():
    result = kiln.check(*CORPUS.glob("triton-3.9/gfx*/*.hsaco"), os.environ["TEST_ROCRAND"])
    assert len(result.kernels) > 600
    reasons = {"gfx803": "are not known", "gfx950": "whether their addresses meet is not known"}
    for found in result.findings:
        assert found.kind == "unchecked", found
        assert reasons[found.target] in found.message, found


@case
def stripped_code_is_repaired():
    reference = Reference(VARIED)
    for words in BUILDS:
        ours = theirs = 0
        for source, builds in CODE.items():
            repaired = fixed(stripped := without(builds[words], PADDING))
            assert any(found.kind == "wait" for found in findings(stripped))
            assert {found.kind for found in findings(repaired)} <= {"unchecked"}, words
            ours, theirs = ours + wait_states(repaired), theirs + wait_states(builds[words])
            if source == VARIED and words[0] in CHIPS:
                assert list(reference.differences(Device(words[0]).load(repaired))) == [], words
        print(*words, f"{ours} wait states, LLVM {theirs}")
        assert ours <= 1.1 * theirs, words


@case
def stripped_triton_code_is_repaired():
    for chip in ("gfx942", "gfx950", "gfx1100", "gfx1201"):
        ours = theirs = 0
        for source in CORPUS.glob(f"triton-3.9/{chip}/*.s"):
            repaired = fixed(without(source.read_text(), PADDING))
            assert {found.kind for found in findings(repaired)} <= {"unchecked"}, source
            ours, theirs = ours + wait_states(repaired), theirs + wait_states(source.read_text())
        print(chip, f"{ours} wait states, Triton {theirs}")
        assert ours <= 1.1 * theirs, chip
