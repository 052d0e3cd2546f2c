"""What the tests of --sanitize share."""

import re
from array import array
from pathlib import Path

import kiln

CHIPS = ("gfx942", "gfx950", "gfx1100", "gfx1201")
INPUTS = Path(__file__).parent
WORDS = 4096


def planted(source=INPUTS / "bugs.hip"):
    """Each kernel's name, grid and block, and the kinds that its comments give by line."""
    kernels = []
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if head := re.fullmatch(r"KERNEL\((\w+)\) \{ +// (\d+) x (\d+)", line):
            kernels.append((head[1], int(head[2]), int(head[3]), {}))
        elif mark := re.search(r"\S +// ([a-z-]+)$", line):
            kernels[-1][3][number] = mark[1]
    assert len(kernels) == source.read_text().count("\nKERNEL(")
    return kernels


def launch_with_buffers(module, name, grid, block):
    out, flags = (array("i", [0]) * WORDS for _ in range(2))
    module[name][grid, block](out, flags, module.device.allocate(4 * WORDS), 10)


def findings_of(device, launch):
    """What `launch` adds to the device's findings. It must fail just if there are any."""
    known, has_failed = device.findings, False
    try:
        launch()
    except kiln.DeviceError:
        has_failed = True
    found = [one for one in device.findings if one not in known]
    assert has_failed == bool(found), found
    return found
