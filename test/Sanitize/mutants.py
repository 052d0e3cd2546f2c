# RUN: %python %s
# REQUIRES: corpus, hip, current-libs
"""Each deleted barrier that changes the answer, in either of two orders of waves, is reported."""

import contextlib
import re
from collections import Counter
from pathlib import Path

import corpus_launches
import kiln
from kilntest import CORPUS, case, read, run
from sanitizing import CHIPS, INPUTS, launch_with_buffers, planted

NOP = (0xBF800000).to_bytes(4, "little")


def mutants(binary):
    """Each function's name, with the file that lacks one of its barriers."""
    data, listing = read(binary), run("llvm-objdump", "-d", binary).stdout
    section = re.search(r"\.text +PROGBITS +(\w+) (\w+)", run("llvm-readelf", "-S", binary).stdout)
    shift, deleted = int(section[2], 16) - int(section[1], 16), []
    for name, opcode, address in re.findall(r"<(\w+)>:|\t(s_barrier\w*) .*// (\w+):", listing):
        if name:
            function = name
            continue
        deleted.append(int(address, 16) + shift)
        if opcode != "s_barrier_signal":
            mutant = bytearray(data)
            for at in deleted:
                mutant[at : at + 4] = NOP
            deleted = []
            yield function, bytes(mutant)


def judge(chip, original, mutant, launch):
    """Whether the mutant changes the answer, and whether --sanitize says anything."""
    Path("mutant.hsaco").write_bytes(mutant)

    def findings(code, **options):
        device = kiln.Device(f"emu:{chip}", timeout=20, **options)
        with contextlib.suppress(kiln.DeviceError):
            launch(device.load(code if isinstance(code, bytes) else Path(code)))
        return [one for one in device.findings if one.kind != "unchecked" or "order" in one.message]

    # The reference's waves run backward, and those of the launch forward.
    changes = any(
        # The order of float atomics changes the last bits of any build's answer.
        findings(code, verify=True, reference=reference, tolerance=1e-4)
        for code, reference in ((mutant, original), (original, "mutant.hsaco"))
    )
    return changes, any(one.kind == "race" for one in findings(mutant, sanitize=True))


def check(verdicts, fewest):
    counts = Counter(verdict for _, verdict in verdicts)
    print("changes the answer, is reported:", counts)
    assert not counts[True, False], [what for what, verdict in verdicts if verdict == (True, False)]
    assert counts[True, True] >= fewest and counts[False, False]


@case
def triton_kernels():
    verdicts = [
        ((binary, index), judge(chip, binary, mutant, corpus_launches.launch))
        for chip in CHIPS
        for binary in sorted(CORPUS.glob(f"triton-3.9/{chip}/*.hsaco"))
        for index, (_, mutant) in enumerate(mutants(binary))
    ]
    check(verdicts, 100)


@case
def hip_kernels():
    shapes, verdicts = {name: (grid, block) for name, grid, block, _ in planted()}, []
    for chip in CHIPS:
        run("kiln", "compile", INPUTS / "bugs.hip", "-DMENDED", "-t", chip, "-o", "mended.hsaco")
        for name, mutant in mutants("mended.hsaco"):

            def launch(module, name=name):
                launch_with_buffers(module, name, *shapes[name])

            verdicts.append(((chip, name), judge(chip, "mended.hsaco", mutant, launch)))
    check(verdicts, 60)
