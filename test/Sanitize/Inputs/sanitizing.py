"""What the tests of --sanitize share."""

import contextlib
from array import array
from pathlib import Path

import kiln

CHIPS = ("gfx942", "gfx950", "gfx1100", "gfx1201")
INPUTS = Path(__file__).parent
WORDS = 4096


class Checked:
    """A module whose kernels take `out`, `flags`, `fresh` and `n`."""

    def __init__(self, chip, source, **options):
        self.device = kiln.Device(f"emu:{chip}", sanitize=True, timeout=60)
        self.module = self.device.load(source, **options)

    def launch(self, name, grid, block):
        """What has been found in that kernel."""
        out, flags = (array("i", [0]) * WORDS for _ in range(2))
        with contextlib.suppress(kiln.DeviceError):
            self.module[name][grid, block](out, flags, self.device.allocate(4 * WORDS), 10)
            assert not any(
                one.kernel == name and one.kind != "unchecked" for one in self.device.findings
            )
            return [one for one in self.device.findings if one.kernel == name]
        found = [one for one in self.device.findings if one.kernel == name]
        assert found, f"{name} fails without a finding"
        return found
