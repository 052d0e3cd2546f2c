# RUN: %python %s
"""What --profile counts, on assembly.

The figures and phases of LDS were measured on an MI300X, an MI350X, a W7900 and an RX 9070 XT:
"Empirical LDS Measurements", in nod-ai/amd-shark-ai.
"""

from array import array
from itertools import combinations

import kiln
from emulated import assembly, wave_size
from kilntest import case

RESULTS = {4: "b32 v4", 8: "b64 v[4:5]", 16: "b128 v[4:7]"}


def counter(chip, text, grid=1):
    """A function from each lane's value of v1 to what one launch has added to the profile."""
    start = "v_lshlrev_b32 v1, 2, v0;global_load_dword v1, v1, s[0:1];s_waitcnt 0;"
    code = assembly(chip, (start + text).replace(";", "\n"), shared=64 << 10)
    device = kiln.Device(f"emu:{chip}", profile=True)
    launch = device.load(code)["test"][grid, wave_size(chip)]

    def count(values, key):
        before = device.report()["profile"][key]
        launch(array("I", [*values, *[0] * 4096]))
        after = device.report()["profile"][key]
        return after - before if isinstance(before, int) else after

    return count


@case
def conflicts_are_those_of_an_mi300x():
    measured = {
        4: (0, 128, 384, 896, 1920, 3968, 3968, 3968),
        8: (0, 256, 768, 1792, 3840, 3840, 3840),
        16: (0, 512, 1536, 3584, 3584, 3584),
    }
    for size, conflicts in measured.items():
        count = counter("gfx942", f"ds_read_{RESULTS[size]}, v1;" * 64)
        for step, wanted in enumerate(conflicts):
            stride = size << step
            assert count(range(0, 64 * stride, stride), "lds_conflicts") == wanted, (size, stride)


def spans(*firsts, length):
    return {lane for first in firsts for lane in range(first, first + length)}


def runs(length, lanes):
    return [spans(first, length=length) for first in range(0, lanes, length)]


@case
def lanes_conflict_only_within_the_measured_phases():
    pairs = [spans(*firsts, length=4) for firsts in ((0, 20), (4, 16), (8, 28), (12, 24))]
    fours = [spans(0, 12, 20, 24, length=4), spans(4, 8, 16, 28, length=4)]

    def twice(phases):
        return phases + [{lane + 32 for lane in phase} for phase in phases]

    measured = {
        "gfx942": (32, runs(32, 64), runs(16, 64), twice(pairs)),
        "gfx950": (64, runs(64, 64), runs(32, 64), twice(fours)),
        "gfx1100": (32, runs(32, 32), runs(16, 32), pairs),
        "gfx1201": (32, runs(32, 32), runs(16, 32), runs(8, 32)),
    }
    for chip, (banks, *by_size) in measured.items():
        lanes = wave_size(chip)
        for result, phases in zip(RESULTS.values(), by_size, strict=True):
            count = counter(
                chip, f"v_cmpx_ne_u32 {'vcc, ' * (lanes == 64)}-1, v1;ds_read_{result}, v1"
            )

            def conflicts(first, second, distance, count=count, lanes=lanes):
                places = {first: 0, second: distance}
                return count(
                    [places.get(lane, 2**32 - 1) for lane in range(lanes)], "lds_conflicts"
                )

            for first, second in combinations(range(1, lanes, 3), 2):
                together = any({first, second} <= phase for phase in phases)
                assert conflicts(first, second, 4 * banks) == together, (
                    chip,
                    result,
                    first,
                    second,
                )
            # Half way round the banks is another one, and one address is read only once.
            assert conflicts(0, 1, 2 * banks) == conflicts(0, 1, 0) == 0


@case
def two_addresses_are_two_accesses():
    count = counter("gfx942", "ds_read2_b32 v[4:5], v1 offset1:1;ds_write_b32 v1, v0")
    assert count(range(0, 512, 8), "lds_conflicts") == 3 * 2


@case
def whole_lines_are_moved():
    count = counter("gfx942", "global_load_dwordx2 v[4:5], v1, s[0:1]", grid=3)
    for offsets, used, lines in (
        (range(0, 512, 8), 512, 4),
        (range(8, 520, 8), 512, 5),
        (range(504, -8, -8), 512, 4),
        (range(0, 256, 4), 260, 3),
        (range(0, 16384, 256), 512, 64),
        ([124] * 64, 8, 2),
    ):
        # The offsets themselves are 256 bytes.
        assert count(offsets, "global_bytes_used") == 3 * (256 + used)
        assert count(offsets, "global_bytes_moved") == 3 * (256 + 128 * lines)


@case
def instructions_and_lanes():
    text = "v_mfma_f32_4x4x1_16b_f32 a[0:3], v1, v1, 0;s_mov_b64 exec, 0xff;ds_write_b32 v1, v1"
    assert counter("gfx942", text, grid=2)([0] * 64, "instructions") == {
        **{"scalar": 2, "vector": 2, "matrix": 2, "scalar_memory": 2, "vector_memory": 2},
        **{"lds": 2, "branch": 2, "wait": 4},
    }
    assert counter("gfx942", text)([0] * 64, "active_lane_fraction") == (3 * 64 + 8) / (4 * 64)
